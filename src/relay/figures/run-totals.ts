import type { Sighting } from "../../engine/records/call";
import { jobCostOf, jobIdsOf, sightingOf, sightingsWorthKeeping } from "../../engine/records/job-cost";
import { isBadKey, isThrottle } from "../../engine/records/outcome";
import { groupBy, roundCredits } from "../../utilities/lists";
import type { JournalCall } from "../control/control";

/** What one run spent at one provider. `throttled` leaves out the refusals for want of credits. */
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
  jobIds?: string[];
};

/** A call can be in the journal twice, first as cut off by a kill and then whole, so the later one stands. */
async function readCalls(journalled: AsyncIterable<unknown>, runsOf: (call: JournalCall) => string[]) {
  const calls = new Map<string, Counted>();
  const sightings: [jobId: string, Sighting][] = [];
  for await (const call of journalled as AsyncIterable<JournalCall>) {
    const sighting = sightingOf(call);
    if (sighting) sightings.push(...jobIdsOf(call).map((id): [string, Sighting] => [id, sighting]));
    const runIds = runsOf(call);
    if (runIds.length === 0) continue;
    const { provider, keyId, site, startedAt, listPrice, credits, refusal } = call;
    const jobIds = sighting && call.job?.role === "start" ? jobIdsOf(call) : undefined;
    const isUnpriced = call.costBasis === "unpriced";
    calls.set(call.id, {
      provider,
      keyId,
      site,
      startedAt,
      listPrice,
      credits,
      refusal,
      runIds,
      jobIds,
      isUnpriced,
      isKeyGood: !isBadKey(call),
    });
  }
  return { calls: calls.values(), sightingsOf: groupBy(sightings, ([id]) => id) };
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

/** From the journal, so that it is whole however many relays served a run. `runsOf` says which runs a call counts for. */
export async function runTotals(journalled: AsyncIterable<unknown>, runsOf: (call: JournalCall) => string[]) {
  const { calls, sightingsOf } = await readCalls(journalled, runsOf);
  const totals = new Map<string, RunTotals>();
  for (const call of calls) {
    const told = call.jobIds?.flatMap((id) => sightingsOf.get(id) ?? []).map(([, sighting]) => sighting);
    const job = told && jobCostOf(call, sightingsWorthKeeping(told));
    const cause = call.refusal?.cause;
    for (const runId of call.runIds) {
      const total = totals.get(`${runId} ${call.provider}`) ?? noTotals(runId, call);
      totals.set(`${runId} ${call.provider}`, total);
      total.firstAt = Math.min(total.firstAt, call.startedAt);
      total.lastAt = Math.max(total.lastAt, call.startedAt);
      total.calls++;
      total.credits = roundCredits(total.credits + (job ?? call).credits);
      if (job ? job.isAtLeast : call.isUnpriced) total.unpriced++;
      if (cause === "out-of-credits") total.outOfCredits++;
      else if (isThrottle(cause)) total.throttled++;
      if (call.isKeyGood) total.keyIds.add(call.keyId);
    }
  }
  return [...totals.values()];
}
