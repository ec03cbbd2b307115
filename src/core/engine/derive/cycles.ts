import type { Plan, Provider } from "../../providers/provider";
import { planById } from "../../providers/provider";
import { type Key, planChoicesOf, termsOf } from "../../records/key";
import type { Terms } from "../../records/terms";
import { DAY_MS, type Span, utcMonthStart } from "../../utilities/time";

/**
 * A balance lives in cycles, and nothing of one cycle says what is left in the next. A renewal closes a cycle: Scout's on
 * the 1st, and a preset's at the date that its replies name. A prepaid balance has one cycle, which never ends.
 */
export interface Cycle extends Span {
  /** The credits that it begins with, where a chosen plan or a reply says. */
  size?: number;
  /** The plan that the user has chosen. */
  plan?: Plan;
  /** What becomes of a call once nothing is left. */
  pastZero: "refused" | "overage" | "unknown";
  /** No reply gives the balance: it is the cycle's size less what was spent, and is never topped up. */
  isAllowance: boolean;
  /** This is the day on which the credits renew, at an hour that is not known. */
  isRenewalDay: boolean;
}

export interface Cycles {
  at(instant: number): Cycle;
  /** The instants at which replies say that one cycle gives way to the next, oldest first. */
  namedEnds: number[];
  /** All that the replies have settled, which changes only when a balance has to be followed anew. */
  outline: unknown;
}

const NEVER = Number.POSITIVE_INFINITY;

function pastZeroOn(plan: Plan | undefined): Cycle["pastZero"] {
  if (!plan) return "unknown";
  return plan.overageUsdPer1000 === null ? "refused" : "overage";
}

function monthlyCycles(provider: Provider, keys: readonly Key[]): Cycles {
  const choices = planChoicesOf(keys);
  function monthOf(instant: number): Cycle {
    const from = utcMonthStart(instant);
    const to = utcMonthStart(instant, 1);
    const plan = planById(provider, choices.findLast((choice) => choice.at < to)?.plan);
    return { from, to, plan, size: plan?.credits, pastZero: pastZeroOn(plan), isAllowance: true, isRenewalDay: false };
  }
  // It is asked for each of a month's charges in turn.
  let last: Cycle | undefined;
  function at(instant: number): Cycle {
    if (!last || instant < last.from || instant >= last.to) last = monthOf(instant);
    return last;
  }
  return { at, namedEnds: [], outline: null };
}

/** A date with no hour, or one that replies go on naming after it has come, is a renewal at some time of that day. */
const isWithinTheDay = ({ renewsAt = 0, to }: Terms) => renewsAt % DAY_MS === 0 || to >= renewsAt;

function endsNamedBy(terms: Terms, next: Terms | undefined): number[] {
  const { renewsAt, planSize = 0 } = terms;
  // Credits that a smaller plan or a key's new limit takes away were not spent.
  const ends = next && (next.planSize ?? planSize) < planSize ? [next.from] : [];
  if (renewsAt === undefined || (next && next.renewsAt === renewsAt)) return ends;
  if (next && next.from < renewsAt) return ends;
  if (!isWithinTheDay(terms)) return [...ends, renewsAt];
  const dayEnd = (next?.from ?? NEVER) > renewsAt + DAY_MS ? [renewsAt + DAY_MS] : [];
  return [...ends, renewsAt, ...dayEnd, ...(next ? [next.from] : [])];
}

function namedCycles(provider: Provider, keys: readonly Key[]): Cycles {
  const all = termsOf(keys);
  const ends = all.flatMap((terms, index) => endsNamedBy(terms, all[index + 1]));
  const namedEnds = [...new Set(ends)].sort((a, b) => a - b);
  function at(instant: number): Cycle {
    const terms = all.findLast(({ from }) => from <= instant) ?? all[0];
    const from = namedEnds.findLast((end) => end <= instant) ?? 0;
    const to = namedEnds.find((end) => end > instant) ?? NEVER;
    const withoutOverage = provider.mayPassZero ? "unknown" : "refused";
    const pastZero = terms?.hasOverage ? "overage" : withoutOverage;
    const { renewsAt = NEVER } = terms ?? {};
    const isRenewalDay = renewsAt <= instant && to <= renewsAt + DAY_MS;
    return { from, to, size: terms?.planSize, pastZero, isAllowance: false, isRenewalDay };
  }
  return { at, namedEnds, outline: [namedEnds, all.map(({ from, hasOverage }) => hasOverage && from)] };
}

/** Of the balance that these keys draw on. */
export const cyclesOf = (provider: Provider, keys: readonly Key[]): Cycles =>
  (provider.plans ? monthlyCycles : namedCycles)(provider, keys);
