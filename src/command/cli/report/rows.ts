import { hostname } from "node:os";
import { breakDown, type Dimension, spendByProvider, type Total } from "../../../core/insights/breakdown";
import type { History } from "../../../core/insights/history";
import type { Prices } from "../../../core/insights/prices";
import { bucketsOf, monthsOf } from "../../../core/insights/range";
import { creditsOf, groupBy, roundCredits } from "../../../core/utilities/lists";
import { localDate, type Span, toIso } from "../../../core/utilities/time";
import type { RelayReport } from "../../relay/control/control";
import { readFile } from "../../relay/data-folder/data-folder";

export interface Row {
  name: string;
  /** Null for a run in which no call was seen. */
  provider: string | null;
  calls: number;
  credits: number;
  /** Null with no price. */
  usd: number | null;
  /** Some of the credits have no price. */
  usdPartial?: true;
  throttles: number;
  unpriced: number;
  /** Spend elsewhere that is not in `credits`, since it may be another account's spend too. */
  maybeShared: number;
  /** The rest are a run's. Null where that is not known, as for a run of another machine. */
  startedAt?: string | null;
  seconds?: number | null;
  exitStatus?: number | null;
  refused?: number | null;
}

export interface Source {
  folder: string;
  report: RelayReport;
  history: History;
  prices: Prices;
  span: Span;
}

const rowOf = (name: string, provider: string, { sums, usd, usdPartial }: Total): Row => ({
  name,
  provider,
  calls: sums.calls,
  credits: creditsOf(sums),
  usd: usd === null ? null : roundCredits(usd),
  usdPartial: (usd !== null && usdPartial) || undefined,
  throttles: sums.throttles,
  unpriced: sums.unpriced,
  maybeShared: roundCredits(sums.maybeShared),
});

const withSpend = (rows: Row[]) => rows.filter(({ calls, credits, maybeShared }) => calls + credits + maybeShared > 0);

const costliestFirst = (rows: Row[]) => withSpend(rows).sort((a, b) => b.credits - a.credits || b.calls - a.calls);

/** By the dashboard's own code, so that the two agree. */
function spendIn({ report, history, prices }: Source, span: Span) {
  const range = { ...span, id: "custom", before: { from: span.from, to: span.from } } as const;
  return spendByProvider(history, report.accounts, range, Date.parse(report.generatedAt), prices);
}

export const byDimension = (dimension: Dimension) => (source: Source) =>
  costliestFirst(
    spendIn(source, source.span).flatMap(({ id, summary }) =>
      breakDown(summary.lines, dimension).map((row) =>
        rowOf(dimension === "key" && row.note ? `${row.name} (${row.note})` : row.name, id, row),
      ),
    ),
  );

/** A row of that name for each provider. Without the balances it has calls alone, and without the days only spend elsewhere. */
export function rowsNamed(name: string, source: Source, span: Span, only: Partial<History> = {}): Row[] {
  const history = { ...source.history, ...only };
  return spendIn({ ...source, history }, span).map(({ id, total }) => rowOf(name, id, total));
}

const overTime = (source: Source, spans: Span[], nameOf: (from: number) => string) =>
  withSpend(spans.flatMap((span) => rowsNamed(nameOf(span.from), source, span)));

export const byDay = (source: Source) => overTime(source, bucketsOf(source.span, "day"), localDate);

export const byMonth = (source: Source) => overTime(source, monthsOf(source.span), (from) => toIso(from).slice(0, 7));

/** A machine goes by its host's name. Spend that no call explains is no machine's. */
export function byMachine(source: Source): Row[] {
  const { folder, history, span } = source;
  const ownId = readFile(folder, "relay.json")?.journalId;
  const others = readFile(folder, "team.json")?.machines ?? {};
  const nameOf = (id: string) =>
    id === ownId ? hostname() : (/@(.*)/.exec(id)?.[1] ?? others[id]?.name ?? "A machine that is gone");
  const ofMachines = [...groupBy(history.days, (day) => nameOf(day.source))].flatMap(([name, days]) =>
    rowsNamed(name, source, span, { days, balances: [] }),
  );
  return costliestFirst([...ofMachines, ...rowsNamed("Spent elsewhere", source, span, { days: [] })]);
}
