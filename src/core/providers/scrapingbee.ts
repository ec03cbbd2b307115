import type { Definition } from "./definition";

const route = "GET|POST|PUT /";
const extras = ["ai_query", "ai_extract_rules"].map((name) => ({ when: { [name]: true }, price: 5 }));

/** These name no cost in their replies. */
const withLightRequests = (path: string, price: number) => ({
  route: `GET ${path}`,
  price,
  extras: [{ when: { light_request: false }, price: 15 - price }],
});

export const scrapingbee: Definition = {
  id: "scrapingbee",
  name: "ScrapingBee",
  base: "https://app.scrapingbee.com/api/v1",
  site: "https://app.scrapingbee.com/dashboard",
  key: [{ query: "api_key" }, { header: "authorization" }],
  cost: { header: "spb-cost" },
  usage: "/usage",
  endpoints: [
    // ScrapingBee then tries ever dearer ways, and charges for the one that works.
    {
      route,
      when: { mode: "auto" },
      bound: [
        { price: 1, per: { option: "max_cost", default: 75 } },
        { price: 0, extras },
      ],
      cost: [{ header: "spb-auto-cost" }, { header: "spb-cost" }],
    },
    { route, when: { stealth_proxy: true }, price: 75, extras },
    { route, when: { custom_google: true }, price: 15, extras },
    { route, when: { premium_proxy: true, render_js: false }, price: 10, extras },
    { route, when: { premium_proxy: true }, price: 25, extras },
    { route, when: { render_js: false }, price: 1, extras },
    { route, price: 5, extras },
    withLightRequests("/google", 10),
    withLightRequests("/store/google", 10),
    withLightRequests("/amazon/*", 5),
    withLightRequests("/walmart/*", 10),
    { route: "GET /fast_search", price: 10 },
    { route: "GET /youtube/*", price: 5 },
    { route: "GET /chatgpt", price: 15 },
    { route: "GET /gemini", price: 15 },
    // Only here, since any other reply is the target's own page.
    {
      route: "GET /usage",
      price: 0,
      balance: { body: "max_api_credit", less: "used_api_credit" },
      renews: "renewal_subscription_date",
      planSize: "max_api_credit",
      hasOwnRate: true,
    },
  ],
  error: "message",
  refusals: [
    { status: 401, says: "limit reached", cause: "out-of-credits" },
    { status: 429, cause: "concurrency" },
  ],
  serverErrorsAreFree: true,
  advice: {
    "out-of-credits": "The key itself is fine, so renew the plan early or upgrade.",
    "server-error": "The target page may have blocked the call, so retry or try a premium proxy.",
  },
};
