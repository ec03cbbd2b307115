// What a life asks of each provider, and where it finds the answers.

const many = (count, name) => Array.from({ length: count }, (_, index) => `${name}${index}`);

/** By size, from 0 to 3. */
export const PAID = {
  scout: (size, name) => ["/search", { queries: many([1, 3, 40, 600][size], name) }],
  webscrape: (size) => [size > 1 ? "/smartscraper" : "/scrape", { stealth: size % 2 === 1 }],
  serpex: (size, name) => ["/search", { q: name, include_content: size > 1, content_results: size > 2 ? 10 : 5 }],
  acme: (size, name) => ["/search", { queries: many([1, 2, 5, 20][size], name) }],
  firecrawl: (size, name) =>
    size > 1
      ? ["/v2/search", { query: name, limit: 50 * size }]
      : ["/v2/scrape", { url: name, formats: size ? ["json"] : [] }],
};

/** One call that costs about this much, where a provider has such a call. */
export const COSTING = {
  scout: (credits, name) => ["/search", { queries: many(credits, name) }],
  acme: (credits, name) => ["/search", { queries: many(Math.ceil(credits / 2), name) }],
  firecrawl: (credits, name) => ["/v2/search", { query: name, limit: 5 * credits }],
};

export const JOBS = {
  scout: { start: ["/task", {}], poll: ({ task_id }) => `/tasks/${task_id}` },
  webscrape: { start: ["/smartbrowse/recipes/shop/run", {}], poll: ({ data }) => `/smartbrowse/runs/${data.run_id}` },
  firecrawl: { start: ["/v2/crawl", { limit: 100 }], poll: ({ id }) => `/v2/crawl/${id}` },
};

export const batchOf = (urls) => ({
  start: ["/v2/batch/scrape", { urls: many(urls, "https://example.com/") }],
  poll: ({ id }) => `/v2/batch/scrape/${id}`,
});

export const USAGE = { webscrape: "/smartbrowse/usage", serpex: "/usage", firecrawl: "/v2/team/credit-usage" };

/** How far behind the product takes each reading to be. */
export const LAG_MS = { serpex: 90_000, firecrawl: 90_000 };

export const balanceIn = (json) =>
  json.credits_remaining ??
  json.error?.details?.balance ??
  json.credits?.balance ??
  json.remainingCredits ??
  json.data?.remainingCredits;

export const hasEnded = (json) => ["completed", "failed"].includes(json.data?.run_status ?? json.status);
