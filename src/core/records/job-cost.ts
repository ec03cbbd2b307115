import { groupBy, highest, roundCredits, sum } from "../utilities/lists";
import { DAY_MS, type Span } from "../utilities/time";
import type { Call, Sighting } from "./call";
import { isSuccess } from "./outcome";

// The one place where a job's cost is worked out. It needs no storage, so the relay's guard can use it too.

/** A job that is not seen to end is taken to have done its work by then. */
const LONGEST_JOB_MS = DAY_MS;

/** A part of a job's cost, which left the balance at some time within the span. */
export interface JobStep extends Span {
  credits: number;
  /** The call that showed it, if that is not the start. */
  callId?: string;
  /** When the work is taken to have been done, if the poll that showed it came much later. */
  doneBy?: number;
}

export interface JobCost {
  /** The whole cost so far. The steps add up to it. */
  credits: number;
  basis: "reported" | "price-list" | "unpriced";
  hasEnded: boolean;
  /** The job may have cost more than `credits`: it goes on, or its end named no cost. A listed price covers it all. */
  isAtLeast: boolean;
  /** Oldest first. */
  steps: JobStep[];
}

/** What a start or a poll says of its job. Nothing, unless it succeeded and was read. */
export function sightingOf(call: Call): Sighting | undefined {
  const { job, id: callId, startedAt: from, endedAt: to = from, listPrice } = call;
  if (!job?.ids.length || !isSuccess(call.status) || call.body === undefined) return undefined;
  // That a job began or ended is plain from the success alone.
  if (call.body !== "read" && job.role === "follow" && !job.ends) return undefined;
  const { credits, estimated, pending } = job;
  if (job.role === "start") return { from, to, credits, estimated, pending };
  const addedPrice = typeof listPrice === "number" ? listPrice : undefined;
  return { from, to, credits, estimated, pending, callId, addedPrice, isCancel: job.ends };
}

const inOrder = (a: Sighting, b: Sighting) =>
  a.to - b.to || (a.credits ?? 0) - (b.credits ?? 0) || Number(!a.pending) - Number(!b.pending);

const whatItSays = ({ credits, estimated, pending, addedPrice, callId }: Sighting) =>
  addedPrice === undefined ? `${credits} ${!estimated} ${!pending}` : callId;

/**
 * The sightings worth keeping, oldest first. Any order and any repetition give the same. Of the replies that said the same,
 * only the first and the last date anything.
 */
export function sightingsWorthKeeping<Told extends Sighting>(sightings: readonly Told[]): Told[] {
  const alike = groupBy(sightings.toSorted(inOrder), whatItSays);
  const kept = [...alike.values()].flatMap(([first, ...rest]) => {
    const last = rest.at(-1);
    return last && last.to > first.to && last.addedPrice === undefined ? [first, last] : [first];
  });
  // Polls can cross, and one that was under way as the job ended does not start it again.
  const ends = kept.filter(({ pending }) => !pending);
  const crossesEnd = ({ from, to }: Sighting) => ends.some((end) => from <= end.to && to >= end.to);
  return kept.filter((each) => !each.pending || each.addedPrice !== undefined || !crossesEnd(each)).sort(inOrder);
}

/**
 * The cost grew at some time between the reply that showed it and the last one that did not. A look at a job that ended long
 * ago shows nothing that was spent now, so that part stays with the start.
 */
function stepsTold(startedAt: number, sightings: readonly Sighting[], whole: number): JobStep[] {
  const steps: JobStep[] = [];
  let cost = 0;
  let since = startedAt;
  for (const { from, to, credits: told = 0, callId, pending, isCancel } of sightings) {
    const credits = roundCredits(Math.min(told, whole) - cost);
    const doneBy = since + LONGEST_JOB_MS;
    const isLateLook = !pending && !isCancel && to > doneBy;
    if (credits > 0) steps.push({ from: Math.min(since, to), to, credits, ...(isLateLook ? { doneBy } : { callId }) });
    if (credits < 0) continue;
    cost += credits;
    since = Math.max(since, from);
  }
  return steps;
}

