import type { ProviderChange } from "../../figures/figures";
import { type Context, knownKeys } from "../../records/context";
import type { EndpointNews } from "../../records/key";
import { FEWEST_REPLIES, likelyPriceOf } from "../../records/prices";
import { groupBy } from "../../utilities/lists";
import { DAY_MS, toIso } from "../../utilities/time";

const SHOWN_FOR_MS = 30 * DAY_MS;

function changeIn({ costs = [], silent = 0, isUnlisted }: EndpointNews) {
  if (isUnlisted) return { kind: "unlisted" } as const;
  if (silent >= FEWEST_REPLIES) return { kind: "no-cost" } as const;
  const listed = costs.findLast((cost) => cost.listed !== undefined)?.listed ?? 0;
  const reported = likelyPriceOf(costs, listed) ?? listed;
  return reported === listed ? undefined : ({ kind: "price", listed, reported } as const);
}

/** Where the providers' latest replies differ from what is known of them. */
export function changesOf(context: Context): ProviderChange[] {
  const all = knownKeys(context).flatMap(({ provider, endpoints = [] }) =>
    endpoints.map((news) => ({ provider, news })),
  );
  const recent = all.filter(({ news }) => context.now - news.at < SHOWN_FOR_MS).sort((a, b) => b.news.at - a.news.at);
  const byEndpoint = groupBy(recent, ({ provider, news }) => `${provider} ${news.endpoint}`);
  return [...byEndpoint.values()].flatMap(([{ provider, news }]) => {
    const change = changeIn(news);
    const providerName = context.providers.get(provider)?.name ?? provider;
    return change ? { provider, providerName, endpoint: news.endpoint, lastAt: toIso(news.at), ...change } : [];
  });
}
