import type { Call } from "../../records/call";
import type { Context } from "../../records/context";
import type { Key } from "../../records/key";
import { kindOf } from "../../records/key-kinds";
import { type Observation, observedBetween, replaceObserved } from "../../records/observations";
import { MINUTE_MS } from "../../utilities/time";
import { followJob } from "./jobs";

const LONGEST_CALL_MS = 5 * MINUTE_MS;
/** How far the browser's and the relay's times for one call may be out of order. */
export const CLOCK_SLACK_MS = 50;

/** Notes when a call was made that a page and the relay may both have seen. */
function noteUnmatched({ store, now }: Context, { provider, address, journal, startedAt, endedAt }: Observation): void {
  if (endedAt === undefined || !(journal || (address && store.profile.journalCursors.length > 0))) return;
  const isAddress = (key: Key) => key.provider === provider && kindOf(key.id) === "address";
  const hasAddress = store.added.addresses.some((each) => each.provider === provider);
  if (!hasAddress && !store.inMemory("keys").some(isAddress)) return;
  // The other record of a call just made is still in memory. An older one has to be looked for.
  const marginMs = Math.abs(now - startedAt) < MINUTE_MS ? CLOCK_SLACK_MS : LONGEST_CALL_MS;
  const { from = startedAt, to = endedAt } = store.profile.unmatched ?? {};
  const unmatched = { from: Math.max(0, Math.min(from, startedAt - marginMs)), to: Math.max(to, endedAt + marginMs) };
  store.changeProfile({ unmatched });
}

/** Stores it under the key that it names, with what a call tells of its job. */
export async function storeObserved(context: Context, seen: Observation, before?: Observation): Promise<void> {
  replaceObserved(context, before, seen);
  if (seen.job) await followJob(context, seen as Call, before);
  noteUnmatched(context, seen);
}

/** Removes a key that only a call never sent, or one since filed under another key, had brought into being. */
export async function dropKeyIfUnused({ store }: Context, keyId: string): Promise<void> {
  const key = store.peek("keys", keyId);
  if (!key || key.worked || key.refused || store.peek("tracking", keyId)) return;
  if (Object.keys(key.said).length + key.plans.length + key.typed.length + key.links.length > 0) return;
  const days = await store.read("days", { by: "id", from: `${keyId}|`, to: `${keyId}|~` });
  const observed = await observedBetween(store, key.firstSeenAt, key.lastSeenAt + 1);
  if (!days.some(({ frozen }) => frozen) && !observed.some((seen) => seen.keyId === keyId)) store.delete("keys", keyId);
}
