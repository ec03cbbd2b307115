import type { Definition } from "./definition";

type Endpoints = NonNullable<Definition["endpoints"]>;

const DEAR_FORMATS = ["json", "extract", "question", "query", "highlights", "audio", "video"];

/** `within` leads to the scrape's options in a request that has others too. */
const scrapeExtras = (within = ""): Endpoints[number]["extras"] => [
  ...DEAR_FORMATS.map((format) => ({ when: { [`${within}formats`]: format }, price: 4 })),
  { when: { [`${within}redactPII`]: true }, price: 4 },
  { when: { zeroDataRetention: true }, price: 1 },
];
const SCRAPE_EXTRAS = scrapeExtras();
const eachPageUpTo = (limit: number) => ({
  price: 1,
  per: { option: "limit", default: limit },
  extras: scrapeExtras("scrapeOptions."),
});
const EACH_TEN_RESULTS = { price: 2, per: { option: "limit", every: 10 } };

const PAGE_COST = { body: "data.metadata.creditsUsed" };
const SESSION_COST = { body: "creditsBilled" };
const EACH_URL = { price: 1, per: { option: "urls" }, extras: SCRAPE_EXTRAS };

const free = (...routes: string[]): Endpoints => routes.map((route) => ({ route, price: 0 }));

/** Each poll repeats the job's total so far. */
const job = (path: string, pricing = {}): Endpoints => [
  { route: `POST ${path}`, startsJob: "job", ...pricing },
  { route: `GET ${path}/{id}`, price: 0, followsJob: "job" },
  { route: `DELETE ${path}/{id}`, price: 0, endsJob: "job" },
  ...free(`GET|DELETE ${path}/{id}/*`),
];

function endpointsOf(version: string, usage: { left: string; renews: string; planSize: string }): Endpoints {
  const { left, ...plan } = usage;
  const scrape = { route: `POST ${version}/scrape`, cost: [PAGE_COST, { body: "data.creditsCost" }] };
  return [
    // A call of a tool, which has a price of its own.
    { ...scrape, when: { alexandria: true } },
    { ...scrape, price: 1, extras: SCRAPE_EXTRAS },
    { route: `POST ${version}/map`, price: 1 },
    // Each result is then scraped and charged too. The limit is for each source.
    { route: `POST ${version}/search`, when: { scrapeOptions: true, sources: true } },
    { route: `POST ${version}/search`, when: { scrapeOptions: true }, bound: [EACH_TEN_RESULTS, eachPageUpTo(10)] },
    { route: `POST ${version}/search`, ...EACH_TEN_RESULTS },
    { route: `POST ${version}/batch/scrape`, when: { appendToId: true }, followsJob: "job", ...EACH_URL },
    ...job(`${version}/batch/scrape`, EACH_URL),
    ...job(`${version}/crawl`, { bound: eachPageUpTo(10_000) }),
    ...job(`${version}/extract`),
    { route: `GET ${version}/team/credit-usage`, price: 0, balance: { body: left }, ...plan, hasOwnRate: true },
    ...free(`GET ${version}/team/*`, `GET ${version}/concurrency-check`, `GET ${version}/scrape/{id}`),
  ];
}

const ONLY_IN_V2: Endpoints = [
  ...job("/v2/agent", { bound: { price: 1, per: { option: "maxCredits", default: 2_500 } } }),
  { route: "POST /v2/parse", cost: PAGE_COST },
  { route: "GET|POST /v2/search/developer", price: 2, per: { option: "k", every: 10 } },
  // A session is billed by the minute, whatever is done in it, and only its end names the cost.
  { route: "POST /v2/browser", startsJob: "session" },
  { route: "DELETE /v2/browser/{id}", price: 0, endsJob: "session", cost: SESSION_COST },
  { route: "POST /v2/scrape/{job}/interact", startsJob: "session" },
  { route: "DELETE /v2/scrape/{job}/interact", price: 0, endsJob: "session", cost: SESSION_COST },
  ...free("POST /v2/browser/{id}/execute", "GET /v2/browser", "GET /v2/agent", "GET /v2/parse/formats"),
  ...free("POST /v2/feedback", "POST /v2/search/{id}/feedback"),
  ...free("GET|POST /v2/monitor", "GET|PATCH|DELETE /v2/monitor/{id}", "GET /v2/monitor/{id}/*"),
  // No price is published for these.
  { route: "POST /v2/monitor/{id}/run" },
  { route: "POST /v2/crawl/params-preview" },
  { route: "POST /v2/search/gov" },
  { route: "GET /v2/search/*" },
];

export const firecrawl: Definition = {
  id: "firecrawl",
  name: "Firecrawl",
  base: "https://api.firecrawl.dev",
  site: "https://www.firecrawl.dev/app",
  keyPrefix: "fc-",
  cost: { body: "creditsUsed" },
  usage: "/v2/team/credit-usage",
  // Not documented. Allowing for a lag that is not there only delays a figure, while missing one would invent a top-up.
  balanceLagSeconds: 90,
  mayPassZero: true,
  endpoints: [
    ...endpointsOf("/v2", {
      left: "data.remainingCredits",
      renews: "data.billingPeriodEnd",
      planSize: "data.planCredits",
    }),
    ...ONLY_IN_V2,
    ...endpointsOf("/v1", {
      left: "data.remaining_credits",
      renews: "data.billing_period_end",
      planSize: "data.plan_credits",
    }),
    ...job("/v1/deep-research"),
    ...job("/v1/llmstxt"),
  ],
  jobs: { id: "id", status: "status", ended: ["completed", "failed", "cancelled"] },
  error: "error",
  refusals: [
    { status: 429, says: "concurren", cause: "concurrency" },
    { status: 429, says: "rate limit", cause: "rate" },
  ],
  ratesByEndpoint: { countAfter: "Consumed (req/min):" },
  serverErrorsAreFree: true,
  rateSeconds: 60,
  advice: { "out-of-credits": "Upgrade, turn on pay-as-you-go, or give a crawl a lower limit." },
};
