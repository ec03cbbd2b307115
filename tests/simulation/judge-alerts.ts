import assert from "node:assert/strict";
import { readIncidentId } from "../../src/core/engine/derive/incidents";
import { BODY_WAIT_MS } from "../../src/core/engine/report/alerts";
import { exempt } from "./exemptions";

const LONGEST_QUIET_MS = 30 * 60_000;

const isInLastingTrouble = ({ status }) =>
  status.level === "blocked" || ["low", "empty", "overage"].includes(status.kind);
const isClearlyFine = ({ status, remaining, allowance }) =>
  status.kind === "ok" && allowance !== null && remaining?.credits > allowance / 2;

/** Each lasting trouble has been told since its account was last fine, or waits out a quiet time. None is told twice. */
export function judgeAlerts({ host, past, fineAfter, everJoined }, accounts) {
  for (const account of accounts) {
    const keyIds = account.keys.map(({ id }) => id);
    for (const id of keyIds) everJoined.set(id, new Set([...(everJoined.get(id) ?? []), ...keyIds]));
    if (isClearlyFine(account)) for (const id of keyIds) fineAfter.set(id, host.alerts.length);
    if (!isInLastingTrouble(account)) continue;
    // An alert about a merged account may have come under a key that has since been parted from these.
    const joined = new Set(keyIds.flatMap((id) => [...everJoined.get(id)]));
    const since = Math.min(...keyIds.map((id) => fineAfter.get(id) ?? 0));
    const wasTold = host.alerts.slice(since).some(({ accountId }) => joined.has(accountId));
    // A first alert has no quiet time to wait out, only the body that names its cause.
    const longestWaitMs = host.alerts.length > 0 ? LONGEST_QUIET_MS : BODY_WAIT_MS;
    const isHeldBack = account.status.incidentId && host.nextAt - host.now <= longestWaitMs;
    assert(wasTold || isHeldBack, `"${account.status.headline}" was never told`);
  }

  const wasDeletedSince = ({ incidentId }, index) =>
    exempt(
      "an alert about a deleted key",
      index < (past.alertsBeforeDeletion.get(readIncidentId(incidentId).keyId) ?? 0),
    );
  const told = host.alerts.flatMap((alert, index) =>
    alert.incidentId && !wasDeletedSince(alert, index) ? `${alert.kind} ${alert.incidentId}` : [],
  );
  assert.deepEqual(told, [...new Set(told)], "an incident was told twice");
}
