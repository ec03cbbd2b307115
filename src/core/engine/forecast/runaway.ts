import { DAY_MS, HOUR_MS, QUARTER_MS, quarterOf } from "../../utilities/time";
import type { SpendHistory } from "./history";

const QUARTERS_PER_HOUR = HOUR_MS / QUARTER_MS;
const MIN_HISTORY_MS = 3 * DAY_MS;
const HOURS_PER_DAY = DAY_MS / HOUR_MS;
const MIN_BUSY_DAYS = 2;
/** Left out of "usual", so that a runaway does not raise its own bar. */
const RECENT_HOURS = 6;
/** Of each day's busiest hour: a batch job that runs now and then is usual, a single earlier runaway is not. */
const BUSY_QUANTILE = 0.9;
const TIMES_USUAL = 4;
/** Less than this in an hour is not worth an interruption, however quiet the account. */
const MIN_CREDITS = 100;
/** What counts as fast while there is no usual pace to compare with. */
const MIN_CREDITS_WITHOUT_HISTORY = 1_000;

/** Non-null when the last hour's spend is far above that of this account's busy hours. */
export function runawayPace(
  { startAt, quarters }: SpendHistory,
  now: number,
): { lastHourCredits: number; usualHourCredits: number | null } | null {
  const current = quarterOf(now) - quarterOf(startAt);
  function hourEndingWith(last: number): number {
    let credits = 0;
    for (let index = Math.max(0, last + 1 - QUARTERS_PER_HOUR); index <= last; index++) credits += quarters[index] ?? 0;
    return credits;
  }

  const oldestShare = 1 - (now % QUARTER_MS) / QUARTER_MS;
  const lastHourCredits = hourEndingWith(current) + oldestShare * (quarters[current - QUARTERS_PER_HOUR] ?? 0);
  if (lastHourCredits < MIN_CREDITS) return null;

  const dailyPeaks: number[] = [];
  for (let hoursAgo = RECENT_HOURS; (hoursAgo + 1) * QUARTERS_PER_HOUR <= current + 1; hoursAgo++) {
    const day = Math.floor((hoursAgo - RECENT_HOURS) / HOURS_PER_DAY);
    dailyPeaks[day] = Math.max(dailyPeaks[day] ?? 0, hourEndingWith(current - hoursAgo * QUARTERS_PER_HOUR));
  }
  const peaks = dailyPeaks.filter((credits) => credits > 0).sort((a, b) => a - b);
  if (now - startAt < MIN_HISTORY_MS || peaks.length < MIN_BUSY_DAYS) {
    const bar = Math.max(MIN_CREDITS_WITHOUT_HISTORY, TIMES_USUAL * (peaks.at(-1) ?? 0));
    return lastHourCredits >= bar ? { lastHourCredits, usualHourCredits: null } : null;
  }
  const usualHourCredits = peaks[Math.floor(peaks.length * BUSY_QUANTILE)] ?? 0;
  return lastHourCredits >= TIMES_USUAL * usualHourCredits ? { lastHourCredits, usualHourCredits } : null;
}
