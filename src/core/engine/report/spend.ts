import { RECENT_DAYS } from "../../records/context";
import type { Day } from "../../records/day";
import { CELLS, type Fall } from "../../records/packed";
import { creditsOf, groupBy, lowest, memoized, roundCredits, sum } from "../../utilities/lists";
import {
  DAY_MS,
  localDayStart,
  QUARTER_MS,
  QUARTERS_PER_DAY,
  quarterOf,
  type Span,
  toIso,
  utcDayOf,
  utcOffsetMs,
} from "../../utilities/time";
import { type Sums, spread, totalOf, wasWatched } from "../derive/totals";
import { withLikelyElsewhere } from "../forecast/elsewhere";
import { fitHabits } from "../forecast/forecast";
import { historySince, type SpendHistory } from "../forecast/history";

const SPARKLINE_DAYS = 14;

/** An account's recent days, and the falls of its balance. */
export interface Spending {
  days: readonly Day[];
  falls: readonly Fall[];
  firstSeenAt: number;
}

interface Setting {
  /** When the period began. */
  from: number;
  /** When spend elsewhere would have shown. */
  measured: readonly Span[];
  /** When nothing was watching. */
  gaps: readonly Span[];
  /** When no credits were left. */
  empty: readonly Span[];
  startsJob(endpoint: string): boolean;
  now: number;
}

type Line = Sums & { endpoint: string };

/** Undefined for lines with no paid call. */
function costPerCall(lines: readonly Line[]): number | undefined {
  const paidCalls = sum(lines, ({ calls, failures, unpriced }) => calls - failures - unpriced);
  const credits = roundCredits(sum(lines, creditsOf));
  return paidCalls > 0 && credits > 0 ? credits / paidCalls : undefined;
}

const linesFrom = (from: number) => (day: Day) =>
  day.lines.map((line) => ({ endpoint: line.endpoint, ...totalOf([{ ...day, lines: [line] }], [], from) }));
const wholeLines = memoized(linesFrom(0));

const creditsByQuarter = memoized((day: Day) => {
  const quarters = new Float64Array(QUARTERS_PER_DAY);
  for (const { quarter, reported, estimated } of day.lines.flatMap(({ cells }) => CELLS.unpack(cells))) {
    quarters[quarter % QUARTERS_PER_DAY] = (quarters[quarter % QUARTERS_PER_DAY] ?? 0) + reported + estimated;
  }
  return quarters;
});

/** The period's sums, what a paid call has usually cost in it, and what the cheapest kind has, jobs aside. */
function periodSpend({ days, falls }: Spending, { from, startsJob }: Setting) {
  const inPeriod = days.filter(({ day }) => day >= utcDayOf(from));
  const all = inPeriod.flatMap((day) => (day.day * DAY_MS < from ? linesFrom(from) : wholeLines)(day));
  const total = (column: keyof Sums) => roundCredits(sum(all, (line) => line[column]));
  const paid = [...groupBy(all, ({ endpoint }) => endpoint).values()].filter((lines) => sum(lines, creditsOf) > 0);
  const callCosts = paid.flatMap((lines) => (startsJob(lines[0].endpoint) ? [] : (costPerCall(lines) ?? [])));
  return {
    calls: total("calls"),
    unpricedCalls: total("unpriced"),
    spent: {
      reported: total("reported"),
      estimated: total("estimated"),
      elsewhere: roundCredits(totalOf([], falls, from).elsewhere),
    },
    usualCost: costPerCall(paid.flat()),
    cheapestCall: callCosts.length > 0 ? lowest(callCosts) : undefined,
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
    for (let slot = 0; slot < QUARTERS_PER_DAY; slot++) {
      if (own[slot]) add(day.day * QUARTERS_PER_DAY + slot, own[slot] ?? 0);
    }
  }
  for (const fall of falls) spread(fall, add);
  return { startAt, quarters: quarters.map(roundCredits) };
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

export function spendOf(spending: Spending, setting: Setting) {
  const { falls, firstSeenAt } = spending;
  const { from, measured, gaps, empty, now } = setting;
  const { usualCost, cheapestCall, ...period } = periodSpend(spending, setting);
  const isInexact =
    period.spent.estimated + period.unpricedCalls > 0 || falls.some((fall) => fall.from < from && fall.to >= from);

  const history = spendHistory(spending, now);
  // What a cycle's first balance showed to be gone counts toward the pace, but belongs to no one day or hour.
  const datedFalls = falls.filter(({ isUndated }) => !isUndated);
  const hasUndated = falls.some(({ isUndated }) => isUndated);
  const dated = hasUndated ? spendHistory({ ...spending, falls: datedFalls }, now) : history;
  const daily = dailySpend(dated, gaps, now);

  const likely = withLikelyElsewhere(history, falls, measured);
  // A typed balance sums up the month so far, which is worth more than as long a watch.
  const minHistoryMs = history.startAt < firstSeenAt ? DAY_MS : undefined;
  return {
    figures: {
      ...period,
      elsewhereInexact: period.spent.elsewhere > 0 && isInexact,
      countedSince: toIso(
        Math.min(
          firstSeenAt,
          lowest(falls, (fall) => fall.from),
        ),
      ),
      spentToday: daily.at(-1) ?? 0,
      dailySpend: daily,
    },
    usualCost,
    cheapestCall,
    elsewhere: likely.elsewhere,
    habits: fitHabits({ ...likely.history, empty }, utcOffsetMs, minHistoryMs),
    watched: historySince(dated, Math.min(now, firstSeenAt)),
  };
}
