import { once } from "node:events";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { gate } from "../../sandbox/servers/exchange";
import { ACME_DEFINITION } from "../../sandbox/simulators/acme";
import { atOnce, PATIENT, send, startReceiver } from "./support/calls";
import { fetching, useCommand } from "./support/made-up-hosts";
import { startRelay } from "./support/relay-process";

const world = useCommand();

function start(args, { provider = "", env = {} } = {}) {
  const id = provider.endsWith(".json") ? "acme" : provider;
  const added = provider ? ["--provider", provider, "--upstream", `${id}=${world.sandbox.originOf(id)}`] : [];
  return startRelay(world.sandbox.origins, {
    data: world.data,
    args: [...added, ...args.split(" ")],
    command: world.command,
    env,
  });
}
const definition = (changes) => world.file("acme.json", JSON.stringify({ ...ACME_DEFINITION, ...changes }));
const ask = async (relay, account, path, body?, method?) => {
  const request = account.request(path, body);
  const { status, text } = await send(relay, account, { ...request, method: method ?? request.method });
  return { status, text, json: text.startsWith("{") ? JSON.parse(text) : undefined };
};
const waitsOf = async () => (await world.status()).guarded.flatMap(({ waits }) => waits ?? []);

test.each([
  ["not polled", async () => {}],
  ["cancelled", (relay, account, id) => ask(relay, account, `/tasks/${id}/cancel`, {})],
  ["followed by its event stream", (relay, account, id) => ask(relay, account, `/tasks/${id}/events`)],
  [
    "ended with no cost named",
    (relay, account, id) => {
      world.sandbox.scout.script({ json: { task_id: id, status: "completed" } });
      return ask(relay, account, `/tasks/${id}`);
    },
  ],
])("a job that is %s holds up no other call", async (_, follow) => {
  const [relay, account] = [await start("--cap scout=1000/day"), world.sandbox.scout.createAccount()];
  await follow(relay, account, (await ask(relay, account, "/task", { task: "a" })).json.task_id);
  expect((await ask(relay, account, "/task", { task: "b" })).status).toBe(202);
  world.sandbox.scout.script({ json: { credits: 1 } });
  expect((await ask(relay, account, "/page/markdown", {})).status).toBe(200);
  expect((await waitsOf()).filter(({ longestMs }) => longestMs > 900)).toEqual([]);
});

test("an API that never reports costs has its calls side by side after the first, and their number is told", async () => {
  const relay = await start("--cap acme=100000/day", { provider: definition({ cost: undefined, endpoints: [] }) });
  const [account, rest] = [world.sandbox.acme.createAccount(), gate()];
  world.sandbox.acme.script({ json: {}, delayMs: 200 }, ...Array(29).fill({ json: {}, hold: rest.opened }));
  const sending = atOnce(relay, account, 30);
  await expect.poll(() => world.sandbox.acme.requests.length, PATIENT).toBe(30);
  rest.open();
  expect(await sending).toEqual({ 200: 30 });
  expect((await world.ask("status")).stdout).toContain("30 calls of unknown cost went under it");
});

test("what a job once cost refuses no later one", async () => {
  const [relay, account] = [await start("--cap scout=none"), world.sandbox.scout.createAccount()];
  world.sandbox.scout.script({ json: { credits: 600 } }, { json: { credits: 2 } });
  await ask(relay, account, "/site/crawl", {});
  const { stderr } = await world.run(fetching(account.request("/site/crawl", {})), {
    options: ["--max-credits", "500"],
  });
  expect(stderr).toContain("1 call, 2 credits");
});

test("a crawl whose limit does not fit is refused, with the limit that would, and a running one keeps its room", async () => {
  const relay = await start("--cap firecrawl=100/day", { provider: "firecrawl" });
  const account = world.sandbox.firecrawl.createAccount({ balance: 100_000 });
  const crawl = (more) => ask(relay, account, "/v2/crawl", { url: "https://example.com/", ...more });
  const refusal = (words) => ({ status: 402, json: { error: expect.stringMatching(words) } });
  expect(await crawl({ limit: 2_500 })).toMatchObject(
    refusal(/may cost 2,500, but would fit with limit: 100\..* Stop, and tell the user\.$/),
  );
  expect((await world.ask("status")).stdout).toMatch(/set --cap firecrawl=N\/day.*firecrawl=none/);
  expect(await crawl({})).toMatchObject(refusal(/may cost 10,000, but would fit with limit: 100\./));
  expect(await crawl({ limit: 100, scrapeOptions: { formats: [{ type: "json" }] } })).toMatchObject(
    refusal(/limit: 20\./),
  );
  expect((await crawl({ limit: 70 })).status).toBe(200);
  expect(await crawl({ limit: 70 })).toMatchObject(refusal(/70 held.*limit: 30\./));
  expect((await crawl({ limit: 30 })).status).toBe(200);
  expect((await world.ask("check", "firecrawl")).status).toBe(1);
  account.finishJobs();
  expect(account.books.spent).toBe(100);
});

