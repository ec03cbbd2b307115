import type { Provider } from "../../providers/provider";
import type { Call } from "../../records/call";
import type { Day, Refusals, Sender } from "../../records/day";
import { RUN_WINDOW_MS } from "../../records/outcome";
import { lineIdOf, SIGN, SIGNS, type Sign } from "../../records/packed";
import { byId, groupBy, sum } from "../../utilities/lists";
import { MINUTE_MS, quarterOf } from "../../utilities/time";
import { joinLoads } from "./loads";

const LONGEST_GAP_MS = MINUTE_MS;
const MAX_REQUEST_IDS = 20;
/** A call or two with no reply is the internet as usual. */
const MIN_WITH_NO_REPLY = 3;

/** One account's refusals for one cause, with no gap over a minute. */
export interface Incident extends Refusals {
  /** The first refused key, and when. */
  id: string;
  /** For want of runs: when each run that was seen in the quota's window began, oldest first. */
  runsAt: number[];
}

export function refusalOf(provider: Provider, call: Call): Refusals | undefined {
  const { refusal, startedAt, endedAt = startedAt, retryAt, listPrice } = call;
  const cause = refusal?.cause ?? (call.lost ? "no-reply" : undefined);
  if (!cause) return undefined;
  return {
    quarter: quarterOf(startedAt),
    cause,
    count: 1,
    // A timeout can take over a minute by itself, which is no gap.
    firstAt: refusal ? endedAt : startedAt,
    lastAt: endedAt,
    status: call.status ?? 0,
    endpoint: call.endpoint,
    slots: call.slots,
    listPrice: listPrice === "free" ? 0 : listPrice,
    retryAt,
    limit: refusal?.limit ?? (cause === "rate" ? provider.rateOfEndpointIn?.(refusal?.message ?? "") : undefined),
    windowMs: refusal?.windowMs,
    balance: call.balance,
    message: refusal?.message,
    requestIds: call.requestId ? [call.requestId] : [],
    unread: refusal !== undefined && call.body === undefined && call.journal === undefined,
    longWait: (retryAt ?? 0) - endedAt > MINUTE_MS,
    fromScript: call.journal !== undefined,
    senders: [{ endpoint: call.endpoint, site: call.site, count: 1 }],
  };
}

/** One for each endpoint and caller, the most first. */
export function joinSenders(senders: readonly Sender[]): Sender[] {
  return [...groupBy(senders, lineIdOf)]
    .map(([id, same]) => ({ id, sender: { ...same[0], count: sum(same, ({ count }) => count) } }))
    .sort((a, b) => b.sender.count - a.sender.count || byId(a, b))
    .map(({ sender }) => sender);
}

/** A pace that fits the stricter of two limits fits both. */
function limitOf(earlier: Refusals, later: Refusals): Pick<Refusals, "limit" | "windowMs" | "load"> {
  const { limit, windowMs = earlier.windowMs, load } = later;
  if (limit === undefined || earlier.limit === undefined || limit === earlier.limit) {
    return { limit: limit ?? earlier.limit, windowMs, load: joinLoads(earlier.load, load) };
  }
  const perMs = (run: Refusals) => (run.limit ?? 0) / (run.windowMs ?? windowMs ?? 1);
  const stricter = perMs(earlier) < perMs(later) ? earlier : later;
  return { limit: stricter.limit, windowMs: stricter.windowMs, load: stricter.load };
}

/** The latest refusal speaks for both; the other only fills in what is missing. */
function joined<Run extends Refusals>(first: Run, next: Run): Run {
  const [earlier, later] = next.lastAt >= first.lastAt ? [first, next] : [next, first];
  const { requestIds } = first;
  return {
    ...first,
    count: first.count + next.count,
    lastAt: later.lastAt,
    status: later.status,
    endpoint: later.endpoint,
    slots: later.slots,
    listPrice: later.listPrice,
    retryAt: later.retryAt ?? ((earlier.retryAt ?? 0) >= later.lastAt ? earlier.retryAt : undefined),
    ...limitOf(earlier, later),
    senders: joinSenders([...(first.senders ?? []), ...(next.senders ?? [])]),
    balance: later.balance ?? earlier.balance,
    message: later.message ?? earlier.message,
    requestIds:
      requestIds.length < MAX_REQUEST_IDS
        ? [...new Set([...requestIds, ...next.requestIds])].slice(0, MAX_REQUEST_IDS)
        : requestIds,
    unread: first.unread && next.unread,
    longWait: first.longWait || next.longWait,
    fromScript: first.fromScript || next.fromScript,
  };
}

/** Joins the refusals of one cause that follow each other closely. Calls with no reply must also have none between them. */
export function joinRefusals<Run extends Refusals>(refusals: readonly Run[], signs: () => readonly Sign[]): Run[] {
  return [...groupBy(refusals, ({ cause }) => cause)].flatMap(([cause, ofCause]) => {
    const replies = cause === "no-reply" ? signs().filter(({ kind }) => kind === SIGN.reply) : [];
    const runs: Run[] = [];
    for (const next of ofCause.sort((a, b) => a.firstAt - b.firstAt || b.count - a.count)) {
      const last = runs.at(-1);
      const isBroken = last && replies.some(({ at }) => at > last.firstAt && at < next.firstAt);
      if (last && next.firstAt - last.lastAt <= LONGEST_GAP_MS && !isBroken) runs[runs.length - 1] = joined(last, next);
      else runs.push(next);
    }
    return runs;
  });
}

const areClose = (a: Refusals, b: Refusals) =>
  a.firstAt - b.lastAt <= LONGEST_GAP_MS && b.firstAt - a.lastAt <= LONGEST_GAP_MS;

export const incidentIdOf = (keyId: string, at: number, cause: string) => `${keyId}@${at}@${cause}`;

/** The incidents in one account's days, newest first. */
export function incidentsOf(days: readonly Day[]): Incident[] {
  const all = days.flatMap(({ keyId, refusals }) => refusals.map((run) => ({ ...run, keyId })));
  const explained = all.filter(({ status, cause }) => status === 429 && cause !== "throttled");
  // A 429 whose body was not read most likely had the cause of those around it.
  const withCauses = all.map((run) =>
    run.cause === "throttled" && run.unread
      ? { ...run, cause: explained.find((other) => areClose(run, other))?.cause ?? run.cause }
      : run,
  );
  const signs = () => days.flatMap((day) => SIGNS.unpack(day.signs));
  function runsBefore({ cause, lastAt }: Refusals): number[] {
    const runs = cause === "run-quota" ? signs().filter(({ kind }) => kind === SIGN.runStarted) : [];
    return runs.flatMap(({ at }) => (at <= lastAt && at > lastAt - RUN_WINDOW_MS ? at : [])).sort((a, b) => a - b);
  }
  return joinRefusals(withCauses, signs)
    .filter(({ cause, count }) => count >= (cause === "no-reply" ? MIN_WITH_NO_REPLY : 1))
    .map(({ keyId, ...incident }) => ({
      ...incident,
      runsAt: runsBefore(incident),
      id: incidentIdOf(keyId, incident.firstAt, incident.cause),
    }))
    .sort((a, b) => b.lastAt - a.lastAt || (a.id < b.id ? -1 : 1));
}

/** The parts of an id. A late call can change an incident's id, so a link is followed by these. */
export function readIncidentId(id: string) {
  const [keyId = "", at, cause] = id.split("@");
  return { keyId, at: Number(at), cause };
}
