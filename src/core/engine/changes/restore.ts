import { upgradedDay, upgradedKeys } from "../../earlier-releases/keys-and-days";
import type { Call } from "../../records/call";
import type { Context } from "../../records/context";
import { type Day, keptDayId } from "../../records/day";
import { creditsDatedWith } from "../../records/job-cost";
import type { Key } from "../../records/key";
import { isCall, noteStale, type Observation, observedBetween, replaceObserved } from "../../records/observations";
import { isFurtherOn } from "../../records/outcome";
import { pausesOf, withCursor } from "../../records/profile";
import { defaultSettings, type Settings } from "../../records/settings";
import { EVERY_ROW } from "../../records/storage";
import type { Facts } from "../../records/tables";
import { creditsOf, groupBy, highest, isSame, lowest, roundCredits, sum } from "../../utilities/lists";
import { DAY_MS, type Span, utcDayOf } from "../../utilities/time";
import { totalOf } from "../derive/totals";
import { restoreAdded } from "./adding";
import { countAddressCallsOnce } from "./addresses";
import { addFrozen, firstKeptDay, spanOf } from "./ageing";
import { setAside } from "./intake";
import { withIdsOfThisProfile } from "./restore-ids";
import { type FilledOfKey, restoreKey } from "./restore-key";
import { storeObserved } from "./storing";
import { ignoreSite } from "./user";

/**
 * A restore adds the facts that are not here, and never adds figures up. Each fact has the same id in every profile, so a
 * second restore, or one into the profile that wrote the backup, changes nothing. It takes settings only when asked.
 */

/** What was unset here, and came from the backup. */
export type Filled = FilledOfKey | "ignoredSites" | "alertsOff" | "readEveryMinutes" | "providers" | "addresses";

export interface Restored {
  added: { keys: number; calls: number; balances: number; days: number };
  filled: Filled[];
}

const frozenOf = (days: readonly Day[]) => days.flatMap(({ frozen, ...day }) => (frozen ? { ...day, frozen } : []));

/** Nothing of tracking is exported, since the keys themselves are not. Of the alerts told, only those of incidents stay true. */
function forBackup(key: Key): Key {
  const toldOfIncidents = Object.entries(key.told ?? {}).filter(([, { upTo }]) => upTo !== undefined);
  return {
    ...key,
    said: { ...key.said, keepNextKey: undefined },
    told: toldOfIncidents.length > 0 ? Object.fromEntries(toldOfIncidents) : undefined,
  };
}

export async function gatherFacts({ store, now }: Context): Promise<Facts> {
  const { settings, gaps, unwatched, journalCursors } = store.profile;
  return {
    settings,
    gaps,
    // A restore pauses nothing, so a pause that goes on is saved as far as it has come.
    unwatched: unwatched.map((span) => (span.site === undefined ? { ...span, to: span.to ?? now } : span)),
    journalCursors,
    keys: store.inMemory("keys").map(forBackup),
    days: frozenOf(await store.read("days", EVERY_ROW)),
    readings: await store.read("readings", EVERY_ROW),
    calls: await store.read("calls", EVERY_ROW),
    aside: await store.read("aside", EVERY_ROW),
    added: store.added,
  };
}

/** An aged-out day, or a single call or reading. */
type DayOrObservation = Facts["days"][number] | Observation;

const isDay = (row: DayOrObservation) => "frozen" in row;
const dayOf = (row: DayOrObservation) => (isDay(row) ? row.day : utcDayOf(row.startedAt));
const datesOf = (row: DayOrObservation) => (isDay(row) ? row.frozen : spanOf([row]));

/** Names a row's key, source and day. Two days count as one if a step of the clock has moved calls between them. */
function dayNamer(rows: readonly DayOrObservation[]): (row: DayOrObservation) => string {
  const movedTo = new Map<string, string>();
  for (const row of rows) {
    const firstDay = utcDayOf(datesOf(row).to);
    if (firstDay > dayOf(row)) movedTo.set(keptDayId(row, firstDay), keptDayId(row, dayOf(row)));
  }
  const earliest = (id: string): string => (movedTo.has(id) ? earliest(movedTo.get(id) ?? "") : id);
  return (row) => earliest(keptDayId(row, dayOf(row)));
}

function measure(rows: readonly DayOrObservation[]): Span & { calls: number; credits: number } {
  const total = totalOf(rows.filter(isDay));
  const calls = rows.filter((row): row is Call => !isDay(row) && isCall(row));
  return {
    from: lowest(rows, (row) => datesOf(row).from),
    to: highest(rows, (row) => datesOf(row).to),
    calls: total.calls + calls.length,
    credits: creditsOf(total) + sum(calls, creditsDatedWith),
  };
}

/**
 * Aged-out calls have no ids left to compare. Two copies of a day from different hours both count; of two that overlap,
 * one holds the other, so the fuller stands.
 */
function choose(ours: readonly DayOrObservation[], theirs: readonly DayOrObservation[]): "both" | "ours" | "theirs" {
  if (!ours.some(isDay) && !theirs.some(isDay)) return "both";
  const here = measure(ours);
  const there = measure(theirs);
  if (there.to < here.from || there.from > here.to) return "both";
  const moreCalls = there.calls - here.calls;
  const moreCredits = roundCredits(there.credits - here.credits);
  const longerMs = there.to - there.from - (here.to - here.from);
  return (moreCalls || moreCredits || longerMs) > 0 ? "theirs" : "ours";
}

