import { type Forecast, fitForecast } from "../forecast/forecast";
import type { Account } from "../records/account";
import { MINUTE_MS, quarterOf, toIso, utcOffsetMs } from "../time";
import type { CountedHistory } from "./account-spend";

/** Less new spend than this share of the history moves a forecast by far less than its range. */
const REFIT_SHARE = 0.002;

const lastFits = new WeakMap<Account, { stamp: string; credits: number; fit: Forecast | null }>();

/** Fitting is most of a report's work, so a fit serves for the rest of its minute unless the spend has moved. */
export function recentFit(account: Account, history: CountedHistory, now: number): Forecast | null {
  const { startAt, knownUntil, credits } = history;
  const stamp = [Math.floor(now / MINUTE_MS), startAt, quarterOf(knownUntil), utcOffsetMs(now)].join();
  const last = lastFits.get(account);
  if (last?.fit && last.stamp === stamp && Math.abs(credits - last.credits) <= credits * REFIT_SHARE) return last.fit;
  const fit = fitForecast(history, now, utcOffsetMs);
  lastFits.set(account, { stamp, credits, fit });
  return fit;
}

interface Prospects {
  left: number;
  resetsAt: number | undefined;
  usualCost: number | undefined;
  now: number;
}

export function outlook(
  fit: Forecast | null,
  { left, resetsAt = Number.POSITIVE_INFINITY, usualCost, now }: Prospects,
) {
  if (!fit || left <= 0) return { runsOutAt: null, forecast: null };
  const { at, earliestAt, latestAt } = fit.runsOut(left);
  const beforeReset = (instant: number | null) =>
    instant !== null && instant < resetsAt ? toIso(Math.max(instant, now)) : null;
  return {
    runsOutAt: beforeReset(at),
    forecast: {
      creditsPerDay: fit.creditsPerDay,
      earliestAt: beforeReset(earliestAt),
      latestAt: beforeReset(latestAt),
      lastsUntilReset: Number.isFinite(resetsAt) && beforeReset(at) === null,
      callsLeft: usualCost ? Math.floor(left / usualCost) : null,
    },
  };
}
