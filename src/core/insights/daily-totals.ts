import { emptySums, type Origin, type Sums, sumTotals } from "../engine/derive/totals";
import type { AccountReport } from "../figures/figures";
import { type Day, emptyDay } from "../records/day";
import { CELLS, lineIdOf } from "../records/packed";
import { getOrMake, groupBy } from "../utilities/lists";
import { quarterOf, type Span, utcDayOf } from "../utilities/time";
import { type History, knownSince } from "./history";
import { bucketFinder, bucketsOf, stepOf } from "./range";

/** A period's history with each local day's spend in one cell. It gives the same totals and daily charts, and is small enough to save with each report. */
export interface DailyTotals extends Span, Omit<History, "gaps"> {}

/** One row for all of a key's days, dated with the last. */
function rowOfKey(days: [Day, ...Day[]], buckets: Span[], lastDay: number): Day {
  const bucketAt = bucketFinder(buckets);
  const lines = new Map<string, { origin: Origin; sums: Map<Span, Sums> }>();
  sumTotals(days, [], (origin) => {
    const line = origin && getOrMake(lines, lineIdOf(origin), () => ({ origin, sums: new Map() }));
    return (at) => {
      const bucket = buckets[bucketAt(at)];
      return bucket && line && getOrMake(line.sums, bucket, emptySums);
    };
  });
  return {
    ...emptyDay(days[0], lastDay),
    lines: [...lines.values()].map(({ origin: { endpoint, site }, sums }) => ({
      endpoint,
      site,
      cells: CELLS.pack([...sums].map(([{ from }, ofDay]) => ({ quarter: quarterOf(from), ...ofDay }))),
    })),
  };
}

/** The period is of whole local days. */
export function dailyTotalsOf({ days, balances }: Omit<History, "gaps">, { from, to }: Span): DailyTotals {
  const buckets = bucketsOf({ from, to }, "day");
  return {
    from,
    to,
    days: [...groupBy(days, ({ keyId }) => keyId).values()].map((ofKey) => rowOfKey(ofKey, buckets, utcDayOf(to))),
    balances: balances
      .filter(({ falls, undatedFalls = [] }) => falls.length + undatedFalls.length > 0)
      .map(({ id, keyId, day, falls, undatedFalls }) => ({ id, keyId, day, falls, undatedFalls, points: [] })),
  };
}

/** Not for another period, as after midnight or in another time zone, nor for an account so new that its chart goes by the hour. */
export const canStandIn = (totals: DailyTotals, period: Span, accounts: readonly AccountReport[], now: number) =>
  totals.from === period.from &&
  totals.to === period.to &&
  accounts.every((account) => stepOf({ from: knownSince(account, now), to: now }) !== "hour");
