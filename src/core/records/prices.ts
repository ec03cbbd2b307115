import * as v from "valibot";
import { highest, roundCredits } from "../utilities/lists";
import type { Call } from "./call";
import { Amount } from "./scalars";

// Price lists go stale, so prices are learned from replies, and only here. Whoever records a call puts its price on it, once:
// the engine for a page's call, and the relay for a script's. Every total and cap then goes by the call.

/** Fewer replies could be a call's own oddity, such as a long PDF. */
export const FEWEST_REPLIES = 3;
const LATEST_REPLIES = 5;
const COSTS_KEPT = 8;
/** So that a cost which is never learned cannot run past a cap or a budget uncounted. */
export const LEAST_PRICE = 1;

/** What an endpoint's latest calls cost, oldest first, each with its listed price, or else any limit that its request set. */
export const CostsSchema = v.array(
  v.object({ listed: v.optional(Amount), limit: v.optional(Amount), reported: Amount }),
);
export type Costs = v.InferOutput<typeof CostsSchema>;
type Cost = Costs[number];

/** Where a price is a fraction, a whole credit falls due now and then, which is no other price. */
const isAsListed = ({ listed, reported }: Cost) => listed !== undefined && reported === Math.ceil(listed);

/** They are kept only while one of them differs from the price list. A free repeat says nothing of the price. */
export function withCost(costs: Costs, cost: Cost): Costs {
  if (cost.reported === 0 || cost.listed === 0) return costs;
  const latest = [...costs, cost].slice(-COSTS_KEPT);
  return latest.every(isAsListed) ? [] : latest;
}

export const costOf = ({ listPrice, limitedTo, credits }: Call): Cost =>
  typeof listPrice === "number" ? { listed: listPrice, reported: credits } : { limit: limitedTo, reported: credits };

/**
 * What a call is likely to cost, if the replies say. With no listed price, that is what the last such call cost. Otherwise it
 * is the middle cost of those at its price, or else the list's times a factor that they all share.
 */
export function likelyPriceOf(costs: Costs, listPrice: number | undefined): number | undefined {
  if (listPrice === undefined) return costs.findLast(({ listed }) => listed === undefined)?.reported;
  const comparable = costs.flatMap(({ listed, reported }) =>
    listed !== undefined && Number.isInteger(listed) ? { listed, reported } : [],
  );
  const alike = comparable.filter(({ listed }) => listed === listPrice).slice(-LATEST_REPLIES);
  if (alike.length >= FEWEST_REPLIES) {
    const sorted = alike.map(({ reported }) => reported).sort((a, b) => a - b);
    return sorted[Math.floor(sorted.length / 2)];
  }
  const factors = comparable.slice(-LATEST_REPLIES).map(({ listed, reported }) => reported / listed);
  const [factor = 1] = factors;
  const isShared = factors.length >= FEWEST_REPLIES && factors.every((each) => each === factor);
  return isShared ? roundCredits(listPrice * factor) : undefined;
}

/** The most that a call with this bound, or with none, would cost by the same replies. One dear reply is enough to raise it. */
export function dearestPriceOf(costs: Costs, bound: number | undefined): number {
  const prices = costs.flatMap((cost) => {
    const itsBound = cost.listed ?? cost.limit;
    if (bound === undefined) return itsBound === undefined ? cost.reported : [];
    return itsBound && cost.reported > Math.ceil(itsBound) ? (bound * cost.reported) / itsBound : [];
  });
  return roundCredits(Math.max(bound ?? LEAST_PRICE, highest(prices)));
}

/** Undefined where the list's price stands. A job's cost comes with its polls. */
export function expectedPriceOf(costs: Costs, { listPrice, job }: Call): number | undefined {
  if (listPrice === "free" || job) return undefined;
  const price = likelyPriceOf(costs, listPrice);
  return price === listPrice ? undefined : price;
}

export function atPrice<Priced extends Call>(call: Priced, expectedPrice: number | undefined): Priced {
  if (expectedPrice === undefined) return call;
  return { ...call, expectedPrice, credits: call.costBasis === "price-list" ? expectedPrice : call.credits };
}
