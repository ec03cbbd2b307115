import type { Call } from "../../../core/records/call";
import { jobIdsOf, sightingOf } from "../../../core/records/job-cost";
import { isSuccess } from "../../../core/records/outcome";
import { atPrice, costOf, expectedPriceOf } from "../../../core/records/prices";
import { sum } from "../../../core/utilities/lists";
import type { Run } from "./cap";
import type { Entry } from "./entry";
import { Estimates, type Price } from "./estimates";
import {
  carriedOver,
  costSoFar,
  entryOfJob,
  extended,
  type Job,
  jobOf,
  listedAhead,
  showsGrowth,
  withSighting,
  withWorkAddedElsewhere,
} from "./job-holds";
import type { Tally } from "./tally";
import { callerOf, type Totals } from "./totals";

/** A call as the guard sees it. */
export interface Guardable {
  /** With its listed price. */
  call: Call;
  run: Run | undefined;
}

const endpointOf = ({ provider, endpoint }: Call) => `${provider} ${endpoint}`;
const listedPriceOf = ({ listPrice }: Call) => (listPrice === "free" ? 0 : listPrice);
const boundOf = (call: Call) => listedPriceOf(call) ?? call.limitedTo;
const hasMoved = ({ totals }: Entry, current: string[]) => totals.some((total) => !current.includes(total));

/** A call holds what it may cost before it is sent, and settles to what it did cost. */
export class Holds {
  readonly #estimates: Estimates;

  constructor(
    private readonly tally: Tally,
    private readonly totals: Totals,
    private readonly now: () => number,
  ) {
    this.#estimates = new Estimates(tally, now);
  }

  priceOf({ call }: Guardable): Price & { endpoint: string } {
    const endpoint = endpointOf(call);
    return { ...this.#estimates.priceOf(endpoint, boundOf(call)), endpoint };
  }

  /** For a call that has ended, before anything counts it. */
  priced<Ended extends Call>(call: Ended): Ended {
    const costs = this.#estimates.costsOf(endpointOf(call), boundOf(call));
    return atPrice(call, costs && expectedPriceOf(costs, call));
  }

  /** Gives why the hold could not be written, and then holds nothing. */
  hold(guardable: Guardable, { bound, estimate, isFirst }: Price): unknown {
    const entry = this.#entryFor(guardable, this.now());
    this.tally.put({ ...entry, held: estimate, bound, isUnpriced: bound === undefined, isFirst, isUnderWay: true });
    const { failure } = this.tally;
    if (failure) this.release(entry.id);
    return failure;
  }

  /** For a call that was let go before there was a cap. */
  holdLate(call: Call): void {
    const guardable = { call, run: undefined };
    if (call.listPrice !== "free") this.hold(guardable, this.priceOf(guardable));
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
    // A late hold did not know the call's run.
    const entry = this.#entryFor(guardable, hold?.at ?? call.startedAt);
    const asked = this.priceOf(guardable);
    // A late hold may have been priced without the request's body.
    const price = hold ? { ...asked, estimate: Math.max(hold.spent + hold.held, asked.bound ?? 0) } : asked;
    const sighting = sightingOf(call);
    const jobIds = jobIdsOf(call);
    const followed = call.job?.role === "follow" ? this.tally.jobOf(jobIds) : undefined;

    if (sighting && followed) {
      const current = this.#inCurrentPeriod(followed, call);
      const isFree = call.listPrice === "free";
      // The job counts toward its starter's totals. Work that another run or key adds counts toward theirs too.
      const besides = entry.totals.filter((total) => !current.totals.includes(total));
      if (!isFree) this.#putCall({ ...entry, totals: besides }, call, price);
      const job = isFree ? jobOf(current) : extended(jobOf(current), price);
      this.#putJob({ ...current, at: isFree ? current.at : entry.at }, withSighting(job, sighting), jobIds);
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

  /** For a call of another machine in the team, which may show how a job that was started here has gone on. */
  takePoll(call: Call): void {
    const sighting = call.job?.role === "follow" && sightingOf(call);
    const followed = sighting && this.tally.jobOf(jobIdsOf(call));
    if (!sighting || !followed) return;
    const current = this.#inCurrentPeriod(followed, call);
    const job = withSighting(withWorkAddedElsewhere(jobOf(current), sighting), sighting);
    this.#putJob(current, job, jobIdsOf(call));
  }

  /** So that a cap knows of what is still going on, when a day begins or is given another time zone. */
  carryOver(): void {
    for (const entry of this.tally.holds()) {
      const totals = this.totals.ofCaller(entry.caller, entry.at);
      if (entry.jobIds) this.#inCurrentPeriod(entry);
      else if (hasMoved(entry, totals)) this.tally.put({ ...entry, totals });
    }
  }

  /** The listed prices that a total still holds for its jobs, and that the figures already show as spent. */
  listedOfJobs(total: string): number {
    const jobs = this.tally.holds().filter(({ jobIds, totals }) => jobIds && totals.includes(total));
    return sum(jobs, (entry) => listedAhead(jobOf(entry)));
  }

  /** A call counts for the price that it bears, as it does in every total. One that bears none is charged its hold. */
  #putCall(entry: Entry, call: Call, { bound, estimate }: Price): void {
    const { status, costBasis, credits } = call;
    const isKnown = costBasis === "reported" || costBasis === "failed";
    const spent = isKnown || costBasis === "price-list" ? credits : Math.max(credits, estimate);
    const isUnpriced = !isKnown && bound === undefined;
    this.tally.put({ ...entry, spent, isUnpriced });
    if (isSuccess(status)) this.#estimates.learn(entry.endpoint, bound, isKnown ? costOf(call) : undefined);
  }

  #putJob(entry: Entry, job: Job, newIds: string[]): void {
    const wasFinal = entry.job !== undefined && costSoFar(entry.job).isFinal;
    this.tally.put({ ...entryOfJob(entry, job), jobIds: [...new Set([...(entry.jobIds ?? []), ...newIds])] });
    const { credits, isFinal, isReported } = costSoFar(job);
    if (isFinal && isReported && !wasFinal) {
      this.#estimates.learn(entry.endpoint, job.bound, { limit: job.bound, reported: credits });
    }
  }

  /** A job's cost counts when it is seen to grow. */
  #inCurrentPeriod(entry: Entry, poll?: Call): Entry {
    const totals = this.totals.ofCaller(entry.caller, this.now());
    const isGrowing = poll !== undefined && showsGrowth(jobOf(entry), poll);
    const mayCostMore = entry.held > 0 || isGrowing || (poll !== undefined && poll.listPrice !== "free");
    if (!mayCostMore || !hasMoved(entry, totals)) return entry;
    const [ended, goingOn] = carriedOver(entry, totals);
    this.tally.put(ended);
    this.tally.put(goingOn);
    return goingOn;
  }

  #entryFor({ call, run }: Guardable, at: number): Entry {
    const caller = callerOf(call, run);
    const totals = this.totals.ofCaller(caller, at);
    return { id: call.id, at, caller, totals, endpoint: endpointOf(call), spent: 0, held: 0 };
  }
}
