import { expect, test } from "vitest";
import { apiRequest, call, callAtOnce, callInTurn, inEachBrowser, PROVIDERS } from "./support";
import {
  accountsOf,
  expectAccount,
  expectOneNotification,
  openLocalPage,
  settle,
  spent,
  times,
} from "./support/capture";

const html = (status, headers = {}) => ({
  status,
  body: "<!doctype html><title>Just a moment…</title>",
  headers: { "content-type": "text/html", ...headers },
});
const detail = (status, text) => ({ status, json: { detail: text } });
const coded = (status, code, details?) => ({
  status,
  json: { status: "error", error: { code, message: "No", details } },
});
const limited = (details) => coded(429, "rate_limited", details);
const plain = (status, more?) => ({ status, json: { error: "No", ...more } });

/** The provider, its reply, and the incident's cause, limit and advice. */
const REFUSALS = [
  ["scout", detail(402, "Out of credits"), "out-of-credits", null, /reset|upgrade/i],
  ["scout", detail(429, "Per-account quota exceeded"), "out-of-credits", null, /reset|upgrade/i],
  ["scout", { status: 429, body: "Too Many Requests" }, "throttled", null, /wait|retry|slow/i],
  ["scout", detail(503, "The pool is full"), "overloaded", null, /growing delay/],
  ["scout", detail(502, "Bad gateway"), "target-unreachable", null, /skip/i],
  ["scout", detail(401, "Invalid key"), "bad-key", null, /key/i],
  ["scout", detail(500, "Oops"), "server-error", null, /retry/i],
  ["webscrape", limited({ reason: "rate_limit_per_min", limit_per_min: 60 }), "rate", 60, /slow/i],
  ["webscrape", limited({ reason: "max_concurrent_requests", max_concurrent: 3 }), "concurrency", 3, /other programs/],
  ["webscrape", limited({ reason: "sb_runs_per_month", used: 20, limit: 20 }), "run-quota", 20, /30 days old/],
  ["webscrape", coded(402, "insufficient_credits", { balance: 2, required: 5 }), "out-of-credits", null, /top up/i],
  ["webscrape", coded(402, "email_verification_required"), "account", null, /email/i],
  ["webscrape", coded(409, "account_deletion_pending"), "account", null, /deletion/i],
  ["webscrape", coded(403, "forbidden"), "account", null, /account/i],
  ["webscrape", plain(401), "bad-key", null, /key/i],
  ["webscrape", coded(500, "internal_error"), "server-error", null, /retry/i],
  ["serpex", plain(429, { limit: 25, retryAfterMs: 400 }), "rate", 25, /other programs/],
  ["serpex", plain(402, { remainingCredits: 0 }), "out-of-credits", null, /top up/i],
  ["serpex", plain(401), "bad-key", null, /key/i],
  ["serpex", plain(403), "account", null, /plan/i],
  ["serpex", plain(500), "server-error", null, /retry/i],
  ["serpex", { status: 503, json: { error: { message: "No" } } }, "server-error", null, /retry/i],
  ["serpex", html(522), "server-error", null, /retry/i],
].map(([provider, reply, cause, limit, advice]) => ({ provider, status: reply.status, reply, cause, limit, advice }));

const HIDDEN_WAITS = {
  "whose headers CORS hides": { status: 429, json: {}, headers: { "retry-after": "120" } },
  "with no CORS headers": { status: 429, json: {}, headers: { "retry-after": "120" }, cors: false },
  "with an HTML body": html(429, { "retry-after": "120" }),
};

