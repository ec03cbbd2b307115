import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { incidentsOf, readIncidentId } from "../../../engine/derive/incidents";
import type { AccountReport } from "../../../engine/report/report";
import type { Query } from "../../../formats/report";
import { daysWithin, type History, keyIdsOf } from "../../../insights/history";
import { type Range, resolveRange } from "../../../insights/range";
import { DAY_MS, localDayStart } from "../../../utilities/time";
import { plural } from "../../../utilities/words";
import { formatWeekday } from "../../shared/dates";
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
  return (
    <Panel
      title="Avoidable calls"
      aside={<p class="hint">Among the single calls kept, for up to 30 days. Restored calls cannot be compared</p>}
    >
      {waste ? <WasteList waste={waste} scope={scopeOf(query)} /> : <p class="muted">Looking through the calls…</p>}
    </Panel>
  );
}

function nameDay(day: number, now: number): string {
  if (day === localDayStart(now)) return "Today";
  return day === localDayStart(now, -1) ? "Yesterday" : formatWeekday(day);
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
  // A day earlier, for an incident that began before midnight.
  const { history, error } = useHistory(Math.min(range.from, linkedAt) - DAY_MS, report, now);
  const accounts = chosenAccounts(report, query);
  const value = useMemo(
    () => history && findIncidents(history, accounts, range, query.incident),
    [history, report, range.from, range.to, query.account, query.incident],
  );
  const { rows = [], openId } = value ?? {};
  const own = findOwnRefusals(report, accounts, range, now);
  const hasOwn = own.stops.length + own.refusals.length > 0;
  const [rowCount, setRowCount] = useState(PAGE_SIZE);
  const shown = rows.filter(({ incident }, place) => place < rowCount || incident.id === openId);

  useLayoutEffect(() => {
    const opener = document.querySelector<HTMLElement>(".incident > [aria-expanded=true]");
    if (!opener || opener === document.activeElement) return;
    opener.focus({ preventScroll: true });
    opener.parentElement?.scrollIntoView({ block: "nearest" });
  }, [query.incident, openId !== undefined]);

  return (
    <>
      <Toolbar {...props} range={range} />
      <ReadProblem error={error} damaged={history?.damaged} />
      {query.incident && value && !openId && (
        <Notice icon="info">
          <p>That incident is no longer kept.</p>
        </Notice>
      )}
      <OwnRefusals report={report} {...own} />
      {value && <Avoidable {...props} range={range} />}
      {value && (
        <Panel title={plural(rows.length, "incident")}>
          {rows.length === 0 && (
            <p class="muted">No call was throttled or refused{hasOwn && " by a provider"} in this period.</p>
          )}
          {[...Map.groupBy(shown, ({ incident }) => localDayStart(incident.firstAt))].map(([day, ofDay]) => (
            <div key={day} class="day">
              <h3>{nameDay(day, now)}</h3>
              <ul>
                {ofDay.map((row) => (
                  <IncidentRow key={row.incident.id} {...row} isOpen={row.incident.id === openId} now={now} />
                ))}
              </ul>
            </div>
          ))}
          {rows.length > rowCount && (
            <div class="row">
              <button type="button" onClick={() => setRowCount(rowCount + PAGE_SIZE)}>
                Show older
              </button>
            </div>
          )}
        </Panel>
      )}
    </>
  );
}
