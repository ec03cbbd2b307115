import { upgradeStored } from "../../earlier-releases/keys-and-days";
import { type Context, firstRecentDay } from "../../records/context";
import { newProfile, PROFILE_ID } from "../../records/profile";
import { TABLES, TIME_FIELDS } from "../../records/storage";
import { MINUTE_MS, minuteOf } from "../../utilities/time";
import { discardCaches, noteRevision, updateCaches } from "../derive/caches";
import { countAddressCallsOnce } from "./addresses";
import { ageOut, firstKeptDay, noteRunning } from "./ageing";
import { retrySetAside, sortOutUnreadable } from "./aside";
import { carryBalancesTo } from "./carrying";
import { keepFactsInThePast } from "./clock";

/** Enough for the last two minutes to be summed up again, each with the rate window before it. */
const RECENT_MINUTES = 3;
/** Raise it when the same facts come to give other caches. */
const CACHE_FORMAT = 3;

/** Brings into memory what every task may need, and lets go of the rest. */
export async function loadRecent(context: Context): Promise<void> {
  const { store, now, newId } = context;
  const recentFrom = (minuteOf(now) - RECENT_MINUTES + 1) * MINUTE_MS;
  await Promise.all([
    ...TABLES.filter((table) => !TIME_FIELDS[table]).map((table) => store.hold(table)),
    store.hold("calls", recentFrom),
    store.hold("readings", recentFrom),
    store.hold("days", firstRecentDay(now)),
    store.hold("balances", firstRecentDay(now)),
  ]);
  if (!store.peek("profile", PROFILE_ID)) store.put("profile", newProfile(newId, now));
  sortOutUnreadable(context);
}

/** Afterwards, all that is derived follows from the facts as they stand. */
export async function derive(context: Context): Promise<void> {
  const { store, version, shipped } = context;
  const derivedBy = [version, CACHE_FORMAT, ...shipped.builtIn.map(({ id }) => id)].join(" ");
  do {
    sortOutUnreadable(context);
    if (store.profile.derivedBy !== derivedBy) {
      await upgradeStored(context);
      await retrySetAside(context);
      await carryBalancesTo(context, firstKeptDay(store.profile));
      await discardCaches(context);
      sortOutUnreadable(context);
      store.changeProfile({ derivedBy });
    }
    await updateCaches(context);
  } while (store.unreadable.length > 0);
}

/** What the passing of time asks for. With `isDue`, ageing does not wait for its turn. */
export async function tidy(context: Context, isDue = false): Promise<void> {
  await keepFactsInThePast(context);
  noteRunning(context);
  await countAddressCallsOnce(context);
  await derive(context);
  if (await ageOut(context, isDue)) noteRevision(context, 0);
}
