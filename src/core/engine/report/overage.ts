import type { AccountReport } from "../../figures/figures";
import type { Provider } from "../../providers/provider";
import { creditsOf, roundCredits } from "../../utilities/lists";
import { overageUsdOf, projectBill } from "../derive/plans";
import type { Balance } from "./balance";

interface Month extends Pick<AccountReport, "spent" | "unpricedCalls" | "paidYearly" | "unknownSpend"> {
  /** Expected between the last balance and the reset, if there is a forecast. */
  stillToSpend: number | undefined;
}

/** What has been used past the plan, and on a chosen plan what the month will cost. */
export function overageOf({ plans = [] }: Provider, { cycle, left }: Balance, month: Month) {
  const { plan, pastZero } = cycle;
  const { credits = 0, isUpperBound = false } = left ?? {};
  const { paidYearly, stillToSpend } = month;
  const hasOverage = pastZero === "overage";
  const overageCredits = hasOverage ? roundCredits(Math.max(0, -credits)) : 0;
  const isWhole = !isUpperBound && month.unknownSpend === null;
  const billed = { paidYearly, stillToSpend, spent: creditsOf(month.spent), left: credits, isWhole };
  return {
    hasOverage,
    overageCredits,
    overageUsd: plan ? overageUsdOf(plan, overageCredits) : 0,
    overageAtLeast: !isWhole || month.unpricedCalls > 0,
    bill: plan ? projectBill(plans, { plan, ...billed }) : null,
  };
}
