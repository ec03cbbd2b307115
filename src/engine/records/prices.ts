import type { EndpointNews } from "./key";

/** Fewer replies could be a call's own oddity, such as a long PDF. */
export const FEWEST_REPLIES = 3;
const LATEST_REPLIES = 5;

type Costs = NonNullable<EndpointNews["costs"]>;

/**
 * What a call at a listed price is likely to cost, by an endpoint's latest replies: the middle one of those at that price,
 * or else the list's times a factor that they all share. Undefined if they do not say.
 */
export function expectedPriceOf(costs: Costs, listPrice: number): number | undefined {
  const alike = costs.filter(({ listed }) => listed === listPrice).slice(-LATEST_REPLIES);
  if (alike.length >= FEWEST_REPLIES) {
    const sorted = alike.map(({ reported }) => reported).sort((a, b) => a - b);
    return sorted[Math.floor(sorted.length / 2)];
  }
  const factors = costs.slice(-LATEST_REPLIES).map(({ listed, reported }) => reported / listed);
  const [factor = 1] = factors;
  return factors.length >= FEWEST_REPLIES && factors.every((each) => each === factor) ? listPrice * factor : undefined;
}
