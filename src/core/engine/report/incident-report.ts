import type { IncidentReport } from "../../figures/figures";
import type { ProviderInfo } from "../../providers/provider";
import { groupBy, sum } from "../../utilities/lists";
import { isoOrNull, toIso } from "../../utilities/time";
import { adviceOf, headlineOf, titleOf } from "../../words/incident";
import type { Incident } from "../derive/incidents";
import { windowOf } from "../derive/loads";
import { cappedUntil } from "../derive/plans";

/** What an incident is held against. */
export interface Setting {
  provider: ProviderInfo;
  planId: string | null | undefined;
  /** A paired relay tells of a call only once it has ended. This is when the oldest began that it still has under way. */
  untoldSince?: number;
}

/** The provider's word, or else a known reset. Never a guess. */
export const retryAtOf = ({ cause, retryAt, lastAt }: Incident, { provider, planId }: Setting) =>
  retryAt ?? (cause === "out-of-credits" ? cappedUntil(provider, planId, lastAt) : undefined);

/** Whatever filled a rate limit has left it one window later. */
export function clearsByOf(incident: Incident, provider: ProviderInfo): number | undefined {
  const windowMs = windowOf(provider, incident);
  return windowMs && incident.retryAt === undefined ? incident.lastAt + windowMs : undefined;
}

function endpointsOf({ senders = [], endpoint }: Incident): string[] {
  const counts = [...groupBy(senders, (sender) => sender.endpoint)].map(([name, same]) => ({
    name,
    count: sum(same, ({ count }) => count),
  }));
  return counts.length > 0 ? counts.sort((a, b) => b.count - a.count).map(({ name }) => name) : [endpoint];
}

const NO_FIT: Pick<IncidentReport, "fitsEveryMs" | "fitsAtOnce"> = { fitsEveryMs: null, fitsAtOnce: null };

/** Where the provider names no limit, what went through is all that is known to fit. */
function fitOf(incident: Incident, windowMs: number | undefined, heaviest: number) {
  const room = incident.limit ?? incident.load?.passed ?? 0;
  const callsThatFit = Math.floor(room / (windowMs ? heaviest : 1));
  if (windowMs === undefined || callsThatFit === 0) return NO_FIT;
  return {
    ...NO_FIT,
    ...(windowMs > 0 ? { fitsEveryMs: Math.ceil(windowMs / callsThatFit) } : { fitsAtOnce: callsThatFit }),
  };
}

/** The one account of an incident, for the popup, the notification, the dashboard, `status` and the webhook. */
export function incidentReport(incident: Incident, setting: Setting): IncidentReport {
  const { provider, untoldSince = Number.POSITIVE_INFINITY } = setting;
  const { id, cause, count, status, endpoint, requestIds, load, limit = null, lastAt, senders = [] } = incident;
  const windowMs = windowOf(provider, incident);
  const heaviest = Math.max(1, incident.slots, load?.heaviest ?? 0);
  const isShared = load !== undefined && limit !== null && load.asked <= limit && lastAt < untoldSince;
  const figures = {
    cause,
    limit,
    peak: load?.peak ?? null,
    isShared,
    ...(isShared ? NO_FIT : fitOf(incident, windowMs, heaviest)),
    retryAt: isoOrNull(retryAtOf(incident, setting)),
  };
  const explained = { ...incident, ...figures, windowMs, heaviest };
  return {
    id,
    count,
    firstAt: toIso(incident.firstAt),
    lastAt: toIso(lastAt),
    ...figures,
    clearsBy: isoOrNull(clearsByOf(incident, provider)),
    title: titleOf(incident),
    headline: headlineOf(explained),
    advice: adviceOf(provider, explained),
    status,
    endpoint,
    endpoints: endpointsOf(incident),
    senders,
    message: incident.message ?? null,
    requestIds,
  };
}
