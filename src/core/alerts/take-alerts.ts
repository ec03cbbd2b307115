import type { Ledger } from "../ledger/ledger";
import { severityOf } from "../report/account-report";
import { standingIncidents } from "../report/blocking";
import type { AccountReport } from "../report/report";
import { HOUR_MS, QUARTER_MS } from "../time";
import type { Alert } from "./alert";
import { crossingAlerts } from "./crossing-alerts";
import { incidentAlerts, retryNoticeAt } from "./incident-alerts";

/** The alerts to show now. One that is muted is used up all the same, so that unmuting brings no backlog. */
export function takeAlerts(ledger: Ledger, reports: readonly AccountReport[], now: number): Alert[] {
  const { alertsOff } = ledger.profile.settings;
  return reports.flatMap((report) => {
    const account = ledger.accounts.byId(report.id);
    if (!account) return [];
    const alerts = [...incidentAlerts(ledger, account, report, now), ...crossingAlerts(ledger, account, report, now)];
    const isSilenced = report.muted || report.hidden || report.snoozedUntil !== null;
    return isSilenced ? [] : alerts.filter(({ kind }) => !alertsOff.includes(kind));
  });
}

/** When time alone will next change the badge or bring an alert. Infinity while all is well, so that nothing wakes. */
export function nextChangeAt(ledger: Ledger, reports: readonly AccountReport[], now: number): number {
  const instants = ledger.accounts.all().flatMap((account) => {
    const ends = standingIncidents(ledger, account, now).map(({ until }) => until);
    return [...ends, retryNoticeAt(ledger, account)?.at ?? Number.POSITIVE_INFINITY];
  });
  for (const report of reports.filter(severityOf)) {
    // Every midnight and every reset falls on a quarter hour.
    const stepMs = report.status.kind === "runaway" || report.status.kind === "budget" ? QUARTER_MS : HOUR_MS;
    instants.push((Math.floor(now / stepMs) + 1) * stepMs);
  }
  return Math.min(...instants);
}
