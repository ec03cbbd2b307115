import { spendThrough } from "../../../../core/engine/forecast/curve";
import type { AccountReport } from "../../../../core/figures/figures";
import { type History, wasAccountWatched } from "../../../../core/insights/history";
import { bucketsOf, stepOf } from "../../../../core/insights/range";
import { POINT, POINTS } from "../../../../core/records/packed";
import { DAY_MS, type Span, utcDayOf, utcMonthStart, utcOffsetMs } from "../../../../core/utilities/time";

/** The balance at the end of a stretch of time, or now if that is sooner. */
export interface BalancePoint extends Span {
  credits: number | null;
  /** A plan's credits less the spend seen. */
  atMost?: boolean;
  topUp?: number;
  reset?: boolean;
  /** The forecast has the credits run out within this stretch. */
  runsOut?: boolean;
  /** Makes `credits` a forecast, with this range. */
  likely?: { low: number; high: number };
}

/** How far the forecast is drawn when its end is out of sight, as a share of the range. */
const FORECAST_SHARE = 0.4;

/** A run-out is drawn if it is this near, or three times the range's length: further off, it would squeeze the past out of sight. */
const NEAR_MS = 93 * DAY_MS;

/** Up to the far end of the run-out's range if that is near, or else the run-out or the reset. */
function forecastEnd({ forecast, runsOutAt, resetsAt }: AccountReport, spanMs: number, now: number): number {
  const endWithin = (at: string | null | undefined, withinMs: number) =>
    at && Date.parse(at) <= now + withinMs ? Date.parse(at) + 1 : undefined;
  return (
    endWithin(forecast?.latestAt, spanMs + DAY_MS) ??
    endWithin(runsOutAt, Math.max(NEAR_MS, 3 * spanMs)) ??
    endWithin(resetsAt, spanMs + DAY_MS) ??
    now + spanMs * FORECAST_SHARE
  );
}

function pastPoints(history: History, account: AccountReport, buckets: Span[], now: number): BalancePoint[] {
  const renews = account.period === "month";
  const points = history.balances.flatMap((day) => (day.keyId === account.id ? POINTS.unpack(day.points) : []));
  let next = 0;
  return buckets.map((bucket) => {
    let topUp = 0;
    for (let point = points[next]; point && point.at < bucket.to; point = points[++next]) {
      if (point.at >= bucket.from) topUp += point.topUp;
    }
    const monthStart = utcMonthStart(Math.min(bucket.to - 1, now));
    const events = { ...bucket, topUp, reset: renews && monthStart >= bucket.from };
    if (bucket.to > now) {
      return { ...events, credits: account.remaining?.credits ?? null, atMost: account.remaining?.atMost };
    }
    const point = points[next - 1];
    const isFresh = point !== undefined && point.at >= bucket.from;
    if (!isFresh && !wasAccountWatched(history, account, bucket, now)) return { ...bucket, credits: null };
    if (!point || point.kind === POINT.unknown || (renews && point.at < monthStart)) {
      return { ...events, credits: null };
    }
    return { ...events, credits: point.credits, atMost: point.kind === POINT.atMost };
  });
}

/** The report's own forecast, day by day. It stops at the reset. */
function futurePoints({ forecast, remaining, runsOutAt, resetsAt }: AccountReport, buckets: Span[]): BalancePoint[] {
  if (!forecast || !remaining) return [];
  const resetAt = resetsAt ? Date.parse(resetsAt) : Number.POSITIVE_INFINITY;
  const unseen = remaining.credits - forecast.likelyLeft;
  return buckets
    .filter(({ from }) => from <= resetAt)
    .map((bucket) => {
      if (bucket.to > resetAt) return { ...bucket, credits: null, reset: true };
      const spend = spendThrough(forecast.curve, utcDayOf(bucket.to - 1 + utcOffsetMs(bucket.to - 1)));
      // The day on which a sliver would be left is the day of the run-out.
      const left = (pace: number, emptyAt: string | null) =>
        emptyAt && Date.parse(emptyAt) < bucket.to
          ? 0
          : Math.max(0, Math.ceil(remaining.credits - pace * (unseen + spend)));
      const likely = {
        low: left(forecast.fastest, forecast.earliestAt),
        high: left(forecast.slowest, forecast.latestAt),
      };
      return { ...bucket, credits: left(1, runsOutAt), atMost: remaining.atMost, likely };
    });
}

/** The forecast is kept by the day, so within one it is drawn only as the straight way to a run-out. */
function hoursToRunOut({ forecast, remaining, runsOutAt }: AccountReport, hours: Span[], now: number): BalancePoint[] {
  const emptyAt = Date.parse(runsOutAt ?? "");
  if (!forecast || !remaining || !hours.some(({ to }) => emptyAt < to)) return [];
  return hours.map((hour) => {
    const share = emptyAt > hour.to ? (emptyAt - hour.to) / (emptyAt - now) : 0;
    const credits = Math.ceil(forecast.likelyLeft * share);
    return { ...hour, credits, atMost: remaining.atMost, likely: { low: credits, high: credits } };
  });
}

/** One account's balance over a range, and on past it as a forecast when the range holds the present. */
export function balanceSeries(history: History, account: AccountReport, range: Span, now: number): BalancePoint[] {
  const step = stepOf(range);
  const looksPastRange = range.to > now && step !== "hour";
  const end = looksPastRange ? Math.max(range.to, forecastEnd(account, range.to - range.from, now)) : range.to;
  // A week more, so that the last bucket is whole.
  const buckets = bucketsOf({ from: range.from, to: looksPastRange ? end + 7 * DAY_MS : end }, step);
  const past = buckets.filter(({ from }) => from <= now && from < end);
  // The present bucket shows what is left now, so a run-out within it needs the next one to be seen.
  const ahead = buckets.slice(past.length).filter(({ from }, place) => from < end || place === 0);
  const future = step === "hour" ? hoursToRunOut(account, ahead, now) : futurePoints(account, ahead);
  const emptyAt = Date.parse(account.runsOutAt ?? "");
  return [...pastPoints(history, account, past, now), ...future].map((point) =>
    point.to > now && point.from <= emptyAt && emptyAt < point.to ? { ...point, runsOut: true } : point,
  );
}
