import fc from "fast-check";
import * as v from "valibot";
import { describe, expect, test } from "vitest";
import { maskMessage } from "../../src/core/metering/finish-call";
import { startCall } from "../../src/core/metering/start-call";
import { CallSchema } from "../../src/core/records/call";
import { finished, Host, providerById, SCOUT, SERPEX, START, sent, WEBSCRAPE } from "./support/host";

const at = (base, route, options = {}) => ({
  ...base,
  method: route.split(" ")[0],
  path: route.split(" ")[1],
  options,
});

describe("the price list", () => {
  test.each([
    [SCOUT, "POST /search", { queries: ["a", "b", "c"] }, 3],
    [SCOUT, "POST /search", { depth: "deep" }, undefined],
    [SCOUT, "POST /search?depth=deep", {}, undefined],
    [SCOUT, "POST /extract", { urls: ["a", "b"] }, 4],
    [SCOUT, "GET /extract?urls=a&urls=b&urls=c", {}, 6],
    [SCOUT, "POST /chat/completions", {}, 2],
    [SCOUT, "POST /chat/completions", { web_search: false }, 1],
    [SCOUT, "POST /chat/completions", { tools: false }, 1],
    ...["/task", "/jobs/runs", "/findall", "/lists/runs", "/ai-query", "/page/markdown", "/company", "/monitors/m/run"]
      .concat("/findall/runs/r/enrich", "/findall/runs/r/extend", "/never-heard-of")
      .map((path) => [SCOUT, `POST ${path}`, {}, undefined]),
    ...["GET /tasks", "GET /jobs/runs/r", "GET /searches/s/events", "POST /tasks/t/cancel", "PATCH /monitors/m"].map(
      (route) => [SCOUT, route, {}, "free"],
    ),
    [WEBSCRAPE, "POST /scrape", {}, 1],
    [WEBSCRAPE, "POST /scrape/", { stealth: true }, 3],
    [WEBSCRAPE, "POST /smartscraper", {}, 5],
    [WEBSCRAPE, "POST /smartscraper", { stealth: true }, 10],
    [WEBSCRAPE, "POST /smartbrowse/recipes/7/run", {}, undefined],
    [WEBSCRAPE, "GET /smartbrowse/runs/7", {}, "free", 0],
    [WEBSCRAPE, "GET /smartbrowse/usage", {}, "free", 0],
    [SERPEX, "GET /search?q=x", {}, 1],
    [SERPEX, "GET /search?q=x&include_content=false&content_results=10", {}, 1],
    [SERPEX, "GET /search?q=x&include_content=true", {}, 3, 2],
    [SERPEX, "POST /search", { include_content: true, content_results: 10 }, 6, 3],
    [SERPEX, "POST /crawl", { urls: ["a", "b"] }, 2],
    [SERPEX, "GET /usage", {}, "free"],
  ])("$0.provider %$: $1 $2", (base, route, options, listPrice, slots = 1) => {
    expect(sent(at(base, route, options))).toMatchObject({ listPrice, slots });
  });

  test.each([
    ["OPTIONS", "https://api.serpex.dev/api/search"],
    ["GET", "https://api.serpex.dev/health"],
    ["GET", "https://api.serpex.dev.example.com/api/search"],
  ])("%s %s is no call", (method, url) => {
    expect(
      startCall(providerById("serpex"), { id: "1", method, url, headers: [], at: START, site: null }, "salt"),
    ).toBeUndefined();
  });
});

