import { emptySums, fallsInSum, fallsOf, type Origin, type Sums, sumTotals } from "../engine/derive/totals";
import type { AccountReport } from "../figures/figures";
import type { Day } from "../records/day";
import type { Fall } from "../records/packed";
import { creditsOf, getOrMake, lowest } from "../utilities/lists";
import type { Span } from "../utilities/time";
import { daysWithin, type History, knownSince, wasAccountWatched } from "./history";
import { type PricedSpan, pricesIn } from "./prices";
import { bucketFinder, bucketsOf, bucketsSince, type Range } from "./range";

/** One key's use of one endpoint from one site, or an account's spend elsewhere. */
export interface Line {
  account: AccountReport;
  origin: Origin | undefined;
  sums: Sums;
  before: Sums;
  /** In each bucket. */
  cells: (Sums | undefined)[];
  /** Its credits again, by their price. */
  byPrice: { credits: number; usdPer1000: number | null }[];
}

/** Null where nothing was watching, which is not the same as zero. */
export type Series = (Sums | null)[];

export interface Summary {
  /** Nothing is known of the time before this, and the buckets leave it out. */
  watchedFrom: number;
  buckets: Span[];
  /** Whether anything was watching in each bucket. */
  watched: boolean[];
  series: Series;
  lines: Line[];
  /** History reaches back over all of the period before, and neither period lacks a day, so a comparison is fair. */
  comparable: boolean;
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

/** For each origin, its sums in each span. One pass over the rows feeds charts and tables alike. */
function gridsOf(days: Day[], falls: Fall[], spans: Span[]) {
  const spanAt = bucketFinder(spans);
  const grids = new Map<string, { origin: Origin | undefined; cells: (Sums | undefined)[] }>();
  sumTotals(days, falls, (origin) => {
    const id = origin ? `${origin.keyId}\n${origin.endpoint}\n${origin.site ?? "\n"}` : "";
    const { cells } = getOrMake(grids, id, () => ({ origin, cells: spans.map(() => undefined) }));
    return (at) => {
      const index = spanAt(at);
      if (index < 0) return undefined;
      cells[index] ??= emptySums();
      return cells[index];
    };
  });
  return grids;
}

interface Summed {
  account: AccountReport;
  falls: Fall[];
  prices: PricedSpan[];
}

function sumAccount(history: History, { account, falls, prices }: Summed, range: Range, buckets: Span[]): Line[] {
  // The end buckets reach to the range's ends, so that a call which a wrong clock has dated outside them still counts.
  const stretched = buckets.map(({ from, to }, index) => ({
    from: index === 0 ? range.from : from,
    to: index === buckets.length - 1 ? range.to : to,
  }));
  const days = daysWithin(history, account, { from: range.before.from, to: range.to });
  const grids = [...gridsOf(days, falls, [range.before, ...stretched])].filter(([, { cells }]) => cells.some(Boolean));
  // With one price, the line's sums are all that is needed.
  const priceGrids = prices.length > 1 ? gridsOf(days, falls, prices) : undefined;
  return grids.map(([id, grid]) => {
    const [before = emptySums(), ...cells] = grid.cells;
    const sums = sumOf(cells);
    const atPrices = priceGrids?.get(id)?.cells ?? [sums];
    const byPrice = prices.map(({ usdPer1000 }, index) => ({
      credits: creditsOf(atPrices[index] ?? emptySums()),
      usdPer1000,
    }));
    return { account, origin: grid.origin, sums, before, cells, byPrice };
  });
}

const sumOf = (cells: (Sums | undefined)[]) =>
  cells.reduce<Sums>((sums, cell) => (cell ? addSums(sums, cell) : sums), emptySums());

/** The series of all of a summary's lines, or of some. */
export const seriesOf = ({ watched }: Pick<Summary, "watched">, lines: readonly Line[]): Series =>
  watched.map((wasWatched, index) => {
    const sums = sumOf(lines.map(({ cells }) => cells[index]));
    return wasWatched || sums.calls + creditsOf(sums) + sums.maybeShared > 0 ? sums : null;
  });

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

export function summarize(
  history: History,
  accounts: readonly AccountReport[],
  range: Range,
  now: number,
  prices = pricesIn(history),
): Summary {
  const withFalls = accounts.map((account) => ({
    account,
    falls: fallsInSum(history.balances, account, accounts),
    prices: prices(account, range),
  }));
  // A typed balance can tell of spend from before the first call.
  const watchedFrom = lowest(withFalls, ({ account, falls }) =>
    Math.min(
      knownSince(account, now),
      lowest(falls, ({ from }) => from),
    ),
  );
  const buckets = bucketsSince(range, watchedFrom, now);
  const lines = withFalls.flatMap((summed) => sumAccount(history, summed, range, buckets));
  const watched = buckets.map((bucket) => accounts.some((account) => wasAccountWatched(history, account, bucket, now)));
  const { before } = range;
  const reachesBack = before.from < before.to && accounts.some((account) => knownSince(account, now) <= before.from);
  const comparable = reachesBack && !hasDayWithNoData(history, accounts, range, now);
  return { watchedFrom, buckets, watched, series: seriesOf({ watched }, lines), lines, comparable };
}
