import type { Profile, Span } from "../records/profile";
import { HOUR_MS, MINUTE_MS } from "../time";

const MAX_GAPS = 1_000;
/** The clock's reading is stored this often, so it may be this much behind the last event. */
const STORED_EVERY_MS = MINUTE_MS;
export const CLOCK_JITTER_MS = 5_000;

/**
 * A time that never runs backwards, for putting balances in order. After the wall clock steps back, the stretch that it
 * runs through again is squeezed into the minute after the latest time that it had shown.
 */
export function steadyTime({ rewind }: Profile, at: number): number {
  if (!rewind || at < rewind.from || at > rewind.to + MINUTE_MS) return at;
  return rewind.to + ((at - rewind.from) / (rewind.to + MINUTE_MS - rewind.from)) * MINUTE_MS;
}

/** Gives true when the profile should be stored. */
export function noteTime(profile: Profile, now: number): boolean {
  const { latestAt } = profile;
  const steppedBack = now < latestAt - CLOCK_JITTER_MS;
  if (steppedBack) profile.rewind = { from: now - MINUTE_MS, to: steadyTime(profile, latestAt + STORED_EVERY_MS) };
  if (steppedBack || now > latestAt) profile.latestAt = now;
  return steppedBack || Math.floor(now / STORED_EVERY_MS) > Math.floor(latestAt / STORED_EVERY_MS);
}

export function noteGap(profile: Profile, gap: Span): void {
  if (gap.to - gap.from >= HOUR_MS) profile.gaps = [...profile.gaps, gap].slice(-MAX_GAPS);
}
