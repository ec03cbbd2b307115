import type { IncidentReport } from "../../../../core/figures/figures";
import { groupBy, sum } from "../../../../core/utilities/lists";
import { formatCredits, plural } from "../../../../core/words/units";

/** More would not be read. */
const MAX_REQUEST_IDS = 100;

interface Known {
  providerName: string;
  /** Of the keys that were refused. */
  keyHints: string[];
  /** Of the refused calls that are still kept. */
  requestIds: string[];
}

function describeEndpoints({ senders, count, endpoint }: IncidentReport): string {
  const named = [...groupBy(senders, (sender) => sender.endpoint)].map(
    ([name, same]) => `${name} (${formatCredits(sum(same, (sender) => sender.count))})`,
  );
  const unnamed = count - sum(senders, (sender) => sender.count);
  if (unnamed === 0) return named.join(", ");
  return [...named, `not recorded for ${plural(unnamed, "call")}; the last was ${endpoint}`].join(", ");
}

function describeIds(incident: IncidentReport, ofCalls: string[]): string {
  const ids = [...new Set([...ofCalls, ...incident.requestIds])].slice(0, MAX_REQUEST_IDS);
  if (ids.length === 0) return "none given";
  const leftOut = incident.count - ids.length;
  return ids.join(", ") + (leftOut > 0 ? ` (${formatCredits(leftOut)} more not listed)` : "");
}

/** For the provider's support: times in UTC, and nothing about the calling sites. */
export function supportText(incident: IncidentReport, { providerName, keyHints, requestIds }: Known): string {
  const facts = {
    Provider: providerName,
    "Key ending": keyHints.join(", "),
    Problem: incident.title,
    Limit: incident.limit,
    Status: incident.status,
    "Refused calls": incident.count,
    Endpoints: describeEndpoints(incident),
    "First (UTC)": incident.firstAt,
    "Last (UTC)": incident.lastAt,
    "Retry at (UTC)": incident.retryAt,
    Message: incident.message,
    "Request ids": describeIds(incident, requestIds),
  };
  return Object.entries(facts)
    .flatMap(([name, value]) => (value ? `${name}: ${value}` : []))
    .join("\n");
}
