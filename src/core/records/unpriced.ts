import { roundCredits } from "../utilities/lists";
import type { Call } from "./call";
import { addedPriceOf, costOfStart } from "./job-cost";
import { isSuccess } from "./outcome";
import { LEAST_PRICE } from "./prices";

function priceOfUnpriced({ expectedPrice, listPrice, limitedTo }: Call): number {
  if (typeof listPrice === "number") return expectedPrice ?? listPrice;
  if (limitedTo === undefined) return expectedPrice ?? LEAST_PRICE;
  return Math.min(expectedPrice ?? limitedTo, limitedTo);
}

/**
 * What a call may cost beyond its `credits`: all of its price while no reply has priced it, and the rest of a job's price or
 * limit until its whole cost is known. A provider also bills a call that the caller gave up on. No total counts this, but a stop does.
 */
export function mayYetCost(call: Call): number {
  const job = costOfStart(call);
  if (job) {
    const { listPrice, limitedTo = 0 } = call;
    const added = addedPriceOf(call.job?.sightings ?? []);
    const most = (typeof listPrice === "number" ? listPrice : limitedTo) + added;
    return job.hasEnded && !job.isAtLeast ? 0 : roundCredits(Math.max(0, most - job.credits));
  }
  const hasFailed = call.status !== undefined && !isSuccess(call.status);
  return call.costBasis === "unpriced" && !hasFailed ? priceOfUnpriced(call) : 0;
}
