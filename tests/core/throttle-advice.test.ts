import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { ACME_DEFINITION } from "../../sandbox/simulators/acme";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../src/core/utilities/time";
import { customerOf } from "./support/customer";
import { START } from "./support/host";
import { trafficOf } from "./support/traffic";

// Each test reads the notification's own words, does what they say, and judges by the simulator's books.

const UNITS_MS = { ms: 1, s: 1_000, min: MINUTE_MS };
function msIn(message, before) {
  const [, amount, unit] = new RegExp(`(?:${before}) ([\\d.]+) (ms|s|min)\\b`, "i").exec(message) ?? [];
  return amount === undefined ? undefined : Math.round(Number(amount) * UNITS_MS[unit]);
}

const plain = (account, key) => account.request(undefined, undefined, key);
const REQUESTS = {
  serpex: (account, key, index, size) =>
    account.request(
      "/search",
      { q: `q${index}`, ...(size > 0 && { include_content: true, content_results: 5 * size }) },
      key,
    ),
  webscrape: (account, key, _, size) => account.request(size > 1 ? "/smartscraper" : "/scrape", {}, key),
  firecrawl: (account, key, _, size) =>
    size > 1 ? account.request("/v2/map", { url: "https://example.com/" }, key) : plain(account, key),
};

const bursts = (longestGapMs) =>
  fc.record({
    limit: fc.integer({ min: 3, max: 9 }),
    // Also across the end of a minute, a quarter hour and a day.
    startsAt: fc.tuple(fc.constantFrom(START, START + 4 * HOUR_MS), fc.integer({ min: -2 * longestGapMs, max: 0 })),
    calls: fc.array(
      fc.record({
        gapMs: fc.oneof(fc.constant(0), fc.nat(longestGapMs)),
        workMs: fc.integer({ min: 20, max: 3_000 }),
        size: fc.nat(2),
        site: fc.constantFrom("shop.test", "blog.test", "nightly"),
        isSecondKey: fc.boolean(),
      }),
      { minLength: 12, maxLength: 24 },
    ),
  });

/** Plays a burst with two keys of one account, and hands on the last incident, if there was one. */
function forAllBursts(provider, limitName, longestGapMs, follow) {
  let incidents = 0;
  const property = fc.asyncProperty(bursts(longestGapMs), async ({ limit, startsAt: [at, offsetMs], calls }) => {
    const customer = await customerOf(provider, { plan: "scale", balance: 20_000, payloadBytes: 1 }, at - 2 * HOUR_MS);
    const { host, account, call, card } = customer;
    if (provider === "acme") await host.send({ type: "add-provider", definition: ACME_DEFINITION });
    const keys = [account.key, account.addKey()];
    for (const key of keys) await call(undefined, undefined, { key });
    await host.merge({ provider, key: keys[1] }, { provider, key: keys[0] });
    account.terms[limitName] = limit;
    host.now = at + offsetMs;
    const requests = calls.map(({ isSecondKey, size, ...rest }, index) => ({
      ...rest,
      size,
      request: (REQUESTS[provider] ?? plain)(account, keys[Number(isSecondKey)], index, size),
    }));
    const traffic = trafficOf(customer);
    await traffic.atGaps(requests);
    const { refused } = account.books;
    const { incidents: all } = await card();
    expect(await host.rebuiltReports()).toEqual(await host.reports());
    expect(all.length).toBe(Number(refused > 0));
    if (refused === 0) return;

    expect(all).toMatchObject([{ count: refused, isShared: false }]);
    const { message } = host.alerts.at(-1);
    const waitMs = Math.max(msIn(message, "Retry in|Clears within") ?? 0, msIn(message, "a pause of") ?? 0);
    host.now += waitMs;
    await follow({ traffic, requests, limit, message, incident: all[0] });
    expect(account.books.refused, message).toBe(refused);
    incidents++;
  });
  return fc.assert(property, { seed: 29, numRuns: 25 }).then(() => expect(incidents).toBeGreaterThan(10));
}

describe("the same calls, sent as the incident advises, are refused none", () => {
  test.each([
    ["webscrape", "perMinute", MINUTE_MS],
    ["serpex", "perSecond", 1_000],
    ["firecrawl", "perMinute", MINUTE_MS],
    ["tavily", "perMinute", MINUTE_MS],
    ["acme", "perSecond", 1_000],
  ])("by %s at its limit %s", (provider, limitName, windowMs) =>
    forAllBursts(
      provider,
      limitName,
      Math.floor(windowMs / 30),
      async ({ traffic, requests, limit, message, incident }) => {
        const heaviest = provider === "serpex" ? 1 + Math.max(...requests.map(({ size }) => size)) : 1;
        expect(incident.fitsEveryMs).toBe(Math.ceil(windowMs / Math.floor(limit / heaviest)));
        await traffic.atGaps(requests, () => msIn(message, "leave"));
      },
    ),
  );

  test.each(["webscrape", "scrapingbee", "scout"])("by %s at its limit on calls in flight", (provider) =>
    forAllBursts(provider, "inFlight", 40, async ({ traffic, requests, limit, message }) => {
      const atOnce = Number(/at most (\d+) calls? going/.exec(message)[1]);
      expect(atOnce).toBe(limit);
      await traffic.inLanes(requests, atOnce);
    }),
  );

  test.each(["scout", "serpapi"])(
    "and where %s names no limit, no pace is made up, and the wait is enough",
    (provider) =>
      forAllBursts(provider, "perMinute", 1_000, async ({ traffic, requests, incident }) => {
        expect(incident.fitsEveryMs).toBeNull();
        await traffic.atGaps(requests.slice(0, 1));
      }),
  );
});

test("a run that waits for the day that the advice names is let in, and one a minute sooner is not", async () => {
  const { host, account, call, card } = await customerOf("webscrape", { runsPerMonth: 3 });
  const run = () => call("/smartbrowse/recipes/1/run", {});
  for (const _ of [1, 2, 3, 4]) {
    host.now += 2 * DAY_MS;
    await run();
  }
  const [, date] = /^Wait until just after (.*), when the oldest of your 3 runs/.exec((await card()).status.advice);
  for (const [laterMs, refused] of [
    [-MINUTE_MS, 2],
    [MINUTE_MS, 2],
  ]) {
    host.now = Date.parse(date.replace(/\s/g, " ")) + laterMs;
    await run();
    expect(account.books.refused).toBe(refused);
  }
});
