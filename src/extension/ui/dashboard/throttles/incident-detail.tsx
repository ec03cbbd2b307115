import { useState } from "preact/hooks";
import type { Incident } from "../../../../core/engine/derive/incidents";
import type { AccountReport, IncidentReport } from "../../../../core/figures/figures";
import { sum } from "../../../../core/utilities/lists";
import { PACE_COMMAND } from "../../../../core/words/incident";
import { formatCredits, plural } from "../../../../core/words/units";
import { formatSecond } from "../../shared/dates";
import { CallTable } from "../calls/call-table";
import { findWaste } from "../insights/waste";
import { type Burst, sendersOf } from "./burst";
import { BurstChart } from "./burst-chart";
import { WasteList } from "./waste-list";

interface Props {
  incident: Incident;
  explained: IncidentReport;
  account: AccountReport;
  burst: Burst;
  windowMs: number | undefined;
}

function Advice({ explained: { advice } }: Pick<Props, "explained">) {
  const hasCommand = advice.endsWith(PACE_COMMAND);
  return (
    <div class="what-to-change">
      <h3>What to change</h3>
      <p>{hasCommand ? advice.slice(0, -PACE_COMMAND.length) : advice}</p>
      {hasCommand && <code>{PACE_COMMAND}</code>}
    </div>
  );
}

function Senders({ incident, burst }: Props) {
  const senders = sendersOf(incident, burst);
  const unnamed = incident.count - sum(incident.senders ?? [], ({ count }) => count);
  const hasSent = senders.some(({ sent }) => sent !== undefined);
  return (
    <>
      {senders.length > 0 && (
        <table class="senders">
          <thead>
            <tr>
              <th scope="col">Who sent them</th>
              {hasSent && <th scope="col">Sent</th>}
              <th scope="col">{incident.status ? "Refused" : "No reply"}</th>
            </tr>
          </thead>
          <tbody>
            {senders.map(({ site, endpoint, sent, refused }) => (
              <tr key={`${site} ${endpoint}`}>
                <th scope="row">
                  {site ?? "Unknown site"} <span class="muted">{endpoint}</span>
                </th>
                {hasSent && <td>{formatCredits(sent ?? 0)}</td>}
                <td>{formatCredits(refused)}</td>
              </tr>
            ))}
          </tbody>
        </table>
      )}
      {unnamed > 0 && (
        <p class="muted">
          Who sent {plural(unnamed, "refused call")} was not recorded. The last was to {incident.endpoint}.
        </p>
      )}
    </>
  );
}

function Reply({ explained: { status, message, retryAt } }: Pick<Props, "explained">) {
  if (!status) return null;
  return (
    <p class="muted">
      The provider answered {status}
      {message && (
        <>
          : <q>{message.replace(/\.$/, "")}</q>
        </>
      )}
      . {retryAt && `Its wait ran to ${formatSecond(Date.parse(retryAt))}.`}
    </p>
  );
}

export function IncidentDetail(props: Props) {
  const { incident, explained, account, burst, windowMs } = props;
  const { calls, refused, bars } = burst;
  const [showsCalls, setShowsCalls] = useState(false);
  const hasChart = bars.length > 0 && windowMs !== undefined;
  return (
    <div class={hasChart ? "incident-detail with-chart" : "incident-detail"}>
      {hasChart && (
        <BurstChart
          bars={bars}
          windowMs={windowMs}
          limit={explained.limit}
          watchedSince={Date.parse(account.firstSeenAt)}
          isWeighted={calls.some(({ slots }) => slots > 1)}
        />
      )}
      <div class="explanation">
        <Advice explained={explained} />
        <Senders {...props} />
        <WasteList waste={{ ...findWaste(calls), repeat: [] }} />
        <Reply explained={explained} />
        {refused.length < incident.count && (
          <p class="muted">{refused.length > 0 ? "Some of its" : "Its"} single calls are no longer kept.</p>
        )}
        {calls.length > 0 && (
          <button type="button" class="link" aria-expanded={showsCalls} onClick={() => setShowsCalls(!showsCalls)}>
            {showsCalls ? "Hide" : "See"} {calls.length === 1 ? "this call" : `these ${plural(calls.length, "call")}`}
          </button>
        )}
      </div>
      {showsCalls && <CallTable label="The calls of this incident" calls={calls} accounts={[account]} />}
    </div>
  );
}
