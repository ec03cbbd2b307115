import type { BalanceDay } from "../../records/balance";
import type { Day } from "../../records/day";
import { CELLS, FALLS, type Fall } from "../../records/packed";
import { roundCredits } from "../../utilities/lists";
import { DAY_MS, localDayStart, QUARTER_MS, quarterOf, type Span } from "../../utilities/time";

export const KEPT_DAYS = 400;

export type Sums = ReturnType<typeof emptySums>;

/** `maybeShared` is spend elsewhere that is left out of the credits, which makes those a lower bound. */
export function emptySums() {
  return {
    calls: 0,
    failures: 0,
    throttles: 0,
    unpriced: 0,
    reported: 0,
    estimated: 0,
    elsewhere: 0,
    maybeShared: 0,
    peak: 0,
  };
}

interface Summed {
  id: string;
  mayShareWith: readonly string[];
}

/** Whose spend a line is. Spend elsewhere has none. */
export interface Origin {
  keyId: string;
  endpoint: string;
  site: string | null;
}

/**
 * A fall is recorded when it is noticed, so a range of time needs all the days from its start up to now. They are put in
 * order, since the last digits of a sum of fractions depend on it.
 */
export const fallsOf = (days: readonly BalanceDay[], accountId: string): Fall[] =>
  days
    .filter(({ keyId }) => keyId === accountId)
    .sort((a, b) => a.day - b.day)
    .flatMap(({ falls, undatedFalls = [] }) => [
      ...FALLS.unpack(undatedFalls).map((fall) => ({ ...fall, isUndated: true })),
      ...FALLS.unpack(falls),
    ]);

/** An account's falls for a sum over these accounts. If another of them may share its balance, they may be that one's spend too. */
export function fallsInSum(days: readonly BalanceDay[], account: Summed, all: readonly Summed[]): Fall[] {
  const mayBeShared = all.some(({ id }) => account.mayShareWith.includes(id));
  return fallsOf(days, account.id).map((fall) => ({ ...fall, mayBeShared }));
}

/** Where a fall is shown. What a cycle's first balance showed to be gone is kept out of the day on which that was seen. */
const asShown = (fall: Fall): Fall =>
  fall.isUndated ? { ...fall, to: Math.max(fall.from, localDayStart(fall.to) - 1) } : fall;

/** Spreads each fall evenly over the time in which it may have happened, in whole credits. */
export function spread({ from: earliest, to, credits }: Fall, visit: (quarter: number, credits: number) => void): void {
  const from = Math.max(earliest, to - KEPT_DAYS * DAY_MS);
  let given = 0;
  for (let quarter = quarterOf(from); quarter < quarterOf(to); quarter++) {
    const due = Math.floor((credits * ((quarter + 1) * QUARTER_MS - from)) / (to - from));
    if (due > given) visit(quarter, due - given);
    given = due;
  }
  if (credits > given) visit(quarterOf(to), roundCredits(credits - given));
}

/**
 * The one way that totals are added up, for the popup, the dashboard and the CSV alike.
 * `groupOf` is asked once for each line, and gives the sums that a quarter hour starting at `at` belongs in, if any.
 */
export function sumTotals(
  days: Iterable<Pick<Day, "keyId" | "lines">>,
  falls: readonly Fall[],
  groupOf: (origin: Origin | undefined) => (at: number) => Sums | undefined,
): void {
  for (const { keyId, lines } of days) {
    for (const { endpoint, site, cells } of lines) {
      const sumsAt = groupOf({ keyId, endpoint, site });
      // In the order of `CELLS`. Unpacking them first would take several times as long.
      for (let row = 0; row < cells.length; row += CELLS.width) {
        const sums = sumsAt((cells[row] ?? 0) * QUARTER_MS);
        if (!sums) continue;
        sums.calls += cells[row + 1] ?? 0;
        sums.failures += cells[row + 2] ?? 0;
        sums.throttles += cells[row + 3] ?? 0;
        sums.unpriced += cells[row + 4] ?? 0;
        sums.reported += cells[row + 5] ?? 0;
        sums.estimated += cells[row + 6] ?? 0;
        sums.peak = Math.max(sums.peak, cells[row + 7] ?? 0);
      }
    }
  }
  const elsewhereAt = groupOf(undefined);
  for (const fall of falls) {
    spread(asShown(fall), (quarter, credits) => {
      const sums = elsewhereAt(quarter * QUARTER_MS);
      if (sums) sums[fall.mayBeShared ? "maybeShared" : "elsewhere"] += credits;
    });
  }
}

export function totalOf(days: Iterable<Day>, falls: readonly Fall[] = [], from = 0): Sums {
  const sums = emptySums();
  sumTotals(days, falls, () => (at) => (at >= from ? sums : undefined));
  return sums;
}

/** False when nothing was watching for all of a stretch of time, so that finding no spend in it proves nothing. */
export const wasWatched = ({ from, to }: Span, firstSeenAt: number, gaps: readonly Span[]) =>
  to > firstSeenAt && !gaps.some((gap) => gap.from <= from && to <= gap.to);
