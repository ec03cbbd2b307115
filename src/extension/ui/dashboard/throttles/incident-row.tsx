import type { Incident } from "../../../../core/engine/derive/incidents";
import { incidentReport } from "../../../../core/engine/report/incident-report";
import type { AccountReport, IncidentReport } from "../../../../core/figures/figures";
import { keyIdsOf } from "../../../../core/insights/history";
import type { ProviderInfo } from "../../../../core/providers/provider";
import type { Call } from "../../../../core/records/call";
import type { Day } from "../../../../core/records/day";
import { isThrottle } from "../../../../core/records/outcome";
import { localDayStart } from "../../../../core/utilities/time";
import { describeWait } from "../../../../core/words/incident";
import { accountTitle, plural } from "../../../../core/words/units";
import { ActionButton } from "../../shared/actions";
import { formatDate, formatTime } from "../../shared/dates";
import { Icon } from "../../shared/icon";
import { useProvider } from "../../shared/providers";
import { isIntactCall } from "../data/intact";
import { database, useRead } from "../data/use-read";
import { ReadProblem } from "../parts/panel";
import { setQuery } from "../parts/route";
import { type Burst, burstOf, limitWindowOf, spansToRead } from "./burst";
import { IncidentDetail } from "./incident-detail";
import { supportText } from "./support-text";

interface Props {
  incident: Incident;
  account: AccountReport;
  /** The account's days, which say under which key each refusal came. */
  days: readonly Day[];
  now: number;
}

/** An account can have several keys, and support must hear only of those that were refused. */
function refusedKeyHints({ incident, account, days }: Props): string[] {
  const isPart = ({ cause, count, firstAt, lastAt }: Day["refusals"][number]) =>
    count > 0 && cause === incident.cause && firstAt <= incident.lastAt && lastAt >= incident.firstAt;
  const keyIds = new Set(days.filter(({ refusals }) => refusals.some(isPart)).map(({ keyId }) => keyId));
  return account.keys.flatMap(({ id, hint }) => (keyIds.has(id) && hint ? hint : []));
}

async function readBurst({ incident, account }: Props, provider: ProviderInfo): Promise<Burst> {
  const byTime = (await database()).transaction("calls").store.index("time");
  const spans = spansToRead(incident, limitWindowOf(provider, incident));
  const stored: Call[] = (
    await Promise.all(spans.map(({ from, to }) => byTime.getAll(IDBKeyRange.bound(from, to))))
  ).flat();
  const keyIds = keyIdsOf([account]);
  return burstOf(
    incident,
    provider,
    stored.filter((call) => keyIds.has(call.keyId) && isIntactCall(call)),
  );
}

function Opened(props: Props & { explained: IncidentReport }) {
  const { incident, account, explained } = props;
  const provider = useProvider(account);
  const { value: burst, error } = useRead<Burst>(
    async (show) => show(await readBurst(props, provider)),
    [incident.count, incident.load?.peak],
  );
  async function copy() {
    const requestIds = burst?.refused.flatMap(({ requestId }) => requestId ?? []) ?? [];
    const known = { providerName: account.providerName, keyHints: refusedKeyHints(props), requestIds };
    await navigator.clipboard.writeText(supportText(explained, known));
    return "Copied.";
  }
  if (!burst) return <ReadProblem error={error} />;
  return (
    <>
      <div class="row copy">
        <ActionButton action={copy}>Copy for support</ActionButton>
      </div>
      <IncidentDetail {...props} burst={burst} windowMs={limitWindowOf(provider, incident)} />
    </>
  );
}

function describeWhen(at: number, now: number): string {
  const day = localDayStart(at);
  const names = { [localDayStart(now)]: "today", [localDayStart(now, -1)]: "yesterday" };
  return `${names[day] ?? formatDate(at)} at ${formatTime(at)}`;
}

export function IncidentRow(props: Props & { isOpen: boolean }) {
  const { incident, account, isOpen, now } = props;
  const { id, cause, count, status, firstAt } = incident;
  const provider = useProvider(account);
  // The report knows more of its own incidents, such as that a relay has yet to tell of some calls.
  const explained =
    account.incidents.find((each) => each.id === id) ?? incidentReport(incident, { provider, planId: account.plan });
  const icon = cause === "out-of-credits" ? "blocked" : isThrottle(cause) ? "throttled" : "warning";
  const facts = [
    accountTitle(account),
    describeWhen(firstAt, now),
    `${plural(count, "call")} ${status ? "refused" : "with no reply"}`,
    account.status.incidentId === id && describeWait(explained, now),
  ];
  return (
    <li class={`card incident ${icon}`}>
      <h2>
        <button type="button" aria-expanded={isOpen} onClick={() => setQuery({ incident: isOpen ? undefined : id })}>
          <Icon name={icon} />
          <span class="what">
            <b>{explained.headline}.</b> <span class="muted">{facts.filter(Boolean).join(" · ")}</span>
          </span>
          {!isOpen && <Icon name="next" />}
        </button>
      </h2>
      {isOpen && <Opened {...props} explained={explained} />}
    </li>
  );
}
