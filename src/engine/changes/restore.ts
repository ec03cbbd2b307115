import { creditsOf, groupBy, highest, isSame, lowest, roundCredits, sum } from "../../basics/lists";
import { DAY_MS, type Span, utcDayOf } from "../../basics/time";
import { totalOf } from "../derive/totals";
import type { Context } from "../records/context";
import { type Day, emptyDay } from "../records/day";
import { type Key, nothingSaid, type Said, withLearned } from "../records/key";
import { isCall, noteStale, type Observation, observedBetween, replaceObserved } from "../records/observations";
import { isFurtherOn } from "../records/outcome";
import { withCursor } from "../records/profile";
import { defaultSettings } from "../records/settings";
import { EVERY_ROW } from "../records/storage";
import type { Facts } from "../records/tables";
import { restoreAdded } from "./adding";
import { addFrozen, dayIdOf, firstKeptDay, spanOf } from "./ageing";
import { setAside, storeObserved } from "./intake";

/**
 * A restore adds the facts that are not here, and never adds figures up. Each fact has the same id in every profile, so a
 * second restore, or one into the profile that wrote the backup, changes nothing.
 */

/** What was unset here, and came from the backup. */
export type Filled =
  keyof Said | "plan" | "merge" | "ignoredSites" | "alertsOff" | "readEveryMinutes" | "providers" | "addresses";

export interface Restored {
  added: { keys: number; calls: number; balances: number; days: number };
  filled: Filled[];
}

export async function gatherFacts({ store }: Context): Promise<Facts> {
  const { settings, gaps, unwatched, journalCursors } = store.profile;
  return {
    ...{ settings, gaps, unwatched, journalCursors },
    // Nothing of tracking is exported, since the keys themselves are not.
    keys: store.inMemory("keys").map((key) => ({ ...key, said: { ...key.said, keepNextKey: undefined } })),
    days: (await store.read("days", EVERY_ROW)).flatMap(({ frozen, ...day }) => (frozen ? { ...day, frozen } : [])),
    readings: await store.read("readings", EVERY_ROW),
    calls: await store.read("calls", EVERY_ROW),
    aside: await store.read("aside", EVERY_ROW),
    added: store.added,
  };
}

/** The provider's word is joined; the user's word here stands, and the backup's fills what is unset. Gives the typed balances added. */
export function restoreKey({ store }: Context, theirs: Key, filled: Set<Filled>): number {
  const ours: Key = store.peek("keys", theirs.id) ?? { ...theirs, ...nothingSaid() };
  const said = { ...ours.said };
  for (const name of Object.keys(theirs.said) as (keyof Said)[]) {
    if (said[name] !== undefined || theirs.said[name] === undefined) continue;
    Object.assign(said, { [name]: theirs.said[name] });
    if (theirs.said[name]) filled.add(name);
  }

  const earlierPlans = theirs.plans.filter(({ at }) => at < lowest(ours.plans, (choice) => choice.at));
  if (ours.plans.length === 0 && earlierPlans.length > 0) filled.add("plan");

  const typed = [...groupBy([...ours.typed, ...theirs.typed], ({ id }) => id).values()].map((copies) => ({
    ...copies[0],
    removed: copies.some(({ removed }) => removed) || undefined,
  }));
  const changedTyped = typed.filter(
    ({ removed }, index) => index >= ours.typed.length || removed !== ours.typed[index]?.removed,
  );
  for (const { at } of changedTyped) noteStale(store, { provider: ours.provider, keyId: ours.id }, at);

  const laterLinks = theirs.links.filter(
    ({ keyId, at }) => !ours.links.some((link) => link.keyId === keyId && link.at >= at),
  );
  if (laterLinks.some(({ kind }) => kind === "merged")) filled.add("merge");
  const besides = <Item extends { keyId: string }>(items: Item[], others: Item[]) => [
    ...items,
    ...others.filter(({ keyId }) => !items.some((item) => item.keyId === keyId)),
  ];
  store.put("keys", {
    ...withLearned(ours, theirs),
    ...{ said, typed, plans: [...earlierPlans, ...ours.plans] },
    links: laterLinks.length > 0 ? besides(laterLinks, ours.links) : ours.links,
    sharing: besides(ours.sharing, theirs.sharing),
  });
  return changedTyped.filter(({ removed }) => !removed).length;
}

/** One source's record of one key's day. */
interface Copy {
  frozen?: Facts["days"][number];
  observed: Observation[];
}

function copiesOf(days: readonly Day[], observed: readonly Observation[]): Map<string, Copy> {
  const copies = new Map<string, Copy>();
  for (const [id, ofDay] of groupBy(observed, dayIdOf)) copies.set(id, { observed: ofDay });
  for (const { frozen, ...day } of days) {
    const { id } = emptyDay(day, day.day);
    if (frozen) copies.set(id, { observed: [], ...copies.get(id), frozen: { ...day, frozen } });
  }
  return copies;
}

