import type { Definition } from "./definition";

type Endpoints = NonNullable<Definition["endpoints"]>;
type Extras = NonNullable<Endpoints[number]["extras"]>;

const DEAR_FORMATS = ["json", "extract", "question", "query", "highlights", "audio", "video"];
const DEAR_OPTIONS = ["redactPII", "lockdown", "checkPromptInjection"];

/** `within` leads to the scrape's options in a request that has others too. */
const scrapeExtras = (within = ""): Extras => [
  ...DEAR_FORMATS.map((format) => ({ when: { [`${within}formats`]: format }, price: 4 })),
  ...DEAR_OPTIONS.map((option) => ({ when: { [within + option]: true }, price: 4 })),
  // Less once Firecrawl has written the page's script.
  { when: { [`${within}formats`]: "deterministicJson" }, price: 9 },
  { when: { [`${within}threatProtection.mode`]: "normal" }, price: 2 },
  ...[...new Set(["", within])].map((place) => ({ when: { [`${place}zeroDataRetention`]: true }, price: 1 })),
];
const ofPagesAtX = (option: string) => ({ at: { option, hosts: ["x.com", "twitter.com"] }, price: 29 });

const EACH_URL = { price: 1, per: { option: "urls" }, extras: [...scrapeExtras(), ofPagesAtX("urls")] };
const EACH_CRAWLED_PAGE = {
  price: 1,
  per: { option: "limit", default: 10_000 },
  extras: [...scrapeExtras("scrapeOptions."), ofPagesAtX("url")],
};
const RESULTS = { option: "limit", times: "sources", default: 10 };
const EACH_TEN_RESULTS = {
  price: 2,
  per: { ...RESULTS, every: 10 },
  extras: [{ when: { enterprise: "zdr" }, price: 8 }],
};
const EACH_SCRAPED_RESULT = { price: 1, per: RESULTS, extras: scrapeExtras("scrapeOptions.") };

const PAGE_COST = { body: "data.metadata.creditsUsed" };
const SESSION_COST = { body: "creditsBilled" };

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
    // A tool has a price of its own, and an agent is billed by its work.
    { ...scrape, when: { alexandria: true } },
    { ...scrape, when: { agent: true } },
    { ...scrape, price: 1, extras: [...scrapeExtras(), ofPagesAtX("url")] },
    { route: `POST ${version}/map`, price: 1 },
    // Each result is then scraped and charged too.
    { route: `POST ${version}/search`, when: { scrapeOptions: true }, bound: [EACH_TEN_RESULTS, EACH_SCRAPED_RESULT] },
    { route: `POST ${version}/search`, ...EACH_TEN_RESULTS },
    { route: `POST ${version}/batch/scrape`, when: { appendToId: true }, followsJob: "job", ...EACH_URL },
    ...job(`${version}/batch/scrape`, EACH_URL),
    ...job(`${version}/crawl`, { bound: EACH_CRAWLED_PAGE }),
    ...job(`${version}/extract`),
    { route: `GET ${version}/team/credit-usage`, price: 0, balance: { body: left }, ...plan, hasOwnRate: true },
    ...free(`GET ${version}/team/*`, `GET ${version}/concurrency-check`, `GET ${version}/scrape/{id}`),
  ];
}

/** A session is billed by the minute, whatever is done in it, and only its end names the cost. */
const session = (path: string): Endpoints => [
  { route: `POST ${path}`, startsJob: "session" },
  { route: `DELETE ${path}/{id}`, price: 0, endsJob: "session", cost: SESSION_COST },
  ...free(`POST ${path}/{id}/execute`, `GET ${path}`),
];

const ONLY_IN_V2: Endpoints = [
  ...job("/v2/agent", { bound: { price: 1, per: { option: "maxCredits", default: 2_500 } } }),
  { route: "POST /v2/parse", cost: PAGE_COST },
  { route: "GET|POST /v2/search/developer", price: 2, per: { option: "k", every: 10 } },
  // The npm SDK says the first, and the API's reference the second.
  ...session("/v2/browser"),
  ...session("/v2/interact"),
  { route: "POST /v2/scrape/{job}/interact", startsJob: "session" },
  { route: "DELETE /v2/scrape/{job}/interact", price: 0, endsJob: "session", cost: SESSION_COST },
  ...free("GET /v2/agent", "GET /v2/parse/formats"),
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
