import { once } from "node:events";
import { request as httpRequest } from "node:http";
import { afterAll, beforeEach, expect, test } from "vitest";
import { findBrowser } from "../sandbox/browser/find-browser";
import { startSandbox } from "../sandbox/sandbox";

let now = 0;
const sandbox = await startSandbox({ now: () => now });

beforeEach(() => sandbox.reset());
afterAll(() => sandbox.close());

async function send(account, path?, body?, key?) {
  const reply = await sandbox.fetch(account.request(path, body, key));
  const text = await reply.text();
  const isJson = reply.headers.get("content-type") === "application/json";
  return { status: reply.status, headers: Object.fromEntries(reply.headers), text, json: isJson && JSON.parse(text) };
}

test.each([
  ["scout", "/search", { queries: ["a", "b", "c"] }, 3],
  ["scout", "/extract?urls=a&urls=b", undefined, 4],
  ["scout", "/chat/completions", { stream: true }, 2],
  ["scout", "/chat/completions", { web_search: false }, 1],
  ["scout", "/extract", { urls: ["unreachable"] }, 0],
  ["webscrape", "/scrape", { stealth: true }, 3],
  ["webscrape", "/smartscraper", { stealth: true }, 10],
  ["webscrape", "/smartbrowse/usage", undefined, 0],
  ["serpex", "/search?q=a&include_content=true", undefined, 3],
  ["serpex", "/search", { q: "a", include_content: true, content_results: 10 }, 6],
  ["serpex", "/crawl", { urls: ["a", "b", "unreachable"] }, 2],
])("%s %s %j costs %i", async (provider, path, body, credits) => {
  const account = sandbox[provider].createAccount({ balance: 100 });
  await send(account, path, body);
  expect(account.books).toMatchObject({ calls: 1, spent: credits, balance: 100 - credits });
});

test.each([
  ["scout", 429, { detail: expect.any(String) }],
  ["webscrape", 402, { error: { code: "insufficient_credits", details: { balance: 0, required: 1 } } }],
  ["serpex", 402, { remainingCredits: 0 }],
])("%s refuses once its keys have spent their shared balance", async (provider, status, json) => {
  const account = sandbox[provider].createAccount({ balance: 1 });
  expect((await send(account, undefined, undefined, account.addKey())).status).toBe(200);
  expect(await send(account)).toMatchObject({ status, json });
  expect((await send(account, undefined, undefined, "made-up")).status).toBe(401);
});

test("Scout's Builder plan runs into overage with no error", async () => {
  const account = sandbox.scout.createAccount({ plan: "builder" });
  account.spendElsewhere(6_499);
  expect((await send(account)).status).toBe(200);
  expect(account.books).toMatchObject({ balance: 0, overageUsd: 9 });
});

test.each([
  ["scout", 503],
  ["webscrape", 429],
])("%s refuses a call beyond those in flight with %i", async (provider, status) => {
  const account = sandbox[provider].createAccount({ inFlight: 1 });
  account.counts.inFlight = 1;
  expect((await send(account)).status).toBe(status);
});

test("webscrape.ai's minute slides", async () => {
  const account = sandbox.webscrape.createAccount({ perMinute: 1 });
  await send(account);
  now += 59_999;
  expect((await send(account)).json.error.details).toEqual({ reason: "rate_limit_per_min", limit_per_min: 1 });
  now += 1;
  expect((await send(account)).status).toBe(200);
});

test("Serpex's second is exact and weighted", async () => {
  const account = sandbox.serpex.createAccount({ perSecond: 5 });
  const heavy = (q) => send(account, "/search", { q, include_content: true, content_results: 10 });
  expect((await heavy("a")).headers["x-ratelimit-remaining"]).toBe("2");
  now += 400;
  expect(await heavy("b")).toMatchObject({
    status: 429,
    json: { limit: 5, retryAfterMs: 600 },
    headers: { "retry-after": "1" },
  });
  now += 600;
  expect((await heavy("b")).status).toBe(200);
});

test("Serpex's repeats are free for 5 minutes, and its balance lags", async () => {
  const account = sandbox.serpex.createAccount({ balance: 500, lagMs: 60_000 });
  const cost = async () => (await send(account, "/search?q=a")).json.metadata.credits_used;
  const balance = async () => (await send(account, "/usage")).json.credits.balance;
  expect([await cost(), await cost(), await balance()]).toEqual([1, 0, 500]);
  now += 300_000;
  expect([await balance(), await cost()]).toEqual([499, 1]);
});

test("a SmartBrowse run is charged once, on completion, and counts against the quota", async () => {
  const account = sandbox.webscrape.createAccount({ jobSteps: 2, runsPerMonth: 1 });
  const start = () => send(account, "/smartbrowse/recipes/r/run", {});
  const { run_id } = (await start()).json.data;
  const spent = [];
  for (let poll = 0; poll < 4; poll++)
    spent.push(await send(account, `/smartbrowse/runs/${run_id}`).then(() => account.books.spent));
  expect(spent).toEqual([0, 0, 4, 4]);
  expect((await start()).json.error.details).toMatchObject({ reason: "sb_runs_per_month", used: 1, limit: 1 });
});

test("a Scout task is one job under two ids", async () => {
  const account = sandbox.scout.createAccount({ jobSteps: 2 });
  const { task_id, run_id } = (await send(account, "/task", {})).json;
  expect((await send(account, `/tasks/${task_id}`)).json).toMatchObject({ status: "running", credits: 2 });
  expect((await send(account, `/tasks/runs/${run_id}`)).json).toMatchObject({ status: "completed", credits: 3 });
  expect(account.books.spent).toBe(3);
});

test("a scripted reply is used once, outside the books", async () => {
  const account = sandbox.scout.createAccount();
  sandbox.scout.script({ status: 418, body: "Tea", encoding: "br", cors: false });
  const scripted = await send(account);
  expect(scripted).toMatchObject({ status: 418, text: "Tea" });
  expect(scripted.headers).not.toHaveProperty("access-control-allow-origin");
  expect((await send(account)).status).toBe(200);
  expect(account.books.calls).toBe(1);
});

test("the proxy tunnels to its own hosts only", async () => {
  async function connect(path) {
    const request = httpRequest({ host: "127.0.0.1", port: sandbox.proxy.port, method: "CONNECT", path }).end();
    const [reply, socket] = await once(request, "connect");
    socket.destroy();
    return reply.statusCode;
  }
  expect(await connect("shop.test:443")).toBe(200);
  expect(await connect(new URL(sandbox.origins.scout).host)).toBe(403);
});

test("a browser's path from the environment is used, or refused by name", () => {
  expect(findBrowser("chrome", { CHROME_PATH: process.execPath })).toBe(process.execPath);
  expect(() => findBrowser("firefox", { FIREFOX_PATH: "no-such-firefox" })).toThrow(/FIREFOX_PATH/);
});
