import { keyIdOf } from "../../core/call/key-id";
import type { Ledger } from "../../core/ledger/ledger";
import { recordUsage } from "../../core/ledger/readings";
import type { Tracking } from "../../core/records/account";
import { UserError } from "../../core/user-error";
import { type KnownProvider, PROVIDERS } from "../../providers/registry";
import type { UsageReading } from "./read-usage";

export const trackedKeys = ({ accounts }: Ledger) =>
  accounts
    .all()
    .flatMap((account) =>
      account.keys.flatMap(({ id, tracking }) => (tracking?.active ? { account, id, tracking } : [])),
    );

/** The whole key is stored for exactly as long as it is tracked. */
export function setTracking(ledger: Ledger, keyId: string, tracking: Tracking | undefined): void {
  const [account, key] = [ledger.accounts.ofKey(keyId), ledger.accounts.key(keyId)];
  if (!tracking?.active) ledger.store.delete("secrets", keyId);
  if (!account || !key) return;
  key.tracking = tracking;
  ledger.accounts.save(account);
}

export async function bookReading(
  ledger: Ledger,
  keyId: string,
  { status, reply, error }: UsageReading,
): Promise<void> {
  const key = ledger.accounts.key(keyId);
  // It may have been stopped or erased while the reading was under way.
  if (!key?.tracking?.active) return;
  key.worked ||= reply !== undefined;
  const failures = error ? key.tracking.failures + 1 : 0;
  setTracking(ledger, keyId, { active: status !== 401, triedAt: ledger.now(), failures, error });
  if (reply) await recordUsage(ledger, keyId, reply.facts, reply.span);
}

/** A key is sent only to its own provider, even when it is pasted into the wrong box. */
export function refuseForeignKey(ledger: Ledger, provider: KnownProvider, key: string): void {
  const looksForeign = (other: KnownProvider) => key.startsWith(other.keyPrefix) && !key.startsWith(provider.keyPrefix);
  const isKnownAs = ({ id }: KnownProvider) => ledger.accounts.key(keyIdOf(id, key))?.worked;
  if (!isKnownAs(provider) && PROVIDERS.some((other) => looksForeign(other) || isKnownAs(other))) {
    throw new UserError(`That looks like another provider's key, so it was not sent to ${provider.name}.`);
  }
}
