import { DAY_MS, HOUR_MS, QUARTER_MS, quarterOf } from "../time";
import type { SpendHistory } from "./history";

const QUARTERS_PER_HOUR = HOUR_MS / QUARTER_MS;
const MIN_HISTORY_MS = 3 * DAY_MS;
const MIN_BUSY_HOURS = 3;
/** Left out of "usual", so that a runaway does not raise its own bar. */
const RECENT_HOURS = 6;
const BUSY_QUANTILE = 0.95;
const TIMES_USUAL = 4;
/** Less than this in an hour is not worth an interruption, however quiet the account. */
const MIN_CREDITS = 100;

/** Non-null when the last hour's spend is far above that of this account's busy hours. */
export function runawayPace(
  { startAt, quarters }: SpendHistory,
  now: number,
): { lastHourCredits: number; usualHourCredits: number } | null {
  if (now - startAt < MIN_HISTORY_MS) return null;
  const current = quarterOf(now) - quarterOf(startAt);
  const hourEndingWith = (last: number) =>
    quarters.subarray(last + 1 - QUARTERS_PER_HOUR, last + 1).reduce((total, credits) => total + credits, 0);

  const oldestShare = 1 - (now % QUARTER_MS) / QUARTER_MS;
  const lastHourCredits = hourEndingWith(current) + oldestShare * (quarters[current - QUARTERS_PER_HOUR] ?? 0);
  if (lastHourCredits < MIN_CREDITS) return null;

  const busyHours: number[] = [];
  for (
    let last = current - RECENT_HOURS * QUARTERS_PER_HOUR;
    last >= QUARTERS_PER_HOUR - 1;
    last -= QUARTERS_PER_HOUR
  ) {
    const credits = hourEndingWith(last);
    if (credits > 0) busyHours.push(credits);
  }
  if (busyHours.length < MIN_BUSY_HOURS) return null;
  const usualHourCredits = busyHours.sort((a, b) => a - b)[Math.floor(busyHours.length * BUSY_QUANTILE)] ?? 0;
  return lastHourCredits >= TIMES_USUAL * usualHourCredits ? { lastHourCredits, usualHourCredits } : null;
}
