import type { Incident } from "../../../engine/derive/incidents";
import type { Call } from "../../../engine/records/call";
import type { Day } from "../../../engine/records/day";
import { isThrottle } from "../../../engine/records/outcome";
import { incidentReport } from "../../../engine/report/incident-words";
import type { AccountReport, IncidentReport } from "../../../engine/report/report";
import { describeRetry } from "../../../formats/account-words";
import { keyIdsOf } from "../../../insights/history";
import { MINUTE_MS } from "../../../utilities/time";
import { accountTitle, formatCredits, formatWait, plural } from "../../../utilities/words";
import { ActionButton } from "../../shared/actions";
import { formatSecond, formatTime } from "../../shared/dates";
import { Facts } from "../../shared/facts";
import { Icon } from "../../shared/icon";
import { useProvider } from "../../shared/providers";
import { CallTable } from "../calls/call-table";
import { isIntactCall } from "../data/intact";
import { database, useRead } from "../data/use-read";
import { supportText } from "../insights/call-words";
import { findWaste, type Waste } from "../insights/waste";
import { ReadProblem } from "../parts/panel";
import { setQuery } from "../parts/route";
import { WasteList } from "./waste-list";

interface Props {
  incident: Incident;
  account: AccountReport;
  /** The account's days, which say under which key each refusal came. */
  days: readonly Day[];
  now: number;
}

const describeLength = ({ firstAt, lastAt }: Incident) =>
  lastAt > firstAt ? ` in ${formatWait(lastAt - firstAt)}` : "";

/** An account can have several keys, and support must hear only of those that were refused. */
function refusedKeyHints({ incident, account, days }: Props): string[] {
  const isPart = ({ cause, firstAt, lastAt }: Day["refusals"][number]) =>
    cause === incident.cause && firstAt <= incident.lastAt && lastAt >= incident.firstAt;
  const keyIds = new Set(days.filter(({ refusals }) => refusals.some(isPart)).map(({ keyId }) => keyId));
  return account.keys.flatMap(({ id, hint }) => (keyIds.has(id) && hint ? hint : []));
}

const IDS_SHOWN = 3;
const describeIds = (ids: string[]) =>
  ids.slice(0, IDS_SHOWN).join(", ") + (ids.length > IDS_SHOWN ? ` and ${ids.length - IDS_SHOWN} more` : "");

/** The account's calls from a minute before the first refusal to the last one, oldest first. */
async function readCallsAround({ incident, account }: Props): Promise<{ calls: Call[]; waste: Waste }> {
  const times = IDBKeyRange.bound(incident.firstAt - MINUTE_MS, Math.max(incident.firstAt, incident.lastAt));
  const stored: Call[] = await (await database()).getAllFromIndex("calls", "time", times);
  const keyIds = keyIdsOf([account]);
  const calls = stored.filter((call) => keyIds.has(call.keyId) && isIntactCall(call));
  return { calls, waste: findWaste(calls) };
}

function IncidentDetail(props: Props & { words: IncidentReport }) {
  const { incident, account, words, now } = props;
  const { value, error } = useRead<{ calls: Call[]; waste: Waste }>(
    async (show) => show(await readCallsAround(props)),
    [incident.count],
  );
  const retryAt = Date.parse(words.retryAt ?? "");
  const firstRefused = value?.calls.findIndex(({ refusal }) => refusal?.cause === incident.cause) ?? 0;
  const sites = new Set(value?.calls.flatMap(({ site, refusal }) => (refusal?.cause === incident.cause && site) || []));
  async function copy() {
    await navigator.clipboard.writeText(supportText(words, { ...account, keyHints: refusedKeyHints(props) }));
    return "Copied.";
  }
  return (
    <div class="incident-detail">
      <p class="tip">
        {words.advice} {words.pace}
      </p>
      {value && <WasteList waste={value.waste} />}
      <Facts
        of={{
          "First refusal": formatSecond(incident.firstAt),
          "Last refusal": incident.count > 1 && formatSecond(incident.lastAt),
          "Retry allowed": words.retryAt
            ? formatSecond(retryAt) + (retryAt > now ? ` (${describeRetry(words.retryAt, now, words.cause)})` : "")
            : "The provider did not say",
          Reply: `${words.status || "None"} on ${words.endpoint} (${words.cause})`,
          Limit: words.limit !== null && formatCredits(words.limit),
          "Called from": [...sites].join(", "),
          "The provider said": words.message && <q>{words.message}</q>,
          "Request ids": describeIds(words.requestIds),
        }}
      />
      <div class="row">
        <ActionButton action={copy}>Copy for support</ActionButton>
      </div>
      <h4>The calls that led up to it</h4>
      <ReadProblem error={error} />
      {value?.calls.length === 0 && <p class="muted">These calls are no longer kept. Single calls stay for 30 days.</p>}
      {!!value?.calls.length && (
        <CallTable
          label="Calls that led up to it"
          calls={value.calls}
          accounts={[account]}
          firstRow={Math.max(0, firstRefused - 5)}
        />
      )}
    </div>
  );
}

export function IncidentRow(props: Props & { isOpen: boolean }) {
  const { incident, account, isOpen } = props;
  const words = incidentReport(incident, useProvider(account), account.plan);
  const icon = incident.cause === "out-of-credits" ? "blocked" : isThrottle(incident.cause) ? "throttled" : "warning";
  return (
    <li class="incident">
      <button
        type="button"
        aria-expanded={isOpen}
        onClick={() => setQuery({ incident: isOpen ? undefined : incident.id })}
      >
        <Icon name={icon} />
        <span class="muted when">{formatTime(incident.firstAt)}</span>
        <span class="what">
          <b>{words.headline}</b> <span class="muted">{accountTitle(account)}</span>
        </span>
        <span class="muted">
          {plural(incident.count, "call")}
          {describeLength(incident)}
        </span>
        <Icon name="next" />
      </button>
      {isOpen && <IncidentDetail {...props} words={words} />}
    </li>
  );
}
