import type { Sighting } from "../../engine/records/call";
import {
  addedPriceOf,
  type JobStep,
  jobCostOf,
  jobIdsOf,
  sightingOf,
  sightingsWorthKeeping,
} from "../../engine/records/job-cost";
import { isBadKey, isThrottle } from "../../engine/records/outcome";
import { getOrMake, groupBy, roundCredits, sum } from "../../utilities/lists";
import type { JournalCall } from "../control/control";

/** What one run spent at one provider. */
export interface RunTotals {
  runId: string;
  provider: string;
  /** These three are of its calls, for a run of another machine. */
  script: string;
  firstAt: number;
  lastAt: number;
  calls: number;
  credits: number;
  unpriced: number;
  throttled: number;
  outOfCredits: number;
  keyIds: Set<string>;
}

type Counted = Pick<JournalCall, "provider" | "keyId" | "site" | "startedAt" | "listPrice" | "credits" | "refusal"> & {
  runIds: string[];
  isUnpriced: boolean;
  isKeyGood: boolean;
  /** Of the job that it started, or else that it added work to. */
  job?: { ids: string[]; isStart: boolean };
};

type RunsOf = (call: JournalCall) => string[];

/** A call can be in the journal twice, first as cut off by a kill and then whole, so the later one stands. */
async function readCalls(journalled: AsyncIterable<unknown>, runsOf: RunsOf, since: number) {
  const calls = new Map<string, Counted>();
  const sightings: [jobId: string, Sighting][] = [];
  for await (const call of journalled as AsyncIterable<JournalCall>) {
    const sighting = sightingOf(call);
    if (sighting) sightings.push(...jobIdsOf(call).map((id): [string, Sighting] => [id, sighting]));
    const isStart = sighting !== undefined && call.job?.role === "start";
    const runIds = call.startedAt >= since || isStart ? runsOf(call) : [];
    if (runIds.length === 0) continue;
    const { provider, keyId, site, startedAt, listPrice, credits, refusal } = call;
    calls.set(call.id, {
      provider,
      keyId,
      site,
      startedAt,
      listPrice,
      credits,
      refusal,
      runIds,
      job: isStart || sighting?.addedPrice ? { ids: jobIdsOf(call), isStart } : undefined,
      isUnpriced: call.costBasis === "unpriced",
      isKeyGood: !isBadKey(call),
    });
  }
  const starts = [...calls.values()].flatMap((call) =>
    call.job?.isStart ? call.job.ids.map((id) => [id, call] as const) : [],
  );
  return { calls, startOf: new Map(starts), sightingsOf: groupBy(sightings, ([id]) => id), since };
}

type Read = Awaited<ReturnType<typeof readCalls>>;

/** A job's cost is its starter's, but for the price of the work that other runs added to it. */
function costOf(call: Counted, runId: string, read: Read): { credits: number; isAtLeast: boolean } {
  const { job, credits, listPrice, isUnpriced } = call;
  if (!job) return { credits, isAtLeast: isUnpriced };
  if (!job.isStart) {
    const isOwnJob = job.ids.some((id) => read.startOf.get(id)?.runIds.includes(runId));
    return { credits: isOwnJob ? 0 : Number(listPrice), isAtLeast: false };
  }
  const told = sightingsWorthKeeping(job.ids.flatMap((id) => read.sightingsOf.get(id) ?? []).map(([, each]) => each));
  const { steps, isAtLeast } = jobCostOf(call, told);
  const isInSpan = ({ callId, to }: JobStep) => (callId ? to : call.startedAt) >= read.since;
  const cost = sum(steps.filter(isInSpan), (step) => step.credits);
  const isOthers = ({ callId = "", from }: Sighting) =>
    from >= read.since && !read.calls.get(callId)?.runIds.includes(runId);
  const addedByOthers = addedPriceOf(told.filter(isOthers));
  return { credits: Math.max(0, cost - addedByOthers), isAtLeast };
}

const noTotals = (runId: string, { provider, site, startedAt }: Counted): RunTotals => ({
  runId,
  provider,
  script: site ?? "",
  firstAt: startedAt,
  lastAt: startedAt,
  calls: 0,
  credits: 0,
  unpriced: 0,
  throttled: 0,
  outOfCredits: 0,
  keyIds: new Set(),
});

/**
 * From the journal, so that it is whole however many relays served a run. `runsOf` says which runs a call counts for. Of the
 * calls before `since`, only what their jobs have cost since then counts.
 */
export async function runTotals(journalled: AsyncIterable<unknown>, runsOf: RunsOf, since = 0) {
  const read = await readCalls(journalled, runsOf, since);
  const totals = new Map<string, RunTotals>();
  for (const call of read.calls.values()) {
    const cause = call.refusal?.cause;
    for (const runId of call.runIds) {
      const { credits, isAtLeast } = costOf(call, runId, read);
      if (call.startedAt < since && credits === 0) continue;
      const total = getOrMake(totals, `${runId} ${call.provider}`, () => noTotals(runId, call));
      total.firstAt = Math.min(total.firstAt, call.startedAt);
      total.lastAt = Math.max(total.lastAt, call.startedAt);
      if (call.startedAt >= since) total.calls++;
      total.credits = roundCredits(total.credits + credits);
      if (isAtLeast) total.unpriced++;
      if (cause === "out-of-credits") total.outOfCredits++;
      else if (isThrottle(cause)) total.throttled++;
      if (call.isKeyGood) total.keyIds.add(call.keyId);
    }
  }
  return [...totals.values()];
}