test.each([
  [
    "a batch with JSON extraction",
    "firecrawl",
    "/v2/batch/scrape",
    { urls: [..."abcde"], formats: [{ type: "json" }] },
    100,
  ],
  ["ScrapingBee's mode=auto", "scrapingbee", "/?mode=auto&url=a", undefined, 75],
  ["ScrapingBee's mode=auto with max_cost", "scrapingbee", "/?mode=auto&max_cost=25&url=a", undefined, 100],
  ["Tavily's auto_parameters", "tavily", "/search", { query: "a", auto_parameters: true }, 100],
])("%s stays within the cap", async (_, provider, path, body, spent) => {
  const relay = await start(`--cap ${provider}=100/day`, { provider });
  const account = world.sandbox[provider].createAccount({ balance: 100_000, latencyMs: 20 });
  await atOnce(relay, account, 80, () => account.request(path, body));
  account.finishJobs();
  expect(account.books.spent).toBe(spent);
});

test("once replies report 10 where the list says 1, at most one call goes over, and that is said", async () => {
  const receiver = await startReceiver();
  const relay = await start(`--cap firecrawl=125/day --webhook ${receiver.url}`, { provider: "firecrawl" });
  const account = world.sandbox.firecrawl.createAccount({ balance: 100_000, priceFactor: 10, latencyMs: 20 });
  await send(relay, account, account.request());
  expect([await atOnce(relay, account, 80), account.books.spent]).toEqual([{ 200: 12, 402: 68 }, 130]);
  expect((await world.ask("status")).stdout).toContain("5 over the cap");
  await expect
    .poll(() => receiver.posts.filter(({ kind }) => kind === "cap"), PATIENT)
    .toMatchObject([{ text: expect.stringContaining("5 over the cap") }]);
});

test("a credit that falls due with each fifth page is no rise in the price", async () => {
  const relay = await start("--cap tavily=100/day", { provider: "tavily" });
  const account = world.sandbox.tavily.createAccount();
  const extract = (pages, include_usage) =>
    account.request("/extract", {
      urls: Array.from({ length: pages }, (_, page) => `https://example.com/${page}`),
      include_usage,
    });
  for (let call = 0; call < 5; call++) await send(relay, account, extract(1, true));
  expect([await atOnce(relay, account, 20, () => extract(20, false)), account.books.spent]).toEqual([{ 200: 20 }, 81]);
  expect((await world.status()).caps).toMatchObject([{ spent: 81 }]);
});

test("a browser session can be ended under a cap that is reached", async () => {
  const relay = await start("--cap firecrawl=2/day", { provider: "firecrawl" });
  const account = world.sandbox.firecrawl.createAccount();
  const { id } = (await ask(relay, account, "/v2/browser", {})).json;
  expect(await atOnce(relay, account, 3)).toEqual({ 200: 2, 402: 1 });
  expect((await ask(relay, account, `/v2/browser/${id}`, undefined, "DELETE")).json).toMatchObject({
    creditsBilled: 2,
  });
});

test("a run's summary says by how much a job with no bound passed its cap", async () => {
  const account = world.sandbox.scout.createAccount();
  world.sandbox.scout.script(
    { json: { task_id: "T", status: "running" } },
    { json: { task_id: "T", status: "completed", credits: 25 } },
  );
  const { stderr } = await world.run(fetching(account.request("/task", {}), account.request("/tasks/T")), {
    options: ["--max-credits", "10"],
  });
  expect(stderr).toContain("25 credits spent in this run, 15 over its cap of 10");
});

test("a cap keeps the zone in which it was set, knows that day's earlier spend, and goes when it is removed", async () => {
  const [relay, account] = [await start("--no-pace", { env: { TZ: "UTC" } }), world.sandbox.scout.createAccount()];
  await atOnce(relay, account, 2);
  await world.start(["set", "--cap", "scout=3/day"], { TZ: "America/Los_Angeles" }).ended;
  await relay.stop("SIGINT");
  expect(await atOnce(await start("--cap scout=3/day", { env: { TZ: "Asia/Tokyo" } }), account, 3)).toEqual({
    200: 1,
    402: 2,
  });
  const [{ liftsAt }] = (await world.status()).caps;
  expect(new Date(liftsAt).toLocaleTimeString("sv", { timeZone: "America/Los_Angeles" })).toBe("00:00:00");
  expect((await world.ask("status")).stdout).toContain(
    "That stops paid calls, and lifts at midnight in America/Los_Angeles",
  );
  await world.ask("set", "--cap", "scout=none");
  expect((await world.ask("status")).stdout).not.toMatch(/cap|stops/);
  expect((await world.ask("check", "scout")).status).toBe(0);
});

test("check says no while a cap's room is too small for the cheapest call", async () => {
  const relay = await start("--cap acme=3/day", { provider: definition({}) });
  const account = world.sandbox.acme.createAccount();
  expect(await atOnce(relay, account, 1)).toEqual({ 200: 1 });
  expect([(await world.ask("check", "acme")).status, await atOnce(relay, account, 1)]).toEqual([1, { 402: 1 }]);
});

