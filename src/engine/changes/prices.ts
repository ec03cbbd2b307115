import { roundCredits } from "../../utilities/lists";
import type { Call } from "../records/call";
import type { EndpointNews, Key } from "../records/key";
import { isSuccess } from "../records/outcome";
import { expectedPriceOf } from "../records/prices";
import type { Store } from "../records/store";

// Price lists go stale and replies change, so each key notes what its endpoints' replies have lately said of their cost.

const COSTS_KEPT = 8;
const MAX_ENDPOINTS = 30;

const newsOf = (key: Key | undefined, endpoint: string) => key?.endpoints?.find((news) => news.endpoint === endpoint);

/** What a new call is expected to cost, where the list has no price or replies have lately differed from it. */
export function expectedPriceFor(store: Store, { provider, endpoint, listPrice, job }: Call): number | undefined {
  if (listPrice === "free" || job) return undefined;
  const [latest] = store
    .inMemory("keys")
    .flatMap((key) => (key.provider === provider && newsOf(key, endpoint)) || [])
    .sort((a, b) => b.at - a.at);
  if (listPrice === undefined) return latest?.lastCost;
  const price = latest?.costs && expectedPriceOf(latest.costs, listPrice);
  return price === undefined || price === listPrice ? undefined : roundCredits(price);
}

/** Undefined if the call teaches nothing that `before` had not. */
function newsFrom(call: Call, before: Call | undefined, known: EndpointNews | undefined): EndpointNews | undefined {
  const { unlisted, endpoint, listPrice, credits, costBasis, endedAt: at = 0 } = call;
  if (!isSuccess(call.status) || call.job || listPrice === "free") return undefined;
  if (unlisted) return { endpoint: unlisted, at, isUnlisted: true };
  if (endpoint === "other" || before?.costBasis === "reported") return undefined;
  if (costBasis !== "reported") {
    const hasJustBeenRead = call.body !== undefined && before?.body === undefined;
    return known && hasJustBeenRead && !call.asksNoCost ? { ...known, at, silent: (known.silent ?? 0) + 1 } : undefined;
  }
  // A free repeat says nothing of the price, nor does one call where a credit falls due only now and then.
  const isComparable = listPrice !== undefined && Number.isInteger(listPrice) && listPrice > 0 && credits > 0;
  const costs = [...(known?.costs ?? []), ...(isComparable ? [{ listed: listPrice, reported: credits }] : [])];
  const latest = costs.slice(-COSTS_KEPT);
  const differs = latest.some(({ listed, reported }) => listed !== reported);
  const lastCost = listPrice === undefined && credits > 0 ? credits : known?.lastCost;
  return { endpoint, at, costs: differs ? latest : undefined, lastCost };
}

export function noteEndpointNews(store: Store, call: Call, before: Call | undefined): void {
  const key = store.peek("keys", call.keyId);
  const news = newsFrom(call, before, newsOf(key, call.endpoint));
  if (!key || !news) return;
  const others = key.endpoints?.filter(({ endpoint }) => endpoint !== news.endpoint) ?? [];
  store.put("keys", { ...key, endpoints: [...others, news].slice(-MAX_ENDPOINTS) });
}
