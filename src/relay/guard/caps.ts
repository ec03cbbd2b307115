import { roundCredits, sum } from "../../basics/lists";
import { localDate, localDayStart, quarterOf, toIso, utcMonthStart } from "../../basics/time";
import type { Call } from "../../engine/records/call";
import { isSuccess } from "../../engine/records/outcome";
import { type CapReport, type RunTag, type Settings, withOuterRuns } from "../base/control";
import type { Entry, Tally } from "./tally";

/** So that a cost which is never reported cannot run past a cap uncounted. */
const LEAST_UNKNOWN_COST = 1;

export type Run = Pick<RunTag, "id" | "maxCredits"> & { within?: Run };

let known = { quarter: Number.NaN, date: "", month: "", midnight: "", nextMonth: "" };

/** Writing dates is most of what a cap would cost a call, and they change only on a quarter hour. */
function datesAt(at: number) {
  if (quarterOf(at) !== known.quarter) {
    const [midnight, nextMonth] = [toIso(localDayStart(at, 1)), toIso(utcMonthStart(at, 1))];
    known = { quarter: quarterOf(at), date: localDate(at), month: toIso(at).slice(0, 7), midnight, nextMonth };
  }
  return known;
}

export const dayTotal = (owner: string, at: number) => `${datesAt(at).date} ${owner}`;
export const monthTotal = (provider: string, at: number) => `${datesAt(at).month} ${provider}`;
const runTotal = (provider: string, { id }: Run) => `${id} ${provider}`;

const endpointOf = ({ provider, endpoint }: Call) => `${provider} ${endpoint}`;
const jobIdsOf = ({ provider, job }: Call) => job?.ids.map((id) => `${provider} ${job.kind} ${id}`) ?? [];

/** A call holds its price before it is sent, and settles to its cost. Every cap that applies is checked, so the strictest wins. */
export class Caps {
  constructor(
    private readonly tally: Tally,
    private readonly settings: () => Settings,
    private readonly now: () => number,
  ) {}

  /** The saved caps and the paired browsers' budgets; and a run's own, for one provider. */
  list(provider?: string, run?: Run): CapReport[] {
    const { tally } = this;
    const now = this.now();
    const { caps, budgets } = this.settings();
    const isAsked = (each: { provider: string }) => provider === undefined || each.provider === provider;
    const on = (totals: string[], besides = 0) => ({
      id: totals.join(),
      spent: roundCredits(besides + sum(totals, tally.spentIn)),
      held: sum(totals, tally.heldIn),
    });
    const { date: today, midnight, nextMonth } = datesAt(now);
    tally.chargeOverdue();
    const saved = caps.filter(isAsked).map((cap): CapReport => {
      const [total, liftsAt] = cap.per === "day" ? [dayTotal, midnight] : [monthTotal, nextMonth];
      return { ...cap, ...on([total(cap.provider, now)]), liftsAt, keyIds: null };
    });
    const shared = Object.values(budgets)
      .flat()
      .filter((budget) => isAsked(budget) && budget.resumedUntil <= now)
      .map(({ provider, keyIds, credits, date, spentBesides }): CapReport => {
        const totals = keyIds.map((keyId) => dayTotal(keyId, now));
        return {
          provider,
          per: "budget",
          credits,
          ...on(totals, date === today ? spentBesides : 0),
          liftsAt: midnight,
          keyIds,
        };
      });
    const own = withOuterRuns(run).flatMap((each): CapReport[] => {
      if (!provider || each.maxCredits === undefined) return [];
      const counted = on([runTotal(provider, each)]);
      return [{ provider, per: "run", credits: each.maxCredits, ...counted, liftsAt: null, keyIds: null }];
    });
    return [...saved, ...shared, ...own];
  }

  /** Undefined if no cap applies. `inTheWay` is a cap that the call does not fit now; `isFull`, that it will not later either. */
  judge(call: Call, run: Run | undefined) {
    const caps =
      call.listPrice === "free"
        ? []
        : this.list(call.provider, run).filter(({ keyIds }) => keyIds?.includes(call.keyId) ?? true);
    if (caps.length === 0) return undefined;
    const { price, isBlind } = this.#priceOf(call);
    const full = caps.find(({ credits, spent }) => roundCredits(spent + price) > credits);
    const mustGoAlone =
      isBlind && this.tally.holds().some((hold) => hold.isBlind && hold.endpoint.startsWith(`${call.provider} `));
    const inTheWay =
      full ?? caps.find(({ credits, spent, held }) => mustGoAlone || roundCredits(spent + held + price) > credits);
    return { inTheWay, isFull: full !== undefined, price };
  }