describe("the cost of a call", () => {
  test.each([
    ["is the reported one", { json: { credits_used: 4 } }, 4, "reported"],
    ["ignores scraped data", { json: { data: { credits_used: 900 } } }, 1, "price-list"],
    ["is read from a number in quotes", { json: { credits_used: "4" } }, 4, "reported"],
    ...["four", -4, 1_000_001, null].map((cost) => [
      `ignores ${cost}`,
      { json: { credits_used: cost } },
      1,
      "price-list",
    ]),
    ["is estimated from a cut body", { text: '{"credits_used":4' }, 1, "price-list"],
    ["is never minus zero", { text: '{"credits_used":-0}' }, 0, "reported"],
    ["is nothing after a failure", { status: 500, json: {} }, 0, "failed"],
  ])("%s", (_, reply, credits, costBasis) => {
    expect(finished(WEBSCRAPE, reply)).toMatchObject({ credits, costBasis });
  });

  test("is unknown after Scout's 5xx, and nothing after its 4xx", () => {
    expect([503, 422].map((status) => finished(SCOUT, { status }).costBasis)).toEqual(["unpriced", "failed"]);
  });
});

const failure = (code, details?) => ({ status: "error", error: { code, message: "No", details } });
const limited = (reason, more) => failure("rate_limited", { reason, ...more });
const HTML = undefined;

describe("the error tables", () => {
  test.each([
    [SCOUT, 402, { detail: "Pay" }, "out-of-credits", null, /reset/],
    [SCOUT, 429, { detail: "per-account quota" }, "out-of-credits", null, /not help/],
    [SCOUT, 429, HTML, "throttled", null, /wait/],
    [SCOUT, 503, { detail: "Pool full" }, "overloaded", null, /growing delay/],
    [SCOUT, 502, { detail: "Bad gateway" }, "target-unreachable", null, /Skip/],
    [SCOUT, 401, { detail: "Who?" }, "bad-key", null, /key/],
    [SCOUT, 500, HTML, "server-error", null, /Retry/],
    [WEBSCRAPE, 429, limited("rate_limit_per_min", { limit_per_min: 60 }), "rate", 60, /other programs/],
    [WEBSCRAPE, 429, limited("max_concurrent_requests", { max_concurrent: 3 }), "concurrency", 3, /other programs/],
    [WEBSCRAPE, 429, limited("sb_runs_per_month", { used: 20, limit: 20 }), "run-quota", 20, /30 days old/],
    [WEBSCRAPE, 429, limited("something_new"), "throttled", null, /wait/],
    [WEBSCRAPE, 402, failure("insufficient_credits", { balance: 2 }), "out-of-credits", null, /Top up/],
    [WEBSCRAPE, 402, failure("email_verification_required"), "account", null, /email/],
    [WEBSCRAPE, 409, failure("account_deletion_pending"), "account", null, /deletion/],
    [WEBSCRAPE, 403, failure("forbidden"), "account", null, /Do not retry/],
    [WEBSCRAPE, 401, { error: "Invalid key" }, "bad-key", null, /key/],
    [SERPEX, 429, { error: "Slow", limit: 25, retryAfterMs: 240 }, "rate", 25, /other programs/],
    [SERPEX, 402, { error: "Empty", remainingCredits: 0 }, "out-of-credits", null, /Top up/],
    [SERPEX, 401, { error: "Who?" }, "bad-key", null, /not help/],
    [SERPEX, 403, { error: "Not in plan" }, "account", null, /plan/],
    [SERPEX, 500, { error: { message: "Oops" } }, "server-error", null, /Retry/],
    [SERPEX, 522, HTML, "server-error", null, /Retry/],
  ])("$0.provider $1 is $3", async (request, status, json, cause, limit, advice) => {
    const host = await Host.open();
    await host.call(request, json ? { status, json } : { status, text: "<html>" });
    const [{ incidents }] = await host.reports();
    expect(incidents).toMatchObject([{ cause, limit, advice: expect.stringMatching(advice) }]);
  });

  test.each([
    [SCOUT, 422, { detail: [{ msg: "Missing" }] }],
    [WEBSCRAPE, 409, failure("conflict")],
    [WEBSCRAPE, 403, HTML],
    [SERPEX, 403, HTML],
    [SERPEX, 400, { error: "No query" }],
  ])("$0.provider $1 is a faulty request and no incident", (request, status, json) => {
    expect(finished(request, json ? { status, json } : { status, text: "<html>" }).refusal).toBeUndefined();
  });

  test("the body's finer wait replaces the header's, and no wait is invented", () => {
    const waitOf = (reply) => finished(SERPEX, { status: 429, ...reply }).retryAt - (START + 100);
    const headers = { "Retry-After": "1" };
    expect([waitOf({ headers }), waitOf({ headers, json: { error: "", retryAfterMs: 240 } })]).toEqual([1_000, 240]);
    expect(finished(SERPEX, { status: 429, json: { error: "" } }).retryAt).toBeUndefined();
  });
});

