import { execFileSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { describe, expect, test } from "vitest";
import { madeUp, useCommand } from "../support/made-up-hosts";
import { temporaryFolder } from "../support/relay-process";
import { SDK_METHODS } from "./sdk-methods";

const world = useCommand();

/** Not among the dependencies, since it asks for Node 24 and would warn at each install. It runs on Node 20 too. */
function scrapingBee() {
  const folder = temporaryFolder();
  const flags = ["--ignore-scripts", "--install-strategy=nested", "--prefer-offline", "--no-audit", "--silent"];
  execFileSync("npm", ["install", "--prefix", folder, ...flags, "scrapingbee@2.0.0"]);
  return join(folder, "node_modules/scrapingbee");
}

const filesIn = (folder) =>
  readdirSync(folder, { recursive: true })
    .map((name) => join(folder, name))
    .filter((path) => statSync(path).isFile());

/** Runs a script beside a copy of an official SDK whose host is made up, so that no call could reach the provider. */
async function runWithSdk(account, name, script) {
  const folder = temporaryFolder();
  const copy = join(folder, "app/node_modules", name);
  cpSync(name === "scrapingbee" ? scrapingBee() : resolve("node_modules", name), copy, {
    recursive: true,
    filter: (path) => !path.endsWith("/src/__tests__"),
  });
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
  const journal = filesIn(join(world.data, "journal"))
    .map((path) => readFileSync(path, "utf8"))
    .join();
  return {
    ...ended,
    journal,
    shown: accounts.find(({ keyHints }) => keyHints.includes(account.key.slice(-4))),
    accounts,
  };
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
    calls: account.books.calls,
    unpricedCalls: 0,
    spent: { reported: 13, estimated: 1, elsewhere: 0 },
    remaining: { credits: 0 },
    incidents: [{ cause: "out-of-credits" }],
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
    calls: account.books.calls,
    unpricedCalls: 0,
    spent: { reported: 22, estimated: 2 },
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
    calls: account.books.calls,
    spent: { reported: 0, estimated: account.books.spent, elsewhere: 0 },
    remaining: { credits: 1, source: "reported" },
    incidents: [{ cause: "rate" }],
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
    await client.htmlApi({ url: "https://example.com/", params: { premium_proxy: true } });
    await client.htmlApi({ url: "https://example.com/", params: { render_js: false } });
    for (const page of ["unreachable", "missing", "next"]) await client.htmlApi({ url: "https://example.com/" + page }).catch(() => {});`,
  );
  expect(shown).toMatchObject({
    calls: 5,
    unpricedCalls: 0,
    spent: { reported: account.books.spent, estimated: 0 },
    status: { level: "blocked", headline: "Out of credits" },
    remaining: null,
  });
  expect(account.books.spent).toBe(31);
});

describe.each(SDK_METHODS)("every method of $name", ({ provider, name, setUp, methods, sendNothing, unpriced }) => {
  test("is priced, free or knowingly unpriced, and what is priced agrees with the books", async () => {
    const account = world.sandbox[provider].createAccount({ balance: 3_000, jobSteps: 1 });
    const steps = Object.entries(methods).map(([method, args]) => `await ${method}(${args});`);
    const script = `${setUp}
      const methodsOf = (object) => {
        const owners = [object, Object.getPrototypeOf(object)].filter((each) => each && each !== Object.prototype);
        const names = owners.flatMap((owner) => Object.getOwnPropertyNames(owner));
        return names.filter((each) => each !== "constructor" && typeof object[each] === "function");
      };
      const listed = Object.entries(clients).flatMap(([client, object]) => methodsOf(object).map((each) => client + "." + each));
      ${steps.join("\n")}
      console.log(JSON.stringify(listed));`;
    const { stdout, shown, journal } = await runWithSdk(account, name, script);
    const listed = JSON.parse(stdout.trim().split("\n").at(-1));
    expect(listed.sort()).toEqual([...Object.keys(methods), ...sendNothing].sort());

    const calls = [...journal.matchAll(/"endpoint":"([^"]+)".*"costBasis":"([^"]+)".*/g)];
    expect(calls).toHaveLength(account.books.calls);
    const unknown = calls.filter(([line, , basis]) => basis === "unpriced" && !line.includes('"role":"start"'));
    expect([...new Set(unknown.map(([, endpoint]) => endpoint))].sort()).toEqual(unpriced.endpoints.toSorted());
    expect(account.books.refused).toBe(0);
    expect(shown.spent.reported + shown.spent.estimated + unpriced.credits).toBe(account.books.spent);
  });
});
