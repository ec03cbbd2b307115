import type { BodyFacts, Cause, Fields, Provider } from "./provider";
import { asAmount, asBalance, asCost, asId, asIds, asText, isOn } from "./values";

const CREDITS_PER_PAGE = 2;

const THROTTLES = new Map<unknown, { cause: Cause; limitField: string }>([
  ["rate_limit_per_min", { cause: "rate", limitField: "error.details.limit_per_min" }],
  ["max_concurrent_requests", { cause: "concurrency", limitField: "error.details.max_concurrent" }],
  ["sb_runs_per_month", { cause: "run-quota", limitField: "error.details.limit" }],
]);

/** A run is charged on completion only, so its cost is unknown while it goes on. */
function readRun(fields: Fields): BodyFacts["job"] {
  const ids = asIds(fields["data.run_id"], fields["data.id"]);
  const status = fields["data.run_status"];
  if (status === "failed" || status === "cancelled") return { ids, credits: 0 };
  if (status !== "completed") return { ids, pending: true };
  const credits = asCost(fields["data.credits_used"]);
  const pages = asCost(fields["data.pages_extracted"]);
  if (credits !== undefined || pages === undefined) return { ids, credits };
  return { ids, credits: pages * CREDITS_PER_PAGE, estimated: true };
}

function readRunQuota(fields: Fields): BodyFacts["runs"] {
  const refused = fields["error.details.reason"] === "sb_runs_per_month";
  const used = asAmount(fields[refused ? "error.details.used" : "data.runs_used_30d"]);
  const limit = asAmount(fields[refused ? "error.details.limit" : "data.runs_per_month_cap"]);
  if (used === undefined || limit === undefined) return undefined;
  if (refused) return { used, limit };
  const schedulesAllowed = fields["data.schedules_allowed"];
  return {
    used,
    limit,
    pagesPerRun: asAmount(fields["data.pages_per_run_cap"]),
    schedules: asAmount(fields["data.schedules_count"]),
    schedulesAllowed: schedulesAllowed === undefined ? undefined : isOn(schedulesAllowed),
  };
}

export const webscrape: Provider = {
  id: "webscrape",
  name: "webscrape.ai",
  origin: "https://api.webscrape.ai",
  basePath: "/v1",
  ownHosts: ["webscrape.ai"],
  accountUrl: "https://webscrape.ai/app",
  keyPlaces: [{ header: "x-api-key" }],
  keyPrefix: "wsg_",
  requestIdHeader: "x-request-id",
  repeatsRequestId: true,
  rateWindowMs: 60_000,
  serverErrorsAreFree: true,
  balanceLagMs: 0,
  usage: { path: "/smartbrowse/usage", takesSlot: false },
  endpoints: [
    { route: "POST /scrape", price: ({ stealth }) => (isOn(stealth) ? 3 : 1) },
    { route: "POST /smartscraper", price: ({ stealth }) => (isOn(stealth) ? 10 : 5) },
    { route: "POST /smartbrowse/recipes/{id}/run", job: { kind: "run", role: "start" }, takesRun: true },
    { route: "GET /smartbrowse/runs/{id}", price: "free", slots: () => 0, job: { kind: "run", role: "follow" } },
    { route: "GET /smartbrowse/usage", price: "free", slots: () => 0 },
  ],
  fields: [
    "credits_used",
    "credits_remaining",
    "request_id",
    "error",
    "error.code",
    "error.message",
    "data.run_id",
    "data.id",
    "data.run_status",
    "data.credits_used",
    "data.pages_extracted",
    "data.runs_used_30d",
    "data.runs_per_month_cap",
    "data.pages_per_run_cap",
    "data.schedules_count",
    "data.schedules_allowed",
    "error.details.reason",
    "error.details.limit_per_min",
    "error.details.max_concurrent",
    "error.details.used",
    "error.details.limit",
    "error.details.balance",
  ],
  paidFields: ["credits_used", "credits_remaining"],
  readBody: (fields) => ({
    credits: asCost(fields.credits_used),
    balance: asBalance(fields.credits_remaining ?? fields["error.details.balance"]),
    requestId: asId(fields.request_id),
    job: readRun(fields),
    runs: readRunQuota(fields),
  }),
  readRefusal({ status, fields }) {
    const code = fields["error.code"];
    const message = asText(fields["error.message"] ?? fields.error);
    const throttle = THROTTLES.get(fields["error.details.reason"]);
    if (status === 429 && throttle) {
      return { cause: throttle.cause, limit: asAmount(fields[throttle.limitField]), message };
    }
    if (status === 429) return { cause: "throttled", message };
    if (status === 402) {
      return { cause: code === "email_verification_required" ? "account" : "out-of-credits", message };
    }
    if (status === 409 && code === "account_deletion_pending") return { cause: "account" };
    if (status === 403 && (code ?? message) !== undefined) return { cause: "account" };
    return undefined;
  },
  errorBody: (message, isThrottle) => ({
    status: "error",
    error: { code: isThrottle ? "rate_limited" : "insufficient_credits", message },
  }),
  limitWindowMs: 60_000,
  advice: { account: "Do not retry until you have checked the account for an unverified email or a pending deletion." },
  clients: [
    { name: "Node SDK", setting: "baseUrl", path: "/webscrape/v1" },
    { name: "Python SDK", setting: "base_url", path: "/webscrape/v1" },
  ],
};
