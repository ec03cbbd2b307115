import { creditsOf, groupBy, highest, isSame, lowest, roundCredits, sum } from "../../basics/lists";
import { DAY_MS, type Span, utcDayOf } from "../../basics/time";
import { totalOf } from "../derive/totals";
import type { Call } from "../records/call";
import type { Context } from "../records/context";
import { type Day, keptDayId } from "../records/day";
import { creditsDatedWith } from "../records/job-cost";
import { type Key, nothingSaid, type Said, withLearned } from "../records/key";
import { isCall, noteStale, type Observation, observedBetween, replaceObserved } from "../records/observations";
import { isFurtherOn } from "../records/outcome";
import { withCursor } from "../records/profile";
import { defaultSettings } from "../records/settings";
import { EVERY_ROW } from "../records/storage";
import type { Facts } from "../records/tables";
import { restoreAdded } from "./adding";
import { countAddressCallsOnce } from "./addresses";
import { addFrozen, firstKeptDay, spanOf } from "./ageing";
import { setAside } from "./intake";
import { storeObserved } from "./storing";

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

const frozenOf = (days: readonly Day[]) => days.flatMap(({ frozen, ...day }) => (frozen ? { ...day, frozen } : []));

export async function gatherFacts({ store }: Context): Promise<Facts> {
  const { settings, gaps, unwatched, journalCursors } = store.profile;
  return {
    ...{ settings, gaps, unwatched, journalCursors },
    // Nothing of tracking is exported, since the keys themselves are not.
    keys: store.inMemory("keys").map((key) => ({ ...key, said: { ...key.said, keepNextKey: undefined } })),
    days: frozenOf(await store.read("days", EVERY_ROW)),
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
    carried: ours.carried ?? theirs.carried,
    ...{ said, typed, plans: [...earlierPlans, ...ours.plans] },
    links: laterLinks.length > 0 ? besides(laterLinks, ours.links) : ours.links,
    sharing: besides(ours.sharing, theirs.sharing),
  });
  return changedTyped.filter(({ removed }) => !removed).length;
}

/** An aged-out day, or a single call or reading. */
type Piece = Facts["days"][number] | Observation;

const isDay = (piece: Piece) => "frozen" in piece;
const dayOf = (piece: Piece) => (isDay(piece) ? piece.day : utcDayOf(piece.startedAt));
const datesOf = (piece: Piece) => (isDay(piece) ? piece.frozen : spanOf([piece]));

/** Names a piece's key, source and day. Two days count as one if a step of the clock has moved calls between them. */
function dayNamer(pieces: readonly Piece[]): (piece: Piece) => string {
  const movedTo = new Map<string, string>();
  for (const piece of pieces) {
    const firstDay = utcDayOf(datesOf(piece).to);
    if (firstDay > dayOf(piece)) movedTo.set(keptDayId(piece, firstDay), keptDayId(piece, dayOf(piece)));
  }
  const earliest = (id: string): string => (movedTo.has(id) ? earliest(movedTo.get(id) ?? "") : id);
  return (piece) => earliest(keptDayId(piece, dayOf(piece)));
}

function measure(pieces: readonly Piece[]): Span & { calls: number; credits: number } {
  const total = totalOf(pieces.filter(isDay));
  const calls = pieces.filter((piece): piece is Call => !isDay(piece) && isCall(piece));
  return {
    from: lowest(pieces, (piece) => datesOf(piece).from),
    to: highest(pieces, (piece) => datesOf(piece).to),
    calls: total.calls + calls.length,
    credits: creditsOf(total) + sum(calls, creditsDatedWith),
  };
}

/**
 * Aged-out calls have no ids left to compare. Two copies of a day from different hours both count; of two that overlap,
 * one holds the other, so the fuller stands.
 */
function choose(ours: readonly Piece[], theirs: readonly Piece[]): "both" | "ours" | "theirs" {
  if (!ours.some(isDay) && !theirs.some(isDay)) return "both";
  const [here, there] = [measure(ours), measure(theirs)];
  if (there.to < here.from || there.from > here.to) return "both";
  const lead =
    there.calls - here.calls ||
    roundCredits(there.credits - here.credits) ||
    there.to - there.from - (here.to - here.from);
  return lead > 0 ? "theirs" : "ours";
}

/** A key whose past is new here brings the days that are too old to keep as well, since its balance may rest on them. */
async function restoreHistory(
  context: Context,
  given: readonly Piece[],
  idsWithNewPast: Set<string>,
  added: Restored["added"],
) {
  const { store } = context;
  const firstDay = firstKeptDay(store.profile);
  const observed = await observedBetween(store, 0);
  const here = [...frozenOf(await store.between("days", firstDay)), ...observed];
  const there = given.filter((piece) => dayOf(piece) >= firstDay || idsWithNewPast.has(piece.keyId));
  const nameOf = dayNamer([...here, ...there]);
  const ours = groupBy(here, nameOf);
  const known = new Map(observed.map((seen) => [seen.id, seen]));

  for (const [name, their] of groupBy(there, nameOf)) {
    const our = ours.get(name) ?? [];
    const choice = choose(our, their);
    if (choice === "ours") continue;
    for (const piece of choice === "theirs" ? our : []) {
      if (isDay(piece)) {
        store.delete("days", piece.id);
        noteStale(store, piece, piece.day * DAY_MS);
      } else if (known.delete(piece.id)) replaceObserved(context, piece);
    }
    for (const piece of their) {
      const before = known.get(piece.id);
      if (isDay(piece)) {
        await addFrozen(store, piece, piece.frozen);
        noteStale(store, piece, piece.day * DAY_MS);
        added.days++;
      } else if (!before || isFurtherOn(piece, before)) {
        await storeObserved(context, piece, before);
        added[isCall(piece) ? "calls" : "balances"]++;
      }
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
  const keys = readable("keys");
  const reachesFurtherBack = ({ id, firstSeenAt }: Key) =>
    firstSeenAt < (store.peek("keys", id)?.firstSeenAt ?? Number.POSITIVE_INFINITY);
  const idsWithNewPast = new Set(keys.filter(reachesFurtherBack).map(({ id }) => id));
  added.keys = keys.filter(({ id }) => !store.peek("keys", id)).length;
  for (const key of keys) added.balances += restoreKey(context, key, filled);
  await restoreHistory(
    context,
    [...readable("days"), ...readable("calls"), ...readable("readings")],
    idsWithNewPast,
    added,
  );
  await countAddressCallsOnce(context);
  for (const row of facts.aside) store.put("aside", row);
  return { added, filled: [...filled] };
}
