import { roundCredits, sum } from "../../utilities/lists";
import type { Call } from "./call";
import { costOfStart } from "./job-cost";
import { isSuccess } from "./outcome";

/** So that a cost which is never learned cannot run past a budget uncounted. */
const LEAST_PRICE = 1;

function likelyPriceOf({ expectedPrice, listPrice, limitedTo }: Call): number {
  return expectedPrice ?? (typeof listPrice === "number" ? listPrice : limitedTo) ?? LEAST_PRICE;
}

/**
 * What a call may cost beyond its `credits`: all of its price while no reply has priced it, and the rest of a job that has
 * not been seen to end. A provider also bills a call that the caller gave up on. No total counts this, but a stop does.
 */
export function mayYetCost(call: Call): number {
  const job = costOfStart(call);
  if (job) {
    const whole = likelyPriceOf(call) + sum(call.job?.sightings ?? [], ({ addedPrice = 0 }) => addedPrice);
    return job.hasEnded ? 0 : roundCredits(Math.max(0, whole - job.credits));
  }
  const hasFailed = call.status !== undefined && !isSuccess(call.status);
  return call.costBasis === "unpriced" && !hasFailed ? likelyPriceOf(call) : 0;
}
