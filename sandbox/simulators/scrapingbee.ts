import type { Reply } from "../servers/exchange";
import type { SimulatedAccount } from "./account";
import { type ApiCall, bearerOf, isTrue, isUnreachable, queryKeyOf, type Simulator } from "./simulator";

// From the scrapingbee package 2.0, ScrapingBee's own command-line client, and replies that its users have published.

/** The price of a light request, and of a full one. These replies name no cost. */
const SEARCH_PRICES: [RegExp, number, number][] = [
  [/^GET (\/store)?\/google$/, 10, 15],
  [/^GET \/fast_search$/, 10, 10],
  [/^GET \/amazon\/(search|product|pricing)$/, 5, 15],
  [/^GET \/walmart\/(search|product)$/, 10, 15],
  [/^GET \/youtube\/(search|metadata|subtitles)$/, 5, 5],
  [/^GET \/(chatgpt|gemini)$/, 15, 15],
];
const AUTO_PRICES = [1, 5, 10, 25, 75];

const refuse = (status: number, message: string): Reply => ({ status, json: { message } });

function priceOf(options: ApiCall["options"]): number {
  const { render_js = true, premium_proxy, stealth_proxy, custom_google, mode, max_cost = 75 } = options;
  // Every target here needs the dearest way that is allowed.
  if (mode === "auto") return AUTO_PRICES.findLast((price) => price <= Number(max_cost)) ?? 1;
  if (isTrue(stealth_proxy)) return 75;
  if (isTrue(custom_google)) return 15;
  if (isTrue(premium_proxy)) return isTrue(render_js) ? 25 : 10;
  return isTrue(render_js) ? 5 : 1;
}

function serve(account: SimulatedAccount) {
  async function sell(credits: number, target: unknown, reply: Reply): Promise<Reply> {
    if (!account.canPay(credits)) return refuse(401, `Monthly API calls limit reached: ${account.planCredits}`);
    if (account.counts.inFlight >= account.terms.inFlight) return refuse(429, "Too many concurrent requests");
    await account.work();
    if (isUnreachable(target)) return refuse(500, "Error with your request, please try again");
    account.charge(credits);
    return reply;
  }

  function scrape(options: ApiCall["options"]): Promise<Reply> {
    const credits = priceOf(options);
    // The reply is the target's own, which may be any JSON, or a 404 that is billed.
    const json = { max_api_credit: 7, used_api_credit: 0, message: "The target's words" };
    const status = String(options.url).includes("missing") ? 404 : 200;
    const headers = { [options.mode === "auto" ? "spb-auto-cost" : "spb-cost"]: String(credits) };
    return sell(credits, options.url, { status, headers, json });
  }

  return async ({ route, options }: ApiCall): Promise<Reply> => {
    if (route.endsWith(" /")) return scrape(options);
    const [, light, full] = SEARCH_PRICES.find(([pattern]) => pattern.test(route)) ?? [];
    const searchPrice = isTrue(options.light_request ?? true) ? light : full;
    if (searchPrice) return sell(searchPrice, undefined, { json: { results: [] } });
    if (route !== "GET /usage") return refuse(404, "Not found");
    account.counts.usageReads++;
    const credits = { max_api_credit: account.planCredits, used_api_credit: account.planCredits - account.balance };
    return { json: { ...credits, renewal_subscription_date: account.terms.renewsAt?.replace("Z", "000") } };
  };
}

export const scrapingbee: Simulator = {
  keyOf: (request) => queryKeyOf(request) ?? bearerOf(request),
  badKey: refuse(401, "Invalid api key"),
  serve,
};
