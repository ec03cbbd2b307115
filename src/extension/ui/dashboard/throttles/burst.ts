import { type Incident, joinSenders } from "../../../../core/engine/derive/incidents";
import { countsUntil, levelOf, type Sent, wasTurnedAway, windowOf } from "../../../../core/engine/derive/loads";
import type { ProviderInfo } from "../../../../core/providers/provider";
import type { Call } from "../../../../core/records/call";
import { isSuccess, RUN_WINDOW_MS } from "../../../../core/records/outcome";
import { lineIdOf } from "../../../../core/records/packed";
import { countWhile, highest, lowest } from "../../../../core/utilities/lists";
import { MINUTE_MS, type Span } from "../../../../core/utilities/time";

const BARS = 24;

/** The busiest moment of a stretch of time. */
export interface Bar extends Span {
  passed: number;
  refused: number;
}

/** What was sent against an incident's limit. */
export interface Burst {
  /** The refused calls, and those that filled the limit for them, oldest first. */
  calls: Call[];
  refused: Call[];
  /** Empty where the calls say nothing of a limit. */
  bars: Bar[];
}

/** 0 for calls in flight. Undefined for an incident with no limit that calls can be held against. */
export const limitWindowOf = (provider: ProviderInfo, incident: Incident) =>
  incident.cause === "run-quota" ? RUN_WINDOW_MS : windowOf(provider, incident);

/** The times in which the calls of its burst began, oldest first. A call can take minutes, and runs lie weeks apart. */
export function spansToRead({ cause, firstAt, lastAt, runsAt }: Incident, windowMs = 0): Span[] {
  const reachMs = cause === "run-quota" ? 0 : windowMs;
  const around = { from: firstAt - reachMs - 5 * MINUTE_MS, to: lastAt + reachMs };
  const earlierRuns = [...new Set(runsAt)].filter((at) => at < around.from);
  return [...earlierRuns.map((at) => ({ from: at, to: at })), around];
}

function barsOf(sent: readonly Sent[], windowMs: number, span: Span): Bar[] {
  const all = levelOf(sent, windowMs);
  const refused = levelOf(sent.filter(wasTurnedAway), windowMs);
  const starts = sent.map(({ startedAt }) => startedAt).sort((a, b) => a - b);
  const startsBefore = (instant: number) => countWhile(starts, (at) => at < instant);
  const stepMs = Math.max(1, span.to - span.from) / BARS;
  return Array.from({ length: BARS }, (_, index) => {
    const from = span.from + index * stepMs;
    const to = from + stepMs;
    // The level rises only as a call begins.
    const instants = [from, ...starts.slice(startsBefore(from), startsBefore(to))];
    const busiestAt = instants.reduce((best, at) => (all(at) > all(best) ? at : best));
    return { from, to, passed: all(busiestAt) - refused(busiestAt), refused: refused(busiestAt) };
  });
}

/** Runs are known from the totals, which outlast single calls. */
function runBars({ runsAt, lastAt, count }: Incident): Bar[] {
  const runs = runsAt.map((startedAt) => ({ startedAt, slots: 1, status: 200 }));
  const refused = { startedAt: lastAt, slots: count, status: 429 };
  return barsOf([...runs, refused], RUN_WINDOW_MS, { from: lastAt - RUN_WINDOW_MS, to: lastAt + 1 });
}

/** `kept` are the account's calls around the incident, oldest first. */
export function burstOf(incident: Incident, provider: ProviderInfo, kept: readonly Call[]): Burst {
  const { cause, firstAt, lastAt, senders = [] } = incident;
  const isWithin = ({ endedAt = 0 }: Call) => endedAt >= firstAt && endedAt <= lastAt;
  const isUnread429 = ({ refusal, body }: Call) => incident.status === 429 && refusal?.cause === "throttled" && !body;
  const isRefused = (call: Call) =>
    call.lost ? cause === "no-reply" : call.refusal?.cause === cause || isUnread429(call);
  const refused = kept.filter((call) => isWithin(call) && isRefused(call));
  if (cause === "run-quota") {
    const runs = kept.filter((call) => call.takesRun && (isSuccess(call.status) || refused.includes(call)));
    return { calls: runs, refused, bars: incident.runsAt.length > 0 ? runBars(incident) : [] };
  }
  const windowMs = windowOf(provider, incident);
  if (windowMs === undefined || refused.length === 0) return { calls: refused, refused, bars: [] };

  const isOfLimit = ({ endpoint, slots }: Call) =>
    slots > 0 &&
    (!provider.hasRatesByEndpoint || cause !== "rate" || senders.some((each) => each.endpoint === endpoint));
  const counted = kept.filter(isOfLimit);
  const firstRefusedAt = lowest(refused, ({ startedAt }) => startedAt);
  const lastCountsUntil = highest(refused, (call) => countsUntil(call, windowMs));
  const calls = counted.filter((call) => countsUntil(call, windowMs) >= firstRefusedAt && call.startedAt <= lastAt);
  const from = lowest(calls, ({ startedAt }) => startedAt);
  const marginMs = (lastCountsUntil - from) / 8;
  return { calls, refused, bars: barsOf(counted, windowMs, { from: from - marginMs, to: lastCountsUntil + marginMs }) };
}

/** Who sent the burst's calls, the most first, each with how many of them were refused. Without `sent`, only that is known. */
export function sendersOf({ senders = [] }: Incident, { calls }: Burst) {
  const refusedOf = new Map(senders.map((sender) => [lineIdOf(sender), sender.count]));
  const sentBy = joinSenders(calls.map(({ endpoint, site }) => ({ endpoint, site, count: 1 })));
  const isWhole = senders.every((sender) =>
    sentBy.some((each) => lineIdOf(each) === lineIdOf(sender) && each.count >= sender.count),
  );
  return (isWhole ? sentBy : senders).map((sender) => ({
    ...sender,
    sent: isWhole ? sender.count : undefined,
    refused: refusedOf.get(lineIdOf(sender)) ?? 0,
  }));
}
