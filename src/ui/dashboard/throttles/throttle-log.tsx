import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { filterWaste } from "../../../core/insights/call-filter";
import { accountsByKeyId, keyIdsOf } from "../../../core/insights/history";
import { type Range, resolveRange } from "../../../core/insights/range";
import type { Incident } from "../../../core/records/incident";
import { plural } from "../../../core/report/format";
import { localDayStart } from "../../../core/time";
import { formatWeekday } from "../../shared/dates";
import { Notice } from "../../shared/notices";
import { database, revisionOf } from "../data/database";
import { isIntactIncident } from "../data/intact";
import { useCalls } from "../data/use-calls";
import { useRead } from "../data/use-read";
import { Panel, ReadProblem } from "../panel";
import { chosenAccounts, scopeOf, type ViewProps } from "../route";
import { Toolbar } from "../toolbar";
import { IncidentRow } from "./incident-row";
import { WasteList } from "./waste-list";

const PAGE_SIZE = 40;

/** Newest first. The one that a link names is among them, whatever the period. */
async function readIncidents(range: Range, linkedId: string | undefined) {
  const { store } = (await database()).transaction("incidents");
  const [since, linked]: [Incident[], Incident | undefined] = await Promise.all([
    store.index("time").getAll(IDBKeyRange.lowerBound(range.from)),
    store.get(linkedId ?? ""),
  ]);
  const stored = since.filter(({ id, firstAt }) => id !== linkedId && !(firstAt >= range.to)).concat(linked ?? []);
  const incidents = stored.filter(isIntactIncident).sort((a, b) => b.firstAt - a.firstAt);
  return { incidents, damaged: incidents.length < stored.length, goneId: linked ? undefined : linkedId };
}

function Avoidable({ report, query, range }: ViewProps & { range: Range }) {
  const { value } = useCalls(revisionOf(report));
  const waste = useMemo(
    () => value?.isWhole && filterWaste(value.calls, keyIdsOf(chosenAccounts(report, query)), range),
    [value, query.account, range.from, range.to],
  );
  return (
    <Panel title="Avoidable calls" aside={<p class="hint">Among the single calls kept, for up to 30 days</p>}>
      {waste ? <WasteList waste={waste} scope={scopeOf(query)} /> : <p class="muted">Looking through the calls…</p>}
    </Panel>
  );
}

function nameDay(day: number, now: number): string {
  if (day === localDayStart(now)) return "Today";
  return day === localDayStart(now, -1) ? "Yesterday" : formatWeekday(day);
}

export function ThrottleLog(props: ViewProps) {
  const { report, query, now } = props;
  const range = resolveRange(query, now);
  const revision = revisionOf(report);
  const { value, error } = useRead<Awaited<ReturnType<typeof readIncidents>>>(
    async (show) => show(await readIncidents(range, query.incident)),
    [range.from, range.to, query.incident, revision],
  );
  const [rowCount, setRowCount] = useState(PAGE_SIZE);
  const accountOf = accountsByKeyId(chosenAccounts(report, query));
  const rows = (value?.incidents ?? []).flatMap((incident) => {
    const account = accountOf.get(incident.keyId);
    return account ? { incident, account } : [];
  });
  const shown = rows.filter(({ incident }, place) => place < rowCount || incident.id === query.incident);
  const isLinkedShown = shown.some(({ incident }) => incident.id === query.incident);

  useLayoutEffect(() => {
    const opener = document.querySelector<HTMLElement>(".incident > [aria-expanded=true]");
    if (!opener || opener === document.activeElement) return;
    opener.focus({ preventScroll: true });
    opener.parentElement?.scrollIntoView({ block: "nearest" });
  }, [query.incident, isLinkedShown]);

  return (
    <>
      <Toolbar {...props} range={range} />
      <ReadProblem error={error} damaged={value?.damaged} />
      {query.incident && value?.goneId === query.incident && (
        <Notice icon="info">
          <p>That incident is no longer kept, or has become part of another.</p>
        </Notice>
      )}
      {value && <Avoidable {...props} range={range} />}
      {value && (
        <Panel title={plural(rows.length, "incident")}>
          {rows.length === 0 && <p class="muted">No call was throttled or refused in this period.</p>}
          {[...Map.groupBy(shown, ({ incident }) => localDayStart(incident.firstAt))].map(([day, ofDay]) => (
            <div key={day} class="day">
              <h3>{nameDay(day, now)}</h3>
              <ul>
                {ofDay.map((row) => (
                  <IncidentRow key={row.incident.id} {...row} isOpen={row.incident.id === query.incident} now={now} />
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
