import type { Call } from "../../records/call";
import type { EndpointNews, Key } from "../../records/key";
import { isSuccess } from "../../records/outcome";
import { costOf, expectedPriceOf, withCost } from "../../records/prices";
import type { Store } from "../../records/store";

// Price lists go stale and replies change, so each key notes what its endpoints' replies have lately said of their cost.

const MAX_ENDPOINTS = 30;

const newsOf = (key: Key | undefined, endpoint: string) => key?.endpoints?.find((news) => news.endpoint === endpoint);

/** What a new call is expected to cost, where the list has no price or replies have lately differed from it. */
export function expectedPriceFor(store: Store, call: Call): number | undefined {
  const [latest] = store
    .inMemory("keys")
    .flatMap((key) => (key.provider === call.provider && newsOf(key, call.endpoint)) || [])
    .sort((a, b) => b.at - a.at);
  return latest?.costs && expectedPriceOf(latest.costs, call);
}

/** Undefined if the call teaches nothing that `before` had not. */
function newsFrom(call: Call, before: Call | undefined, known: EndpointNews | undefined): EndpointNews | undefined {
  const { unlisted, endpoint, listPrice, costBasis, endedAt: at = 0 } = call;
  if (!isSuccess(call.status) || call.job || listPrice === "free") return undefined;
  if (unlisted) return { endpoint: unlisted, at, isUnlisted: true };
  if (endpoint === "other" || before?.costBasis === "reported") return undefined;
  if (costBasis !== "reported") {
    const hasJustBeenRead = call.body !== undefined && before?.body === undefined;
    return known && hasJustBeenRead && !call.asksNoCost ? { ...known, at, silent: (known.silent ?? 0) + 1 } : undefined;
  }
  return { endpoint, at, costs: withCost(known?.costs ?? [], costOf(call)) };
}

/** The key's news of its endpoints, with what this call adds. */
export function endpointNewsAfter(key: Key, call: Call, before: Call | undefined): Key["endpoints"] {
  const news = newsFrom(call, before, newsOf(key, call.endpoint));
  if (!news) return key.endpoints;
  const others = key.endpoints?.filter(({ endpoint }) => endpoint !== news.endpoint) ?? [];
  return [...others, news].slice(-MAX_ENDPOINTS);
}
