import type { Mark } from "../records/balance";
import type { DayTotals } from "../records/totals";
import { QUARTER_MS } from "../time";
import { COLUMN, ROW_WIDTH, roundCredits } from "./columns";
import { forEachElsewhere } from "./elsewhere";

export interface Sums {
  calls: number;
  failures: number;
  throttles: number;
  unpriced: number;
  reported: number;
  estimated: number;
  elsewhere: number;
  peak: number;
}

export const emptySums = (): Sums => ({
  calls: 0,
  failures: 0,
  throttles: 0,
  unpriced: 0,
  reported: 0,
  estimated: 0,
  elsewhere: 0,
  peak: 0,
});

export const creditsOf = (sums: Pick<Sums, "reported" | "estimated" | "elsewhere">) =>
  roundCredits(sums.reported + sums.estimated + sums.elsewhere);

/** Whose spend a row is. Spend elsewhere has none. */
export interface Origin {
  keyId: string;
  endpoint: string;
  site: string | null;
}

/**
 * The one way that totals are added up, for the popup, the dashboard and the CSV alike.
 * `groupOf` is asked once for each line, and gives the sums that a quarter hour starting at `at` belongs in, if any.
 */
export function sumTotals(
  days: Iterable<DayTotals>,
  marks: readonly Mark[],
  groupOf: (origin: Origin | undefined) => (at: number) => Sums | undefined,
): void {
  for (const { keyId, lines } of days) {
    for (const { endpoint, site, cells } of lines) {
      const sumsAt = groupOf({ keyId, endpoint, site });
      for (let row = 0; row < cells.length; row += ROW_WIDTH) {
        const sums = sumsAt((cells[row + COLUMN.quarter] ?? 0) * QUARTER_MS);
        if (!sums) continue;
        sums.calls += cells[row + COLUMN.calls] ?? 0;
        sums.failures += cells[row + COLUMN.failures] ?? 0;
        sums.throttles += cells[row + COLUMN.throttles] ?? 0;
        sums.unpriced += cells[row + COLUMN.unpriced] ?? 0;
        sums.reported += cells[row + COLUMN.reported] ?? 0;
        sums.estimated += cells[row + COLUMN.estimated] ?? 0;
        sums.peak = Math.max(sums.peak, cells[row + COLUMN.peak] ?? 0);
      }
    }
  }
  const elsewhereAt = groupOf(undefined);
  forEachElsewhere(marks, (quarter, credits) => {
    const sums = elsewhereAt(quarter * QUARTER_MS);
    if (sums) sums.elsewhere += credits;
  });
}

/** Credits alone, from every source, for a series too long to hold `Sums` for each quarter hour. */
export function forEachCredit(
  days: Iterable<DayTotals>,
  marks: readonly Mark[],
  visit: (quarter: number, credits: number) => void,
): void {
  for (const { lines } of days) {
    for (const { cells } of lines) {
      for (let row = 0; row < cells.length; row += ROW_WIDTH) {
        visit(
          cells[row + COLUMN.quarter] ?? 0,
          (cells[row + COLUMN.reported] ?? 0) + (cells[row + COLUMN.estimated] ?? 0),
        );
      }
    }
  }
  forEachElsewhere(marks, visit);
}
