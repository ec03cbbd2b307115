import { emptySums, fallsInSum, fallsOf, type Origin, type Sums, sumTotals } from "../engine/derive/totals";
import type { Fall } from "../engine/records/packed";
import type { AccountReport } from "../engine/report/report";
import { creditsOf } from "../utilities/lists";
import type { Span } from "../utilities/time";
import { daysWithin, type History, knownSince, wasAccountWatched } from "./history";
import { bucketFinder, bucketsOf, type Range } from "./range";

/** One key's use of one endpoint from one site, or an account's spend elsewhere. */
export interface Line {
  account: AccountReport;
  origin: Origin | undefined;
  sums: Sums;
  before: Sums;
}

/** Null where nothing was watching, which is not the same as zero. */
export type Series = (Sums | null)[];

export interface Summary {
  buckets: Span[];
  series: Series;
  seriesByAccount: Map<string, Series>;
  lines: Line[];
  /** History reaches back over all of the period before, and neither period lacks a day, so a comparison is fair. */
  comparable: boolean;
  /** That is why it is not. */
  lacksDays: boolean;
}

export function addSums(into: Sums, sums: Sums): Sums {
  into.calls += sums.calls;
  into.failures += sums.failures;
  into.throttles += sums.throttles;
  into.unpriced += sums.unpriced;
  into.reported += sums.reported;
  into.estimated += sums.estimated;
  into.elsewhere += sums.elsewhere;
  into.maybeShared += sums.maybeShared;
  into.peak = Math.max(into.peak, sums.peak);
  return into;
}

function sumAccount(history: History, account: AccountReport, falls: Fall[], range: Range, buckets: Span[]) {
  const bucketAt = bucketFinder([range.before, ...buckets]);
  // For each origin: the period before, then each bucket. One pass over the rows feeds charts and tables alike.
  const grids = new Map<string, { origin: Origin | undefined; cells: (Sums | undefined)[] }>();
  const days = daysWithin(history, account, { from: range.before.from, to: range.to });
  sumTotals(days, falls, (origin) => {
    const id = origin ? `${origin.keyId}\n${origin.endpoint}\n${origin.site ?? "\n"}` : "";
    const grid = grids.get(id) ?? { origin, cells: Array.from({ length: buckets.length + 1 }, () => undefined) };
    grids.set(id, grid);
    const { cells } = grid;
    return (at) => {
      const index = bucketAt(at);
      if (index < 0) return undefined;
      cells[index] ??= emptySums();
      return cells[index];
    };
  });

  const series = buckets.map(emptySums);
  const lines: Line[] = [];
  for (const { origin, cells } of grids.values()) {
    const sums = emptySums();
    for (const [index, bucketSums] of series.entries()) {
      const cell = cells[index + 1];
      if (!cell) continue;
      addSums(bucketSums, cell);
      addSums(sums, cell);
    }
    if (cells.some(Boolean)) lines.push({ account, origin, sums, before: cells[0] ?? emptySums() });
  }
  return { series, lines };
}

/** Whether either period has a day on which nothing was watching, and of which no relay or balance has told since. */
function hasDayWithNoData(history: History, accounts: readonly AccountReport[], range: Range, now: number): boolean {
  const days = [...bucketsOf(range.before, "day"), ...bucketsOf(range, "day")].filter(({ from }) => from <= now);
  const unwatched = days.filter((day) => !accounts.some((account) => wasAccountWatched(history, account, day, now)));
  const [first] = unwatched;
  if (!first) return false;
  const span = { from: first.from, to: unwatched.at(-1)?.to ?? first.to };
  const dayAt = bucketFinder(unwatched);
  const totals = unwatched.map(emptySums);
  for (const account of accounts) {
    const rows = daysWithin(history, account, span);
    sumTotals(rows, fallsOf(history.balances, account.id), () => (at) => totals[dayAt(at)]);
  }
  return totals.some((sums) => !sums.calls && !creditsOf(sums));
}

export function summarize(history: History, accounts: readonly AccountReport[], range: Range, now: number): Summary {
  const buckets = bucketsOf(range);
  const reachesBack = accounts.some((account) => knownSince(account, now) <= range.before.from);
  const lacksDays = reachesBack && hasDayWithNoData(history, accounts, range, now);
  const summary: Summary = {
    buckets,
    series: buckets.map(() => null),
    seriesByAccount: new Map(),
    lines: [],
    comparable: reachesBack && !lacksDays,
    lacksDays,
  };
  for (const account of accounts) {
    const falls = fallsInSum(history.balances, account, accounts);
    const { series, lines } = sumAccount(history, account, falls, range, buckets);
    const known = buckets.map((bucket, index) => {
      const sums = series[index] ?? emptySums();
      const hasSpend = sums.calls + creditsOf(sums) + sums.maybeShared > 0;
      if (!hasSpend && !wasAccountWatched(history, account, bucket, now)) return null;
      summary.series[index] = addSums(summary.series[index] ?? emptySums(), sums);
      return sums;
    });
    summary.seriesByAccount.set(account.id, known);
    summary.lines.push(...lines);
  }
  return summary;
}