function measure({ frozen, observed }: Copy): Span & { calls: number; credits: number } {
  const spans = [spanOf(observed), ...(frozen ? [frozen.frozen] : [])];
  const total = totalOf(frozen ? [frozen] : []);
  return {
    from: lowest(spans, ({ from }) => from),
    to: highest(spans, ({ to }) => to),
    calls: total.calls + observed.filter(isCall).length,
    credits: creditsOf(total) + sum(observed, ({ credits = 0 }) => credits),
  };
}

/**
 * Aged-out calls have no ids left to compare. Two copies from different hours both count; of two that overlap, one holds
 * the other, so the fuller stands.
 */
function choose(ours: Copy | undefined, theirs: Copy): "both" | "ours" | "theirs" {
  if (!ours || (!ours.frozen && !theirs.frozen)) return "both";
  const [here, there] = [measure(ours), measure(theirs)];
  if (there.to < here.from || there.from > here.to) return "both";
  const lead =
    there.calls - here.calls ||
    roundCredits(there.credits - here.credits) ||
    there.to - there.from - (here.to - here.from);
  return lead > 0 ? "theirs" : "ours";
}

async function restoreHistory(context: Context, days: Day[], observed: Observation[], added: Restored["added"]) {
  const { store } = context;
  const firstDay = firstKeptDay(store.profile);
  const here = await observedBetween(store, 0);
  const ours = copiesOf(await store.between("days", firstDay), here);
  // By id alone, since a step of the clock can move a call to another day.
  const known = new Map(here.map((seen) => [seen.id, seen]));

  const keptDays = days.filter(({ day }) => day >= firstDay);
  const kept = observed.filter(({ startedAt }) => utcDayOf(startedAt) >= firstDay);
  for (const [id, their] of copiesOf(keptDays, kept)) {
    const our = ours.get(id);
    const choice = choose(our, their);
    if (choice === "ours") continue;
    if (our && choice === "theirs") {
      for (const seen of our.observed) if (known.delete(seen.id)) replaceObserved(context, seen);
      if (our.frozen) {
        store.delete("days", our.frozen.id);
        noteStale(store, our.frozen, our.frozen.day * DAY_MS);
      }
    }
    if (their.frozen) {
      await addFrozen(store, their.frozen, their.frozen.frozen);
      noteStale(store, their.frozen, their.frozen.day * DAY_MS);
      added.days++;
    }
    for (const seen of their.observed) {
      const before = known.get(seen.id);
      if (before && !isFurtherOn(seen, before)) continue;
      await storeObserved(context, seen, before);
      added[isCall(seen) ? "calls" : "balances"]++;
    }
  }
}

function restoreProfile({ store }: Context, facts: Facts, isFirstHistory: boolean, filled: Set<Filled>): void {
  const { settings, gaps, unwatched } = store.profile;
  const both = <Item>(ours: Item[], theirs: Item[]) => [
    ...ours,
    ...theirs.filter((item) => !ours.some((own) => isSame(own, item))),
  ];
  const isUnset = settings.readEveryMinutes === defaultSettings().readEveryMinutes;
  const joined = {
    ignoredSites: both(settings.ignoredSites, facts.settings.ignoredSites),
    alertsOff: both(settings.alertsOff, facts.settings.alertsOff),
    readEveryMinutes: isUnset ? facts.settings.readEveryMinutes : settings.readEveryMinutes,
  };
  for (const name of Object.keys(joined) as (keyof typeof joined)[])
    if (!isSame(joined[name], settings[name])) filled.add(name);
  store.changeProfile({
    settings: { ...settings, ...joined },
    // Where there is history already, something was watching here.
    gaps: isFirstHistory ? facts.gaps : gaps,
    unwatched: both(
      unwatched,
      facts.unwatched.filter(({ to }) => to !== undefined),
    ),
  });
  for (const { journal, cursor } of facts.journalCursors)
    store.changeProfile(withCursor(store.profile, journal, cursor));
}

export async function restoreFacts(context: Context, facts: Facts): Promise<Restored> {
  const { store } = context;
  const added = { keys: 0, calls: 0, balances: 0, days: 0 };
  const filled = new Set<Filled>(facts.added && restoreAdded(context, facts.added));
  const { providers } = context;
  const readable = <T extends "keys" | "days" | "calls" | "readings">(table: T) =>
    (facts[table] as { provider: string }[]).filter(
      (row) => providers.has(row.provider) || void setAside(context, table, row),
    ) as Facts[T];

  restoreProfile(context, facts, store.inMemory("keys").length === 0, filled);
  for (const key of readable("keys")) {
    added.keys += Number(!store.peek("keys", key.id));
    added.balances += restoreKey(context, key, filled);
  }
  await restoreHistory(context, readable("days"), [...readable("calls"), ...readable("readings")], added);
  for (const row of facts.aside) store.put("aside", row);
  return { added, filled: [...filled] };
}
