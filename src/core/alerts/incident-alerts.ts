import { providerById } from "../../providers/registry";
import { isThrottle } from "../call/outcome";
import type { Ledger } from "../ledger/ledger";
import type { Account } from "../records/account";
import type { Incident } from "../records/incident";
import { accountTitle } from "../report/account-identity";
import { formatWait } from "../report/format";
import { incidentReport, retryAtOf } from "../report/incident-report";
import type { AccountReport } from "../report/report";
import { MINUTE_MS } from "../time";
import type { Alert } from "./alert";

const QUIET_MS = 10 * MINUTE_MS;
/** Older news is left to the popup: it comes from a relay's backlog, or the computer slept. */
const STALE_MS = 2 * MINUTE_MS;

/** When the end of a long wait should be announced, if one is still owed. */
export function retryNoticeAt(ledger: Ledger, account: Account): { incident: Incident; at: number } | undefined {
  const incident = ledger.incidents.of(account).find(({ cause }) => isThrottle(cause));
  if (!incident || incident.cleared || incident.announced === "retry") return undefined;
  const at = retryAtOf(incident, providerById(account.provider), account.plan);
  const isLong = at !== undefined && (incident.longWait || at - incident.lastAt > MINUTE_MS);
  return isLong ? { incident, at } : undefined;
}

function refusalAlert(account: Account, report: AccountReport, incident: Incident, now: number): Alert {
  const { headline, advice, retryAt } = incidentReport(incident, providerById(account.provider), account.plan);
  // A short wait may have run out while the body was awaited, and is still worth knowing.
  const waitMs = retryAt === null ? 0 : Date.parse(retryAt) - Math.min(now, incident.lastAt);
  return {
    kind: isThrottle(incident.cause) ? "throttle" : "error",
    accountId: account.id,
    incidentId: incident.id,
    title: accountTitle(report),
    message: `${headline}. ${waitMs > 0 ? `Retry in ${formatWait(waitMs)}. ` : ""}${advice}`,
  };
}

/** Gives what is newly worth saying of an account's incidents, and records that it was said. */
export function incidentAlerts(ledger: Ledger, account: Account, report: AccountReport, now: number): Alert[] {
  const alerts: Alert[] = [];
  for (const incident of ledger.incidents.of(account)) {
    if (incident.announced) continue;
    incident.announced = "refusal";
    ledger.incidents.save(incident);
    const lastNoticeAt = account.alerted[incident.cause] ?? 0;
    if (Math.abs(now - incident.lastAt) > STALE_MS || Math.abs(now - lastNoticeAt) < QUIET_MS) continue;
    account.alerted[incident.cause] = now;
    ledger.accounts.save(account);
    alerts.push(refusalAlert(account, report, incident, now));
  }

  const notice = retryNoticeAt(ledger, account);
  if (notice && now >= notice.at) {
    ledger.incidents.save({ ...notice.incident, announced: "retry" });
    if (now - notice.at <= STALE_MS && report.status.level !== "blocked") {
      const message = "You can retry now: the wait is over.";
      alerts.push({
        kind: "retry",
        accountId: account.id,
        incidentId: notice.incident.id,
        title: accountTitle(report),
        message,
      });
    }
  }
  return alerts;
}
