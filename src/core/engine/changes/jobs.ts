import type { Call, Job } from "../../records/call";
import type { Context } from "../../records/context";
import { type JobStep, jobCostOf, sightingOf, sightingsWorthKeeping } from "../../records/job-cost";
import { replaceObserved } from "../../records/observations";
import type { Store } from "../../records/store";
import { groupBy, highest, isSame, roundCredits, sum } from "../../utilities/lists";

/**
 * A job's whole cost stays with the call that started it. In the totals, each part of it is dated with the poll that showed
 * it, which then carries that part as its `growth`: it ages, and goes into a backup, along with its own quarter hour.
 */

/** A shorter id could be a count within one account, so it names a job only together with its key. */
const UNIQUE_ID_LENGTH = 16;

type JobOfCall = NonNullable<Call["job"]>;
type Part = NonNullable<JobOfCall["datedWithPolls"]>[number];

/** Notes what a call says of its job, under each of the job's ids. The result is the same in whatever order calls come. */
async function noteSighting(store: Store, call: Call, job: JobOfCall): Promise<Job | undefined> {
  const sighting = sightingOf(call);
  if (!sighting) return undefined;
  const { keyId, provider } = call;
  const ownIds = job.ids.map((id) => `${id.length < UNIQUE_ID_LENGTH ? keyId : provider}:${job.kind}:${id}`);
  const isStart = job.role === "start";
  const found = (await Promise.all(ownIds.map((id) => store.get("jobs", id)))).filter(
    (known): known is Job => known !== undefined && !(isStart && (known.startId ?? call.id) !== call.id),
  );

  const earlier = found.flatMap((known) => known.sightings).filter(({ callId }) => !callId || callId !== call.replaces);
  const sightings = sightingsWorthKeeping([...earlier, ...(job.sightings ?? [sighting])]);
  const ids = [...new Set([...found.flatMap((known) => known.ids), ...ownIds])];
  const started = isStart ? { startId: call.id, keyId } : found.find((known) => known.startId);
  const seenAt = highest(sightings, ({ to }) => to);
  const rows = ids.map((id) => ({
    id,
    ids,
    keyId: started?.keyId ?? keyId,
    seenAt,
    startId: started?.startId,
    sightings,
  }));
  for (const row of rows) store.put("jobs", row);
  return rows[0];
}

function setGrowth(context: Context, poll: Call, growth: JobOfCall["growth"]): void {
  if (poll.job && !isSame(poll.job.growth, growth)) {
    replaceObserved(context, poll, { ...poll, job: { ...poll.job, growth } });
  }
}

/** Gives the parts that a poll could take. One that is no longer kept, or that bore another key, leaves its part to the start. */
async function dateWithPolls(context: Context, start: Call, steps: JobStep[], settled: Part[]): Promise<Part[]> {
  const { endpoint, site, keyId, costBasis } = start;
  const settledCredits = new Map(settled.map(({ callId, credits }) => [callId, credits]));
  const parts: Part[] = [];
  for (const [callId, shown] of groupBy(steps, (step) => step.callId)) {
    if (callId === undefined) continue;
    const credits = roundCredits(sum(shown, (step) => step.credits));
    if (settledCredits.get(callId) !== credits) {
      const poll = await context.store.get("calls", callId);
      if (poll?.keyId !== keyId) continue;
      setGrowth(context, poll, { credits, isReported: costBasis === "reported", endpoint, site });
    }
    parts.push({ callId, credits });
  }
  return parts;
}

/** For a call that has just been stored in place of `before`. Brings its job's start and polls up to date. */
export async function followJob(context: Context, call: Call, before: Partial<Call> | undefined): Promise<void> {
  const { store } = context;
  const known = call.job && (await noteSighting(store, call, call.job));
  const start = known?.startId === undefined ? undefined : await store.get("calls", known.startId);
  if (!known || !start?.job) return;

  const { credits, basis: costBasis, steps } = jobCostOf(start, known.sightings);
  const earlier = [start, before].flatMap((each) => each?.job?.datedWithPolls ?? []);
  // A start that has just come, as from a backup, may name polls that are not here.
  const standsAsDated = start.id !== call.id && costBasis === start.costBasis;
  const settled = standsAsDated ? earlier.filter(({ callId }) => callId !== call.id) : [];
  const parts = await dateWithPolls(context, { ...start, costBasis }, steps, settled);

  const carriers = new Set(parts.map(({ callId }) => callId));
  for (const callId of [call.id, ...earlier.map((part) => part.callId)]) {
    const poll = carriers.has(callId) ? undefined : await store.get("calls", callId);
    if (poll) setGrowth(context, poll, undefined);
  }
  const job = { ...start.job, sightings: known.sightings, datedWithPolls: parts.length > 0 ? parts : undefined };
  const updated = { ...start, job, credits, costBasis };
  if (!isSame(updated, start)) replaceObserved(context, start, updated);
}
