import { cpSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test, vi } from "vitest";
import { ACME_DEFINITION } from "../../sandbox/simulators/acme";
import { APIS } from "../../sandbox/simulators/apis";
import { curl, fetching, library, madeUp, useCommand } from "./made-up-hosts";
import { startRelay, startServer, temporaryFolder } from "./relay-process";

const world = useCommand();

const filesIn = (folder) =>
  readdirSync(folder, { recursive: true })
    .map((name) => join(folder, name))
    .filter((path) => statSync(path).isFile());

/** Runs a script beside a copy of an official SDK whose host is made up, so that no call could reach the provider. */
async function runWithSdk(account, name, script) {
  const folder = temporaryFolder();
  const copy = join(folder, "app/node_modules", name);
  cpSync(resolve("node_modules", name), copy, { recursive: true, filter: (path) => !path.endsWith("/src/__tests__") });
  symlinkSync(resolve("node_modules"), join(folder, "node_modules"));
  for (const file of filesIn(copy).filter((path) => /\.[cm]?js$/.test(path)))
    writeFileSync(file, madeUp(readFileSync(file, "utf8")));
  writeFileSync(join(folder, "app/job.mjs"), `const key = ${JSON.stringify(account.key)};\n${script}`);
  const { provider } = account;
  const ended = await world.run([process.execPath, join(folder, "app/job.mjs")], {
    options: ["--provider", provider],
    upstreams: { [provider]: world.sandbox.originOf(provider) },
  });
  expect(ended.status, ended.stderr).toBe(0);
  const { accounts } = await world.status();
  await world.ask("stop");
  const kept = filesIn(world.data).map((path) => readFileSync(path, "latin1"));
  expect([...kept, ended.stderr, JSON.stringify(accounts)].join()).not.toContain(account.key);
  return { ...ended, shown: accounts.find(({ keyHints }) => keyHints.includes(account.key.slice(-4))), accounts };
}

test("Firecrawl's SDK: a scrape, a search, a map, and a crawl whose polls repeat its total", async () => {
  const account = world.sandbox.firecrawl.createAccount({ balance: 14 });
  const { shown, stdout } = await runWithSdk(
    account,
    "@mendable/firecrawl-js",
    `import { Firecrawl } from "@mendable/firecrawl-js";
    const client = new Firecrawl({ apiKey: key });
    await client.getCreditUsage();
    await client.scrape("https://example.com/", { formats: [{ type: "json", prompt: "Its price" }] });
    await client.search("shoes", { limit: 12 });
    await client.map("https://example.com/");
    const { id } = await client.startCrawl("https://example.com/");
    for (let poll = 0; poll < 6; poll++) await client.getCrawlStatus(id);
    await client.scrape("https://example.com/").catch(({ status }) => console.log(status));`,
  );
  expect([stdout, account.books.spent]).toEqual(["402\n", 14]);
  expect(shown).toMatchObject({
    ...{ calls: account.books.calls, unpricedCalls: 0, spent: { reported: 13, estimated: 1, elsewhere: 0 } },
    ...{ remaining: { credits: 0 }, incidents: [{ cause: "out-of-credits" }] },
  });
});

test("Tavily's SDK: costs where they are asked for, a research job, and a throttle", async () => {
  const account = world.sandbox.tavily.createAccount({ perMinute: 4, jobSteps: 2 });
  const { shown } = await runWithSdk(
    account,
    "@tavily/core",
    `import { tavily } from "@tavily/core";
    const client = tavily({ apiKey: key });
    await client.search("shoes", { searchDepth: "advanced", includeUsage: true });
    await client.search("boots", {});
    await client.extract(["a", "b", "c", "d", "e"].map((name) => "https://example.com/" + name), {});
    const { requestId } = await client.research("Which shoes?");
    for (let poll = 0; poll < 3; poll++) await client.getResearch(requestId, { includeUsage: true });
    await client.search("socks", {}).catch(() => {});`,
  );
  expect(account.books.spent).toBe(24);
  expect(shown).toMatchObject({
    ...{ calls: account.books.calls, unpricedCalls: 0, spent: { reported: 22, estimated: 2 } },
    incidents: [{ cause: "rate", retryAt: expect.any(String) }],
  });
});

test("SerpApi's SDK: estimates, its balance, and a 429 for each of its two causes", async () => {
  const account = world.sandbox.serpapi.createAccount({ balance: 3, perMinute: 2 });
  const empty = world.sandbox.serpapi.createAccount({ balance: 0 });
  const { shown, accounts } = await runWithSdk(
    account,
    "serpapi",
    `import { getAccount, getJson, getJsonBySearchId } from "serpapi";
    await getAccount({ api_key: key });
    const { search_metadata } = await getJson({ engine: "google", q: "shoes", api_key: key });
    await getJsonBySearchId(search_metadata.id, { api_key: key });
    for (const q of ["boots", "socks"]) await getJson({ engine: "google", q, api_key: key }).catch(() => {});
    await getJson({ engine: "google", q: "hats", api_key: "${empty.key}" }).catch(() => {});
    await getAccount({ api_key: key });`,
  );
  expect(shown).toMatchObject({
    ...{ calls: account.books.calls, spent: { reported: 0, estimated: account.books.spent, elsewhere: 0 } },
    ...{ remaining: { credits: 1, source: "reported" }, incidents: [{ cause: "rate" }] },
  });
  expect(accounts[0].incidents).toMatchObject([{ cause: "out-of-credits" }]);
});

