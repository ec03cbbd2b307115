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

const JOB_ID_FIELDS = ["task_id", "run_id", "search_id", "findall_id"];

export const scout: Provider<"scout"> = {
  id: "scout",
  name: "Scout",
  origin: "https://core.usescout.sh",
  basePath: "/v1",
  ownHosts: ["platform.usescout.sh", "docs.usescout.sh"],
  accountUrl: "https://platform.usescout.sh",
  keyHeaders: ["authorization"],
  keyPrefix: "sk_",
  rateWindowMs: 60_000,
  serverErrorsAreFree: false,
  plans: [
    { id: "free", name: "Free", monthlyUsd: 0, credits: 1_500, overageUsdPer1000: null },
    { id: "builder", name: "Builder", monthlyUsd: 29, credits: 5_500, overageUsdPer1000: 9 },
    { id: "scale", name: "Scale", monthlyUsd: 99, credits: 25_500, overageUsdPer1000: 6 },
  ],
  // The docs and the SDKs name some paths differently, so both spellings are here.
  endpoints: [
    { route: "POST /search", when: ({ depth }) => depth === "deep", job: { kind: "search", role: "start" } },
    { route: "POST /search", price: ({ queries }) => entryCount(queries) },
    { route: "GET|POST /extract", price: ({ urls }) => 2 * entryCount(urls) },
    { route: "POST /chat/completions", price: ({ web_search, tools }) => (isOff(web_search) || isOff(tools) ? 1 : 2) },
    ...starts("task", ["/task", "/tasks/runs", "/jobs", "/jobs/runs"]),
    ...starts("findall", ["/findall", "/lists", "/findall/runs", "/lists/runs"]),
    ...follows("search", ["/searches"]),
    ...follows("task", ["/tasks/runs", "/jobs/runs", "/tasks", "/jobs"]),
    ...follows("findall", ["/findall/runs", "/lists/runs", "/findall", "/lists"]),
    ...["/ai-query", "/page/*", "/company*", "/products*", "/site/*", "/monitors/{id}/run"].map((path) => ({
      route: `POST ${path}`,
    })),
    { route: "GET|POST|PUT|PATCH|DELETE /monitors*", price: "free" },
  ],
  fields: ["credits", "status", "detail", ...JOB_ID_FIELDS],
  readBody(fields) {
    // A job that has cost nothing so far is not free: its cost is still to come.
    const isPending = fields.credits === 0 && (fields.status === "queued" || fields.status === "running");
    const credits = isPending ? undefined : asCost(fields.credits);
    return { credits, job: { ids: asIds(...JOB_ID_FIELDS.map((name) => fields[name])), credits } };
  },
  readRefusal({ status, fields }) {
    const message = asText(fields.detail);
    if (status === 402 || (status === 429 && message !== undefined)) return { cause: "out-of-credits", message };
    if (status === 503) return { cause: "overloaded", message };
    if (status === 502) return { cause: "target-unreachable" };
    return undefined;
  },
  advice: {
    "out-of-credits": "Retrying will not help. Wait for the reset, or upgrade.",
    overloaded:
      "Retry from 1 s, doubling to 30 s, up to 5 times. Keep 5–10 calls in flight, and space out identical queries.",
  },
  clients: [
    { name: "Node SDK", setting: "baseURL", path: "/scout" },
    { name: "Python SDK", setting: "base_url", path: "/scout" },
    { name: "MCP server", setting: "SCOUT_BASE_URL", path: "/scout" },
  ],
};
