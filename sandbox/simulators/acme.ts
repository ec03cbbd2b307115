import type { Reply } from "../servers/exchange";
import type { SimulatedAccount } from "./account";
import { APIS } from "./apis";
import { RateWindow } from "./rate-window";
import { type ApiCall, contentFor, listOf, retryAfter, type Simulator } from "./simulator";

// A made-up API, such as a user would define. A search costs 2 for each of its `queries`.

export const ACME_DEFINITION = {
  id: "acme",
  name: "Acme Search",
  base: APIS.acme.origin + APIS.acme.basePath,
  key: { header: "x-acme-key" },
  cost: { body: "meta.cost" },
  balance: { header: "x-credits-left" },
  endpoints: [
    { route: "POST /search", price: 2, per: { option: "queries" } },
    { route: "GET /status/{id}", price: 0 },
  ],
  outOfCredits: [402, 432],
};

function serve(account: SimulatedAccount) {
  const second = new RateWindow(1_000);

  async function dispatch({ route, options }: ApiCall): Promise<Reply> {
    if (route.startsWith("GET /status/")) return { json: { state: "done" } };
    if (route !== "POST /search") return { status: 404, json: { error: "Not found" } };
    const cost = 2 * Math.max(1, listOf(options.queries).length) * account.terms.priceFactor;
    await account.work();
    if (!account.canPay(cost)) return { status: 432, json: { error: "No credits" } };
    account.charge(cost);
    return { json: { results: [{ text: contentFor(account), meta: { cost: 99 } }], meta: { cost } } };
  }

  return async (call: ApiCall): Promise<Reply> => {
    const limit = account.terms.perSecond;
    const { waitMs, remaining } = second.take(1, limit, account.now());
    const limits = Number.isFinite(limit) && {
      "ratelimit-policy": `"second";q=${limit};w=1`,
      ratelimit: `"second";r=${remaining};t=1`,
    };
    if (waitMs > 0) return { status: 429, json: { error: "Slow down" }, headers: { ...limits, ...retryAfter(waitMs) } };
    return { ...(await dispatch(call)), headers: { ...limits, "x-credits-left": String(account.balance) } };
  };
}

export const acme: Simulator = {
  keyOf: ({ headers }) => headers["x-acme-key"]?.toString(),
  badKey: { status: 401, json: { error: "Unknown key" } },
  serve,
};
