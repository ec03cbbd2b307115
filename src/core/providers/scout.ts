import type { Endpoint, Provider } from "./provider";
import { asCost, asIds, asText, entryCount, isOff } from "./values";

const starts = (kind: string, paths: string[]): Endpoint[] =>
  paths.map((path) => ({ route: `POST ${path}`, job: { kind, role: "start" } }));

const follows = (kind: string, collections: string[]): Endpoint[] =>
  collections.flatMap((path): Endpoint[] => {
    const job = { kind, role: "follow" } as const;
    return [
      { route: `GET ${path}`, price: "free" },
      { route: `GET|DELETE ${path}/{id}`, price: "free", job },
      { route: `GET ${path}/{id}/events`, price: "free", job },
      { route: `GET ${path}/{id}/*`, price: "free", job },
      { route: `POST ${path}/{id}/cancel`, price: "free", job },
      { route: `POST ${path}/{id}/extend`, job },
      { route: `POST ${path}/{id}/enrich` },
    ];
  });

const under = (path: string, names: string) => [...names.split(" "), "*"].map((name) => `${path}/${name}`);

/** A `*` comes last in its group, for paths that Scout may add. */
const UNPRICED_PATHS = [
  "/ai-query",
  "/company",
  "/products",
  "/monitors/{id}/run",
  ...under("/page", "markdown html screenshot images extract"),
  ...under("/company", "by-email by-name by-ticker simple fonts styleguide logo"),
  ...under("/products", "one"),
  ...under("/site", "crawl map"),
];

const MONITOR_ROUTES = [
  "GET|POST /monitors",
  "GET|PUT|PATCH|DELETE /monitors/{id}",
  "GET /monitors/{id}/events",
  "POST /monitors/{id}/pause",
  "POST /monitors/{id}/resume",
  "GET|POST|PUT|PATCH|DELETE /monitors/{id}/*",
];

const JOB_ID_FIELDS = ["task_id", "run_id", "search_id", "findall_id"];
const ENDED_STATUSES: unknown[] = ["completed", "failed", "cancelled"];
/** A shorter wait is no wait for the next month. */
const QUOTA_WAIT_MS = 3_600_000;

export const scout: Provider = {
  id: "scout",
  name: "Scout",
  origin: "https://core.usescout.sh",
  basePath: "/v1",
  ownHosts: ["platform.usescout.sh", "docs.usescout.sh"],
  accountUrl: "https://platform.usescout.sh",
  keyPlaces: [{ header: "authorization" }],
  keyPrefix: "sk_",
  requestIdHeader: "x-request-id",
  rateWindowMs: 60_000,
  inFlightAdvice: { least: 5, most: 10 },
  serverErrorsAreFree: false,
  costIsAmbiguous: true,
  balanceLagMs: 0,
  plans: [
    { id: "free", name: "Free", monthlyUsd: 0, credits: 1_500, overageUsdPer1000: null },
    { id: "builder", name: "Builder", monthlyUsd: 29, yearlyPlanMonthlyUsd: 23, credits: 5_500, overageUsdPer1000: 9 },
    { id: "scale", name: "Scale", monthlyUsd: 99, yearlyPlanMonthlyUsd: 79, credits: 25_500, overageUsdPer1000: 6 },
  ],
  // The docs and the SDKs name some paths differently, so both spellings are here.
  endpoints: [
    { route: "POST /search", when: ({ depth }) => depth === "deep", job: { kind: "search", role: "start" } },
    { route: "POST /search", price: ({ queries }) => entryCount(queries) },
    { route: "GET|POST /extract", price: ({ urls, objective }) => (objective ? 3 : 2) * entryCount(urls) },
    { route: "POST /chat/completions", price: ({ web_search, tools }) => (isOff(web_search) || isOff(tools) ? 1 : 2) },
    ...starts("task", ["/task", "/tasks/runs", "/jobs", "/jobs/runs"]),
    ...starts("findall", ["/findall", "/lists", "/findall/runs", "/lists/runs"]),
    ...follows("search", ["/searches"]),
    ...follows("task", ["/tasks/runs", "/jobs/runs", "/tasks", "/jobs"]),
    ...follows("findall", ["/findall/runs", "/lists/runs", "/findall", "/lists"]),
    ...UNPRICED_PATHS.map((path) => ({ route: `POST ${path}` })),
    ...MONITOR_ROUTES.map((route): Endpoint => ({ route, price: "free" })),
  ],
  fields: ["credits", "status", "detail", ...JOB_ID_FIELDS],
  paidFields: ["credits"],
  readBody(fields) {
    const credits = asCost(fields.credits);
    const ids = asIds(...JOB_ID_FIELDS.map((name) => fields[name]));
    return { credits, job: { ids, credits, pending: !ENDED_STATUSES.includes(fields.status) } };
  },
  readRefusal({ status, fields, headerWaitMs = QUOTA_WAIT_MS }) {
    const message = asText(fields.detail);
    const isQuota = message !== undefined && headerWaitMs >= QUOTA_WAIT_MS;
    if (status === 402 || (status === 429 && isQuota)) return { cause: "out-of-credits", message };
    if (status === 429 && message !== undefined) return { cause: "throttled", message };
    if (status === 503) return { cause: "overloaded", message };
    if (status === 502) return { cause: "target-unreachable" };
    return undefined;
  },
  errorBody: (detail) => ({ detail }),
  advice: { "out-of-credits": "Wait for the reset or upgrade, since retrying will not help." },
  clients: [
    { name: "Node SDK", setting: "baseURL", path: "/scout" },
    { name: "Python SDK", setting: "base_url", path: "/scout" },
    { name: "MCP server", setting: "SCOUT_BASE_URL", path: "/scout" },
  ],
};
