import { type Context, knownKeys } from "../../records/context";
import type { Key } from "../../records/key";
import { kindOf } from "../../records/key-kinds";
import { SIGN, SIGNS } from "../../records/packed";
import { highest } from "../../utilities/lists";
import type { Account } from "./accounts";

// When a key is rotated, nothing but the order of events links the new one to the old.

/** When a key's tracking was stopped by a refusal, if it was. */
export function trackingStoppedAt({ store }: Context, { id }: Key): number | undefined {
  const tracking = store.peek("tracking", id);
  return tracking && tracking.secret === undefined ? tracking.triedAt : undefined;
}

export const isTracked = ({ store }: Context, { id }: Key) => store.peek("tracking", id)?.secret !== undefined;

/** A page that still has a revoked key may go on sending it, which is no use of it. */
function lastUseOf({ store }: Context, { id, lastCallAt, lastSeenAt }: Key): number {
  const signs = store.inMemory("days").flatMap((day) => (day.keyId === id ? SIGNS.unpack(day.signs) : []));
  const lastSuccessAt = highest(signs, ({ kind, at }) => (kind === SIGN.success ? at : undefined));
  return lastSuccessAt > 0 ? lastSuccessAt : (lastCallAt ?? lastSeenAt);
}

/** A key that works, and that was first seen after the last use of an earlier one. */
function follows(context: Context, key: Key, lastUsedAt: number): boolean {
  const works = (key.worked === true || isTracked(context, key)) && trackingStoppedAt(context, key) === undefined;
  return kindOf(key.id) === "key" && works && key.firstSeenAt > lastUsedAt;
}

/** Its tracking was stopped, and a newer key is tracked: one of its account since then, or another since its last use. */
export function wasTakenOver(context: Context, key: Key, ofItsAccount: readonly Key[]): boolean {
  const stoppedAt = trackingStoppedAt(context, key);
  if (stoppedAt === undefined) return false;
  const tracked = knownKeys(context).filter((other) => other.provider === key.provider && isTracked(context, other));
  const lastUsedAt = lastUseOf(context, key);
  return tracked.some((other) => follows(context, other, ofItsAccount.includes(other) ? stoppedAt : lastUsedAt));
}

/** Its last call or reading was refused for the key itself. */
export const isDead = (context: Context, key: Key) =>
  trackingStoppedAt(context, key) !== undefined || (key.refusedAt !== undefined && key.refusedAt === key.lastCallAt);

/** For an account whose keys have all been refused: those whose keys have since come into use, oldest first. */
export function successorsOf(context: Context, account: Account, accounts: readonly Account[]): Account[] {
  const keys = account.keys.filter(({ id }) => kindOf(id) === "key");
  if (account.kind !== "key" || !keys.every((key) => isDead(context, key))) return [];
  const others = accounts.filter(
    (other) => other !== account && other.provider === account.provider && other.kind === "key",
  );
  const lastUsedAt = highest(keys, (key) => lastUseOf(context, key));
  return others.filter((other) => other.keys.some((key) => follows(context, key, lastUsedAt)));
}

/** The one that its budget went to, or else the first. */
export function successorOf(context: Context, account: Account, accounts: readonly Account[]): Account | undefined {
  const successors = successorsOf(context, account, accounts);
  const hasBudget = ({ keys }: Account) => keys.some(({ id }) => account.keys.some((key) => key.handedOverTo === id));
  return successors.find(hasBudget) ?? successors[0];
}
