import type { BodyFacts } from "../../providers/provider";
import { providerById } from "../../providers/registry";
import type { Account } from "../records/account";
import type { Reading } from "../records/balance";
import type { Span } from "../records/profile";
import { joinOrganization, requireOwnBalance } from "./account-changes";
import { learnRuns } from "./learn-from-call";
import type { Ledger } from "./ledger";
import { ofKey } from "./storage";

function addReading(ledger: Ledger, account: Account, given: Omit<Reading, "id">): void {
  const reading = { ...given, from: ledger.steady(given.from), to: ledger.steady(given.to) };
  ledger.store.put("readings", { id: `${reading.keyId}|${reading.to}`, ...reading });
  ledger.balances.replayFrom(account, reading.to);
}

/** Books what the provider's free usage call said. */
export async function recordUsage(ledger: Ledger, keyId: string, facts: BodyFacts, span: Span): Promise<void> {
  const account = ledger.accounts.ofKey(keyId);
  if (!account) return;
  ledger.now();
  const lagMs = providerById(account.provider).usage?.lagMs ?? 0;
  if (facts.balance !== undefined) {
    addReading(ledger, account, { keyId, credits: facts.balance, ...span, lagMs, typed: false });
  }
  learnRuns(account, facts.runs, span.to);
  ledger.accounts.save(account);
  if (facts.organizationId) await joinOrganization(ledger, account, facts.organizationId);
}

export async function recordTypedBalance(ledger: Ledger, account: Account, credits: number, isCorrection = false) {
  requireOwnBalance(account);
  if (isCorrection) {
    const readings = await ledger.store.query("readings", ofKey(account.id));
    const slip = readings.findLast(({ typed }) => typed);
    if (slip) {
      ledger.store.delete("readings", slip.id);
      ledger.balances.replayFrom(account, slip.to);
    }
  }
  const now = ledger.now();
  addReading(ledger, account, { keyId: account.id, credits, from: now, to: now, lagMs: 0, typed: true });
}
