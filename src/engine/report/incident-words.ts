import type { Cause, ProviderInfo } from "../../providers/provider";
import { SECOND_MS, toIso } from "../../utilities/time";
import { formatCredits, formatWait, perWindow, plural } from "../../utilities/words";
import type { Incident } from "../derive/incidents";
import { cappedUntil } from "../derive/plans";
import { isCuredByWaiting } from "../records/outcome";
import type { IncidentReport } from "./report";

export const TOO_DEAR = "Not enough for that call";

const WORDS: Record<Cause, { headline: string; advice: string }> = {
  rate: { headline: "Too fast", advice: "Slow down to the limit." },
  concurrency: { headline: "Too many at once", advice: "Keep fewer calls in flight." },
  "run-quota": { headline: "No runs left", advice: "Wait for older runs to age out, or upgrade." },
  "out-of-credits": { headline: "Out of credits", advice: "Top up. Retrying will not help." },
  overloaded: { headline: "The service is overloaded", advice: "Retry with a growing delay." },
  throttled: { headline: "Throttled", advice: "The reply gave no reason. Wait as long as it asks, then go slower." },
  "bad-key": { headline: "The key was refused", advice: "Check the key. Retrying will not help." },
  account: { headline: "The account needs attention", advice: "Check the account on the provider's site." },
  "target-unreachable": {
    headline: "The target page could not be reached",
    advice: "The page is usually at fault, so retrying rarely helps. Skip it, or reach it another way.",
  },
  "server-error": { headline: "The service had an error", advice: "Retry with a growing delay." },
  "no-reply": {
    headline: "Calls get no reply",
    advice: "They timed out or lost their connection, and may still be billed. Check the network, then the provider.",
  },
};

interface Refused {
  cause: Cause;
  limit?: number;
  windowMs?: number;
  /** Of the refused call. */
  slots: number;
  /** What the refusal said was left. */
  balance?: number;
}

function allowance(provider: ProviderInfo, { cause, limit, windowMs = provider.rateWindowMs }: Refused): string {
  if (limit === undefined) return "";
  if (cause === "throttled") return `: the limit is ${formatCredits(limit)}`;
  const allows = `: your plan allows ${formatCredits(limit)}`;
  if (cause === "rate") return `${allows} ${perWindow(windowMs)}`;
  return cause === "run-quota" ? `${allows} in 30 days` : allows;
}

function fittingPace(
  provider: ProviderInfo,
  { cause, limit, slots, windowMs = provider.rateWindowMs }: Refused,
): string | null {
  if (!limit) return null;
  if (cause === "concurrency") return `${plural(limit, "call")} at a time would have fitted.`;
  const callsPerWindow = Math.floor(limit / Math.max(1, slots));
  if (cause !== "rate" || callsPerWindow === 0) return null;
  const gapMs = Math.ceil(windowMs / callsPerWindow);
  const gap = gapMs < SECOND_MS ? `${gapMs} ms` : `${Math.ceil(gapMs / 100) / 10} s`;
  return `One ${slots > 1 ? "such " : ""}call every ${gap} would have fitted.`;
}

export function incidentWords(provider: ProviderInfo, refused: Refused) {
  const { headline, advice } = WORDS[refused.cause];
  return {
    headline:
      refused.cause === "out-of-credits" && refused.balance ? TOO_DEAR : headline + allowance(provider, refused),
    advice: provider.advice[refused.cause] ?? advice,
    pace: fittingPace(provider, refused),
  };
}

/** Where the advice is that retrying will not help, the wait is for something else. */
export function describeWait(cause: Cause | undefined, waitMs: number): string {
  const wait = formatWait(waitMs);
  if (cause === "out-of-credits") return `Resets in ${wait}`;
  return cause === "bad-key" || cause === "account" ? `Refused for another ${wait}` : `Retry in ${wait}`;
}

/** The provider's word, or else a known reset. Never a guess. */
export function retryAtOf(
  { cause, retryAt, lastAt }: Incident,
  provider: ProviderInfo,
  planId: string | null | undefined,
) {
  return retryAt ?? (cause === "out-of-credits" ? cappedUntil(provider, planId, lastAt) : undefined);
}

export function incidentReport(
  incident: Incident,
  provider: ProviderInfo,
  planId: string | null | undefined,
): IncidentReport {
  const { id, cause, count, status, endpoint, requestIds } = incident;
  const retryAt = retryAtOf(incident, provider, planId);
  const words = incidentWords(provider, incident);
  if (incident.fromScript && isCuredByWaiting(cause)) {
    words.advice += " With --pace, the relay keeps scripts to the limit.";
  }
  return {
    id,
    cause,
    count,
    firstAt: toIso(incident.firstAt),
    lastAt: toIso(incident.lastAt),
    retryAt: retryAt === undefined ? null : toIso(retryAt),
    limit: incident.limit ?? null,
    ...words,
    status,
    endpoint,
    message: incident.message ?? null,
    requestIds,
  };
}
