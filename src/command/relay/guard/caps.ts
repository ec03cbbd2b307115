import { type CapReport, coversKey } from "../../../core/records/relay-guard";
import { roundCredits, sum } from "../../../core/utilities/lists";
import { quarterOf, toIso } from "../../../core/utilities/time";
import type { Settings } from "../control/control";
import { type Cap, capsOfRun, keysOf, lastingCaps, type Run } from "./cap";
import {
  type Entry,
  firstCallShares,
  firstCallsCount,
  HOLD_KINDS,
  type HoldKind,
  heldCount,
  heldShares,
  unpricedCount,
} from "./entry";
import type { Price } from "./estimates";
import { type Guardable, Holds } from "./holds";
import { dayOf } from "./periods";
import type { Tally } from "./tally";
import { Totals } from "./totals";

/** A call with no bound needs some room, however little. */
const ANY_ROOM = 1e-6;
/** What a call holds that has waited in vain for its endpoint's first reply. A cap with this much room for each is not felt. */
const BLIND_ESTIMATE = 100;

type Counts = Record<HoldKind | "spent", number>;

/** `full` will not change before the cap lifts. `busy` may, once the calls in flight have ended. */
export type Verdict = { outcome: "fits"; price: Price } | { outcome: "full" | "busy"; price: Price; cap: CapReport };

/** The guard's rules, for one cap. An estimate makes a call wait, and only what is spent or bound refuses it. */
function outcomeUnder(
  credits: number,
  counts: Counts,
  { bound, estimate }: Price,
  isOverdue: boolean,
): Verdict["outcome"] {
  const { spent, jobBounds, jobEstimates, callBounds, callEstimates } = counts;
  const room = credits - spent - jobBounds;
  const fits = (...amounts: number[]) => roundCredits(room - sum(amounts)) >= 0;
  const least = bound ?? ANY_ROOM;
  if (!fits(least)) return "full";
  if (estimate === bound) return fits(callBounds, isOverdue ? 0 : callEstimates, bound) ? "fits" : "busy";
  const canGoAlone = callEstimates === 0 && fits(callBounds, least);
  return canGoAlone || fits(jobEstimates, callBounds, callEstimates, estimate) ? "fits" : "busy";
}

const sharesOf = (hold: Entry) => [
  ...firstCallShares(hold),
  ...hold.totals.flatMap((total) => heldShares(hold, total)),
];

/** Says whether a call fits. Every cap that applies is checked, so the strictest wins. */
export class Caps {
  readonly totals: Totals;
  readonly holds: Holds;
  #tidiedInQuarter: number | undefined;

  constructor(
    private readonly tally: Tally,
    private readonly settings: () => Settings,
    private readonly now: () => number,
  ) {
    this.totals = new Totals(settings);
    this.holds = new Holds(tally, this.totals, now);
  }

  applyTo = (provider: string, run: Run | undefined) => this.#standing(provider, run).length > 0;

  /** The saved caps and the paired browsers' budgets. With a provider, only its own, and those of the run. */
  list(provider?: string, run?: Run): CapReport[] {
    return this.#current(provider, run).map((cap) => this.#reportOn(cap, this.#countsOf(cap, this.tally.countOf)));
  }

  /** The names of the counts that these caps go by, and that other machines may add to. */
  countsFor(provider?: string, run?: Run): string[] {
    const shared = this.#standing(provider, run).filter(({ per }) => per !== "run");
    return shared
      .flatMap((cap) => this.totals.ofCap(cap, this.now()))
      .flatMap((total) => [total, unpricedCount(total), ...HOLD_KINDS.map((kind) => heldCount(total, kind))]);
  }

  /** Undefined if no cap applies. A call that holds already is judged as if it did not. */
  judge(guardable: Guardable, isOverdue: boolean): Verdict | undefined {
    const { call, run } = guardable;
    if (call.listPrice === "free") return undefined;
    const caps = this.#current(call.provider, run).filter((cap) =>
      coversKey(keysOf(cap), { id: call.keyId, hint: call.keyHint }),
    );
    if (caps.length === 0) return undefined;

    const hold = this.tally.entry(call.id);
    const ownShares = new Map(hold && sharesOf(hold));
    const countOf = (name: string) => roundCredits(this.tally.countOf(name) - (ownShares.get(name) ?? 0));
    const asked = this.holds.priceOf(guardable);
    const isBehindFirst = asked.isFirst && countOf(firstCallsCount(asked.endpoint)) > 0;
    const price = isBehindFirst && isOverdue ? { ...asked, estimate: BLIND_ESTIMATE } : asked;

    let verdict: Verdict = { outcome: "fits", price };
    for (const cap of caps) {
      const counts = this.#countsOf(cap, countOf);
      const outcome = outcomeUnder(cap.credits, counts, price, isOverdue);
      if (outcome === "full") return { outcome, price, cap: this.#reportOn(cap, counts) };
      const isBusy = outcome === "busy" || (isBehindFirst && !isOverdue);
      if (isBusy) verdict = { outcome: "busy", price, cap: this.#reportOn(cap, counts) };
    }
    return verdict;
  }

  #standing(provider: string | undefined, run: Run | undefined): Cap[] {
    const lasting = lastingCaps(this.settings(), this.now());
    if (provider === undefined) return lasting;
    return [...lasting.filter((cap) => cap.provider === provider), ...capsOfRun(run, provider)];
  }

  #current(provider: string | undefined, run: Run | undefined): Cap[] {
    const now = this.now();
    this.tally.chargeOverdue();
    // A day begins on a quarter hour.
    if (quarterOf(now) !== this.#tidiedInQuarter) this.holds.carryOver();
    this.#tidiedInQuarter = quarterOf(now);
    return this.#standing(provider, run);
  }

  #countsOf(cap: Cap, countOf: (name: string) => number): Counts {
    const { besides } = cap;
    const totals = this.totals.ofCap(cap, this.now());
    const spentBesides = besides && besides.date === dayOf(this.now(), besides.zone).date ? besides.credits : 0;
    const heldAs = (kind: HoldKind) => sum(totals, (total) => countOf(heldCount(total, kind)));
    const held = {
      callBounds: heldAs("callBounds"),
      callEstimates: heldAs("callEstimates"),
      jobBounds: heldAs("jobBounds"),
      jobEstimates: heldAs("jobEstimates"),
    };
    return { ...held, spent: roundCredits(spentBesides + sum(totals, countOf) - sum(Object.values(held))) };
  }

  #reportOn(cap: Cap, counts: Counts): CapReport {
    const { provider, per, credits, covers, setBy } = cap;
    const [whose] = covers;
    const totals = this.totals.ofCap(cap, this.now());
    return {
      id: totals.join(),
      provider,
      per: setBy === "browser" ? "budget" : per,
      credits,
      spent: counts.spent,
      held: roundCredits(sum(HOLD_KINDS, (kind) => counts[kind])),
      room: roundCredits(Math.max(0, credits - counts.spent - counts.jobBounds)),
      unpriced: sum(totals, (total) => this.tally.countOf(unpricedCount(total))),
      liftsAt: per === "run" ? null : toIso(this.totals.periodFor(whose, per, this.now()).to),
      zone: per === "day" ? this.totals.zoneFor(whose) : undefined,
      ...keysOf(cap),
      script: whose.script,
      isOfRun: setBy === "run" || undefined,
    };
  }
}
