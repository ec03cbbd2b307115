import type { Provider } from "../../providers/provider";
import type { Incident } from "../records/incident";
import { toIso } from "../time";
import { incidentWords } from "./incident-words";
import { mayHaveHardCap, nextReset } from "./period";
import type { IncidentReport } from "./report";

/** The provider's word, or else a known reset. Never a guess. */
export function retryAtOf(incident: Incident, provider: Provider, planId: string | null | undefined) {
  const waitsForReset = incident.cause === "out-of-credits" && mayHaveHardCap(provider, planId);
  return incident.retryAt ?? (waitsForReset ? nextReset(provider, incident.lastAt) : undefined);
}

export function incidentReport(
  incident: Incident,
  provider: Provider,
  planId: string | null | undefined,
): IncidentReport {
  const { id, cause, count, status, endpoint, requestIds } = incident;
  const retryAt = retryAtOf(incident, provider, planId);
  return {
    id,
    cause,
    count,
    firstAt: toIso(incident.firstAt),
    lastAt: toIso(incident.lastAt),
    retryAt: retryAt === undefined ? null : toIso(retryAt),
    limit: incident.limit ?? null,
    ...incidentWords(provider, incident),
    status,
    endpoint,
    message: incident.message ?? null,
    requestIds,
  };
}
