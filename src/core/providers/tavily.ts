import type { Definition } from "./definition";

const costWhen = { include_usage: true };
const SEARCH = { route: "POST /search", costWhen };
const pagesOfCrawl = (every: number) => ({ option: "limit", every, default: 50 });
const MAPPING = { price: 1, per: pagesOfCrawl(10), extras: [{ when: { instructions: true }, price: 1 }] };
const EXTRACTING = { price: 1, per: pagesOfCrawl(5), extras: [{ when: { extract_depth: "advanced" }, price: 1 }] };

export const tavily: Definition = {
  id: "tavily",
  name: "Tavily",
  base: "https://api.tavily.com",
  site: "https://app.tavily.com",
  key: [{ header: "authorization" }, { body: "api_key" }],
  keyPrefix: "tvly-",
  cost: { body: "usage.credits" },
  requestId: { body: "request_id" },
  usage: "/usage",
  // Not documented. Allowing for a lag that is not there only delays a figure, while missing one would invent a top-up.
  balanceLagSeconds: 90,
  mayPassZero: true,
  endpoints: [
    { ...SEARCH, when: { search_depth: "advanced" }, price: 2 },
    { ...SEARCH, when: { search_depth: true }, price: 1 },
    // Tavily then picks the depth, and with it a price of 1 or 2.
    { ...SEARCH, when: { auto_parameters: true }, bound: { price: 2 } },
    { ...SEARCH, price: 1 },
    // A credit falls due with each fifth page, across calls.
    {
      route: "POST /extract",
      costWhen,
      price: 0.2,
      per: { option: "urls" },
      extras: [{ when: { extract_depth: "advanced" }, price: 0.2 }],
    },
    { route: "POST /crawl", costWhen, bound: [MAPPING, EXTRACTING] },
    { route: "POST /map", costWhen, bound: MAPPING },
    { route: "POST /research", startsJob: "research" },
    { route: "GET /research/{id}", price: 0, followsJob: "research" },
    { route: "POST /feedback", price: 0 },
    {
      route: "GET /usage",
      price: 0,
      balance: { body: "account.plan_limit", less: "account.plan_usage" },
      planSize: "account.plan_limit",
      overage: { used: "account.paygo_usage", limit: "account.paygo_limit" },
      keyLimit: { used: "key.usage", limit: "key.limit" },
      hasOwnRate: true,
    },
  ],
  jobs: { id: "request_id", status: "status", ended: ["completed", "failed"] },
  error: "detail.error",
  outOfCredits: [432, 433],
  refusals: [{ status: 429, cause: "rate" }],
  rateSeconds: 60,
  advice: { "out-of-credits": "Raise the limit of the plan, the key or pay-as-you-go, since retrying will not help." },
};
