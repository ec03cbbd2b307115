import type { Options, Provider } from "./provider";
import { asAmount, asBalance, asCost, asId, asText, entryCount, isOn, optionText } from "./values";

/** Page content comes in batches of five, and both the price and the rate slots go by batch. */
function contentBatches({ include_content, content_results }: Options): number {
  if (!isOn(include_content)) return 0;
  return Number(optionText(content_results)) > 5 ? 2 : 1;
}

export const serpex: Provider = {
  id: "serpex",
  name: "Serpex",
  origin: "https://api.serpex.dev",
  basePath: "/api",
  ownHosts: ["app.serpex.dev", "serpex.dev"],
  accountUrl: "https://app.serpex.dev",
  keyPlaces: [{ header: "authorization" }, { header: "x-api-key" }],
  keyPrefix: "sk_",
  rateWindowMs: 1_000,
  headersGiveRate: true,
  serverErrorsAreFree: true,
  // Documented as "about a minute"; the margin keeps a slow update from looking like a top-up.
  balanceLagMs: 90_000,
  usage: { path: "/usage", takesSlot: true },
  endpoints: [
    {
      route: "GET|POST /search",
      price: (options) => 3 * contentBatches(options) || 1,
      slots: (options) => 1 + contentBatches(options),
    },
    { route: "GET|POST /search/news" },
    { route: "POST /crawl", price: ({ urls }) => entryCount(urls) },
    { route: "GET /usage", price: "free" },
  ],
  fields: [
    "metadata.credits_used",
    "id",
    "credits.balance",
    "organization_id",
    "error",
    "error.message",
    "limit",
    "retryAfterMs",
    "remainingCredits",
  ],
  paidFields: ["metadata.credits_used"],
  readBody: (fields) => ({
    credits: asCost(fields["metadata.credits_used"]),
    balance: asBalance(fields["credits.balance"] ?? fields.remainingCredits),
    requestId: asId(fields.id),
    organizationId: asId(fields.organization_id),
  }),
  readRefusal({ status, fields, headerLimit }) {
    const message = asText(fields.error ?? fields["error.message"]);
    const limit = asAmount(fields.limit) ?? headerLimit;
    // Serpex has one kind of 429, but a reply with neither its body nor its headers may be a firewall's.
    if (status === 429 && (message ?? limit) !== undefined) {
      return { cause: "rate", limit, waitMs: asAmount(fields.retryAfterMs), message };
    }
    if (status === 402) return { cause: "out-of-credits", message };
    if (status === 403 && message !== undefined) return { cause: "account" };
    return undefined;
  },
  errorBody: (error) => ({ error }),
  limitWindowMs: 1_000,
  advice: { account: "Your plan does not include this call, so retrying will not help." },
  clients: [
    { name: "TypeScript SDK", setting: "second argument", path: "/serpex" },
    { name: "Python SDK and LangChain tool", setting: "base_url", path: "/serpex" },
    { name: "MCP server 1.3+ and LangChain JS", setting: "SERPEX_BASE_URL", path: "/serpex" },
  ],
};
