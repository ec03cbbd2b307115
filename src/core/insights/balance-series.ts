import { providerById } from "../../providers/registry";
import type { Span } from "../records/profile";
import { planById } from "../report/period";
import type { AccountReport } from "../report/report";
import { DAY_MS, utcMonthStart } from "../time";
import { roundCredits } from "../totals/columns";
import { creditsOf, emptySums, sumTotals } from "../totals/sum-totals";
import { type History, marksOf, totalsOf, wasAccountWatched } from "./history";
import { bucketFinder, bucketsOf, stepOf } from "./range";

/** The balance at the end of a stretch of time, or now if that is sooner. */
export interface BalancePoint extends Span {
  credits: number | null;
  /** A plan's credits less the spend seen. */
  atMost?: boolean;
  topUp?: number;
  reset?: boolean;
  /** Makes `credits` a forecast, with this range. */
  likely?: { low: number; high: number };
}

/** How far the forecast is drawn when its end is out of sight, as a share of the range. */
const FORECAST_SHARE = 0.4;

/** Up to the run-out or the reset, if that is no further off than the range is long. */
function forecastEnd({ forecast, runsOutAt, resetsAt }: AccountReport, spanMs: number, now: number): number {
  const ends = [forecast?.latestAt, runsOutAt, resetsAt].map((at) => Date.parse(at ?? "") + 1);
  return ends.find((at) => at <= now + spanMs + DAY_MS) ?? now + spanMs * FORECAST_SHARE;
}

const holdsMonthStart = ({ from, to }: Span) => utcMonthStart(to - 1) >= from;

/** The spend from the start of the UTC month to the end of each bucket. */
function monthToDate(history: History, account: AccountReport, buckets: Span[]): Map<number, number> {
  const edges = new Set([utcMonthStart(buckets[0]?.from ?? 0)]);
  for (const { to } of buckets) edges.add(utcMonthStart(to - 1)).add(to);
  const sorted = [...edges].sort((a, b) => a - b);
  const parts = sorted.slice(1).map((to, index) => ({ from: sorted[index] ?? to, to, sums: emptySums() }));
  const partAt = bucketFinder(parts);
  const days = totalsOf(history, account, { from: sorted[0] ?? 0, to: sorted.at(-1) ?? 0 });
  sumTotals(days, marksOf(history, account.id), () => (at) => parts[partAt(at)]?.sums);

  const spentBy = new Map<number, number>();
  for (const { from, to, sums } of parts) {
    spentBy.set(to, (utcMonthStart(from) === from ? 0 : (spentBy.get(from) ?? 0)) + creditsOf(sums));
  }
  return spentBy;
}

function pastPoints(history: History, account: AccountReport, buckets: Span[], now: number): BalancePoint[] {
  const provider = providerById(account.provider);
  const plan = planById(provider, account.plan);
  const spentBy = plan && monthToDate(history, account, buckets);
  const own = marksOf(history, account.id);
  const marks = own.length > 0 ? own : marksOf(history, account.sharesBalanceWith);
  let next = 0;
  return buckets.map((bucket) => {
    let topUp = 0;
    for (let mark = marks[next]; mark && mark.at < bucket.to; mark = marks[++next]) {
      if (mark.at >= bucket.from) topUp += mark.topUp ?? 0;
    }
    const mark = marks[next - 1];
    const events = {
      ...bucket,
      topUp,
      reset: !!provider.plans && holdsMonthStart({ ...bucket, to: Math.min(bucket.to, now + 1) }),
    };
    if (bucket.to > now)
      return { ...events, credits: account.remaining?.credits ?? null, atMost: account.remaining?.atMost };
    const isFresh = mark !== undefined && mark.at >= bucket.from;
    if (!isFresh && !wasAccountWatched(history, account, bucket, now)) return { ...bucket, credits: null };
    const hasLapsed = mark && provider.plans && mark.seenAt < utcMonthStart(bucket.to - 1);
    if (mark && !hasLapsed) return { ...events, credits: Math.max(0, mark.best) };
    if (!plan) return { ...events, credits: null };
    return {
      ...events,
      credits: Math.max(0, roundCredits(plan.credits - (spentBy?.get(bucket.to) ?? 0))),
      atMost: true,
    };
  });
}

/** Straight lines to the report's own run-out times, so that chart and words agree. They stop at the reset. */
function futurePoints(account: AccountReport, buckets: Span[], now: number): BalancePoint[] {
  const { forecast, remaining, runsOutAt, resetsAt } = account;
  if (!forecast || !remaining) return [];
  const resetAt = resetsAt ? Date.parse(resetsAt) : Number.POSITIVE_INFINITY;
  const left = (at: number, emptyAt: string | null, otherwise: number) =>
    Math.round(
      Math.max(0, emptyAt ? remaining.credits * (1 - (at - now) / Math.max(1, Date.parse(emptyAt) - now)) : otherwise),
    );
  return buckets
    .filter(({ from }) => from <= resetAt)
    .map((bucket) => {
      if (bucket.to > resetAt) return { ...bucket, credits: null, reset: true };
      const credits = left(
        bucket.to,
        runsOutAt,
        remaining.credits - (forecast.creditsPerDay * (bucket.to - now)) / DAY_MS,
      );
      const low = Math.min(credits, left(bucket.to, forecast.earliestAt, credits));
      const high = Math.max(credits, left(bucket.to, forecast.latestAt, credits));
      return { ...bucket, credits, atMost: remaining.atMost, likely: { low, high } };
    });
}

/** One account's balance over a range, and on past it as a forecast when the range holds the present. */
export function balanceSeries(history: History, account: AccountReport, range: Span, now: number): BalancePoint[] {
  const step = stepOf(range);
  const looksAhead = range.to > now && step !== "hour";
  const end = looksAhead ? Math.max(range.to, forecastEnd(account, range.to - range.from, now)) : range.to;
  const buckets = bucketsOf({ from: range.from, to: looksAhead ? end + 7 * DAY_MS : end }, step).filter(
    ({ from }) => from < end,
  );
  const past = buckets.filter(({ from }) => from <= now);
  const future = looksAhead ? futurePoints(account, buckets.slice(past.length), now) : [];
  return [...pastPoints(history, account, past, now), ...future];
}
