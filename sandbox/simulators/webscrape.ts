import { randomUUID } from "node:crypto";
import type { Reply } from "../servers/exchange";
import type { SimulatedAccount } from "./account";
import { RateWindow } from "./rate-window";
import { type ApiCall, apiKeyOf, contentFor, isTrue, isUnreachable, type Simulator } from "./simulator";

const PRICES: Record<string, { plain: number; stealth: number }> = {
  "POST /scrape": { plain: 1, stealth: 3 },
  "POST /smartscraper": { plain: 5, stealth: 10 },
};
const CREDITS_PER_PAGE = 2;
const PAGES_PER_RUN = 15;

interface Run {
  id: string;
  run_status: "running" | "completed" | "failed";
  pages_extracted: number;
  credits_used: number;
}

function envelope(status: number, json: object): Reply {
  const requestId = `req_${randomUUID()}`;
  return { status, headers: { "x-request-id": requestId }, json: { ...json, request_id: requestId } };
}

const refuse = (status: number, code: string, message: string, details?: object) =>
  envelope(status, { status: "error", error: { code, message, details } });

const RUN_WINDOW_MS = 30 * 86_400_000;

const throttle = (message: string, details: object) => refuse(429, "rate_limited", message, details);

function serve(account: SimulatedAccount) {
  const { terms, counts } = account;
  const minute = new RateWindow(60_000);
  const runsAt: number[] = [];
  const runsUsed = () => runsAt.filter((at) => at > account.now() - RUN_WINDOW_MS).length;
  const runs = new Map<string, { run: Run; fails: boolean }>();

  function complete(credits: number, data: object): Reply {
    account.charge(credits);
    return envelope(200, { status: "completed", data, credits_used: credits, credits_remaining: account.balance });
  }

  const tooPoor = (required: number) =>
    refuse(402, "insufficient_credits", "Not enough credits", { balance: account.balance, required });

  function scrape(credits: number, target: unknown): Reply {
    if (!account.canPay(credits)) return tooPoor(credits);
    if (isUnreachable(target)) return refuse(500, "internal_error", "The page could not be fetched");
    return complete(credits, { request_id: randomUUID(), html: contentFor(account) });
  }

  function startRun(recipe: string): Reply {
    if (runsUsed() >= terms.runsPerMonth) {
      const details = { reason: "sb_runs_per_month", used: runsUsed(), limit: terms.runsPerMonth, window: "30d" };
      return throttle("No SmartBrowse runs left", details);
    }
    if (!account.canPay(CREDITS_PER_PAGE)) return tooPoor(CREDITS_PER_PAGE);
    runsAt.push(account.now());
    const run: Run = { id: `run_${randomUUID()}`, run_status: "running", pages_extracted: 0, credits_used: 0 };
    runs.set(run.id, { run, fails: isUnreachable(recipe) });
    return envelope(202, { status: "queued", data: { run_id: run.id, run_status: run.run_status } });
  }

  function pollRun(id: string): Reply {
    const found = runs.get(id);
    if (!found) return refuse(404, "not_found", "No such run");
    const { run, fails } = found;
    if (run.run_status !== "running") return complete(0, { ...run });
    if (run.pages_extracted < Math.min(terms.jobSteps, PAGES_PER_RUN)) run.pages_extracted++;
    else if (fails || !account.canPay(run.pages_extracted * CREDITS_PER_PAGE)) run.run_status = "failed";
    else {
      run.run_status = "completed";
      run.credits_used = run.pages_extracted * CREDITS_PER_PAGE;
      account.charge(run.credits_used);
    }
    return complete(0, { ...run });
  }

  function usage(): Reply {
    counts.usageReads++;
    return complete(0, {
      runs_used_30d: runsUsed(),
      runs_per_month_cap: terms.runsPerMonth,
      pages_per_run_cap: PAGES_PER_RUN,
      cost_per_page: CREDITS_PER_PAGE,
      schedules_count: 0,
      schedules_allowed: false,
      last_run: null,
    });
  }

  return async ({ route, options }: ApiCall): Promise<Reply> => {
    if (route === "GET /smartbrowse/usage") return usage();
    const runId = route.match(/^GET \/smartbrowse\/runs\/([^/]+)$/)?.[1];
    if (runId) return pollRun(runId);

    if (counts.inFlight >= terms.inFlight) {
      return throttle("Too many requests at once", {
        reason: "max_concurrent_requests",
        max_concurrent: terms.inFlight,
      });
    }
    if (minute.take(1, terms.perMinute, account.now()).waitMs > 0) {
      return throttle("Too many requests this minute", {
        reason: "rate_limit_per_min",
        limit_per_min: terms.perMinute,
      });
    }
    await account.work();
    const price = PRICES[route];
    if (price) return scrape(isTrue(options.stealth) ? price.stealth : price.plain, options.website_url);
    const recipe = route.match(/^POST \/smartbrowse\/recipes\/([^/]+)\/run$/)?.[1];
    return recipe ? startRun(recipe) : refuse(404, "not_found", "No such endpoint");
  };
}

export const webscrape: Simulator = {
  keyOf: apiKeyOf,
  badKey: { status: 401, json: { error: "Invalid API key" } },
  serve,
};
