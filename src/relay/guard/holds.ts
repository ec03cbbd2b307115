import type { Call } from "../../engine/records/call";
import { jobIdsOf, sightingOf } from "../../engine/records/job-cost";
import { isSuccess } from "../../engine/records/outcome";
import type { Entry } from "./entry";
import { Estimates, type Price } from "./estimates";
import { carriedOver, costSoFar, entryOfJob, extended, type Job, jobOf, withSighting } from "./job-holds";
import type { Tally } from "./tally";
import type { Run, Totals } from "./totals";

/** A call as the guard sees it. */
export interface Guardable {
  /** With its listed price. */
  call: Call;
  run: Run | undefined;
  /** What its request limits its cost to, where it has no listed price. */
  limitedTo?: number;
}

const endpointOf = ({ provider, endpoint }: Call) => `${provider} ${endpoint}`;
const listedPriceOf = ({ listPrice }: Call) => (listPrice === "free" ? 0 : listPrice);

/** A call holds what it may cost before it is sent, and settles to what it did cost. */
export class Holds {
  readonly #estimates: Estimates;

  constructor(
    private readonly tally: Tally,
    private readonly totals: Totals,
    private readonly now: () => number,
  ) {
    this.#estimates = new Estimates(tally);
  }

  priceOf({ call, limitedTo }: Guardable): Price & { endpoint: string } {
    const endpoint = endpointOf(call);
    return { ...this.#estimates.priceOf(endpoint, listedPriceOf(call) ?? limitedTo), endpoint };
  }

  /** Gives why the hold could not be written, and then holds nothing. */
  hold(guardable: Guardable, { bound, estimate, isFirst }: Price): unknown {
    const entry = this.#entryFor(guardable, this.now());
    this.tally.put({ ...entry, held: estimate, bound, isUnpriced: bound === undefined, isFirst, isUnderWay: true });
    const { failure } = this.tally;
    if (failure) this.release(entry.id);
    return failure;
  }

  /** For a call that was never sent. */
  release(callId: string): void {
    const entry = this.tally.entry(callId);
    if (entry) this.tally.put({ ...entry, spent: 0, held: 0, isUnpriced: false, isUnderWay: false });
  }

  /** Every call is counted, held or not, so that a cap which is set at noon knows the morning. */
  settle(guardable: Guardable): void {
    const { call } = guardable;
    if (call.listPrice === "free" && !call.job) return;
    const hold = this.tally.entry(call.id);
    const entry = hold ?? this.#entryFor(guardable, call.startedAt);
    const asked = this.priceOf(guardable);
    const price = hold ? { ...asked, estimate: hold.spent + hold.held } : asked;
    const sighting = sightingOf(call);
    const jobIds = jobIdsOf(call);
    const followed = call.job?.role === "follow" ? this.tally.jobOf(jobIds) : undefined;

    if (sighting && followed) {
      this.release(call.id);
      const current = this.#inCurrentPeriod(followed, call);
      const job = call.listPrice === "free" ? jobOf(current) : extended(jobOf(current), price);
      const at = call.listPrice === "free" ? current.at : entry.at;
      this.#putJob({ ...current, at }, withSighting(job, sighting), jobIds);
    } else if (sighting && call.job?.role === "start") {
      const { bound, estimate } = price;
      this.#estimates.learn(entry.endpoint, bound, undefined);
      this.#putJob(
        entry,
        { listPrice: listedPriceOf(call), bound, estimate, sightings: [sighting], spentBefore: 0 },
        jobIds,
      );
    } else if (call.listPrice !== "free") {
      this.#putCall(entry, call, price);
    }
  }

  /** So that a new day's cap knows of the jobs that are still running. */
  carryJobsOver(): void {
    for (const entry of this.tally.holds().filter(({ jobIds }) => jobIds)) this.#inCurrentPeriod(entry);
  }

  #putCall(entry: Entry, { status, costBasis, credits }: Call, { bound, estimate }: Price): void {
    const isKnown = costBasis === "reported" || costBasis === "failed";
    const spent = isKnown ? credits : Math.max(credits, estimate);
    const isUnpriced = !isKnown && bound === undefined;
    this.tally.put({
      id: entry.id,
      at: entry.at,
      totals: entry.totals,
      endpoint: entry.endpoint,
      spent,
      held: 0,
      isUnpriced,
    });
    if (isSuccess(status)) this.#estimates.learn(entry.endpoint, bound, isKnown ? credits : undefined);
  }

  #putJob(entry: Entry, job: Job, newIds: string[]): void {
    const wasFinal = entry.job !== undefined && costSoFar(entry.job).isFinal;
    this.tally.put({ ...entryOfJob(entry, job), jobIds: [...new Set([...(entry.jobIds ?? []), ...newIds])] });
    const { credits, isFinal, isReported } = costSoFar(job);
    if (isFinal && isReported && !wasFinal) this.#estimates.learn(entry.endpoint, job.bound, credits);
  }

  /** A job's cost counts when it is seen to grow. */
  #inCurrentPeriod(entry: Entry, poll?: Call): Entry {
    const totals = this.totals.movedTo(entry.totals, this.now());
    const isGrowing = (poll?.job?.credits ?? 0) > costSoFar(jobOf(entry)).credits;
    const mayCostMore = entry.held > 0 || isGrowing || (poll !== undefined && poll.listPrice !== "free");
    if (!mayCostMore || totals.join() === entry.totals.join()) return entry;
    const [ended, goingOn] = carriedOver(entry, totals);
    this.tally.put(ended);
    this.tally.put(goingOn);
    return goingOn;
  }

  #entryFor({ call, run }: Guardable, at: number): Entry {
    return {
      id: call.id,
      at,
      totals: this.totals.ofCall(call, run, at),
      endpoint: endpointOf(call),
      spent: 0,
      held: 0,
    };
  }
}
