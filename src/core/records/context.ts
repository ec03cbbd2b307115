import type { Shipped } from "../providers/added";
import type { Provider } from "../providers/provider";
import { DAY_MS, utcDayOf } from "../utilities/time";
import type { Storage } from "./storage";
import type { Store } from "./store";

export interface Surroundings {
  storage: Storage;
  shipped: Shipped;
  /** Of the host. Another release makes the caches again, and retries what was set aside. */
  version: string;
  now(): number;
  newId(): string;
  maxCalls?: number;
  /** A relay's own word that calls up to then may be missing. A browser has it with its pairing. */
  missingUntil?(): number | undefined;
}

/** What one event or report has to work with. The time stands still within it. */
export interface Context extends Omit<Surroundings, "storage" | "now"> {
  store: Store;
  /** Those built in and those added, as they are at each moment. */
  readonly providers: ReadonlyMap<string, Provider>;
  now: number;
}

/** Enough for the longest period and for the forecast. The rest of history stays in storage. */
export const RECENT_DAYS = 35;

export const firstRecentDay = (now: number) => utcDayOf(now) - RECENT_DAYS;
export const recentDaysStart = (now: number) => firstRecentDay(now) * DAY_MS;

/** The keys of the providers that are known. */
export const knownKeys = ({ store, providers }: Context) =>
  store.inMemory("keys").filter(({ provider }) => providers.has(provider));
