/** The sandbox's own copy of these facts: it shares nothing with the extension that it checks. */
export const APIS = {
  scout: { origin: "https://core.usescout.sh", basePath: "/v1", keyPrefix: "sk_" },
  webscrape: { origin: "https://api.webscrape.ai", basePath: "/v1", keyPrefix: "wsg_live_" },
  serpex: { origin: "https://api.serpex.dev", basePath: "/api", keyPrefix: "sk_" },
  firecrawl: { origin: "https://api.firecrawl.dev", basePath: "", keyPrefix: "fc-" },
  tavily: { origin: "https://api.tavily.com", basePath: "", keyPrefix: "tvly-" },
  serpapi: { origin: "https://serpapi.com", basePath: "", keyPrefix: "" },
  scrapingbee: { origin: "https://app.scrapingbee.com", basePath: "/api/v1", keyPrefix: "" },
  acme: { origin: "https://api.acme.test", basePath: "/v2", keyPrefix: "" },
} as const;

export type ApiId = keyof typeof APIS;
export const API_IDS = Object.keys(APIS) as ApiId[];

/** Those that are watched with no set-up. */
export const PROVIDERS = ["scout", "webscrape", "serpex"] as const;
export type ProviderId = (typeof PROVIDERS)[number];

const KEY_HEADERS: Partial<Record<ApiId, string>> = { webscrape: "x-api-key", acme: "x-acme-key" };
const KEY_IS_IN_URL: ApiId[] = ["serpapi", "scrapingbee"];

export const OWN_SITES = ["platform.usescout.sh", "docs.usescout.sh", "webscrape.ai", "app.serpex.dev", "serpex.dev"];

/** Fit for `fetch(request.url, request)`, in Node or in a page. */
export interface ApiRequest {
  url: string;
  method: string;
  headers: Record<string, string>;
  body?: string;
}

/** A POST if there is a body, else a GET. `path` is below the API's base. */
export function apiRequest(provider: ApiId, key: string, path: string, body?: object): ApiRequest {
  const [isInUrl, header] = [KEY_IS_IN_URL.includes(provider), KEY_HEADERS[provider]];
  const query = isInUrl ? `${path.includes("?") ? "&" : "?"}api_key=${key}` : "";
  const url = APIS[provider].origin + APIS[provider].basePath + path + query;
  const headers = isInUrl ? {} : { [header ?? "authorization"]: header ? key : `Bearer ${key}` };
  if (!body) return { url, method: "GET", headers };
  return {
    url,
    method: "POST",
    headers: { ...headers, "content-type": "application/json" },
    body: JSON.stringify(body),
  };
}

/** Each provider's cheapest call, which costs 1, or 2 at Acme. Serpex gives a repeat for free, so vary `query` there. */
export const CHEAPEST_CALL: Record<ApiId, (query: string) => [path: string, body?: object]> = {
  scout: (query) => ["/search", { queries: [query] }],
  webscrape: (query) => ["/scrape", { website_url: `https://example.com/${encodeURIComponent(query)}` }],
  serpex: (query) => ["/search", { q: query }],
  firecrawl: (query) => ["/v2/scrape", { url: `https://example.com/${encodeURIComponent(query)}` }],
  tavily: (query) => ["/search", { query, include_usage: true }],
  serpapi: (query) => [`/search.json?q=${encodeURIComponent(query)}`],
  scrapingbee: (query) => [`/?render_js=false&url=${encodeURIComponent(`https://example.com/${query}`)}`],
  acme: (query) => ["/search", { queries: [query] }],
};
