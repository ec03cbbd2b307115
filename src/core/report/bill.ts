import type { Plan } from "../../providers/provider";
import type { AccountReport } from "./report";

const toCents = (usd: number) => Math.round(usd * 100) / 100;

export const overageUsdOf = ({ overageUsdPer1000 }: Plan, creditsOver: number) =>
  Math.round(Math.max(0, creditsOver) * (overageUsdPer1000 ?? 0) * 1000) / 1e6;

interface Month {
  plan: Plan;
  spent: number;
  /** Negative in overage. */
  left: number;
  /** False while spend by scripts may be missing from `spent` and `left`. */
  isWhole: boolean;
  /** Expected between now and the reset, if there is a forecast. */
  stillToSpend: number | undefined;
}

export function projectBill(plans: readonly Plan[], month: Month): AccountReport["bill"] {
  const { plan, spent, left, isWhole, stillToSpend } = month;
  if (plan.overageUsdPer1000 === null) return null;
  const projected = stillToSpend !== undefined;
  const further = Math.round(stillToSpend ?? 0);
  const credits = Math.max(spent, plan.credits - left) + further;
  const usd = toCents(plan.monthlyUsd + overageUsdOf(plan, further - left));

  // Unseen spend only strengthens the case for a larger plan, but could overturn the case for a smaller one.
  const mayAdvise = (other: Plan) => other.credits > plan.credits || (other !== plan && isWhole && projected);
  const [cheapest] = plans
    .filter((other) => mayAdvise(other) && (other.overageUsdPer1000 !== null || credits <= other.credits))
    .map((other) => ({ plan: other.id, usd: toCents(other.monthlyUsd + overageUsdOf(other, credits - other.credits)) }))
    .sort((a, b) => a.usd - b.usd);
  return { usd, credits, projected, cheaper: cheapest && cheapest.usd < usd ? cheapest : null };
}
