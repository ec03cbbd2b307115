import type { Bill, PlanTerms } from "../../figures/figures";
import type { Plan, Provider } from "../../providers/provider";
import { planById } from "../../providers/provider";
import { localDayStart, utcMonthStart } from "../../utilities/time";

type Plans = Pick<Provider, "plans">;

/** 30 local dates, today included. */
export const last30DaysStart = (now: number) => localDayStart(now, -29);

export const periodOf = ({ plans }: Plans) => (plans ? "month" : "30d");

export const periodStart = ({ plans }: Plans, now: number) => (plans ? utcMonthStart(now) : last30DaysStart(now));

/** The reset that a refusal for want of credits must wait for: on a plan with no overage, or on an unknown one, which may be that. */
export const cappedUntil = (provider: Plans, planId: string | null | undefined, at: number) =>
  provider.plans && !planById(provider, planId)?.overageUsdPer1000 ? utcMonthStart(at, 1) : undefined;

const monthlyUsdOf = (plan: Plan, paidYearly = false) => (paidYearly && plan.yearlyPlanMonthlyUsd) || plan.monthlyUsd;

export function termsOfPlan(provider: Plans, id: string | null, paidYearly: boolean | undefined): PlanTerms | null {
  const plan = planById(provider, id);
  if (!plan) return null;
  return {
    monthlyUsd: monthlyUsdOf(plan, paidYearly),
    credits: plan.credits,
    overageUsdPer1000: plan.overageUsdPer1000,
  };
}

export const overageUsdOf = ({ overageUsdPer1000 }: PlanTerms, creditsOver: number) =>
  Math.round(Math.max(0, creditsOver) * (overageUsdPer1000 ?? 0) * 1000) / 1e6;

/** The month's bill, shared evenly among its credits. Those of the plan that went unused keep their share. */
export const usdPer1000On = (terms: PlanTerms, spentInMonth: number) =>
  ((terms.monthlyUsd + overageUsdOf(terms, spentInMonth - terms.credits)) / Math.max(spentInMonth, terms.credits)) *
  1_000;

interface Month {
  plan: Plan;
  paidYearly: boolean;
  spent: number;
  /** Negative in overage. */
  left: number;
  /** False while spend by scripts may be missing from `spent` and `left`. */
  isWhole: boolean;
  /** Expected between now and the reset, if there is a forecast. */
  stillToSpend: number | undefined;
}

export function projectBill(plans: readonly Plan[], month: Month): Bill | null {
  const { plan, paidYearly, spent, left, isWhole, stillToSpend } = month;
  if (plan.overageUsdPer1000 === null) return null;
  function usdOn(each: Plan, creditsOver: number): number {
    return Math.round((monthlyUsdOf(each, paidYearly) + overageUsdOf(each, creditsOver)) * 100) / 100;
  }
  const projected = stillToSpend !== undefined;
  const further = Math.round(stillToSpend ?? 0);
  const credits = Math.max(spent, plan.credits - left) + further;
  const usd = usdOn(plan, further - left);

  // Unseen spend only strengthens the case for a larger plan, but could overturn the case for a smaller one.
  const mayAdvise = (other: Plan) => other.credits > plan.credits || (other !== plan && isWhole && projected);
  const [cheapest] = plans
    .filter((other) => mayAdvise(other) && (other.overageUsdPer1000 !== null || credits <= other.credits))
    .map((other) => ({ plan: other.id, usd: usdOn(other, credits - other.credits) }))
    .sort((a, b) => a.usd - b.usd);
  return { usd, credits, projected, cheaper: cheapest && cheapest.usd < usd ? cheapest : null };
}
