import { randomUUID } from "node:crypto";
import type { Reply } from "../servers/exchange";
import type { SimulatedAccount } from "./account";
import { RateWindow } from "./rate-window";
import { type ApiCall, bearerOf, isTrue, listOf, optionsOf, retryAfter, type Simulator } from "./simulator";

// From docs.tavily.com (credits, rate limits, the usage endpoint) and @tavily/core 0.7.

const PLAN_LIMIT = 4_000;
const RESEARCH_CREDITS = 20;

const refuse = (status: number, error: string): Reply => ({ status, json: { detail: { error } } });

function serve(account: SimulatedAccount) {
  const minute = new RateWindow(60_000);
  const researches = new Map<string, number>();
  let extracted = 0;

  const usageIn = ({ options }: ApiCall, credits: number) => isTrue(options.include_usage) && { usage: { credits } };

  function sell(call: ApiCall, credits: number, json: object): Reply {
    account.charge(credits);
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
    if (polls === account.terms.jobSteps) account.charge(RESEARCH_CREDITS);
    return { json: { request_id, status: "completed", content: "A report", ...usageIn(call, RESEARCH_CREDITS) } };
  }

  return async (call: ApiCall): Promise<Reply> => {
    const { route, options } = call;
    if (route.startsWith("GET /research/")) return poll(call, route.slice("GET /research/".length));
    if (route === "GET /usage") {
      account.counts.usageReads++;
      const plan = { current_plan: "Project", plan_usage: PLAN_LIMIT - account.balance, plan_limit: PLAN_LIMIT };
      return { json: { key: { usage: account.counts.spent, limit: null }, account: plan } };
    }
    const { waitMs } = minute.take(1, account.terms.perMinute, account.now());
    if (waitMs > 0) return { ...refuse(429, "Too many requests."), headers: retryAfter(waitMs) };
    if (account.balance === 0) return refuse(432, "This request exceeds your plan's set usage limit.");
    await account.work();
    if (route === "POST /search")
      return sell(call, options.search_depth === "advanced" ? 2 : 1, { results: [], images: [] });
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
