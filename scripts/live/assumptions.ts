/** A JSON path, or a header's name after `header `. Numbers may come as text, and a date must be one that can be read. */
export type Fields = Record<string, "number" | "text" | "date">;

/** What the product takes a provider's replies to hold. */
export interface Assumptions {
  provider: string;
  keyVariable: string;
  /** The cheapest call: a POST if it has a body. */
  call: { path: string; body?: object; fields: Fields };
  reading?: Fields;
}

const PAGE = "https://example.com/";
const QUERY = "quota watch";

export const ASSUMPTIONS: Assumptions[] = [
  {
    provider: "scout",
    keyVariable: "SCOUT_API_KEY",
    call: { path: "/search", body: { queries: [QUERY] }, fields: { credits: "number", "header x-request-id": "text" } },
  },
  {
    provider: "webscrape",
    keyVariable: "WEBSCRAPE_API_KEY",
    call: {
      path: "/scrape",
      body: { website_url: PAGE },
      fields: {
        credits_used: "number",
        credits_remaining: "number",
        request_id: "text",
        "header x-request-id": "text",
      },
    },
    reading: { credits_remaining: "number", "data.runs_used_30d": "number", "data.runs_per_month_cap": "number" },
  },
  {
    provider: "serpex",
    keyVariable: "SERPEX_API_KEY",
    call: {
      path: "/search",
      body: { q: QUERY },
      fields: { "metadata.credits_used": "number", id: "text", "header x-ratelimit-limit": "number" },
    },
    reading: { "credits.balance": "number", organization_id: "text" },
  },
  {
    provider: "firecrawl",
    keyVariable: "FIRECRAWL_API_KEY",
    call: { path: "/v2/scrape", body: { url: PAGE }, fields: { "data.metadata.creditsUsed": "number" } },
    reading: { "data.remainingCredits": "number", "data.planCredits": "number", "data.billingPeriodEnd": "date" },
  },
  {
    provider: "tavily",
    keyVariable: "TAVILY_API_KEY",
    call: {
      path: "/search",
      body: { query: QUERY, include_usage: true },
      fields: { "usage.credits": "number", request_id: "text" },
    },
    reading: {
      "account.plan_limit": "number",
      "account.plan_usage": "number",
      "account.paygo_usage": "number",
      "key.usage": "number",
    },
  },
  {
    provider: "serpapi",
    keyVariable: "SERPAPI_API_KEY",
    call: { path: `/search.json?q=${encodeURIComponent(QUERY)}`, fields: { "search_metadata.id": "text" } },
    reading: { total_searches_left: "number", searches_per_month: "number", plan_renewal_date: "date" },
  },
  {
    provider: "scrapingbee",
    keyVariable: "SCRAPINGBEE_API_KEY",
    call: { path: `/?render_js=false&url=${encodeURIComponent(PAGE)}`, fields: { "header spb-cost": "number" } },
    reading: { max_api_credit: "number", used_api_credit: "number", renewal_subscription_date: "date" },
  },
];