inEachBrowser("refusals", (world) => {
  test.each(REFUSALS)("$provider's $status is $cause", async ({ provider, reply, cause, limit, advice }) => {
    const account = world.sandbox[provider].createAccount();
    const page = await openLocalPage(world);
    await call(page, account.request());
    world.sandbox[provider].script(reply);
    await call(page, account.request());
    const incident = { cause, limit, count: 1, advice: expect.stringMatching(advice) };
    await expectAccount(world, account, { calls: 2, spent: { reported: 1, estimated: 0 }, incidents: [incident] });
  });

  test.each(PROVIDERS)("a challenge page or a faulty request at %s is counted, with no incident", async (provider) => {
    const account = world.sandbox[provider].createAccount();
    world.sandbox[provider].script(html(403), plain(400), plain(404), detail(422, [{ msg: "Field required" }]));
    const page = await openLocalPage(world);
    await callInTurn(
      page,
      times(4, () => account.request()),
    );
    await settle(world, page);
    await expectAccount(world, account, { calls: 4, unpricedCalls: 0, spent: spent(0), incidents: [] });
    expect(await world.extension.notifications()).toEqual([]);
  });

  test.each(Object.entries(HIDDEN_WAITS))("a 429 %s is an incident with the right retryAt", async (_, reply) => {
    const account = world.sandbox.scout.createAccount();
    world.sandbox.scout.script(reply);
    await call(await openLocalPage(world), account.request());
    await expectAccount(world, account, { calls: 1, unpricedCalls: 0, incidents: [{ cause: "throttled", count: 1 }] });
    const [{ retryAt, lastAt }] = (await world.extension.accountOf(account)).incidents;
    expect(Date.parse(retryAt) - Date.parse(lastAt)).toBe(120_000);
  });

  test("three calls in a row that lose their connection are an incident, and three that the page cancels are none", async () => {
    const { serpex } = world.sandbox;
    const [dropped, cancelled] = [serpex.createAccount(), serpex.createAccount()];
    const page = await openLocalPage(world);
    for (const count of [1, 2, 3]) {
      serpex.script({ hang: true });
      await page.evaluate((request) => {
        window.controller = new AbortController();
        fetch(request.url, { ...request, signal: controller.signal }).catch(() => {});
      }, cancelled.request());
      await expect.poll(() => serpex.requests.length).toBe(count);
      await page.evaluate(() => controller.abort());
    }
    // A browser sends a request again by itself when a connection that it had used before breaks.
    serpex.script(...times(40, () => ({ chunks: [], cutOff: true })));
    await callInTurn(
      page,
      times(3, () => dropped.request()),
    );
    await expectAccount(world, dropped, { unpricedCalls: 3, incidents: [{ cause: "no-reply", count: 3 }] });
    await expectAccount(world, cancelled, { unpricedCalls: 3, incidents: [] });
    await expectOneNotification(world, page);
  });

  test("a limit of 25 followed by a limit of 5 is 5", async () => {
    const account = world.sandbox.serpex.createAccount();
    const page = await openLocalPage(world);
    for (const limit of [25, 5]) {
      const headers = { "x-ratelimit-limit": String(limit), "x-ratelimit-remaining": "0" };
      world.sandbox.serpex.script({ ...plain(429, { limit, retryAfterMs: 300 }), headers });
      await call(page, account.request());
      await expectAccount(world, account, { incidents: [{ limit }], pressure: { second: { cap: limit } } });
    }
  });

  test("Serpex's 200 with no requests remaining is no incident and no balance", async () => {
    const account = world.sandbox.serpex.createAccount({ perSecond: 1 });
    await call(await openLocalPage(world), account.request());
    await expectAccount(world, account, {
      spent: spent(1),
      incidents: [],
      remaining: null,
      pressure: { second: { cap: 1 } },
    });
    expect(await world.extension.notifications()).toEqual([]);
  });

  test("300 made-up keys are one account of rejected keys, and one notification", async () => {
    const page = await openLocalPage(world);
    await callAtOnce(
      page,
      times(300, (index) => apiRequest("serpex", `sk_made_up_${index}`, "/search", { q: "x" })),
      10,
    );
    await expect
      .poll(() => accountsOf(world, "serpex"))
      .toMatchObject([
        { kind: "rejected", calls: 300, remaining: null, incidents: [{ cause: "bad-key", count: 300 }] },
      ]);
    await expectOneNotification(world, page);
  });

  test("Scout Free is blocked until the 1st, UTC, or until a paid call succeeds", async () => {
    const account = world.sandbox.scout.createAccount({ plan: "free", balance: 0 });
    const page = await openLocalPage(world);
    expect((await call(page, account.request())).status).toBe(429);
    const now = new Date();
    const retryAt = new Date(Date.UTC(now.getUTCFullYear(), now.getUTCMonth() + 1)).toISOString();
    await expectAccount(world, account, {
      status: { level: "blocked" },
      incidents: [{ cause: "out-of-credits", retryAt }],
    });
    await expect.poll(async () => (await world.extension.badge()).text).not.toBe("");

    await call(page, account.request("/tasks"));
    await expectAccount(world, account, { calls: 2, status: { level: "blocked" } });

    account.topUp(100);
    await call(page, account.request());
    await expectAccount(world, account, { spent: spent(1), status: { level: "ok" } });
    await expect.poll(async () => (await world.extension.badge()).text).toBe("");
  });
});
