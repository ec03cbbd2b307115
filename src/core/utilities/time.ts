export const SECOND_MS = 1_000;
export const MINUTE_MS = 60 * SECOND_MS;
export const QUARTER_MS = 15 * MINUTE_MS;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;
export const QUARTERS_PER_DAY = DAY_MS / QUARTER_MS;

export interface Span {
  from: number;
  to: number;
}

/** Quarter hours since 1970. Every time zone's midnight falls on one, so any local day adds up exactly. */
export const quarterOf = (at: number) => Math.floor(at / QUARTER_MS);
export const quarterStart = (at: number) => quarterOf(at) * QUARTER_MS;
export const minuteOf = (at: number) => Math.floor(at / MINUTE_MS);
export const utcDayOf = (at: number) => Math.floor(at / DAY_MS);

export function utcMonthStart(at: number, monthsLater = 0): number {
  const date = new Date(at);
  return Date.UTC(date.getUTCFullYear(), date.getUTCMonth() + monthsLater);
}

export function localDayStart(at: number, daysLater = 0): number {
  const date = new Date(at);
  return new Date(date.getFullYear(), date.getMonth(), date.getDate() + daysLater).getTime();
}

export const utcOffsetMs = (at: number) => -new Date(at).getTimezoneOffset() * MINUTE_MS;

export const toIso = (at: number) => new Date(at).toISOString();

export const isoOrNull = (at: number | undefined) => (at === undefined || !Number.isFinite(at) ? null : toIso(at));

/** `2027-01-31`, in the local time zone and whatever the locale's calendar. */
export const localDate = (at: number) => toIso(at + utcOffsetMs(at)).slice(0, 10);
