import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { type Incident, incidentsOf, readIncidentId } from "../../../../core/engine/derive/incidents";
import { emptySums, sumTotals } from "../../../../core/engine/derive/totals";
import type { AccountReport } from "../../../../core/figures/figures";
import type { Query, Report } from "../../../../core/formats/report";
import { daysWithin, type History, keyIdsOf } from "../../../../core/insights/history";
import { type Range, resolveRange } from "../../../../core/insights/range";
import { isThrottle, RUN_WINDOW_MS } from "../../../../core/records/outcome";
import { DAY_MS } from "../../../../core/utilities/time";
import { plural } from "../../../../core/words/units";
import { linkTo } from "../../shared/links";
import { Notice } from "../../shared/notices";
import { useCalls } from "../data/use-calls";
import { useHistory } from "../data/use-history";
import { filterWaste } from "../insights/call-filter";
import { Panel, ReadProblem } from "../parts/panel";
import { chosenAccounts, scopeOf, setQuery, type ViewProps } from "../parts/route";
import { Toolbar } from "../parts/toolbar";
import { IncidentRow } from "./incident-row";
import { findOwnRefusals, OwnRefusals } from "./own-refusals";
import { WasteList } from "./waste-list";

const PAGE_SIZE = 40;

/** The period's incidents, newest first. The one that a link names is among them, whatever the period. */
function findIncidents(history: History, accounts: AccountReport[], range: Range, linkedId = "") {
  const link = readIncidentId(linkedId);
  const all = accounts.flatMap((account) => {
    const days = daysWithin(history, account, { from: 0, to: Number.MAX_VALUE });
    return incidentsOf(days).map((incident) => ({ incident, account, days }));
  });
  const around = all.filter(
    ({ incident, account }) =>
      incident.firstAt <= link.at && link.at <= incident.lastAt && keyIdsOf([account]).has(link.keyId),
  );
  const linked = around.find(({ incident }) => incident.cause === link.cause) ?? around[0];
  const rows = all.filter(
    (row) => row === linked || (row.incident.lastAt >= range.from && row.incident.firstAt < range.to),
  );
  return { rows: rows.sort((a, b) => b.incident.firstAt - a.incident.firstAt), openId: linked?.incident.id };
}

function Avoidable({ report, query, range }: ViewProps & { range: Range }) {
  const { value } = useCalls(report);
  const waste = useMemo(
    () => value?.isWhole && filterWaste(value.calls, keyIdsOf(chosenAccounts(report, query)), range),
    [value, query.account, range.from, range.to],
  );
  if (!waste || Object.values(waste).every(({ length }) => length === 0)) return null;
  return (
    <Panel title="Avoidable calls">
      <WasteList waste={waste} scope={scopeOf(query)} />
    </Panel>
  );
}

/** Refusals for want of credits and errors are listed too, but are no throttles. */
function describeCount(incidents: readonly Incident[]): string {
  const throttles = incidents.filter(({ cause }) => isThrottle(cause)).length;
  const others = incidents.length - throttles;
  return plural(throttles, "throttle") + (others > 0 ? ` and ${plural(others, "other problem")}` : "");
}

/** It speaks only of the calls that were seen. */
function NoIncidents({
  history,
  accounts,
  range,
  report,
}: {
  history: History;
  accounts: AccountReport[];
  range: Range;
  report: Report;
}) {
  const sums = emptySums();
  const days = accounts.flatMap((account) => daysWithin(history, account, range));
  sumTotals(days, [], () => (at) => (at >= range.from && at < range.to ? sums : undefined));
  const passed =
    sums.calls === 1
      ? "The one call seen in this period was not"
      : `None of the ${plural(sums.calls, "call")} seen in this period was`;
  return (
    <p class="card no-incidents">
      {sums.calls > 0
        ? `${passed} throttled.`
        : "No call was seen in this period, so nothing is known of its throttles."}{" "}
      {!report.relay && (
        <>
          Calls from scripts are not seen here. <a {...linkTo("settings", { section: "scripts" })}>Connect scripts</a>
        </>
      )}
    </p>
  );
}

/** The open incident belongs to the account and period under which it was opened, and closes when they change. */
function useOpenIncident(query: Query): string | undefined {
  const scope = JSON.stringify(scopeOf(query));
  const opened = useRef({ id: query.incident, scope });
  if (opened.current.id !== query.incident) opened.current = { id: query.incident, scope };
  const isLeftOver = query.incident !== undefined && opened.current.scope !== scope;
  useLayoutEffect(() => {
    if (isLeftOver) setQuery({ incident: undefined });
  }, [isLeftOver]);
  return isLeftOver ? undefined : query.incident;
}

export function ThrottleLog(props: ViewProps) {
  const { report, now } = props;
  const query: Query = { ...props.query, incident: useOpenIncident(props.query) };
  const range = resolveRange(query, now);
  const linkedAt = readIncidentId(query.incident ?? "").at || range.from;
  // An incident may have begun the day before, and one for want of runs goes by the 30 days before that.
  const { history, error } = useHistory(Math.min(range.from, linkedAt) - DAY_MS - RUN_WINDOW_MS, report, now);
  const accounts = chosenAccounts(report, query);
  const value = useMemo(
    () => history && findIncidents(history, accounts, range, query.incident),
    [history, report, range.from, range.to, query.account, query.incident],
  );
  const { rows = [], openId } = value ?? {};
  const own = findOwnRefusals(report, accounts, range, now);
  const [rowCount, setRowCount] = useState(PAGE_SIZE);
  const shown = rows.filter(({ incident }, place) => place < rowCount || incident.id === openId);

  useLayoutEffect(() => {
    const opener = document.querySelector<HTMLElement>(".incident h2 [aria-expanded=true]");
    if (!opener || opener === document.activeElement) return;
    opener.focus({ preventScroll: true });
    opener.closest(".incident")?.scrollIntoView({ block: "nearest" });
  }, [query.incident, openId !== undefined]);

  return (
    <>
      <div class="row heading">
        <h2>{rows.length > 0 ? describeCount(rows.map(({ incident }) => incident)) : "Throttles"}</h2>
        <Toolbar {...props} range={range} />
      </div>
      <ReadProblem error={error} damaged={history?.damaged} />
      {query.incident && value && !openId && (
        <Notice icon="info">
          <p>That incident is no longer kept.</p>
        </Notice>
      )}
      {rows.length > 0 && (
        <section class="incidents" aria-label="Throttles and other problems">
          <ul>
            {shown.map((row) => (
              <IncidentRow key={row.incident.id} {...row} isOpen={row.incident.id === openId} now={now} />
            ))}
          </ul>
          {rows.length > rowCount && (
            <button type="button" onClick={() => setRowCount(rowCount + PAGE_SIZE)}>
              Show older
            </button>
          )}
        </section>
      )}
      {history && rows.length === 0 && (
        <NoIncidents history={history} accounts={accounts} range={range} report={report} />
      )}
      <OwnRefusals report={report} {...own} />
      {value && <Avoidable {...props} range={range} />}
    </>
  );
}