/** The listed price of the work that these calls added to their job. */
export const addedPriceOf = (sightings: readonly Sighting[]) => sum(sightings, ({ addedPrice = 0 }) => addedPrice);

/**
 * Work at a listed price is billed at some time between the call that asked for it and the job's end. What a cancel cut
 * short has no known cost.
 */
function stepsListed({ startedAt, listPrice }: JobStart, sightings: readonly Sighting[]): JobStep[] {
  const added = sightings.map(({ from, addedPrice = 0, callId }) => ({ from, credits: addedPrice, callId }));
  const asked = [{ from: startedAt, credits: Number(listPrice) || 0 }, ...added].filter(({ credits }) => credits > 0);
  return asked.flatMap((work) => {
    const end = sightings.find(({ pending, to }) => !pending && to >= work.from);
    if (end?.isCancel && end.to < work.from + LONGEST_JOB_MS) return [];
    return { ...work, to: Math.min(end?.to ?? Number.POSITIVE_INFINITY, work.from + LONGEST_JOB_MS) };
  });
}

type JobStart = Pick<Call, "startedAt" | "listPrice">;

/** A reply gives the whole cost so far, so the highest stands: a reported one first, then an estimate, then the listed price. */
export function jobCostOf(start: JobStart, sightings: readonly Sighting[]): JobCost {
  const last = sightings.at(-1);
  const hasEnded = last !== undefined && !last.pending;
  const reported = highest(sightings, ({ credits, estimated }) => (estimated ? undefined : credits));
  const told = reported >= 0 ? reported : highest(sightings, ({ credits }) => credits);
  if (told >= 0) {
    const lastPendingAt = highest(sightings, ({ pending, to }) => (pending ? to : undefined));
    const isFinal = sightings.some(
      ({ pending, credits, to }) => !pending && credits !== undefined && to >= lastPendingAt,
    );
    const basis = reported >= 0 ? "reported" : "price-list";
    return { credits: told, basis, hasEnded, isAtLeast: !isFinal, steps: stepsTold(start.startedAt, sightings, told) };
  }
  const steps = stepsListed(start, sightings);
  const credits = roundCredits(sum(steps, (step) => step.credits));
  const { listPrice } = start;
  const isListed = typeof listPrice === "number" && credits === roundCredits(listPrice + addedPriceOf(sightings));
  return { credits, basis: isListed || credits > 0 ? "price-list" : "unpriced", hasEnded, isAtLeast: !isListed, steps };
}

/** For the call that started a job. One whose reply was not read has only its listed price, if any, to go by. */
export function costOfStart(call: Call): JobCost | undefined {
  const { job, body, costBasis } = call;
  if (job?.sightings) return jobCostOf(call, job.sightings);
  return job?.role === "start" && body !== "read" && costBasis === "price-list" ? jobCostOf(call, []) : undefined;
}

/** It has cost at least its `credits`. */
export const isUnfinishedJob = (call: Call) => costOfStart(call)?.isAtLeast === true;

export const isUnpriced = (call: Call) => call.costBasis === "unpriced" || isUnfinishedJob(call);

/** The part of a call's cost that the totals date with the call itself. */
export const creditsAtStart = ({ credits, job }: Call) =>
  job?.datedWithPolls ? roundCredits(credits - sum(job.datedWithPolls, (part) => part.credits)) : credits;

/** That, and the growth of a job that it showed as a poll. */
export const creditsDatedWith = (call: Call) => creditsAtStart(call) + (call.job?.growth?.credits ?? 0);

/** The names by which a start and its polls find each other, across providers and kinds of job. */
export const jobIdsOf = ({ provider, job }: Call) => job?.ids.map((id) => `${provider} ${job.kind} ${id}`) ?? [];
