import type { Call, Sighting } from "../../../core/records/call";
import { jobCostOf, sightingOf, sightingsWorthKeeping } from "../../../core/records/job-cost";
import { roundCredits } from "../../../core/utilities/lists";
import type { Entry } from "./entry";
import type { Price } from "./estimates";

export type Job = NonNullable<Entry["job"]>;

/** A job that format 2 kept has only what it had spent and held. */
export const jobOf = (entry: Entry): Job =>
  entry.job ?? { estimate: entry.spent + entry.held, sightings: [], spentBefore: 0 };

/** The engine's cost of a job. A listed price is not spent until the job has ended, since less may be reported. */
export function costSoFar({ listPrice, sightings }: Job) {
  const { credits, basis, hasEnded, isAtLeast } = jobCostOf({ startedAt: 0, listPrice }, sightings);
  const isFinal = hasEnded && !isAtLeast;
  const isTold = sightings.some((sighting) => sighting.credits !== undefined);
  return { credits: isTold || isFinal ? credits : 0, isReported: basis === "reported", hasEnded, isFinal };
}

/** What the engine counts for it by the price list, while here that is only held. */
export const listedAhead = (job: Job) =>
  jobCostOf({ startedAt: 0, listPrice: job.listPrice }, job.sightings).credits - costSoFar(job).credits;

export const withSighting = (job: Job, sighting: Sighting): Job => ({
  ...job,
  sightings: sightingsWorthKeeping([...job.sightings, sighting]),
});

/** Whether a part of the job's cost is dated with this poll. */
export function showsGrowth(job: Job, poll: Call): boolean {
  const sighting = sightingOf(poll);
  if (!sighting || (sighting.credits ?? 0) <= costSoFar(job).credits) return false;
  const { steps } = jobCostOf(
    { startedAt: job.sightings[0]?.from ?? sighting.from },
    withSighting(job, sighting).sightings,
  );
  return steps.some(({ callId }) => callId === poll.id);
}

/** For a call that adds work to a job, and hands its hold on to it. */
export function extended(job: Job, { bound, estimate }: Price): Job {
  const { credits, isFinal } = costSoFar(job);
  const plus = (whole: number, more: number) => (isFinal ? credits : Math.max(whole, credits)) + more;
  return {
    ...job,
    bound: bound === undefined || job.bound === undefined ? undefined : plus(job.bound, bound),
    estimate: plus(job.estimate, estimate),
    isCharged: undefined,
  };
}

/** The machine that adds work to another's job counts that work's price itself. */
export function withWorkAddedElsewhere(job: Job, { addedPrice }: Sighting): Job {
  if (!addedPrice) return job;
  const price = { bound: addedPrice, estimate: addedPrice, isFirst: false };
  return { ...extended(job, price), spentBefore: job.spentBefore + addedPrice };
}

/** A job holds what it may yet cost until it is seen to end. If it ends with no cost named, that is charged. */
export function entryOfJob(entry: Entry, job: Job): Entry {
  const { credits, hasEnded, isFinal } = costSoFar(job);
  const beyondCost = (whole = 0) => (isFinal ? 0 : roundCredits(Math.max(0, whole - credits)));
  const mayYetCost = beyondCost(job.estimate);
  const isHeld = !hasEnded && !job.isCharged;
  return {
    ...entry,
    job,
    spent: roundCredits(credits + (isHeld ? 0 : mayYetCost) - job.spentBefore),
    held: isHeld ? mayYetCost : 0,
    bound: isHeld ? beyondCost(job.bound) : undefined,
    isUnpriced: !isFinal && job.bound === undefined,
    isUnderWay: false,
    isFirst: undefined,
  };
}

/** Leaves what a job has cost so far with its totals, and has the rest count toward later ones. */
export function carriedOver(entry: Entry, totals: string[]): [ended: Entry, goingOn: Entry] {
  const job = jobOf(entry);
  const { credits } = costSoFar(job);
  const { id, at, caller, endpoint } = entry;
  const spent = roundCredits(credits - job.spentBefore);
  const ended = { id, at, caller, endpoint, totals: entry.totals, spent, held: 0 };
  return [ended, entryOfJob({ ...entry, totals }, { ...job, spentBefore: credits })];
}
