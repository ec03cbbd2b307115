/**
 * A line's `cells` are rows of these columns, one row for each quarter hour with calls, laid end to end.
 * Plain numbers load and add up many times faster than objects would.
 */
export const COLUMN = {
  /** Quarter hours since 1970. */
  quarter: 0,
  calls: 1,
  failures: 2,
  throttles: 3,
  unpriced: 4,
  reported: 5,
  estimated: 6,
  /** The most rate slots that the whole account asked for in one rate window. Take the maximum, not the sum. */
  peak: 7,
} as const;

export const ROW_WIDTH = Object.keys(COLUMN).length;

/** Ids sort by day, so a range of days is a range of ids. */
export const dayPrefix = (day: number) => String(Math.max(0, day)).padStart(7, "0");

/** Credits can be fractions, and adding then removing one must leave no dust. */
export const roundCredits = (credits: number) => Math.round(credits * 1e6) / 1e6 || 0;
