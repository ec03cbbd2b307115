import type { Sighting } from "../../records/call";
import type { Context } from "../../records/context";
import { type Key, LATEST_LIMITS } from "../../records/key";
import { noteStale, type Observation, observedBetween, replaceObserved } from "../../records/observations";
import type { Store } from "../../records/store";
import { highest, lowest } from "../../utilities/lists";
import { DAY_MS, MINUTE_MS, SECOND_MS, type Span, utcDayOf } from "../../utilities/time";

/**
 * Balances are put in order by the wall clock, since no other is shared by the browser, the relay and a second computer,
 * or outlasts a restart. So no fact may be dated after the present: when the clock steps back, what it had dated later
 * is moved to just before now, in the same order.
 */

/** Two processes read the clock a little apart. */
export const CLOCK_JITTER_MS = 2 * SECOND_MS;
/** A clock that shows a time before the first release has lost its battery. */
const FIRST_PLAUSIBLE_AT = Date.UTC(2026, 0);
/** Moving more than this much of history would do more harm, if the clock is the one that is wrong. */
const LONGEST_MOVE_MS = DAY_MS;

type Move = (at: number) => number;

const moveSightings = (sightings: Sighting[], move: Move) =>
  sightings.map((each) => ({ ...each, from: move(each.from), to: move(each.to) }));

export function moved<Seen extends Observation>(seen: Seen, move: Move): Seen {
  const { startedAt, endedAt, retryAt, job } = seen;
  // The wait that the provider asked for keeps its length.
  const endShiftMs = endedAt ? move(endedAt) - endedAt : 0;
  return {
    ...seen,
    startedAt: move(startedAt),
    endedAt: endedAt && move(endedAt),
    retryAt: retryAt && endedAt && retryAt + endShiftMs,
    job: job && { ...job, sightings: job.sightings && moveSightings(job.sightings, move) },
  };
}

function moveKey(key: Key, move: Move): Key {
  const dated = <Dated extends { at: number } | undefined>(fact: Dated): Dated =>
    fact && { ...fact, at: move(fact.at) };
  const told = Object.entries(key.told ?? {}).map(([topic, each]) => [
    topic,
    { ...dated(each), upTo: each.upTo && move(each.upTo) },
  ]);
  return {
    ...key,
    firstSeenAt: move(key.firstSeenAt),
    lastSeenAt: move(key.lastSeenAt),
    lastCallAt: key.lastCallAt && move(key.lastCallAt),
    ...Object.fromEntries(LATEST_LIMITS.map((name) => [name, dated(key[name])])),
    refusedAt: key.refusedAt && move(key.refusedAt),
    terms: key.terms?.map((terms) => ({ ...terms, from: move(terms.from), to: move(terms.to) })),
    plans: key.plans.map(dated),
    typed: key.typed.map(dated),
    told: Object.fromEntries(told),
  };
}

/** The earliest date after `present` among the facts in memory, none of which is after `latest`. */
function firstDateAfter(store: Store, present: number, latest: number): number {
  const recent = [...store.inMemory("calls"), ...store.inMemory("readings")];
  const observedAt = recent.flatMap(({ startedAt, endedAt = 0 }) => [startedAt, endedAt]);
  const typedAt = store.inMemory("keys").flatMap(({ typed }) => typed.map(({ at }) => at));
  const ahead = [...observedAt, ...typedAt].filter((at) => at > present);
  return Math.min(latest, lowest(ahead));
}

/** The facts from `firstAhead` on share the time from `from` to `present` with those already in it, each at half its length. */
function squeezeInto({ from, to: present }: Span, firstAhead: number): Move {
  return (at) => {
    if (at <= from) return at;
    const beforePresentMs = Math.min(at, present) - from;
    const aheadMs = Math.max(0, at - firstAhead);
    return Math.min(present, from + (beforePresentMs + aheadMs) / 2);
  };
}

async function moveFactsAfter(context: Context, from: number, move: Move): Promise<void> {
  const { store } = context;
  for (const seen of await observedBetween(store, from - LONGEST_MOVE_MS)) {
    const lastAt = seen.job?.sightings?.at(-1)?.to ?? seen.endedAt ?? seen.startedAt;
    if (lastAt > from) replaceObserved(context, seen, moved({ firstDatedAt: seen.startedAt, ...seen }, move));
  }
  for (const job of await store.between("jobs", from)) {
    store.put("jobs", { ...job, seenAt: move(job.seenAt), sightings: moveSightings(job.sightings, move) });
  }
  for (const key of store.inMemory("keys")) {
    store.put("keys", moveKey(key, move));
    const oldAndNewDates = key.typed.filter(({ at }) => at > from).flatMap(({ at }) => [at, move(at)]);
    for (const at of oldAndNewDates) noteStale(store, { provider: key.provider, keyId: key.id }, at);
  }
}

/** Gives how much later a fact of the present must be dated, which is 0 unless the clock cannot be believed. */
export async function keepFactsInThePast(context: Context): Promise<number> {
  const { store, now } = context;
  const latest = highest(store.inMemory("keys"), ({ lastSeenAt }) => lastSeenAt);
  if (latest <= now + CLOCK_JITTER_MS) return 0;

  // The new fact began a moment ago, and must come after all the others.
  const present = now - CLOCK_JITTER_MS;
  const firstAhead = firstDateAfter(store, present, latest);
  const lengthMs = latest - firstAhead + MINUTE_MS;

  const hasLostItsBattery = now < FIRST_PLAUSIBLE_AT;
  const hasFrozenAhead = store.inMemory("days").some(({ frozen, day }) => frozen && day > utcDayOf(now));
  // After a wide gap, it was the later time that was wrong, however much lies beyond it.
  const gapMs = firstAhead - now;
  const isTooLongToMove = lengthMs > Math.max(LONGEST_MOVE_MS, gapMs);
  if (hasLostItsBattery || hasFrozenAhead || isTooLongToMove) return latest + 1 - now;

  const from = present - lengthMs;
  await moveFactsAfter(context, from, squeezeInto({ from, to: present }, firstAhead));
  return 0;
}
