import type { Reply } from "../servers/exchange";
import type { SimulatedAccount } from "./account";
import { type ApiCall, bearerOf, isTrue, isUnreachable, queryKeyOf, type Simulator } from "./simulator";

// From the scrapingbee package 1.7, ScrapingBee's own command-line client, and replies that its users have published.

const MAX_CREDITS = 250_000;

const refuse = (status: number, message: string): Reply => ({ status, json: { message } });

function priceOf({ render_js = true, premium_proxy, stealth_proxy }: ApiCall["options"]): number {
  if (isTrue(stealth_proxy)) return 75;
  if (isTrue(premium_proxy)) return isTrue(render_js) ? 25 : 10;
  return isTrue(render_js) ? 5 : 1;
}

function serve(account: SimulatedAccount) {
  async function scrape(options: ApiCall["options"]): Promise<Reply> {
    const credits = priceOf(options);
    if (!account.canPay(credits)) return refuse(401, `Monthly API calls limit reached: ${MAX_CREDITS}`);
    if (account.counts.inFlight >= account.terms.inFlight) return refuse(429, "Too many concurrent requests");
    await account.work();
    if (isUnreachable(options.url)) return refuse(500, "Error with your request, please try again");
    account.charge(credits);
    // The reply is the target's own, which may be any JSON, or a 404 that is billed.
    const target = { max_api_credit: 7, used_api_credit: 0, message: "The target's words" };
    const status = String(options.url).includes("missing") ? 404 : 200;
    return { status, headers: { "spb-cost": String(credits) }, json: target };
  }

  return async ({ route, options }: ApiCall): Promise<Reply> => {
    if (route.endsWith(" /")) return scrape(options);
    if (route !== "GET /usage") return refuse(404, "Not found");
    account.counts.usageReads++;
    const credits = { max_api_credit: MAX_CREDITS, used_api_credit: MAX_CREDITS - account.balance };
    return { json: { ...credits, renewal_subscription_date: account.terms.renewsAt?.replace("Z", "000") } };
  };
}

export const scrapingbee: Simulator = {
  keyOf: (request) => queryKeyOf(request) ?? bearerOf(request),
  badKey: refuse(401, "Invalid api key"),
  serve,
};
