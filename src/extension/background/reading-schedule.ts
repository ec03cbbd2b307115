import type { AccountReport } from "../../core/figures/figures";
import type { Tracking } from "../../core/records/key";
import { HOUR_MS, MINUTE_MS, SECOND_MS } from "../../core/utilities/time";

const FRESH_MS = 5 * SECOND_MS;
const QUIET_MS = 2 * SECOND_MS;
const LONGEST_QUIET_WAIT_MS = 5 * MINUTE_MS;
const LONGEST_BACKOFF_MS = HOUR_MS;

export const isFresh = ({ triedAt, failures }: Tracking, now: number) =>
  failures === 0 && Math.abs(now - triedAt) <= FRESH_MS;

/** When the next automatic reading falls due. Each failure doubles the wait. */
export function readingDueAt({ triedAt, failures, wantedAt }: Tracking, everyMinutes: number, now: number): number {
  const everyMs = everyMinutes * MINUTE_MS;
  const waitMs = Math.max(everyMs, Math.min(everyMs * 2 ** failures, LONGEST_BACKOFF_MS));
  // A try dated in the future means that the clock has stepped back.
  return wantedAt !== undefined || triedAt > now + FRESH_MS ? now : triedAt + waitMs;
}

/** Until when a due reading holds back, so as not to take a rate slot that the user's own calls need. */
export function quietAt({ status, incidents, lastCallAt }: AccountReport, wantedAt: number, now: number): number {
  const throttle = incidents.find(({ id, status: code }) => id === status.incidentId && code === 429);
  const retryAt = throttle?.retryAt ? Date.parse(throttle.retryAt) : 0;
  const busyUntil = Math.max(
    lastCallAt ? Date.parse(lastCallAt) + QUIET_MS : 0,
    retryAt,
    throttle ? now + QUIET_MS : 0,
  );
  return Math.min(busyUntil, Math.min(wantedAt, now) + LONGEST_QUIET_WAIT_MS);
}
