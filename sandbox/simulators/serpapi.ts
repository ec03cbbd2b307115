import { randomUUID } from "node:crypto";
import type { Reply } from "../servers/exchange";
import type { SimulatedAccount } from "./account";
import { RateWindow } from "./rate-window";
import { type ApiCall, contentFor, isTrue, queryKeyOf, type Simulator } from "./simulator";

// From serpapi.com (the account API, `no_cache`) and the serpapi package 2.2. `perMinute` stands for its limit by the hour.

const HOUR_MS = 3_600_000;

const refuse = (status: number, error: string): Reply => ({ status, json: { error } });

function serve(account: SimulatedAccount) {
  const hour = new RateWindow(HOUR_MS);
  const searches = new Map<unknown, { id: string; at: number }>();
  const resultOf = (id: string) => ({
    json: { search_metadata: { id, status: "Success" }, organic_results: [{ snippet: contentFor(account) }] },
  });

  async function search({ q, no_cache }: ApiCall["options"]): Promise<Reply> {
    const cached = searches.get(q);
    if (cached && account.now() - cached.at < HOUR_MS && !isTrue(no_cache)) return resultOf(cached.id);
    if (account.balance === 0) return refuse(429, "Your account has run out of searches.");
    if (hour.take(1, account.terms.perMinute, account.now()).waitMs > 0)
      return refuse(429, "You have exceeded the hourly throughput limit for your plan.");
    account.charge(1);
    await account.work();
    const id = randomUUID().replaceAll("-", "").slice(0, 24);
    searches.set(q, { id, at: account.now() });
    return resultOf(id);
  }

  return async ({ route, options }: ApiCall): Promise<Reply> => {
    if (/^GET \/search(\.(json|html|md))?$/.test(route)) return search(options);
    if (route.startsWith("GET /searches/")) return resultOf(route.slice("GET /searches/".length));
    if (!/^GET \/account(\.json)?$/.test(route)) return refuse(404, "Not found");
    account.counts.usageReads++;
    const left = { plan_searches_left: account.balance, extra_credits: 0, total_searches_left: account.balance };
    const plan = { searches_per_month: account.planCredits, plan_renewal_date: account.terms.renewsAt?.slice(0, 10) };
    // The reply repeats the key.
    return { json: { api_key: options.api_key, ...plan, ...left } };
  };
}

export const serpapi: Simulator = { keyOf: queryKeyOf, badKey: refuse(401, "Invalid API key."), serve };
