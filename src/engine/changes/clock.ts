import { highest, lowest } from "../../basics/lists";
import { DAY_MS, MINUTE_MS, SECOND_MS, utcDayOf } from "../../basics/time";
import type { Sighting } from "../records/call";
import type { Context } from "../records/context";
import { type Key, LATEST_WORDS } from "../records/key";
import { noteStale, type Observation, observedBetween, replaceObserved } from "../records/observations";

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
  return {
    ...seen,
    startedAt: move(startedAt),
    endedAt: endedAt && move(endedAt),
    retryAt: retryAt && endedAt && retryAt - endedAt + move(endedAt),
    job: job && { ...job, sightings: job.sightings && moveSightings(job.sightings, move) },
  };
}

function moveKey(key: Key, move: Move): Key {
  const dated = <Word extends { at: number } | undefined>(word: Word): Word => word && { ...word, at: move(word.at) };
  const told = Object.entries(key.told ?? {}).map(([topic, each]) => [
    topic,
    { ...dated(each), upTo: each.upTo && move(each.upTo) },
  ]);
  return {
    ...key,
    firstSeenAt: move(key.firstSeenAt),
    lastSeenAt: move(key.lastSeenAt),
    lastCallAt: key.lastCallAt && move(key.lastCallAt),
    ...Object.fromEntries(LATEST_WORDS.map((name) => [name, dated(key[name])])),
    refusedAt: key.refusedAt && move(key.refusedAt),
    terms: key.terms?.map((terms) => ({ ...terms, from: move(terms.from), to: move(terms.to) })),
    plans: key.plans.map(dated),
    typed: key.typed.map(dated),
    told: Object.fromEntries(told),
  };
}

/** Gives how much later a fact of the present must be dated, which is 0 unless the clock cannot be believed. */
export async function keepFactsInThePast(context: Context): Promise<number> {
  const { store, now } = context;
  const keys = store.inMemory("keys");
  const latest = highest(keys, ({ lastSeenAt }) => lastSeenAt);
  if (latest <= now + CLOCK_JITTER_MS) return 0;

  // The new fact began a moment ago, and must come after all the others.
  const present = now - CLOCK_JITTER_MS;
  const recent = [...store.inMemory("calls"), ...store.inMemory("readings")];
  const dates = recent.flatMap(({ startedAt, endedAt = 0 }) => [startedAt, endedAt]);
  const typedAt = keys.flatMap(({ typed }) => typed.map(({ at }) => at));
  const first = lowest([...dates, ...typedAt, latest], (at) => (at > present ? at : latest));
  const lengthMs = latest - first + MINUTE_MS;
  const hasFrozenAhead = store.inMemory("days").some(({ frozen, day }) => frozen && day > utcDayOf(now));
  // After a wide gap, it was the later time that was wrong.
  if (now < FIRST_PLAUSIBLE_AT || hasFrozenAhead || lengthMs > Math.max(LONGEST_MOVE_MS, first - now))
    return latest + 1 - now;

  // They share the time before the present with as long a stretch of earlier facts.
  const from = present - lengthMs;
  const move: Move = (at) =>
    at <= from ? at : Math.min(present, from + (Math.min(at, present) - from + Math.max(0, at - first)) / 2);
  for (const seen of await observedBetween(store, from - LONGEST_MOVE_MS)) {
    const lastAt = seen.job?.sightings?.at(-1)?.to ?? seen.endedAt ?? seen.startedAt;
    if (lastAt > from) replaceObserved(context, seen, moved({ firstDatedAt: seen.startedAt, ...seen }, move));
  }
  for (const job of await store.between("jobs", from)) {
    store.put("jobs", { ...job, seenAt: move(job.seenAt), sightings: moveSightings(job.sightings, move) });
  }
  for (const key of keys) {
    store.put("keys", moveKey(key, move));
    const typed = key.typed.filter(({ at }) => at > from).flatMap(({ at }) => [at, move(at)]);
    for (const at of typed) noteStale(store, { provider: key.provider, keyId: key.id }, at);
  }
  return 0;
}
