import { creditsOf, lowest, roundCredits, sum } from "../basics/lists";
import { DAY_MS, localDayStart, QUARTER_MS, QUARTERS_PER_DAY, quarterOf, type Span } from "../basics/time";
import { emptySums, forEachCredit, type Sums, sumTotals, wasWatched } from "../derive/totals";
import type { SpendHistory } from "../forecast/history";
import { RECENT_DAYS } from "../records/context";
import type { Day } from "../records/day";
import type { Fall } from "../records/packed";

const SPARKLINE_DAYS = 14;

/** An account's or a pool's recent days, and the falls that are shown with it. */
export interface Spending {
  days: readonly Day[];
  falls: readonly Fall[];
  firstSeenAt: number;
}

/** The period's sums, and what a paid call has usually cost in it. */
export function periodSpend({ days, falls }: Spending, from: number) {
  const byEndpoint = new Map<string | undefined, Sums>();
  sumTotals(days, falls, (origin) => {
    const sums = byEndpoint.get(origin?.endpoint) ?? emptySums();
    byEndpoint.set(origin?.endpoint, sums);
    return (at) => (at >= from ? sums : undefined);
  });
  const all = [...byEndpoint.values()];
  const total = (column: keyof Sums, sums = all) => roundCredits(sum(sums, (each) => each[column]));
  const paid = all.filter((sums) => sums.calls > 0 && creditsOf(sums) > 0);
  const paidCalls = total("calls", paid) - total("failures", paid) - total("unpriced", paid);
  return {
    calls: total("calls"),
    unpricedCalls: total("unpriced"),
    spent: { reported: total("reported"), estimated: total("estimated"), elsewhere: total("elsewhere") },
    usualCost: paidCalls > 0 ? (total("reported") + total("estimated")) / paidCalls : undefined,
  };
}

/** All the credits spent, by the quarter hour. A typed balance can tell of spend from before the first call. */
export function spendHistory({ days, falls, firstSeenAt }: Spending, now: number): SpendHistory {
  const earliest = (quarterOf(now) - RECENT_DAYS * QUARTERS_PER_DAY) * QUARTER_MS;
  const startAt = Math.max(
    earliest,
    Math.min(
      now,
      firstSeenAt,
      lowest(falls, ({ from }) => from),
    ),
  );
  const first = quarterOf(startAt);
  const quarters = new Float64Array(quarterOf(now) - first + 1);
  forEachCredit(days, falls, (quarter, credits) => {
    // Just after the clock steps back, the latest spend is dated ahead of it.
    const index = Math.min(quarter - first, quarters.length - 1);
    if (index >= 0) quarters[index] = (quarters[index] ?? 0) + credits;
  });
  return { startAt, quarters: quarters.map(roundCredits) };
}

/** Spend elsewhere is not known past the last balance, and is taken to have gone on as before. */
export function withLikelyElsewhere(
  history: SpendHistory,
  falls: readonly Fall[],
  seenAt: number | undefined,
): SpendHistory {
  const { startAt } = history;
  if (falls.length === 0 || seenAt === undefined) return history;
  let elsewhere = 0;
  forEachCredit([], falls, (quarter, credits) => (elsewhere += quarter >= quarterOf(startAt) ? credits : 0));
  const perQuarter = (elsewhere * QUARTER_MS) / Math.max(DAY_MS, seenAt - startAt);
  const lastKnown = quarterOf(seenAt) - quarterOf(startAt);
  return {
    startAt,
    quarters: history.quarters.map((credits, index) => (index > lastKnown ? credits + perQuarter : credits)),
  };
}

export function dailySpend({ startAt, quarters }: SpendHistory, gaps: readonly Span[], now: number): (number | null)[] {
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
