import type { Cause } from "../../providers/provider";
import { providerById } from "../../providers/registry";
import type { Ledger } from "../ledger/ledger";
import { CLOCK_JITTER_MS } from "../ledger/steady-clock";
import type { Account } from "../records/account";
import type { Incident } from "../records/incident";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../time";
import { retryAtOf } from "./incident-report";
import { nextReset } from "./period";

/** Causes that waiting does not cure, worst first, and how long each is shown when nothing says that it is over. */
const LASTING: Partial<Record<Cause, number>> = {
  "out-of-credits": DAY_MS,
  account: 15 * MINUTE_MS,
  "bad-key": 15 * MINUTE_MS,
  "run-quota": HOUR_MS,
};
const PASSING_MS = MINUTE_MS;
/** Under a steady overload refusals and successes alternate, and the badge must not flicker with them. */
const LINGER_MS = 10_000;

export const isLasting = (cause: Cause) => cause in LASTING;

function shownUntil(ledger: Ledger, account: Account, incident: Incident, now: number): number {
  const provider = providerById(account.provider);
  const { cause, lastAt, cleared } = incident;
  const retryAt = retryAtOf(incident, provider, account.plan);
  const lastingMs = LASTING[cause];
  if (lastingMs === undefined) {
    if (lastAt > now + CLOCK_JITTER_MS) return 0;
    return Math.max(lastAt + LINGER_MS, cleared ? 0 : (retryAt ?? lastAt + PASSING_MS));
  }

  const balance = ledger.balances.latest(account, now);
  const hasCreditsAgain = balance && balance.seenAt > ledger.steady(lastAt) && balance.best > (incident.balance ?? 0);
  const hasRunsAgain = account.runs && account.runs.at > lastAt && account.runs.used < account.runs.limit;
  if (cleared || (cause === "out-of-credits" && hasCreditsAgain) || (cause === "run-quota" && hasRunsAgain)) return 0;
  return retryAt ?? Math.min(lastAt + lastingMs, nextReset(provider, lastAt) ?? Number.POSITIVE_INFINITY);
}

/** The incidents that still stand in the account's way, worst first, with when each stops being shown. */
export function standingIncidents(ledger: Ledger, account: Account, now: number) {
  const causes = [...Object.keys(LASTING), "rate", "concurrency", "throttled", "overloaded"].reverse();
  return ledger.incidents
    .of(account)
    .filter(({ cause }, index, all) => all.findIndex((newer) => newer.cause === cause) === index)
    .map((incident) => ({ incident, until: shownUntil(ledger, account, incident, now) }))
    .filter(({ until }) => until > now)
    .sort((a, b) => causes.indexOf(b.incident.cause) - causes.indexOf(a.incident.cause));
}
