import { concatenated } from "../utilities/lists";
import { minuteOf, quarterOf } from "../utilities/time";
import type { Call } from "./call";
import type { Context } from "./context";
import type { Store } from "./store";

/** A call or a reading. They have a table each, but are dated, summed up, aged and restored alike. */
export type Observation = Pick<Call, "id" | "provider" | "keyId" | "startedAt"> & Partial<Call>;

export const isCall = (seen: Observation): seen is Call => seen.endpoint !== undefined;

export const tableOf = (seen: Observation) => (isCall(seen) ? "calls" : "readings");

export const observedBetween = async (store: Store, from: number, to?: number) =>
  concatenated<Observation>(await Promise.all([store.between("calls", from, to), store.between("readings", from, to)]));

/** Notes that a key's facts of this minute have changed. Every change reaches the figures this one way. */
export function noteStale(store: Store, { provider, keyId }: { provider: string; keyId: string }, at: number): void {
  const quarter = quarterOf(at);
  const minute = minuteOf(at);
  const id = `${keyId}|${quarter}`;
  const minutes = store.peek("stale", id)?.minutes ?? [];
  if (!minutes.includes(minute)) store.put("stale", { id, provider, keyId, quarter, minutes: [...minutes, minute] });
}

/** Replaces one version of it with another. Either may be absent. */
export function replaceObserved({ store, providers, now }: Context, before?: Observation, after?: Observation): void {
  for (const seen of [before, after]) {
    if (!seen) continue;
    noteStale(store, seen, seen.startedAt);
    // A call counts toward the pace of the calls in the rate window after it, too.
    const windowEnd = seen.startedAt + (providers.get(seen.provider)?.rateWindowMs ?? 0);
    const countsUntil = Math.min(now, windowEnd);
    if (minuteOf(countsUntil) > minuteOf(seen.startedAt)) noteStale(store, seen, countsUntil);
  }
  if (after) store.put(tableOf(after), after as Call);
  else if (before) store.delete(tableOf(before), before.id);
}
