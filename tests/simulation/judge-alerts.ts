import assert from "node:assert/strict";
import { BODY_WAIT_MS } from "../../src/engine/report/alerts";
import { exempt } from "./exemptions";

const LONGEST_QUIET_MS = 30 * 60_000;

const isInLastingTrouble = ({ status }) =>
  status.level === "blocked" || ["low", "empty", "overage"].includes(status.kind);
const isClearlyFine = ({ status, remaining, allowance }) =>
  status.kind === "ok" && allowance !== null && remaining?.credits > allowance / 2;

/** Each lasting trouble has been told since its account was last fine, or waits out a quiet time. None is told twice. */
export function judgeAlerts({ host, past, fineAfter, everPooled }, pools) {
  for (const pool of pools) {
    const keyIds = pool.flatMap(({ keys }) => keys.map(({ id }) => id));
    for (const id of keyIds) everPooled.set(id, new Set([...(everPooled.get(id) ?? []), ...keyIds]));
    if (pool.every(isClearlyFine)) for (const id of keyIds) fineAfter.set(id, host.alerts.length);
    const trouble = pool.find(isInLastingTrouble);
    if (!trouble) continue;
    // An alert about a shared balance may have come under a key that has since been parted from these.
    const sharers = new Set(keyIds.flatMap((id) => [...(everPooled.get(id) ?? [])]));
    const since = Math.min(...keyIds.map((id) => fineAfter.get(id) ?? 0));
    const wasTold = host.alerts.slice(since).some(({ accountId }) => sharers.has(accountId));
    // A first alert has no quiet time to wait out, only the body that names its cause.
    const longestWaitMs = host.alerts.length > 0 ? LONGEST_QUIET_MS : BODY_WAIT_MS;
    const isHeldBack = pool.some(({ status }) => status.incidentId) && host.nextAt - host.now <= longestWaitMs;
    assert(wasTold || isHeldBack, `"${trouble.status.headline}" was never told`);
  }

  if (exempt("an alert about deleted history", past.losses.size > 0)) return;
  const told = host.alerts.flatMap(({ kind, incidentId }) => (incidentId ? `${kind} ${incidentId}` : []));
  assert.deepEqual(told, [...new Set(told)], "an incident was told twice");
}