describe("nothing private is kept", () => {
  test.each([
    ["Could not reach https://clinic.example/hiv?id=7 in time", "Could not reach … in time"],
    ["Blocked by clinic.example and 10.0.0.7:80", "Blocked by … and …"],
    ['Query "my secret plan" failed', "Query … failed"],
    ["Query 'my secret plan' didn't run", "Query … didn't run"],
    ["Query “my secret plan” and «another» failed", "Query … and … failed"],
    ['Query "cut off in the mid', "Query …"],
    ["Bearer abc is over quota", "Bearer … is over quota"],
    ["Key sk_live_abcdefgh has no credits", "Key … has no credits"],
    ["Key ending in a1b2 has no credits", "Key ending in … has no credits"],
    ["Limit of 5 requests per second exceeded", "Limit of 5 requests per second exceeded"],
    ["word ".repeat(80), "word ".repeat(40)],
  ])("%s", (message, masked) => expect(maskMessage(message, "a1b2")).toBe(masked));

  test("not the key, the query, the target, the path past its first word or another error's text", () => {
    const request = {
      ...SCOUT,
      path: "/pages/private-path?q=private-query",
      options: { urls: ["https://private.example"] },
    };
    for (const status of [200, 400, 402, 500]) {
      const detail = `${status === 402 ? "" : "private words "}"private-query" with ${SCOUT.key}`;
      expect(JSON.stringify(finished(request, { status, json: { detail } }))).not.toMatch(/private|sk_scout/);
    }
  });
});

test("any request and any reply give a call that can be stored", () => {
  const odd = fc.oneof(
    fc.jsonValue({ maxDepth: 2 }),
    fc.constantFrom(-1, 0, 1e6, 1e308, "completed", "sb_runs_per_month", "x".repeat(900), { toString: 1 }),
  );
  const nest = (entries) => {
    const root = {};
    for (const [path, value] of entries) {
      const names = path.split(".");
      const parent = names.slice(0, -1).reduce((node, name) => (node[name] = { ...node[name] }), root);
      parent[names.at(-1)] = value;
    }
    return root;
  };
  const optionNames = ["stealth", "urls", "queries", "depth", "tools", "include_content", "content_results"];
  const exchanges = fc.constantFrom(SCOUT, WEBSCRAPE, SERPEX).chain((base) => {
    const { endpoints, fields } = providerById(base.provider);
    return fc.record({
      base: fc.constant(base),
      route: fc.constantFrom(...endpoints.map(({ route }) => route.replace(/\|\S+/, "").replace("{id}", "7"))),
      options: fc.dictionary(fc.constantFrom(...optionNames), odd).map((each) => ({ include_content: 1, ...each })),
      status: fc.constantFrom(200, 202, 304, 401, 402, 403, 429, 503),
      headers: fc.dictionary(
        fc.constantFrom(
          "retry-after",
          "x-ratelimit-limit",
          "x-ratelimit-remaining",
          "x-ratelimit-reset",
          "x-request-id",
        ),
        odd.map((value) => JSON.stringify(value)),
      ),
      text: fc.array(fc.tuple(fc.constantFrom(...fields), odd)).map((entries) => JSON.stringify(nest(entries))),
      cutAt: fc.option(fc.nat(80), { nil: undefined, freq: 2 }),
    });
  });
  fc.assert(
    fc.property(exchanges, ({ base, route, options, text, cutAt, ...head }) => {
      v.parse(CallSchema, finished(at(base, route, options), { ...head, text: text.slice(0, cutAt) }));
    }),
    { seed: 1, numRuns: 2_000 },
  );
});
