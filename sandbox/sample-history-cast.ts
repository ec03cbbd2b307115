import type { Fields } from "../src/core/providers/provider";
import type { ProviderId } from "./simulators/apis";

/** One kind of request in the sample history. */
export interface Habit {
  provider: ProviderId;
  /** A host, or the name that a script gave the relay. */
  site: string;
  path: string;
  options?: object;
  credits: number;
  /** Its share of all calls. */
  weight: number;
  /** It runs day and night, every day. The others keep office hours. */
  isScheduled?: true;
  /** A worker's reply cannot be read, so its cost comes from the price list. */
  isUnread?: true;
}

export const isScript = ({ site }: Habit) => !/[.:]/.test(site);

const habits = (provider: ProviderId, ...list: Omit<Habit, "provider">[]) =>
  list.map((habit): Habit => ({ provider, ...habit }));

export const HABITS = [
  ...habits(
    "scout",
    { site: "research.example.com", path: "/search", options: { queries: ["a"] }, credits: 1, weight: 11 },
    { site: "research.example.com", path: "/chat/completions", credits: 3, weight: 5 },
    { site: "localhost:5173", path: "/extract", options: { urls: ["a"] }, credits: 2, weight: 4, isUnread: true },
    { site: "lead-finder", path: "/extract", options: { urls: ["a", "b"] }, credits: 4, weight: 4, isScheduled: true },
  ),
  ...habits(
    "webscrape",
    { site: "shop.example.com", path: "/scrape", credits: 1, weight: 14 },
    { site: "shop.example.com", path: "/smartscraper", credits: 5, weight: 7 },
    { site: "localhost:5173", path: "/scrape", options: { stealth: true }, credits: 3, weight: 5 },
    { site: "price-tracker", path: "/scrape", credits: 1, weight: 12, isScheduled: true },
  ),
  ...habits(
    "serpex",
    { site: "research.example.com", path: "/search", credits: 1, weight: 14 },
    { site: "docs.example.org", path: "/search", options: { include_content: true }, credits: 3, weight: 6 },
    { site: "docs.example.org", path: "/search", credits: 1, weight: 4, isUnread: true },
    { site: "localhost:5173", path: "/crawl", options: { urls: ["a", "b"] }, credits: 2, weight: 4 },
    { site: "rank-check", path: "/search", credits: 1, weight: 10, isScheduled: true },
  ),
];

export interface Refusal {
  status: number;
  fields: Fields;
  headers?: [string, string][];
}

/** A burst of calls that go through, then one request refused again and again. */
export interface Trouble {
  daysAgo: number;
  hour: number;
  provider: ProviderId;
  site: string;
  served: number;
  refused: number;
  gapMs: number;
  refusal: Refusal;
}

function webscrapeThrottle(reason: string, limitName: string, limit: number): Refusal {
  const details = { "error.details.reason": reason, [`error.details.${limitName}`]: limit };
  return { status: 429, fields: { "error.code": "rate_limited", "error.message": "Rate limit exceeded", ...details } };
}

const tooFast = (daysAgo: number, hour: number, refused: number): Trouble => ({
  daysAgo,
  hour,
  provider: "webscrape",
  site: "price-tracker",
  served: 60,
  refused,
  gapMs: 400,
  refusal: { ...webscrapeThrottle("rate_limit_per_min", "limit_per_min", 60), headers: [["retry-after", "35"]] },
});

const overFivePerSecond = (daysAgo: number, hour: number, refused: number): Trouble => ({
  daysAgo,
  hour,
  provider: "serpex",
  site: "rank-check",
  served: 5,
  refused,
  gapMs: 60,
  refusal: { status: 429, fields: { error: "Rate limit exceeded", limit: 5, retryAfterMs: 700 } },
});

/** The account is topped up an hour later. */
export const RAN_DRY: Trouble = {
  daysAgo: 19,
  hour: 10,
  provider: "webscrape",
  site: "shop.example.com",
  served: 0,
  refused: 9,
  gapMs: 4_000,
  refusal: {
    status: 402,
    fields: { "error.code": "insufficient_credits", "error.message": "Not enough credits", "error.details.balance": 0 },
  },
};

export const TROUBLES: Trouble[] = [
  tooFast(1, 14.3, 23),
  overFivePerSecond(3, 9.1, 11),
  {
    daysAgo: 4,
    hour: 16.6,
    provider: "webscrape",
    site: "shop.example.com",
    served: 5,
    refused: 7,
    gapMs: 30,
    refusal: webscrapeThrottle("max_concurrent_requests", "max_concurrent", 5),
  },
  {
    daysAgo: 6,
    hour: 11.4,
    provider: "scout",
    site: "lead-finder",
    served: 4,
    refused: 5,
    gapMs: 2_000,
    refusal: { status: 503, fields: { detail: "The browser pool is full" } },
  },
  {
    daysAgo: 9,
    hour: 15.2,
    provider: "scout",
    site: "lead-finder",
    served: 1,
    refused: 3,
    gapMs: 3_000,
    refusal: { status: 502, fields: {} },
  },
  overFivePerSecond(16, 13.7, 8),
  RAN_DRY,
  tooFast(26, 3.2, 12),
  overFivePerSecond(44, 10.5, 9),
];
