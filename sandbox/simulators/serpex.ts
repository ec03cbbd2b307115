import { randomUUID } from "node:crypto";
import type { Reply } from "../servers/exchange";
import type { SimulatedAccount } from "./account";
import { RateWindow } from "./rate-window";
import {
  type ApiCall,
  apiKeyOf,
  bearerOf,
  contentFor,
  isTrue,
  isUnreachable,
  listOf,
  retryAfter,
  type Simulator,
} from "./simulator";

const FREE_REPEAT_MS = 5 * 60_000;
const BY_PAGES: Record<number, { credits: number; slots: number }> = {
  0: { credits: 1, slots: 1 },
  5: { credits: 3, slots: 2 },
  10: { credits: 6, slots: 3 },
};

const refuse = (status: number, error: string, more?: object): Reply => ({ status, json: { error, ...more } });

const pagesAskedFor = ({ include_content, content_results = 5 }: ApiCall["options"]) =>
  isTrue(include_content) ? Number(content_results) : 0;

function serve(account: SimulatedAccount) {
  const second = new RateWindow(1_000);
  const paidAt = new Map<string, number>();
  const isRepeat = (item: string) => account.now() - (paidAt.get(item) ?? -Infinity) < FREE_REPEAT_MS;

  function sell(items: string[], creditsEach: number, describe: (credits: number) => object): Reply {
    const fresh = items.filter((item) => !isRepeat(item));
    const credits = fresh.length * creditsEach;
    if (!account.canPay(credits)) return refuse(402, "Insufficient credits", { remainingCredits: account.balance });
    account.charge(credits);
    for (const item of fresh) paidAt.set(item, account.now());
    return { json: describe(credits) };
  }

  function search(options: ApiCall["options"]): Reply {
    const query = options.q ?? options.query;
    const pages = pagesAskedFor(options);
    // The price goes by the pages delivered, not by those asked for.
    const price = BY_PAGES[isUnreachable(query) ? 0 : pages];
    if (!query || !price) return refuse(400, "Give q, and 5 or 10 as content_results");
    return sell([`search ${pages} ${query}`], price.credits, (credits) => ({
      metadata: { credits_used: credits, from_cache: credits === 0, status: "success" },
      id: randomUUID(),
      query,
      results: [{ title: "A result", url: "https://example.com/", snippet: contentFor(account) }],
    }));
  }

  function crawl(options: ApiCall["options"]): Reply {
    const urls = listOf(options.urls);
    if (urls.length < 1 || urls.length > 10) return refuse(400, "Give 1 to 10 urls");
    const crawled = urls.filter((url) => !isUnreachable(url));
    return sell(crawled, 1, (credits) => ({
      success: true,
      results: crawled.map((url) => ({ url, markdown: contentFor(account) })),
      metadata: {
        total_urls: urls.length,
        successful_crawls: crawled.length,
        credits_used: credits,
        cached_free: crawled.length - credits,
      },
    }));
  }

  function usage(): Reply {
    const { counts } = account;
    counts.usageReads++;
    return {
      json: {
        api_key: "Sandbox key",
        organization_id: account.organizationId,
        period_days: 30,
        statistics: { totalRequests: counts.calls },
        credits: { balance: account.laggingBalance, totalUsed: counts.spent + counts.spentElsewhere },
        recent_requests: [],
      },
    };
  }

  async function dispatch({ route, options }: ApiCall): Promise<Reply> {
    if (route === "GET /usage") return usage();
    await account.work();
    if (route === "GET /search" || route === "POST /search") return search(options);
    return route === "POST /crawl" ? crawl(options) : refuse(404, "Not found");
  }

  return async (call: ApiCall): Promise<Reply> => {
    const limit = account.terms.perSecond;
    const slots = BY_PAGES[pagesAskedFor(call.options)]?.slots ?? 1;
    const { waitMs, remaining } = second.take(slots, limit, account.now());
    const headers: Reply["headers"] = Number.isFinite(limit)
      ? { "x-ratelimit-limit": String(limit), "x-ratelimit-remaining": String(remaining) }
      : {};
    if (waitMs === 0) return { ...(await dispatch(call)), headers };
    const refusal = refuse(429, "Rate limit exceeded", { limit, retryAfterMs: waitMs });
    return { ...refusal, headers: { ...headers, ...retryAfter(waitMs) } };
  };
}

export const serpex: Simulator = {
  keyOf: (request) => bearerOf(request) ?? apiKeyOf(request),
  badKey: refuse(401, "Invalid API key"),
  serve,
};
