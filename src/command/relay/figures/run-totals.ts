import { addedPriceOf, type JobStep, jobCostOf, sightingsWorthKeeping } from "../../../core/records/job-cost";
import { isThrottle } from "../../../core/records/outcome";
import { getOrMake, roundCredits, sum } from "../../../core/utilities/lists";
import type { Span } from "../../../core/utilities/time";
import type { Alike, Digest, RunsSighting } from "./run-digest";

/** What one run spent at one provider. */
export interface RunTotals {
  runId: string;
  provider: string;
  /** These two are of its calls, for a run of another machine. */
  script: string;
  firstAt: number;
  calls: number;
  credits: number;
  /** Null while none of its credits has a price. */
  usd: number | null;
  unpriced: number;
  throttled: number;
  outOfCredits: number;
  badKey: number;
  keyIds: Set<string>;
}

interface Question {
  /** Of a call's run and those that it is within, the ones that it counts for. */
  runsOf(runIds: string[]): string[];
  /** Of the calls outside it, only what their jobs have cost within it counts. */
  span?: Span;
  usdPer1000?(keyId: string, at: number): number | null;
}

const ALL_TIME = { from: 0, to: Number.POSITIVE_INFINITY };

/** Adds calls up by run and provider. A job's cost is known only once all of its polls have been read. */
class Adder {
  readonly totals = new Map<string, RunTotals>();
  readonly #seen = new Set<number>();
  readonly #ofJobs: Alike[] = [];
  readonly #sightings = new Map<string, RunsSighting[]>();

  constructor(private readonly question: Question) {}

  take({ groups, sightings }: Digest): void {
    for (const [id, told] of sightings) getOrMake(this.#sightings, id, () => []).push(...told);
    for (const group of groups) {
      const runIds = this.question.runsOf(group.runIds);
      if (runIds.length === 0) continue;
      const calls = group.calls.filter(([mark]) => !this.#seen.has(mark));
      for (const [mark] of calls) this.#seen.add(mark);
      if (group.job) {
        this.#ofJobs.push({ ...group, runIds, calls });
        continue;
      }
      const inSpan = calls.filter(([, at]) => this.#isInSpan(at));
      for (const runId of inSpan.length > 0 ? runIds : []) {
        const total = this.#totalOf(runId, group);
        for (const [, at, credits] of inSpan) {
          this.#addCall(total, group, at, group.isUnpriced);
          this.#addCredits(total, group, at, credits);
        }
      }
    }
  }

  /** A job's cost is its starter's, but for the price of the work that other runs added to it. */
  addJobs(): void {
    const starts = this.#ofJobs.filter(({ job }) => job?.isStart);
    const startersOf = new Map(starts.flatMap(({ job, runIds }) => (job?.ids ?? []).map((id) => [id, runIds])));
    for (const group of this.#ofJobs) {
      for (const runId of group.runIds) {
        const isOwnJob = group.job?.ids.some((id) => startersOf.get(id)?.includes(runId));
        for (const [, at] of group.calls) {
          const addedWork = { parts: [{ at, credits: isOwnJob ? 0 : Number(group.listPrice) }], isAtLeast: false };
          const { parts, isAtLeast } = group.job?.isStart ? this.#costOfJob(group, runId, at) : addedWork;
          const inSpan = parts.filter((part) => this.#isInSpan(part.at));
          if (!this.#isInSpan(at) && sum(inSpan, ({ credits }) => credits) <= 0) continue;
          const total = this.#totalOf(runId, group);
          this.#addCall(total, group, at, isAtLeast);
          for (const part of inSpan) this.#addCredits(total, group, part.at, part.credits);
        }
      }
    }
  }

  #costOfJob({ job, listPrice }: Alike, runId: string, startedAt: number) {
    const told = sightingsWorthKeeping((job?.ids ?? []).flatMap((id) => this.#sightings.get(id) ?? []));
    const { steps, isAtLeast } = jobCostOf({ startedAt, listPrice }, told);
    // As in the totals, a part of the cost is dated with the call that showed it.
    const startOf = new Map(told.map(({ callId, from }) => [callId, from]));
    const dated = ({ callId, credits }: JobStep) => ({ at: (callId && startOf.get(callId)) || startedAt, credits });
    const ofOthers = told.filter(({ runIds }) => !this.question.runsOf(runIds).includes(runId));
    const inSpan = steps.map(dated).filter(({ at }) => this.#isInSpan(at));
    let othersShare = addedPriceOf(ofOthers.filter(({ from }) => this.#isInSpan(from)));
    const parts = inSpan.reverse().map(({ at, credits }) => {
      const taken = Math.min(credits, othersShare);
      othersShare -= taken;
      return { at, credits: credits - taken };
    });
    return { parts, isAtLeast };
  }

  #isInSpan(at: number): boolean {
    const { from, to } = this.question.span ?? ALL_TIME;
    return from <= at && at < to;
  }

  #totalOf(runId: string, { provider, site }: Alike): RunTotals {
    return getOrMake(this.totals, `${runId} ${provider}`, () => ({
      runId,
      provider,
      script: site ?? "",
      firstAt: Number.POSITIVE_INFINITY,
      calls: 0,
      credits: 0,
      usd: null,
      unpriced: 0,
      throttled: 0,
      outOfCredits: 0,
      badKey: 0,
      keyIds: new Set(),
    }));
  }

  #addCall(total: RunTotals, { cause, isKeyGood, keyId }: Alike, at: number, isUnpriced: boolean): void {
    total.firstAt = Math.min(total.firstAt, at);
    if (this.#isInSpan(at)) total.calls++;
    if (isUnpriced) total.unpriced++;
    if (cause === "out-of-credits") total.outOfCredits++;
    else if (isThrottle(cause)) total.throttled++;
    if (isKeyGood) total.keyIds.add(keyId);
    else total.badKey++;
  }

  #addCredits(total: RunTotals, { keyId }: Alike, at: number, credits: number): void {
    total.credits = roundCredits(total.credits + credits);
    const price = this.question.usdPer1000?.(keyId, at) ?? null;
    if (price !== null) total.usd = (total.usd ?? 0) + (credits * price) / 1_000;
  }
}

/** From the journal, so that it is whole however many relays served a run. Of a call that two digests have, the first stands. */
export async function runTotals(digests: AsyncIterable<Digest>, question: Question): Promise<RunTotals[]> {
  const adder = new Adder(question);
  for await (const digest of digests) adder.take(digest);
  adder.addJobs();
  return [...adder.totals.values()];
}
