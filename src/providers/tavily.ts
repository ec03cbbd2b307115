import type { Definition } from "./definition";

export const tavily: Definition = {
  id: "tavily",
  name: "Tavily",
  base: "https://api.tavily.com",
  site: "https://app.tavily.com",
  key: [{ header: "authorization" }, { body: "api_key" }],
  keyPrefix: "tvly-",
  // Only where the request has `include_usage`.
  cost: { body: "usage.credits" },
  requestId: { body: "request_id" },
  usage: "/usage",
  // Not documented. Allowing for a lag that is not there only delays a figure, while missing one would invent a top-up.
  balanceLagSeconds: 90,
  mayPassZero: true,
  endpoints: [
    { route: "POST /search", price: 1, extras: [{ when: { search_depth: "advanced" }, price: 1 }] },
    // A credit falls due with each fifth page, across calls.
    {
      route: "POST /extract",
      price: 0.2,
      per: { option: "urls" },
      extras: [{ when: { extract_depth: "advanced" }, price: 0.2 }],
    },
    { route: "POST /crawl" },
    { route: "POST /map" },
    { route: "POST /research", startsJob: "research" },
    { route: "GET /research/{id}", price: 0, followsJob: "research" },
    { route: "GET /usage", price: 0, balance: { body: "account.plan_limit", less: "account.plan_usage" } },
  ],
  jobs: { id: "request_id", status: "status", ended: ["completed", "failed"] },
  error: "detail.error",
  outOfCredits: [432, 433],
  refusals: [{ status: 429, cause: "rate" }],
  advice: {
    "out-of-credits": "The limit of the plan, the key or pay-as-you-go is reached. Raise it. Retrying will not help.",
    rate: "Wait as long as the reply asks. A development key allows 100 calls a minute, and a production key 1,000.",
  },
};
