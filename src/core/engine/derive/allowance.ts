import type { Provider } from "../../providers/provider";
import { planById } from "../../providers/provider";
import type { Left } from "../../records/balance";
import type { PlanChoice, TypedBalance } from "../../records/key";
import { type Charge, type Fall, POINT, type Point } from "../../records/packed";
import { highest, roundCredits, sum } from "../../utilities/lists";
import type { Cycle } from "./cycles";
import { addPoint } from "./prepaid";

/**
 * Follows a monthly allowance. It is never topped up, so each typed balance says how much of the month's plan had been
 * used by then, and whatever the calls seen do not explain of that was spent elsewhere.
 */

/** A job's cost of less than this share of a balance is taken off it, rather than have the balance become an upper bound. */
const SLIGHT_SHARE = 0.05;

interface Month extends Cycle {
  charges: Charge[];
  /** Both oldest first. */
  typed: TypedBalance[];
  choices: PlanChoice[];
}

/** The plan that the user was on at an instant: the one chosen then, or the one that corrected it. */
function planIdAt(choices: readonly PlanChoice[], instant: number) {
  const lastChosen = choices.findLastIndex(({ at }) => at <= instant);
  // The first choice also speaks for the time before it.
  const then = Math.max(0, lastChosen);
  let planId = choices[then]?.plan;
  for (const { plan, corrected } of choices.slice(then + 1)) {
    if (plan !== planId && !corrected) break;
    planId = plan;
  }
  return planId;
}

/** Each typed balance with the allowance that it was a part of, and the month's charges begun and spend elsewhere up to it. */
function readTyped(provider: Provider, { typed, choices, charges, size }: Month) {
  const seenBy = (at: number) => roundCredits(sum(charges, ({ from, credits }) => (from <= at ? credits : 0)));
  const largest = highest(provider.plans ?? [], ({ credits }) => credits);
  // With no plan, only the differences between balances say anything.
  const fullest = highest(typed, ({ credits, at }) => (credits <= largest ? credits + seenBy(at) : undefined));
  const read = typed.map((balance) => {
    const then = planById(provider, planIdAt(choices, balance.at))?.credits;
    // A balance above every allowance that it could be a part of is a slip, or holds credits that we know nothing of.
    const allowance = [then, size].find((credits) => credits !== undefined && credits >= balance.credits);
    const whole = choices.length === 0 && balance.credits <= largest ? fullest : allowance;
    const begun = seenBy(balance.at);
    return {
      ...balance,
      allowance,
      begun,
      elsewhere: whole === undefined ? undefined : whole - balance.credits - begun,
    };
  });
  // A later balance overrules an earlier one that was too low. A zero cannot: it hides any overage.
  let most = Number.POSITIVE_INFINITY;
  for (const each of read.toReversed()) {
    each.elsewhere &&= Math.min(each.elsewhere, most);
    if (each.credits > 0) most = each.elsewhere ?? most;
  }
  // Within a month, spend elsewhere can only grow.
  let soFar = 0;
  return read.map((each) => {
    soFar = roundCredits(Math.max(soFar, each.elsewhere ?? 0));
    return { ...each, saysWhatWasSpent: each.elsewhere !== undefined, elsewhere: soFar };
  });
}

/** What is left as a month begins. */
export const wholeAllowance = (credits: number, movedAt: number): Left => ({
  credits,
  basis: "estimated",
  isUpperBound: true,
  full: credits,
  movedAt,
});

export function followMonth(provider: Provider, month: Month): { falls: Fall[]; points: Point[]; left?: Left } {
  const { charges, choices, from, plan } = month;
  const typed = readTyped(provider, month);
  const falls = typed
    .filter(({ saysWhatWasSpent }) => saysWhatWasSpent)
    .map(({ at, elsewhere }, index, informative) => {
      const before = informative[index - 1];
      const credits = roundCredits(elsewhere - (before?.elsewhere ?? 0));
      return { from: before?.at ?? from, to: at, credits, isUndated: !before };
    })
    .filter(({ credits }) => credits > 0);

  let left = plan && wholeAllowance(plan.credits, from);
  let seen = 0;
  /** The part of the charges under way at the last typed balance that it may have shown already. */
  let shown = { credits: 0, at: 0 };
  const beganOnPlan = plan !== undefined && choices.some(({ at }) => at < from);
  const points: Point[] = beganOnPlan ? [{ at: from, credits: plan.credits, topUp: 0, kind: POINT.atMost }] : [];
  const events = [
    ...charges.map((charge) => ({ at: charge.to, charge })),
    ...typed.map((balance) => ({ at: balance.at, balance })),
  ];
  for (const event of events.sort((a, b) => a.at - b.at)) {
    if ("charge" in event) {
      const known = event.charge.from <= shown.at ? Math.min(shown.credits, event.charge.credits) : 0;
      const credits = event.charge.credits - known;
      shown.credits -= known;
      seen += event.charge.credits;
      // It may as well have been spend elsewhere that the balance showed.
      if (left && known > 0) left = { ...left, basis: "estimated", isUpperBound: true };
      if (left && credits > 0) left = { ...left, credits: roundCredits(left.credits - credits), basis: "estimated" };
    } else {
      const { credits, allowance, begun, elsewhere, at } = event.balance;
      const underWay = begun - seen;
      // Only a known allowance can rule out that the balance showed all of those charges.
      const mayBeShown = allowance === undefined ? underWay : allowance - credits - seen - elsewhere;
      shown = { credits: mayBeShown > credits * SLIGHT_SHARE ? mayBeShown : 0, at };
      const overage = credits === 0 && allowance !== undefined ? Math.max(0, seen + elsewhere - allowance) : 0;
      const planChange = plan && allowance !== undefined ? plan.credits - allowance : 0;
      const full = highest(typed, (each) => each.credits + each.elsewhere);
      const basis = planChange === 0 ? "typed" : "estimated";
      left = {
        credits: roundCredits(credits - overage + planChange),
        basis,
        seenAt: at,
        isUpperBound: credits === 0,
        full,
        movedAt: at,
      };
    }
    const kind = left?.isUpperBound && left.credits > 0 ? POINT.atMost : POINT.known;
    if (left) {
      addPoint(points, { at: Math.min(event.at, month.to - 1), credits: Math.max(0, left.credits), topUp: 0, kind });
    }
  }
  return { falls, points, left };
}
