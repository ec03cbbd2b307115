import { randomUUID } from "node:crypto";
import type { Reply } from "../servers/exchange";
import type { SimulatedAccount } from "./account";
import { RateWindow } from "./rate-window";
import { type ApiCall, bearerOf, contentFor, listOf, retryAfter, type Simulator } from "./simulator";

// From docs.firecrawl.dev (billing, rate limits) and the types of @mendable/firecrawl-js 4.52.

const refuse = (status: number, error: string): Reply => ({ status, json: { success: false, error } });

function serve(account: SimulatedAccount) {
  const minute = new RateWindow(60_000);
  const jobs = new Map<string, { total: number; completed: number; status: string }>();
  const page = (creditsUsed = 1) => ({ markdown: contentFor(account), metadata: { statusCode: 200, creditsUsed } });

  function sell(credits: number, json: object): Reply {
    if (!account.canPay(credits)) return refuse(402, "Insufficient credits to perform this request.");
    account.charge(credits);
    return { json: { success: true, ...json } };
  }

  function start(total: number): Reply {
    if (!account.canPay(total)) return refuse(402, "Insufficient credits to perform this request.");
    const id = randomUUID();
    jobs.set(id, { total, completed: 0, status: "scraping" });
    return { json: { success: true, id, url: `https://api.firecrawl.dev/v2/crawl/${id}` } };
  }

  /** A job scrapes one page at each poll, and each poll repeats its total. */
  function follow(id: string, isCancel: boolean): Reply {
    const job = jobs.get(id);
    if (!job) return refuse(404, "Job not found");
    if (isCancel) {
      job.status = "cancelled";
      return { json: { status: job.status } };
    }
    if (job.status === "scraping") {
      account.charge(1);
      if (++job.completed === job.total) job.status = "completed";
    }
    return { json: { success: true, ...job, creditsUsed: job.completed, next: null, data: [page()] } };
  }

  async function paid({ route, options }: ApiCall): Promise<Reply> {
    const { waitMs } = minute.take(1, account.terms.perMinute, account.now());
    if (waitMs > 0) {
      const words = `Rate limit exceeded. Consumed (req/min): ${account.terms.perMinute + 1}, Remaining (req/min): 0.`;
      return { ...refuse(429, words), headers: retryAfter(waitMs) };
    }
    await account.work();
    const formats = [options.formats ?? []].flat().map((format) => Object(format).type ?? format);
    const pageCost = formats.includes("json") ? 5 : 1;
    const searchCost = 2 * Math.ceil(Number(options.limit ?? 10) / 10);
    if (route === "POST /v2/scrape") return sell(pageCost, { data: page(pageCost) });
    if (route === "POST /v2/map") return sell(1, { links: [{ url: "https://example.com/" }] });
    if (route === "POST /v2/search") return sell(searchCost, { data: { web: [] }, creditsUsed: searchCost });
    if (route === "POST /v2/crawl") return start(account.terms.jobSteps);
    return route === "POST /v2/batch/scrape" ? start(listOf(options.urls).length) : refuse(404, "Not found");
  }

  return async (call: ApiCall): Promise<Reply> => {
    const [, method, id] = /^(GET|DELETE) \/v2\/(?:crawl|batch\/scrape)\/([^/]+)$/.exec(call.route) ?? [];
    if (id) return follow(id, method === "DELETE");
    if (call.route !== "GET /v2/team/credit-usage") return paid(call);
    account.counts.usageReads++;
    const billingPeriodEnd = account.terms.renewsAt;
    return {
      json: { success: true, data: { remainingCredits: account.balance, planCredits: 3_000, billingPeriodEnd } },
    };
  };
}

export const firecrawl: Simulator = { keyOf: bearerOf, badKey: refuse(401, "Unauthorized: Invalid token"), serve };
