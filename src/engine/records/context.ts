import type { Shipped } from "../../providers/added";
import type { Provider } from "../../providers/provider";
import { DAY_MS, minuteOf, quarterOf, utcDayOf } from "../basics/time";
import type { Store } from "./store";

/** What one event or report has to work with. The time stands still within it. */
export interface Context {
  store: Store;
  shipped: Shipped;
  /** Those built in and those added, as they are at each moment. */
  readonly providers: ReadonlyMap<string, Provider>;
  now: number;
  newId(): string;
}

/** Enough for the longest period and for the forecast. The rest of history stays in storage. */
export const RECENT_DAYS = 35;

export const firstRecentDay = (now: number) => utcDayOf(now) - RECENT_DAYS;
export const recentDaysStart = (now: number) => firstRecentDay(now) * DAY_MS;

/** The keys of the providers that are known. */
export const knownKeys = ({ store, providers }: Context) =>
  store.inMemory("keys").filter(({ provider }) => providers.has(provider));

/** Notes that a key's facts of this minute have changed. Every change reaches the figures this one way. */
export function noteStale(store: Store, { provider, keyId }: { provider: string; keyId: string }, at: number): void {
  const [quarter, minute] = [quarterOf(at), minuteOf(at)];
  const id = `${keyId}|${quarter}`;
  const minutes = store.peek("stale", id)?.minutes ?? [];
  if (!minutes.includes(minute)) store.put("stale", { id, provider, keyId, quarter, minutes: [...minutes, minute] });
}
