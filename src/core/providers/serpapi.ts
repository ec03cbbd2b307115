import type { Definition } from "./definition";

const ACCOUNT = {
  price: 0,
  balance: { body: "total_searches_left" },
  renews: "plan_renewal_date",
  planSize: "searches_per_month",
};

export const serpapi: Definition = {
  id: "serpapi",
  name: "SerpApi",
  base: "https://serpapi.com",
  site: "https://serpapi.com/dashboard",
  key: { query: "api_key" },
  requestId: { body: "search_metadata.id" },
  usage: "/account.json",
  // The rest of this host is its website.
  onlyEndpoints: true,
  endpoints: [
    // No reply names a cost, and a repeat within the hour is free, so these are estimates.
    ...["", ".json", ".html", ".md"].map((ending) => ({ route: `GET /search${ending}`, price: 1 })),
    { route: "GET /searches/{id}", price: 0 },
    { route: "GET /account.json", ...ACCOUNT },
    { route: "GET /account", ...ACCOUNT },
  ],
  error: "error",
  refusals: [
    { status: 429, says: "out of searches", cause: "out-of-credits" },
    { status: 429, says: "exhausted", cause: "out-of-credits" },
    { status: 429, says: "hour", cause: "rate" },
    { status: 403, cause: "account" },
  ],
  serverErrorsAreFree: true,
  rateSeconds: 3_600,
  advice: { "out-of-credits": "Renew the plan early or upgrade, since retrying will not help." },
};
