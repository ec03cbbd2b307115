import { hostname } from "node:os";
import type { Sums } from "../engine/derive/totals";
import { breakDown, spendByProvider } from "../insights/breakdown";
import { bucketsOf } from "../insights/range";
import type { History, RelayReport } from "../relay/control/control";
import { readFile } from "../relay/data-folder/data-folder";
import { journalIn } from "../relay/data-folder/journal";
import { loggedRuns } from "../relay/data-folder/run-log";
import { runTotals } from "../relay/figures/run-totals";
import { JOBS_KEPT_MS } from "../relay/guard/tally";
import { creditsOf, groupBy, roundCredits, sum } from "../utilities/lists";
import { localDate, type Span, toIso } from "../utilities/time";

export interface Row {
  name: string;
  provider: string;
  calls: number;
  credits: number;
  throttles: number;
  unpriced: number;
  /** Spend elsewhere that is not in `credits`, since it may be another account's spend too. */
  maybeShared: number;
  /** These three are a run's. Null where that is not known, as for a run of another machine. */
  startedAt?: string;
  seconds?: number | null;
  exitStatus?: number | null;
}

export interface Source {
  folder: string;
  report: RelayReport;
  history: History;
  span: Span;
}

const rowOf = (name: string, provider: string, sums: Sums): Row => {
  const { calls, throttles, unpriced, maybeShared } = sums;
  return {
    name,
    provider,
    calls,
    credits: creditsOf(sums),
    throttles,
    unpriced,
    maybeShared: roundCredits(maybeShared),
  };
};

const costliestFirst = (rows: Row[]) => rows.toSorted((a, b) => b.credits - a.credits || b.calls - a.calls);

/** By the dashboard's own code, so that the two agree. */
function spendIn({ report, history }: Source, span: Span) {
  const range = { ...span, id: "custom", before: { from: span.from, to: span.from } } as const;
  const withGaps = { ...history, gaps: report.history.gaps };
  return spendByProvider(withGaps, report.accounts, range, Date.parse(report.generatedAt));
}

const byDimension = (dimension: "site" | "endpoint") => (source: Source) =>
  costliestFirst(
    spendIn(source, source.span).flatMap(({ id, summary }) =>
      breakDown(summary.lines, dimension).map(({ name, sums }) => rowOf(name, id, sums)),
    ),
  );

const byDay = (source: Source) =>
  bucketsOf(source.span, "day").flatMap((day) =>
    spendIn(source, day).map(({ id, total }) => rowOf(localDate(day.from), id, total.sums)),
  );

/** A machine is a data folder, by its host's name. Spend that no call explains is no machine's. */
function byMachine(source: Source): Row[] {
  const { folder, history, span } = source;
  const ownId = readFile(folder, "relay.json")?.journalId;
  const others = readFile(folder, "team.json")?.machines ?? {};
  const nameOf = (id: string) => (id === ownId ? hostname() : (others[id]?.name ?? "A machine that is gone"));
  const parts = [...groupBy(history.days, (day) => day.source)].map(([id, days]) => ({
    name: nameOf(id),
    days,
    balances: [],
  }));
  const rows = [...parts, { name: "Spent elsewhere", days: [], balances: history.balances }].flatMap(
    ({ name, ...part }) =>
      spendIn({ ...source, history: part }, span).map(({ id, total }) => rowOf(name, id, total.sums)),
  );
  return costliestFirst(rows);
}

/** Newest first. A call within two runs counts for the inner one, so that the rows add up. */
async function byRun({ folder, span }: Source): Promise<Row[]> {
  const logged = new Map(loggedRuns(folder, 0).map((run) => [run.id, run]));
  const journal = journalIn(folder);
  const calls = journal.callsFrom(journal.firstFileWrittenSince(span.from - JOBS_KEPT_MS));
  const totals = await runTotals(calls, ({ runIds }) => [runIds?.[0] ?? ""], span.from);
  const rows = totals.map(({ runId, provider, script, firstAt, calls, credits, unpriced, throttled: throttles }) => {
    const {
      name = runId ? script : "Outside any run",
      startedAt = firstAt,
      endedAt,
      exitStatus = null,
    } = logged.get(runId) ?? {};
    const seconds = endedAt === undefined ? null : (endedAt - startedAt) / 1_000;
    const figures = { calls, credits, throttles, unpriced, maybeShared: 0 };
    return { name, provider, ...figures, startedAt: toIso(startedAt), seconds, exitStatus };
  });
  return rows.toSorted((a, b) => b.startedAt.localeCompare(a.startedAt));
}

export const GROUPINGS = {
  script: byDimension("site"),
  run: byRun,
  endpoint: byDimension("endpoint"),
  day: byDay,
  machine: byMachine,
};

export const creditsIn = (rows: Row[]) => roundCredits(sum(rows, ({ credits }) => credits));
