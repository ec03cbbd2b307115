/** The sandbox's own copy of these facts: it shares nothing with the extension that it checks. */
export const APIS = {
  scout: { origin: "https://core.usescout.sh", basePath: "/v1", keyPrefix: "sk_" },
  webscrape: { origin: "https://api.webscrape.ai", basePath: "/v1", keyPrefix: "wsg_live_" },
  serpex: { origin: "https://api.serpex.dev", basePath: "/api", keyPrefix: "sk_" },
} as const;

export type ProviderId = keyof typeof APIS;
export const PROVIDERS = Object.keys(APIS) as ProviderId[];

export const OWN_SITES = ["platform.usescout.sh", "docs.usescout.sh", "webscrape.ai", "app.serpex.dev", "serpex.dev"];

/** Fit for `fetch(request.url, request)`, in Node or in a page. */
export interface ApiRequest {
  url: string;
  method: string;
  headers: Record<string, string>;
  body?: string;
}

/** A POST if there is a body, else a GET. `path` is below the API's base. */
export function apiRequest(provider: ProviderId, key: string, path: string, body?: object): ApiRequest {
  const url = APIS[provider].origin + APIS[provider].basePath + path;
  const headers: ApiRequest["headers"] =
    provider === "webscrape" ? { "x-api-key": key } : { authorization: `Bearer ${key}` };
  if (!body) return { url, method: "GET", headers };
  return {
    url,
    method: "POST",
    headers: { ...headers, "content-type": "application/json" },
    body: JSON.stringify(body),
  };
}

/** Each provider's one-credit call. Serpex gives a repeat for free, so vary `query` there. */
export const CHEAPEST_CALL: Record<ProviderId, (query: string) => [path: string, body: object]> = {
  scout: (query) => ["/search", { queries: [query] }],
  webscrape: (query) => ["/scrape", { website_url: `https://example.com/${encodeURIComponent(query)}` }],
  serpex: (query) => ["/search", { q: query }],
};
