import { accountsByKeyId } from "../../../core/insights/history";
import { groupBy, roundCredits, sum } from "../../../core/utilities/lists";
import { QUARTER_MS, quarterStart, toIso } from "../../../core/utilities/time";
import { journalIn } from "../../relay/data-folder/journal";
import { type LoggedRun, loggedRuns } from "../../relay/data-folder/run-log";
import { RunIndex } from "../../relay/figures/run-index";
import { type RunTotals, runTotals } from "../../relay/figures/run-totals";
import { refusedCalls } from "../../relay/guard/guarded";
import { JOBS_KEPT_MS } from "../../relay/guard/tally";
import { type Row, rowsNamed, type Source } from "./rows";

const guardedIn = ({ guardedByRelay }: LoggedRun) => [...guardedByRelay.values()].flat();

const refusedIn = (run: LoggedRun, provider: string | null) =>
  refusedCalls(guardedIn(run).filter((guarded) => guarded.provider === provider));

function totalsOfRuns({ folder, report, prices, span }: Source): Promise<RunTotals[]> {
  const accounts = [...accountsByKeyId(report.accounts)];
  const pricesByKey = new Map(accounts.map(([keyId, account]) => [keyId, prices(account, span)]));
  const index = new RunIndex(folder, journalIn(folder));
  return runTotals(
    index.digests(({ writtenAt }) => writtenAt >= span.from - JOBS_KEPT_MS),
    {
      runsOf: ([innermost = ""]) => [innermost],
      span,
      usdPer1000: (keyId, at) => pricesByKey.get(keyId)?.find(({ to }) => at < to)?.usdPer1000 ?? null,
    },
  );
}

/** The figures outlast the journal. What only they still have gets a row, so that the rows add up to all that the calls cost. */
async function rowsOfLostRuns(source: Source, wholeSince: number): Promise<Row[]> {
  const span = { from: source.span.from, to: Math.min(source.span.to, quarterStart(wholeSince) + QUARTER_MS) };
  const ofFigures = span.from < span.to ? rowsNamed("Runs no longer kept", source, span, { balances: [] }) : [];
  if (!ofFigures.some(({ calls }) => calls > 0)) return [];
  const ofRuns = await totalsOfRuns({ ...source, span });
  const rows = ofFigures.map((row) => {
    const listed = ofRuns.filter(({ provider }) => provider === row.provider);
    const beyondRuns = (whole: number, partOf: (total: RunTotals) => number) =>
      Math.max(0, roundCredits(whole - sum(listed, partOf)));
    return {
      ...row,
      calls: beyondRuns(row.calls, ({ calls }) => calls),
      credits: beyondRuns(row.credits, ({ credits }) => credits),
      usd: row.usd && beyondRuns(row.usd, ({ usd }) => usd ?? 0),
      throttles: beyondRuns(row.throttles, ({ throttled }) => throttled),
      unpriced: beyondRuns(row.unpriced, ({ unpriced }) => unpriced),
      startedAt: null,
      seconds: null,
      exitStatus: null,
      refused: null,
    };
  });
  return rows.filter(({ calls }) => calls > 0);
}

/** Newest first. A call within two runs counts for the inner one, so that the rows add up. */
export async function byRun(source: Source): Promise<Row[]> {
  const { folder, span } = source;
  const logged = new Map(loggedRuns(folder, 0).map((run) => [run.id, run]));
  const innerRuns = groupBy(logged.values(), ({ withinId }) => withinId);
  const totals = groupBy(await totalsOfRuns(source), ({ runId }) => runId);
  const { wholeSince } = journalIn(folder);
  // An older run's calls may have left the journal, and it would seem to have made none.
  const from = Math.max(span.from, wholeSince);
  const begunInSpan = [...logged.values()].filter(({ startedAt = -1 }) => from <= startedAt && startedAt < span.to);

  function rowsOf(id: string): Row[] {
    const run = logged.get(id);
    const own = totals.get(id) ?? [];
    const refusedAt = (provider: string | null) =>
      run
        ? Math.max(0, refusedIn(run, provider) - sum(innerRuns.get(id) ?? [], (each) => refusedIn(each, provider)))
        : null;
    const refusing = (run ? guardedIn(run) : []).map(({ provider }) => provider).filter(refusedAt);
    const providers = [...new Set([...own.map(({ provider }) => provider), ...refusing])];
    return (providers.length > 0 ? providers : [null]).map((provider) => {
      const total = own.find((each) => each.provider === provider);
      const { calls = 0, credits = 0, usd = null, throttled = 0, unpriced = 0, script = "", firstAt = 0 } = total ?? {};
      const { name = id ? script : "Outside any run", startedAt = firstAt, endedAt, exitStatus = null } = run ?? {};
      return {
        name,
        provider,
        calls,
        credits,
        usd: usd === null ? null : roundCredits(usd),
        throttles: throttled,
        unpriced,
        maybeShared: 0,
        startedAt: toIso(startedAt),
        seconds: endedAt === undefined ? null : (endedAt - startedAt) / 1_000,
        exitStatus,
        refused: refusedAt(provider),
      };
    });
  }
  const rows = [...new Set([...totals.keys(), ...begunInSpan.map(({ id }) => id)])].flatMap(rowsOf);
  rows.sort((a, b) => Date.parse(b.startedAt ?? "") - Date.parse(a.startedAt ?? ""));
  return [...rows, ...(await rowsOfLostRuns(source, wholeSince))];
}