/** A key whose past is new here brings the days that are too old to keep as well, since its balance may rest on them. */
async function restoreHistory(
  context: Context,
  given: readonly DayOrObservation[],
  idsWithNewPast: Set<string>,
  added: Restored["added"],
) {
  const { store } = context;
  const firstDay = firstKeptDay(store.profile);
  const observed = await observedBetween(store, 0);
  const here = [...frozenOf(await store.between("days", firstDay)), ...observed];
  const there = given.filter((row) => dayOf(row) >= firstDay || idsWithNewPast.has(row.keyId));
  const nameOf = dayNamer([...here, ...there]);
  const ours = groupBy(here, nameOf);
  const known = new Map(observed.map((seen) => [seen.id, seen]));

  for (const [name, their] of groupBy(there, nameOf)) {
    const our = ours.get(name) ?? [];
    const choice = choose(our, their);
    if (choice === "ours") continue;
    const outdone = choice === "theirs" ? our : [];
    for (const row of outdone) {
      if (isDay(row)) {
        store.delete("days", row.id);
        noteStale(store, row, row.day * DAY_MS);
      } else {
        known.delete(row.id);
        replaceObserved(context, row);
      }
    }
    for (const row of their) {
      const before = known.get(row.id);
      if (isDay(row)) {
        await addFrozen(store, row, row.frozen);
        noteStale(store, row, row.day * DAY_MS);
        added.days++;
      } else if (!before || isFurtherOn(row, before)) {
        await storeObserved(context, row, before);
        added[isCall(row) ? "calls" : "balances"]++;
      }
    }
  }
}

const both = <Item>(ours: Item[], theirs: Item[]) => [
  ...ours,
  ...theirs.filter((item) => !ours.some((own) => isSame(own, item))),
];

function restoreSettings(context: Context, theirs: Settings): Filled[] {
  const { store } = context;
  const ours = store.profile.settings;
  const isUnset = ours.readEveryMinutes === defaultSettings().readEveryMinutes;
  const readEveryMinutes = isUnset ? theirs.readEveryMinutes : ours.readEveryMinutes;
  store.changeProfile({ settings: { ...ours, alertsOff: both(ours.alertsOff, theirs.alertsOff), readEveryMinutes } });
  const newSites = theirs.ignoredSites.filter((site) => !ours.ignoredSites.includes(site));
  for (const site of newSites) ignoreSite(context, { site, ignored: true });
  const names = ["ignoredSites", "alertsOff", "readEveryMinutes"] as const;
  return names.filter((name) => !isSame(store.profile.settings[name], ours[name]));
}

/** A pause on another computer is a gap in its history, and no reason to leave out what a relay here tells of that time. */
function restoreGaps({ store }: Context, facts: Facts): void {
  const { gaps, createdAt = 0 } = store.profile;
  const theirs = [...facts.gaps, ...pausesOf(facts)];
  // Where there is history already, something has been watching here since this profile began.
  const isFirstHistory = store.inMemory("keys").length === 0;
  const earlier = theirs.filter(({ to }) => to <= createdAt);
  store.changeProfile({ gaps: (isFirstHistory ? theirs : both(gaps, earlier)).sort((a, b) => a.from - b.from) });
}

/** Sets aside the rows of providers that are not known here, and gives the rest. */
function sortOutUnknown<Row extends { provider: string }>(context: Context, table: string, rows: Row[]): Row[] {
  const { providers } = context;
  for (const row of rows) if (!providers.has(row.provider)) setAside(context, table, row);
  return rows.filter(({ provider }) => providers.has(provider));
}

export async function restoreFacts(context: Context, given: Facts, withSettings: boolean): Promise<Restored> {
  const { store } = context;
  const facts = withIdsOfThisProfile(context, {
    ...given,
    keys: upgradedKeys(given.keys),
    days: given.days.map(upgradedDay),
  });
  const filled: Filled[] = facts.added ? restoreAdded(context, facts.added, withSettings) : [];
  if (withSettings) filled.push(...restoreSettings(context, facts.settings));
  restoreGaps(context, facts);
  // Or a relay would tell again of the calls that the backup holds only as totals.
  for (const { journal, cursor } of facts.journalCursors) {
    store.changeProfile(withCursor(store.profile, journal, cursor));
  }

  const keys = sortOutUnknown(context, "keys", facts.keys);
  const reachesFurtherBack = ({ id, firstSeenAt }: Key) =>
    firstSeenAt < (store.peek("keys", id)?.firstSeenAt ?? Number.POSITIVE_INFINITY);
  const idsWithNewPast = new Set(keys.filter(reachesFurtherBack).map(({ id }) => id));
  const added = { keys: keys.filter(({ id }) => !store.peek("keys", id)).length, calls: 0, balances: 0, days: 0 };
  for (const key of keys) {
    const restored = restoreKey(context, key, withSettings);
    filled.push(...restored.filled);
    added.balances += restored.typedAdded;
  }

  const history = [
    ...sortOutUnknown(context, "days", facts.days),
    ...sortOutUnknown(context, "calls", facts.calls),
    ...sortOutUnknown(context, "readings", facts.readings),
  ];
  await restoreHistory(context, history, idsWithNewPast, added);
  await countAddressCallsOnce(context);
  for (const row of facts.aside) store.put("aside", row);
  return { added, filled: [...new Set(filled)] };
}
