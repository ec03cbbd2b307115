import { creditsOf, lowest, memoized, roundCredits, sum } from "../../basics/lists";
import {
  DAY_MS,
  localDayStart,
  QUARTER_MS,
  QUARTERS_PER_DAY,
  quarterOf,
  quarterStart,
  type Span,
  utcDayOf,
  utcOffsetMs,
} from "../../basics/time";
import { type Sums, spread, totalOf, wasWatched } from "../derive/totals";
import { fitHabits } from "../forecast/forecast";
import { historySince, type SpendHistory } from "../forecast/history";
import { RECENT_DAYS } from "../records/context";
import type { Day } from "../records/day";
import { CELLS, type Fall } from "../records/packed";

const SPARKLINE_DAYS = 14;

/** An account's or a pool's recent days, and the falls that are shown with it. */
export interface Spending {
  days: readonly Day[];
  falls: readonly Fall[];
  firstSeenAt: number;
}

type Times = { from: number; seenAt: number | undefined; gaps: readonly Span[]; now: number };

const linesFrom = (from: number) => (day: Day) =>
  day.lines.map((line) => ({ endpoint: line.endpoint, ...totalOf([{ ...day, lines: [line] }], [], from) }));
const wholeLines = memoized(linesFrom(0));

const creditsByQuarter = memoized((day: Day) => {
  const quarters = new Float64Array(QUARTERS_PER_DAY);
  for (const { quarter, reported, estimated } of day.lines.flatMap(({ cells }) => CELLS.unpack(cells)))
    quarters[quarter % QUARTERS_PER_DAY] = (quarters[quarter % QUARTERS_PER_DAY] ?? 0) + reported + estimated;
  return quarters;
});

/** The period's sums, and what a paid call has usually cost in it. */
function periodSpend({ days, falls }: Spending, from: number) {
  const inPeriod = days.filter(({ day }) => day >= utcDayOf(from));
  const all = inPeriod.flatMap((day) => (day.day * DAY_MS < from ? linesFrom(from) : wholeLines)(day));
  const total = (column: keyof Sums, lines = all) => roundCredits(sum(lines, (line) => line[column]));
  const paidEndpoints = new Set(all.filter((line) => creditsOf(line) > 0).map(({ endpoint }) => endpoint));
  const paid = all.filter(({ endpoint }) => paidEndpoints.has(endpoint));
  const paidCalls = total("calls", paid) - total("failures", paid) - total("unpriced", paid);
  return {
    calls: total("calls"),
    unpricedCalls: total("unpriced"),
    spent: {
      reported: total("reported"),
      estimated: total("estimated"),
      elsewhere: roundCredits(totalOf([], falls, from).elsewhere),
    },
    usualCost: paidCalls > 0 ? (total("reported") + total("estimated")) / paidCalls : undefined,
  };
}

/** All the credits spent, by the quarter hour. A typed balance can tell of spend from before the first call. */
function spendHistory({ days, falls, firstSeenAt }: Spending, now: number): SpendHistory {
  const earliest = (quarterOf(now) - RECENT_DAYS * QUARTERS_PER_DAY) * QUARTER_MS;
  const firstFallAt = lowest(falls, ({ from }) => from);
  const startAt = Math.max(earliest, Math.min(now, firstSeenAt, firstFallAt));
  const first = quarterOf(startAt);
  const quarters = new Float64Array(quarterOf(now) - first + 1);
  function add(quarter: number, credits: number): void {
    // Just after the clock steps back, the latest spend is dated ahead of it.
    const index = Math.min(quarter - first, quarters.length - 1);
    if (index >= 0) quarters[index] = (quarters[index] ?? 0) + credits;
  }
  for (const day of days) {
    const own = creditsByQuarter(day);
    for (let slot = 0; slot < QUARTERS_PER_DAY; slot++)
      if (own[slot]) add(day.day * QUARTERS_PER_DAY + slot, own[slot] ?? 0);
  }
  for (const fall of falls) spread(fall, add);
  return { startAt, quarters: quarters.map(roundCredits) };
}

/** Spend elsewhere is not known past the last balance, and is taken to have gone on as before. */
function withLikelyElsewhere(history: SpendHistory, falls: readonly Fall[], seenAt?: number): SpendHistory {
  const { startAt } = history;
  if (falls.length === 0 || seenAt === undefined) return history;
  const { elsewhere } = totalOf([], falls, quarterStart(startAt));
  const perQuarter = (elsewhere * QUARTER_MS) / Math.max(DAY_MS, seenAt - startAt);
  const lastKnown = quarterOf(seenAt) - quarterOf(startAt);
  return {
    startAt,
    quarters: history.quarters.map((credits, index) => (index > lastKnown ? credits + perQuarter : credits)),
  };
}

function dailySpend({ startAt, quarters }: SpendHistory, gaps: readonly Span[], now: number): (number | null)[] {
  const indexOf = (at: number) => Math.min(Math.max(0, quarterOf(at) - quarterOf(startAt)), quarters.length);
  let to = localDayStart(now, 1 - SPARKLINE_DAYS);
  return Array.from({ length: SPARKLINE_DAYS }, (_, day) => {
    const from = to;
    to = localDayStart(now, day + 2 - SPARKLINE_DAYS);
    let credits = 0;
    for (let index = indexOf(from), end = indexOf(to); index < end; index++) credits += quarters[index] ?? 0;
    return credits > 0 || wasWatched({ from, to }, startAt, gaps) ? roundCredits(credits) : null;
  });
}

/** `shared` is all that draws on the account's balance, which was last seen at `seenAt`. The period began at `from`. */
export function spendOf(own: Spending, shared: Spending, { from, seenAt, gaps, now }: Times) {
  const { usualCost, ...period } = periodSpend(own, from);
  const ownHistory = spendHistory(own, now);
  const history = shared === own ? ownHistory : spendHistory(shared, now);
  const daily = dailySpend(ownHistory, gaps, now);
  const here = shared === own ? period : periodSpend(shared, from);
  const isInexact =
    here.spent.estimated + here.unpricedCalls > 0 || own.falls.some((fall) => fall.from < from && fall.to >= from);
  // A typed balance sums up the month so far, which is worth more than as long a watch.
  const minHistoryMs = history.startAt < shared.firstSeenAt ? DAY_MS : undefined;
  return {
    figures: {
      ...period,
      elsewhereInexact: period.spent.elsewhere > 0 && isInexact,
      spentToday: daily.at(-1) ?? 0,
      dailySpend: daily,
    },
    usualCost,
    habits: fitHabits(withLikelyElsewhere(history, shared.falls, seenAt), utcOffsetMs, minHistoryMs),
    // Spend from before the watch is spread evenly, and says nothing of how busy a usual hour is.
    watched: historySince(history, Math.min(now, shared.firstSeenAt)),
  };
}