test.each([true, false])(
  "a client that sends all of 200 MB before it reads gets the 413 (length declared: %s)",
  async (isDeclared) => {
    const relay = await start("--cap scout=10/day");
    const megabyte = Buffer.alloc(2 ** 20, " ");
    const framing = isDeclared ? `Content-Length: ${200 * megabyte.length}` : "Transfer-Encoding: chunked";
    const { host, port } = new URL(relay.origin);
    const head = `POST /scout/v1/search HTTP/1.1\r\nHost: ${host}\r\nConnection: close\r\n${framing}\r\n\r\n`;
    const part = isDeclared ? [megabyte] : ["100000\r\n", megabyte, "\r\n"];
    const socket = connect(Number(port), "127.0.0.1");
    for (const bytes of [head, ...Array(200).fill(part).flat(), isDeclared ? "" : "0\r\n\r\n"]) {
      if (!socket.write(bytes)) await once(socket, "drain");
    }
    expect([await text(socket), world.sandbox.scout.requests.length]).toEqual([
      expect.stringMatching(/^HTTP.1.1 413/),
      0,
    ]);
  },
);

test("a paired extension hears at once of a cap that refuses, and the later choice of a plan holds", async () => {
  const [relay, account] = [await start("--cap scout=1/day --plan scout=free"), world.sandbox.scout.createAccount()];
  await atOnce(relay, account, 1);
  const { journal } = await relay.page();
  const { cursor: after, guard } = await relay.page({ journal, after: 0 });
  const [page] = await Promise.all([
    relay.page({ journal, after, guard: guard.revision, waitMs: 50_000 }),
    atOnce(relay, account, 1),
  ]);
  expect(page.guard).toMatchObject({
    caps: [{ isRefusing: true, spent: 1 }],
    refusals: [{ reason: "cap", script: "job 0", count: 1 }],
  });
  const choose = (plan, setAt) => {
    const body = JSON.stringify({ source: "a browser", budgets: [], plans: [{ provider: "scout", plan, setAt }] });
    return fetch(`${relay.origin}/budgets`, {
      method: "PUT",
      headers: { authorization: `Bearer ${relay.code}` },
      body,
    });
  };
  await choose("builder", Date.now());
  await choose("scale", Date.now() - 60_000);
  expect((await world.status()).accounts[0].plan).toBe("builder");
});

test.each([
  ["a Firecrawl scrape of x.com", "firecrawl", "/v2/scrape", { url: "https://x.com/a" }, 0],
  ["a Firecrawl scrape with lockdown", "firecrawl", "/v2/scrape", { url: "https://example.com/", lockdown: true }, 20],
  ["a Scout extract with an objective", "scout", "/extract", { urls: ["https://example.com/"], objective: "a" }, 18],
])("%s, sent 20 times at once, keeps to a cap of 20", async (_, provider, path, body, spent) => {
  const relay = await start(`--cap ${provider}=20/day`, { provider: "firecrawl" });
  const account = world.sandbox[provider].createAccount({ latencyMs: 50 });
  await atOnce(relay, account, 20, () => account.request(path, body));
  expect(account.books).toMatchObject({ spent, refused: 0 });
});

test("a session can be ended by /v2/interact under a full cap", async () => {
  const relay = await start("--cap firecrawl=1/day", { provider: "firecrawl" });
  const account = world.sandbox.firecrawl.createAccount();
  const { id } = (await ask(relay, account, "/v2/interact", {})).json;
  await world.ask("set", "--cap", "firecrawl=0/day");
  expect((await ask(relay, account, `/v2/interact/${id}`, undefined, "DELETE")).status).toBe(200);
  await world.expectBooks(account);
});

test("a cost in the last event of a stream counts toward a cap, however long the stream", async () => {
  const [relay, account] = [await start("--cap scout=20/day"), world.sandbox.scout.createAccount()];
  const stream = (megabytes) => ({
    headers: { "content-type": "text/event-stream" },
    chunks: [...Array(megabytes).fill(`data: {"text": "${"a".repeat(2 ** 20)}"}\n\n`), 'data: {"credits": 10}\n\n'],
  });
  world.sandbox.scout.script(stream(0), stream(40));
  const statuses = [];
  for (const _ of [1, 2, 3]) statuses.push((await ask(relay, account, "/chat/completions", { stream: true })).status);
  expect(statuses).toEqual([200, 200, 402]);
  expect((await world.status()).accounts).toMatchObject([{ spent: { reported: 20, estimated: 0 } }]);
});

test("a preset is watched until it is switched off, and a paired extension is told whose calls they are", async () => {
  const relay = await start(`--upstream tavily=${world.sandbox.originOf("tavily")}`);
  const account = world.sandbox.tavily.createAccount();
  await send(relay, account, account.request());
  expect((await world.ask("set", "--provider", "tavily=none")).stdout).toBe("--provider  tavily=none\n");
  expect((await send(relay, account, account.request())).status).toBe(200);
  const page = await relay.page({ journal: (await relay.page()).journal, after: 0 });
  expect(page).toMatchObject({ providers: ["tavily"], calls: [{ provider: "tavily" }] });
  expect((await world.ask("set", "--provider", "tavily")).stdout).toContain("Nothing is set");
});