test("ScrapingBee's SDK: costs from a header, a billed 404, and a 401 that is no bad key", async () => {
  const account = world.sandbox.scrapingbee.createAccount({ balance: 31 });
  const { shown } = await runWithSdk(
    account,
    "scrapingbee",
    `import { ScrapingBeeClient } from "scrapingbee";
    const client = new ScrapingBeeClient(key);
    await client.get({ url: "https://example.com/", params: { premium_proxy: true } });
    await client.get({ url: "https://example.com/", params: { render_js: false } });
    for (const page of ["unreachable", "missing", "next"]) await client.get({ url: "https://example.com/" + page }).catch(() => {});`,
  );
  expect(shown).toMatchObject({
    ...{ calls: 5, unpricedCalls: 0, spent: { reported: account.books.spent, estimated: 0 } },
    ...{ status: { level: "blocked", headline: "Out of credits" }, remaining: null },
  });
  expect(account.books.spent).toBe(31);
});

const definitionFile = (changes = {}) =>
  world.file(
    "acme.json",
    `\uFEFF${JSON.stringify({ ...ACME_DEFINITION, ...changes }, null, 2).replaceAll("\n", "\r\n")}`,
  );
const acmeUpstream = () => ({ acme: world.sandbox.originOf("acme") });

test("a definition joins a relay that is up, is capped, stays saved, and keeps its history when removed", async () => {
  const account = world.sandbox.acme.createAccount();
  await world.run(["true"]);
  const options = ["--provider", definitionFile(), "--cap", "acme=4/day"];
  await world.run(fetching(account.request()), { options, upstreams: acmeUpstream() });
  await world.ask("stop");
  const again = () => world.run(curl(account.request()), { upstreams: acmeUpstream() });
  expect((await again()).stderr).toMatch(/Acme Search: 1 call, 2 credits.*996 left/s);
  expect(JSON.parse((await again()).stdout).error).toMatch(/^Quota Watch refused this call/);
  expect((await world.ask("check", "acme")).status).toBe(1);

  await world.run(["true"], { options: ["--provider", "acme=none"], upstreams: {} });
  await world.expectBooks(account);
  const { stdout } = await world.ask("link");
  expect((await fetch(`${new URL(stdout).origin}/acme/v2/status/1`)).status).toBe(404);
});

test("a faulty definition names its field", async () => {
  const run = async (value) => (await world.run(["true"], { options: ["--provider", value] })).stderr;
  expect(await run(definitionFile({ cost: { body: "a..b" } }))).toMatch(/acme.json: "cost.body" must be a path/);
  expect(await run(definitionFile({ id: "serpex" }))).toMatch(/"id" is taken by Serpex/);
  expect(await run("firecrawll")).toMatch(/one of: firecrawl, .* no file "firecrawll"/);
});

test.each(["http://127.0.0.1", "http://localhost", "https://127.0.0.1", "https://[::1]", "http://self-hosted.test"])(
  "a defined API at %s is counted and capped, whatever NO_PROXY says",
  async (host) => {
    const direct = vi.fn((socket) => socket.destroy());
    const { server, port } = await startServer();
    server.on("connection", direct);
    const account = world.sandbox.acme.createAccount();
    const request = { ...account.request(), url: `${host}:${port}/v2/search` };
    const script = world.file(
      "job.mjs",
      `import { execFileSync } from "node:child_process";
      import { once } from "node:events";
      import axios from ${library("axios")};
      import { EnvHttpProxyAgent, request } from ${library("undici")};
      const { url, ...each } = ${JSON.stringify(request)};
      const client = await import(new URL(url).protocol.slice(0, -1));
      await (await fetch(url, each)).json();
      await once((await once(client.request(url, each).end(each.body), "response"))[0].resume(), "end");
      await axios({ url, ...each, data: each.body });
      await (await request(url, { ...each, dispatcher: new EnvHttpProxyAgent() })).body.json();
      execFileSync("curl", ${JSON.stringify(curl(request).slice(1))});
      console.log((await fetch(url, each)).status);`,
    );
    const { stdout, stderr } = await world.run([process.execPath, script], {
      options: ["--provider", definitionFile({ base: `${host}:${port}/v2` }), "--max-credits", "10"],
      upstreams: acmeUpstream(),
      env: { NO_PROXY: "localhost,127.0.0.1,[::1],.test" },
    });
    expect([stdout, account.books.spent, direct.mock.calls.length], stderr).toEqual(["402\n", 10, 0]);
    await world.expectBooks(account);
  },
);

test("while an API on plain HTTP is watched, other plain requests arrive as they were sent", async () => {
  const { origin } = await startServer(({ url, headers }, response) => response.end(url + Object.keys(headers).sort()));
  const options = ["--provider", definitionFile({ base: "http://self-hosted.test/v2" })];
  const { stdout } = await world.run(["curl", "--silent", `${origin}/a?b`], { options, upstreams: acmeUpstream() });
  expect(stdout).toBe("/a?baccept,connection,host,user-agent");
});

test.each([
  ["a defined API by its headers", "acme", { perSecond: 10 }, 0],
  ["ScrapingBee by its refusals", "scrapingbee", { inFlight: 3, latencyMs: 50 }, 2],
])("pacing fits %s", async (_, provider, terms, mostRefused) => {
  const args = ["--pace", "--provider", provider === "acme" ? definitionFile() : provider];
  args.push("--upstream", `${provider}=${world.sandbox.originOf(provider)}`);
  const relay = await startRelay(world.sandbox.origins, { args });
  const account = world.sandbox[provider].createAccount(terms);
  const requests = Array.from({ length: 25 }, () => account.request());
  await Promise.all(
    requests.map((each) => fetch(each.url.replace(APIS[provider].origin, `${relay.origin}/${provider}`), each)),
  );
  expect(account.books.calls).toBe(25);
  expect(account.books.refused).toBeLessThanOrEqual(mostRefused);
});