  /** Gives why the hold could not be written, and then holds nothing. */
  hold(call: Call, run: Run | undefined): unknown {
    const { price, isBlind } = this.#priceOf(call);
    this.tally.put({ ...this.#entryFor(call, run, this.now()), held: price, isBlind, isUnderWay: true });
    const { failure } = this.tally;
    if (failure) this.release(call.id);
    return failure;
  }

  /** For a call that was never sent. */
  release(callId: string): void {
    const entry = this.tally.entry(callId);
    if (entry) this.tally.put({ ...entry, held: 0, isUnderWay: false });
  }

  /** Every call is counted, so that a cap which is set at noon knows the morning. */
  settle(call: Call, run: Run | undefined): void {
    if (call.listPrice === "free" && !call.job) return;
    const { tally } = this;
    const hold = tally.entry(call.id);
    const entry = { ...(hold ?? this.#entryFor(call, run, call.startedAt)), isUnderWay: false };
    const expected = call.listPrice === "free" ? 0 : hold ? hold.spent + hold.held : this.#priceOf(call).price;
    const jobIds = isSuccess(call.status) && call.body === "read" ? jobIdsOf(call) : [];
    const job = call.job?.role === "follow" ? tally.jobOf(jobIds) : undefined;

    if (call.job?.role === "start" && jobIds.length > 0) {
      this.#follow({ ...entry, spent: 0, held: expected }, call, jobIds);
    } else if (job) {
      if (hold) tally.put({ ...entry, spent: 0, held: 0 });
      // A call that extends a job hands its hold on to it.
      this.#follow(expected > 0 ? { ...job, at: entry.at, held: job.held + expected } : job, call, jobIds);
    } else if (call.listPrice !== "free") {
      const isKnown = call.costBasis !== "unpriced" && call.costBasis !== "job";
      tally.put({ ...entry, spent: isKnown ? call.credits : expected, held: 0 });
      if (call.costBasis === "reported" && call.listPrice === undefined) this.#noteCost(entry.endpoint, call.credits);
    }
  }

  /** A job keeps its hold until it is seen to have ended at a known cost. */
  #follow(job: Entry, call: Call, jobIds: string[]): void {
    const told = Math.max(call.job?.credits ?? 0, job.told ?? 0);
    const hasEnded = call.job?.credits !== undefined && !call.job.pending;
    const spent = hasEnded ? told : Math.max(job.spent, told);
    const isBlind = job.isBlind && !hasEnded;
    // While nothing is known of its price it goes on holding something, so that no other such call goes beside it.
    const held = hasEnded ? 0 : Math.max(isBlind ? LEAST_UNKNOWN_COST : 0, job.spent + job.held - spent);
    this.tally.put({ ...job, jobIds: [...new Set([...(job.jobIds ?? []), ...jobIds])], told, spent, held, isBlind });
    if (hasEnded && told > 0) this.#noteCost(job.endpoint, told);
  }

  #noteCost(endpoint: string, credits: number): void {
    const most = Math.max(credits, LEAST_UNKNOWN_COST);
    if (most > (this.tally.note(endpoint)?.value ?? 0)) this.tally.setNote(endpoint, most);
  }

  /** With no listed price, the most that its endpoint has cost. */
  #priceOf(call: Call): { price: number; isBlind?: boolean } {
    const price = typeof call.listPrice === "number" ? call.listPrice : this.tally.note(endpointOf(call))?.value;
    return price === undefined ? { price: LEAST_UNKNOWN_COST, isBlind: true } : { price };
  }

  #entryFor(call: Call, run: Run | undefined, at: number): Entry {
    const { id, provider, keyId } = call;
    const totals = [dayTotal(provider, at), monthTotal(provider, at), dayTotal(keyId, at)];
    for (const each of withOuterRuns(run)) if (each.maxCredits !== undefined) totals.push(runTotal(provider, each));
    return { id, at, totals, endpoint: endpointOf(call), spent: 0, held: 0 };
  }
}
