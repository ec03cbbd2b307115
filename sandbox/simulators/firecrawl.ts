import { randomUUID } from "node:crypto";
import type { Reply } from "../servers/exchange";
import type { SimulatedAccount } from "./account";
import { firecrawlJobs } from "./firecrawl-jobs";
import { RateWindow } from "./rate-window";
import { type ApiCall, bearerOf, contentFor, isUnreachable, listOf, retryAfter, type Simulator } from "./simulator";

// From docs.firecrawl.dev (billing, rate limits) and the types of @mendable/firecrawl-js 4.52.

const CREDITS_PER_BROWSER_MINUTE = 2;
/** Firecrawl publishes no price for these; this one is the sandbox's own. */
const UNLISTED = {
  route: /^(POST \/(search\/gov|crawl\/params-preview|monitor\/[^/]+\/run)|GET \/search\/.+)$/,
  credits: 3,
};
const JOB_PATH = "(?:crawl|batch/scrape|extract|agent|deep-research|llmstxt)";
const FREE_ROUTES = [
  /^GET \/(team\/.+|concurrency-check|crawl\/active|parse\/formats|browser|interact|agent|agent\/threads\/.+)$/,
  new RegExp(`^(GET|DELETE) /${JOB_PATH}/[^/]+/.+$`),
  /^POST (\/search\/[^/]+)?\/feedback$/,
  /^POST \/(browser|interact)\/[^/]+\/execute$/,
  /^\w+ \/monitor(\/[^/]+(\/checks.*)?)?$/,
];

const refuse = (status: number, error: string): Reply => ({ status, json: { success: false, error } });
const succeed = (json: object): Reply => ({ json: { success: true, ...json } });

const NO_CREDITS = refuse(402, "Insufficient credits to perform this request.");

function serve(account: SimulatedAccount) {
  const { terms } = account;
  /** Each endpoint has a limit of its own. */
  const minutes = new Map<string, RateWindow>();
  const jobs = firecrawlJobs(account);
  /** When each browser session began. */
  const sessions = new Map<string, number>();
  const page = (creditsUsed: number) => ({ markdown: contentFor(account), metadata: { statusCode: 200, creditsUsed } });

  function pageCostOf(options: unknown): number {
    const { formats = [], lockdown, url } = Object(options);
    const isJson = [formats].flat().some((format) => (Object(format).type ?? format) === "json");
    const isAtX = /^https:\/\/(x|twitter)\.com\//.test(url);
    return (1 + (isJson ? 4 : 0) + (lockdown ? 4 : 0) + (isAtX ? 29 : 0)) * terms.priceFactor;
  }

  function sell(credits: number, json: object): Reply {
    if (!account.canPay(credits)) return NO_CREDITS;
    account.charge(credits);
    return succeed(json);
  }

  function start(pages: number, pageCost: number, appendToId?: unknown): Reply {
    if (!account.canPay(pages * pageCost)) return NO_CREDITS;
    const id = jobs.start({ pages, pageCost, appendToId });
    return succeed({ id, url: `https://api.firecrawl.dev/v2/crawl/${id}` });
  }

  function openSession(id: string, json: object): Reply {
    if (!account.canPay(CREDITS_PER_BROWSER_MINUTE)) return NO_CREDITS;
    if (!sessions.has(id)) sessions.set(id, account.now());
    return succeed(json);
  }

  function closeSession(id: string): Reply {
    const openedAt = sessions.get(id);
    if (openedAt === undefined) return refuse(404, "Session not found");
    sessions.delete(id);
    const sessionDurationMs = account.now() - openedAt;
    const creditsBilled = CREDITS_PER_BROWSER_MINUTE * Math.max(1, Math.ceil(sessionDurationMs / 60_000));
    account.charge(creditsBilled);
    return succeed({ sessionDurationMs, creditsBilled });
  }

  function usage(isV1: boolean): Reply {
    account.counts.usageReads++;
    const { balance, planCredits } = account;
    const data = isV1
      ? { remaining_credits: balance, plan_credits: planCredits, billing_period_end: terms.renewsAt }
      : { remainingCredits: balance, planCredits, billingPeriodEnd: terms.renewsAt };
    return succeed({ data });
  }

  function sellRoute(route: string, options: ApiCall["options"]): Reply {
    const pageCost = pageCostOf(options.scrapeOptions ?? options);
    const searchCost = 2 * Math.ceil(Number(options.limit ?? options.k ?? 10) / 10);
    if (isUnreachable(options.url)) return refuse(500, "All scraping engines failed.");
    if (options.alexandria) {
      const data = { alexandria: [{ data: { level: "tools", items: [] } }], creditsCost: UNLISTED.credits };
      return sell(UNLISTED.credits, { data });
    }
    if (route === "POST /scrape" || route === "POST /parse") return sell(pageCost, { data: page(pageCost) });
    if (route === "POST /map") return sell(1, { links: [{ url: "https://example.com/" }] });
    if (route === "POST /search") return sell(searchCost, { data: { web: [] }, creditsUsed: searchCost });
    if (route === "POST /search/developer") return sell(searchCost, { results: [] });
    if (route === "POST /batch/scrape") return start(listOf(options.urls).length, pageCost, options.appendToId);
    if (new RegExp(`^POST /${JOB_PATH}$`).test(route)) return start(Number(options.limit ?? terms.jobSteps), pageCost);
    if (UNLISTED.route.test(route)) return sell(UNLISTED.credits, { data: {}, results: [] });
    const [, scrapeId] = /^POST \/scrape\/([^/]+)\/interact$/.exec(route) ?? [];
    if (scrapeId) return openSession(scrapeId, { stdout: "" });
    const id = randomUUID();
    return /^POST \/(browser|interact)$/.test(route) ? openSession(id, { id }) : refuse(404, "Not found");
  }

  async function paid(route: string, options: ApiCall["options"]): Promise<Reply> {
    const minute = minutes.get(route) ?? new RateWindow(60_000);
    minutes.set(route, minute);
    const { waitMs } = minute.take(1, terms.perMinute, account.now());
    if (waitMs > 0) {
      const words = `Rate limit exceeded. Consumed (req/min): ${terms.perMinute + 1}, Remaining (req/min): 0.`;
      return { ...refuse(429, words), headers: retryAfter(waitMs) };
    }
    await account.work();
    return sellRoute(route, options);
  }

  return async (call: ApiCall): Promise<Reply> => {
    const route = call.route.replace(/ \/v[12]\//, " /");
    if (route === call.route) return refuse(404, "Not found");
    if (route === "GET /team/credit-usage") return usage(call.route.includes("/v1/"));
    if (FREE_ROUTES.some((free) => free.test(route))) return succeed({ data: { formats: [] } });
    const [, method, jobId] = new RegExp(`^(GET|DELETE) /${JOB_PATH}/([^/]+)$`).exec(route) ?? [];
    if (jobId) return jobs.follow(jobId, method === "DELETE") ?? refuse(404, "Job not found");
    const [, sessionId] = /^DELETE \/(?:browser|interact|scrape)\/([^/]+)/.exec(route) ?? [];
    return sessionId ? closeSession(sessionId) : paid(route, call.options);
  };
}

export const firecrawl: Simulator = { keyOf: bearerOf, badKey: refuse(401, "Unauthorized: Invalid token"), serve };
