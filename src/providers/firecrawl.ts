import type { Definition } from "./definition";

type Endpoints = NonNullable<Definition["endpoints"]>;

const SCRAPE_EXTRAS: Endpoints[number]["extras"] = [
  ...["json", "question", "query", "highlights", "audio", "video"].map((formats) => ({ when: { formats }, price: 4 })),
  { when: { redactPII: true }, price: 4 },
  { when: { zeroDataRetention: true }, price: 1 },
];

/** Each poll repeats the job's total so far. */
const job = (path: string, pricing = {}): Endpoints => [
  { route: `POST ${path}`, startsJob: "job", ...pricing },
  { route: `GET|DELETE ${path}/{id}`, price: 0, followsJob: "job" },
];

const endpointsOf = (version: string, balancePath: string, renews: string): Endpoints => [
  { route: `POST ${version}/scrape`, price: 1, extras: SCRAPE_EXTRAS, cost: { body: "data.metadata.creditsUsed" } },
  { route: `POST ${version}/map`, price: 1 },
  // Each result is then scraped and charged too.
  { route: `POST ${version}/search`, when: { scrapeOptions: true } },
  { route: `POST ${version}/search`, price: 2, per: { option: "limit", every: 10 } },
  { route: `GET ${version}/search/*` },
  ...job(`${version}/batch/scrape`, { price: 1, per: { option: "urls" } }),
  ...["crawl", "extract", "agent"].flatMap((name) => job(`${version}/${name}`)),
  { route: `GET ${version}/team/credit-usage`, price: 0, balance: { body: balancePath }, renews },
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
    ...endpointsOf("/v2", "data.remainingCredits", "data.billingPeriodEnd"),
    ...endpointsOf("/v1", "data.remaining_credits", "data.billing_period_end"),
    { route: "GET /*", price: 0 },
  ],
  jobs: { id: "id", status: "status", ended: ["completed", "failed", "cancelled"] },
  error: "error",
  refusals: [
    { status: 429, says: "concurren", cause: "concurrency" },
    { status: 429, says: "rate limit", cause: "rate" },
  ],
  advice: {
    "out-of-credits": "Upgrade, or turn on pay-as-you-go. A crawl with a lower limit may still fit.",
    rate: "Each endpoint has a limit of its own, by the minute. Wait as long as the reply asks.",
  },
};
