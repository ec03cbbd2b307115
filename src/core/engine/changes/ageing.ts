import type { Context } from "../../records/context";
import { addTo, type Day, emptyDay, isEmpty, keepQuarters, keptDayId } from "../../records/day";
import { isCall, type Observation, observedBetween, replaceObserved, tableOf } from "../../records/observations";
import { isInFlight, withNoReply } from "../../records/outcome";
import { SIGN, SIGNS } from "../../records/packed";
import type { Profile } from "../../records/profile";
import type { Store } from "../../records/store";
import { getOrMake, groupBy, highest, lowest, memoized, sum } from "../../utilities/lists";
import {
  DAY_MS,
  HOUR_MS,
  MINUTE_MS,
  QUARTER_MS,
  quarterOf,
  quarterStart,
  type Span,
  utcDayOf,
} from "../../utilities/time";
import { emptySums, KEPT_DAYS, type Sums, sumTotals, totalOf } from "../derive/totals";
import { carryBalancesTo } from "./carrying";

const CALLS_KEPT_MS = 30 * DAY_MS;
const MAX_CALLS = 100_000;
/** So that calls are dropped in batches. */
const SPARE_CALLS_SHARE = 0.01;
const AGE_EVERY_MS = 6 * HOUR_MS;
/** A longer step is a long absence or a wrong clock, and nothing ages by it until the clock has kept to it. */
const LONGEST_STEP_MS = 14 * DAY_MS;
const KEPT_TO_MS = 7 * DAY_MS;
const SHORTEST_GAP_MS = HOUR_MS;
const MAX_GAPS = 1_000;

/** It reaches to the dates that they had before a step of the clock, which a backup's copies of them may still have. */
export const spanOf = (facts: readonly Observation[]): Span => ({
  from: lowest(facts, ({ startedAt }) => startedAt),
  to: highest(facts, ({ startedAt, firstDatedAt = startedAt }) => firstDatedAt),
});

export async function addFrozen(store: Store, part: Day, span: Span): Promise<void> {
  const empty = emptyDay(part, part.day, span);
  const known = (await store.get("days", empty.id)) ?? empty;
  const { from, to } = known.frozen ?? span;
  store.put("days", {
    ...addTo(known, [part]),
    frozen: { from: Math.min(from, span.from), to: Math.max(to, span.to) },
  });
}

/** Drops the single calls and readings before a quarter hour. What was summed up of them becomes a fact, unchanged. */
async function freezeBefore({ store }: Context, quarter: number): Promise<boolean> {
  const observed = await observedBetween(store, 0, quarter * QUARTER_MS);
  for (const [id, ofDay] of groupBy(observed, (seen) => keptDayId(seen, utcDayOf(seen.startedAt)))) {
    const day = await store.get("days", id);
    if (!day) continue;
    const aged = keepQuarters(day, (each) => each < quarter);
    const rest = keepQuarters(day, (each) => each >= quarter);
    await addFrozen(store, aged, spanOf(ofDay));
    if (isEmpty(rest)) store.delete("days", id);
    else store.put("days", rest);
  }
  for (const seen of observed) store.delete(tableOf(seen), seen.id);
  return observed.some(isCall);
}

const callsIn = memoized((day: Day) => totalOf([day]).calls);

/** The first quarter hour from which on there are few enough calls. The latest ones may still change, so they all stay. */
function firstQuarterWithin(days: readonly Day[], maxCalls: number, now: number): number {
  const byStart = new Map<number, Sums>();
  sumTotals(days, [], () => (at) => getOrMake(byStart, at, emptySums));
  let calls = 0;
  for (const [at, sums] of [...byStart].sort(([a], [b]) => b - a)) {
    calls += sums.calls;
    if (calls > maxCalls) return Math.min(quarterOf(at) + 1, quarterOf(now) - 1);
  }
  return 0;
}

type Believed = Pick<Profile, "agedAt" | "jumpedAt">;

function believedTime({ agedAt, jumpedAt }: Believed, now: number): Believed {
  if (now - agedAt <= LONGEST_STEP_MS) return { agedAt: now, jumpedAt: undefined };
  if (jumpedAt === undefined || now < jumpedAt) return { agedAt, jumpedAt: now };
  return now - jumpedAt < KEPT_TO_MS ? { agedAt, jumpedAt } : believedTime({ agedAt: jumpedAt }, now);
}

export const firstKeptDay = ({ agedAt }: Profile) => utcDayOf(agedAt) - KEPT_DAYS;

/** Ages out what is past its keeping time or number. The caches must be up to date. Gives true if calls were dropped. */
export async function ageOut(context: Context, isDue: boolean): Promise<boolean> {
  const { store, now, maxCalls = MAX_CALLS } = context;
  const believed = believedTime(store.profile, now);
  const kept = store.inMemory("days").filter(({ frozen }) => !frozen);
  const isOverfull = sum(kept, callsIn) > maxCalls * (1 + SPARE_CALLS_SHARE);
  if (believed.jumpedAt !== store.profile.jumpedAt) store.changeProfile({ jumpedAt: believed.jumpedAt });
  if (!isDue && !isOverfull && Math.abs(believed.agedAt - store.profile.agedAt) < AGE_EVERY_MS) return false;
  store.changeProfile(believed);

  const horizon = quarterStart(believed.agedAt - CALLS_KEPT_MS);
  const hasDropped = await freezeBefore(context, Math.max(quarterOf(horizon), firstQuarterWithin(kept, maxCalls, now)));
  const firstDay = firstKeptDay(store.profile);
  await carryBalancesTo(context, firstDay);
  const ends = { jobs: horizon, days: firstDay, balances: firstDay, aside: firstDay * DAY_MS };
  for (const table of Object.keys(ends) as (keyof typeof ends)[]) {
    for (const { id } of await store.between(table, 0, ends[table])) store.delete(table, id);
  }
  const isKept = ({ to = now }: { to?: number }) => to >= firstDay * DAY_MS;
  const { gaps, unwatched } = store.profile;
  store.changeProfile({ gaps: gaps.filter(isKept), unwatched: unwatched.filter(isKept) });
  return hasDropped;
}

export function noteRunning({ store, now }: Context): void {
  const { runningAt, gaps } = store.profile;
  if (Math.abs(now - runningAt) < MINUTE_MS) return;
  // A gap can end in the future only by a clock that has since been put right.
  const past = gaps.map(({ from, to }) => ({ from, to: Math.min(to, now) })).filter(({ from, to }) => from < to);
  store.changeProfile({ runningAt: now, gaps: past });
}

/** Nothing was watching since the host last ran, and the calls that it left in flight will have no reply. */
export async function closeLastRun(context: Context): Promise<void> {
  const { store, now } = context;
  const { runningAt, gaps, source } = store.profile;
  if (now - runningAt >= SHORTEST_GAP_MS) {
    store.changeProfile({ gaps: [...gaps, { from: runningAt, to: now }].slice(-MAX_GAPS) });
  }
  for (const day of store.inMemory("days").filter((each) => each.source === source && !each.frozen)) {
    const open = SIGNS.unpack(day.signs).flatMap(({ kind, at }) => (kind === SIGN.inFlight ? at : []));
    if (open.length === 0) continue;
    for (const call of await store.between("calls", lowest(open), highest(open) + 1)) {
      if (isInFlight(call) && call.source === source) {
        replaceObserved(context, call, withNoReply(call, Math.min(now, runningAt + MINUTE_MS), "cancelled"));
      }
    }
  }
}
