import { randomUUID } from "node:crypto";
import type { Reply } from "../servers/exchange";
import type { SimulatedAccount } from "./account";
import { RateWindow } from "./rate-window";
import { type ApiCall, bearerOf, isTrue, listOf, optionsOf, retryAfter, type Simulator } from "./simulator";

// From docs.tavily.com (credits, rate limits, the usage endpoint) and @tavily/core 0.7.

const RESEARCH_CREDITS = 20;
const USAGE_READS = { limit: 10, windowMs: 600_000 };

const refuse = (status: number, error: string): Reply => ({ status, json: { detail: { error } } });

function serve(account: SimulatedAccount) {
  const minute = new RateWindow(60_000);
  const readings = new RateWindow(USAGE_READS.windowMs);
  const researches = new Map<string, number>();
  let extracted = 0;

  const usageIn = ({ options }: ApiCall, credits: number) => isTrue(options.include_usage) && { usage: { credits } };

  const usedBy = (key: string) => account.usedByKey.get(key) ?? 0;

  function charge({ key }: ApiCall, credits: number): void {
    account.charge(credits);
    account.usedByKey.set(key, usedBy(key) + credits);
  }

  function usage({ key }: ApiCall): Reply {
    const { waitMs } = readings.take(1, USAGE_READS.limit, account.now());
    if (waitMs > 0) return { ...refuse(429, "Too many requests."), headers: retryAfter(waitMs) };
    account.counts.usageReads++;
    const { planCredits, balance, overage, terms } = account;
    const plan = { current_plan: "Project", plan_usage: planCredits - balance, plan_limit: planCredits };
    const paygo = { paygo_usage: overage, paygo_limit: terms.overageLimit };
    return { json: { key: { usage: usedBy(key), limit: terms.keyLimit ?? null }, account: { ...plan, ...paygo } } };
  }

  function sell(call: ApiCall, credits: number, json: object): Reply {
    charge(call, credits);
    return { json: { ...json, response_time: 0.1, request_id: randomUUID(), ...usageIn(call, credits) } };
  }

  /** A credit falls due with each fifth page, across calls. */
  function extract(call: ApiCall): Reply {
    const urls = listOf(call.options.urls);
    const fifths = Math.floor((extracted + urls.length) / 5) - Math.floor(extracted / 5);
    extracted += urls.length;
    const results = urls.map((url) => ({ url, raw_content: "Text" }));
    return sell(call, fifths * (call.options.extract_depth === "advanced" ? 2 : 1), { results, failed_results: [] });
  }

  function poll(call: ApiCall, request_id: string): Reply {
    const polls = (researches.get(request_id) ?? Number.NaN) + 1;
    if (!polls) return refuse(404, "Research task not found");
    researches.set(request_id, polls);
    if (polls < account.terms.jobSteps) return { status: 202, json: { request_id, status: "in_progress" } };
    if (polls === account.terms.jobSteps) charge(call, RESEARCH_CREDITS);
    return { json: { request_id, status: "completed", content: "A report", ...usageIn(call, RESEARCH_CREDITS) } };
  }

  return async (call: ApiCall): Promise<Reply> => {
    const { route, options } = call;
    if (route.startsWith("GET /research/")) return poll(call, route.slice("GET /research/".length));
    if (route === "GET /usage") return usage(call);
    if (route === "POST /feedback") return { json: { success: true } };
    const { waitMs } = minute.take(1, account.terms.perMinute, account.now());
    if (waitMs > 0) return { ...refuse(429, "Too many requests."), headers: retryAfter(waitMs) };
    if (usedBy(call.key) >= (account.terms.keyLimit ?? Number.POSITIVE_INFINITY))
      return refuse(432, "This request exceeds this API key's set usage limit.");
    if (!account.canPay(1))
      return refuse(account.overage > 0 ? 433 : 432, "This request exceeds your set usage limit.");
    await account.work();
    // Left to choose, Tavily always picks the dearer depth here.
    const depth = options.search_depth ?? (isTrue(options.auto_parameters) ? "advanced" : "basic");
    if (route === "POST /search") return sell(call, depth === "advanced" ? 2 : 1, { results: [], images: [] });
    const mapCredits = Math.ceil(account.terms.jobSteps / 10);
    if (route === "POST /map") return sell(call, mapCredits, { results: [] });
    if (route === "POST /crawl") return sell(call, mapCredits + Math.ceil(account.terms.jobSteps / 5), { results: [] });
    if (route === "POST /extract") return extract(call);
    if (route !== "POST /research") return refuse(404, "Not found");
    const request_id = randomUUID();
    researches.set(request_id, 0);
    return { status: 201, json: { request_id, status: "pending" } };
  };
}

export const tavily: Simulator = {
  keyOf: (request) => bearerOf(request) ?? (optionsOf(request).api_key as string | undefined),
  badKey: refuse(401, "Unauthorized: missing or invalid API key."),
  serve,
};
