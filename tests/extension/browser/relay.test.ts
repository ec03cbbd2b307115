import { execFile } from "node:child_process";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import axios from "axios";
import { afterEach, expect, test } from "vitest";
import { fetching, withMadeUpHosts } from "../../command/support/made-up-hosts";
import {
  cleanUp,
  cleanUps,
  runCommand,
  startRelay,
  startServer,
  temporaryFolder,
} from "../../command/support/relay-process";
import { APIS, call, callInTurn, inEachBrowser } from "./support";
import { accountsOf, expectAccount, openLocalPage, spent, storedRows, times } from "./support/capture";
import { dumpDatabase } from "./support/faults";

const CLIENTS = {
  fetch: (url, request) => fetch(url, request).then((reply) => reply.text()),
  axios: (url, request) => axios({ ...request, url, data: request.body, proxy: false }),
  curl: (url, { headers, body }) =>
    promisify(execFile)("curl", [
      ...["--silent", "--fail", "--noproxy", "*", "--data", body, url],
      ...Object.entries(headers).flatMap((header) => ["--header", header.join(": ")]),
    ]),
};

inEachBrowser("the relay", (world) => {
  afterEach(cleanUp);

  const start = (options?) => startRelay(world.sandbox.origins, options);
  const pair = ({ link }) => world.extension.send({ type: "pair", link });
  const refresh = () => world.extension.send({ type: "refresh" });
  const relayStatus = async () => (await world.extension.report()).relay;
  const through = (relay, { provider }, request, client = CLIENTS.fetch) =>
    client(request.url.replace(APIS[provider].origin, `${relay.origin}/${provider}`), request);

  test.each(Object.entries(CLIENTS))("calls by %s give a report that equals the books", async (_, client) => {
    const relay = await start();
    const accounts = ["scout", "webscrape", "serpex"].map((provider) => world.sandbox[provider].createAccount());
    const callEach = () => Promise.all(accounts.map((account) => through(relay, account, account.request(), client)));
    await callEach();
    await pair(relay);
    expect(await accountsOf(world, "scout")).toMatchObject([{ calls: 1 }]);
    for (let round = 0; round < 4; round++) await callEach();
    await refresh();
    for (const account of accounts) {
      expect(await world.extension.accountOf(account)).toMatchObject({ calls: 5, spent: spent(account.books.spent) });
    }
    expect(await relayStatus()).toEqual({ origin: relay.origin, connected: true, error: null });
  });

  test("a key used in a page and in a script is one account, and late calls explain what was spent elsewhere", async () => {
    const relay = await start();
    const account = world.sandbox.webscrape.createAccount({ balance: 100 });
    const page = await openLocalPage(world);
    await call(page, account.request());
    const named = account.request("/smartscraper", {});
    await through(relay, account, { ...named, headers: { ...named.headers, "x-quota-watch-name": "nightly" } });
    await through(relay, account, account.request());
    await call(page, account.request());
    await expectAccount(world, account, { spent: { reported: 2, elsewhere: 6 } });

    await pair(relay);
    expect(await accountsOf(world, "webscrape")).toMatchObject([
      { calls: 4, spent: spent(8), remaining: { credits: 92 } },
    ]);
    expect((await storedRows(world, "calls")).map(({ site }) => site)).toEqual(
      expect.arrayContaining(["nightly", "scripts"]),
    );
  });

  test.each([
    ["while calls flow", false],
    ["while the background sleeps", true],
  ])("a script's throttle notifies unasked %s", async (_, sleeps) => {
    const relay = await start();
    await pair(relay);
    if (sleeps) await world.extension.stopBackground();
    const account = world.sandbox.serpex.createAccount({ perSecond: 1 });
    await Promise.all(times(4, () => through(relay, account, account.request())));
    await expect.poll(() => world.extension.notifications(), { timeout: sleeps ? 60_000 : 15_000 }).toHaveLength(1);
    await expectAccount(world, account, { incidents: [{ cause: "rate", count: account.books.refused }] });
  });

  test("killing the relay or the background midway doubles nothing", async () => {
    let relay = await start();
    await pair(relay);
    const account = world.sandbox.webscrape.createAccount({ balance: 5_000 });
    for (let round = 0; round < 6; round++) {
      const burst = Promise.allSettled(times(60, () => through(relay, account, account.request())));
      await expect.poll(() => account.books.calls, { interval: 1 }).toBeGreaterThan(round * 10);
      if (round % 2) await world.extension.stopBackground();
      else await relay.stop();
      await burst;
      if (round % 2 === 0) relay = await start({ data: relay.data, port: new URL(relay.origin).port });
      await refresh();
    }
    const journalled = await relay.calls();
    expect(journalled.length).toBeGreaterThanOrEqual(180);
    const report = await world.extension.accountOf(account);
    expect(report.calls).toBe(journalled.length);
    expect(report.remaining.credits).toBe(account.books.balance);
    expect(report.spent.reported + report.spent.elsewhere).toBeLessThanOrEqual(account.books.spent);
  });

  test("it resumes after a restart of the browser, and after pairing again", async () => {
    const relay = await start();
    const account = world.sandbox.scout.createAccount();
    await through(relay, account, account.request());
    await pair(relay);
    await world.restart();
    await through(relay, account, account.request());
    await expectAccount(world, account, { calls: 2 });

    await world.extension.send({ type: "unpair" });
    expect((await storedRows(world, "profile"))[0].host.relay).toBeUndefined();
    await through(relay, account, account.request());
    await refresh();
    expect(await world.extension.report()).toMatchObject({ relay: null, accounts: [{ calls: 2 }] });
    await pair(relay);
    await expectAccount(world, account, { calls: 3, spent: spent(3) });
  });

  test("a run's calls, made while the extension was away, come through the relay that it started", async () => {
    const data = temporaryFolder();
    const account = world.sandbox.serpex.createAccount();
    const upstreams = Object.entries(world.sandbox.origins).flatMap((upstream) => ["--upstream", upstream.join("=")]);
    const command = withMadeUpHosts();
    const ask = (name, ...args) => runCommand([name, "--data", data, ...args], {}, command).ended;
    cleanUps.push(() => ask("stop"));
    await ask(
      "run",
      "--port",
      "0",
      ...upstreams,
      "--name",
      "nightly",
      "--",
      ...fetching(account.request(), account.request()),
    );
    await pair({ link: (await ask("link")).stdout });
    await expectAccount(world, account, { calls: 2, spent: spent(2) });
    expect(await storedRows(world, "calls")).toMatchObject([{ site: "nightly" }, { site: "nightly" }]);
  });

  test("a wrong link is refused with the cause, and a stopped relay shows as not connected", async () => {
    const relay = await start();
    const refusal = async (link) => (await world.extension.sendRaw({ type: "pair", link })).error;
    expect(await refusal(`${relay.origin}/#wrong`)).toMatch(/link is out of date/);
    expect(await refusal("https://shop.test/#code")).toMatch(/not the link/);
    expect(await refusal(`${await world.sandbox.localSite()}/#code`)).toMatch(/other than the quota-watch command/);
    const newer = await startServer((_, response) => response.end('{"protocol":2}'));
    expect(await refusal(`${newer.origin}/#code`)).toMatch(/Update the extension/);
    expect(await relayStatus()).toBeNull();

    await pair({ link: `  "${relay.link}"\n` });
    await relay.stop();
    await refresh();
    expect(await relayStatus()).toMatchObject({ connected: false, error: expect.stringMatching(/does not answer/) });
  });

  test("storage, exports, logs and the journal hold no untracked key, query or target URL", async () => {
    const { sandbox, extension } = world;
    const relay = await start();
    await pair(relay);
    const page = await openLocalPage(world);
    const [query, target] = ["confidential-query", "https://confidential.example/page"];
    const accounts = ["scout", "webscrape", "serpex"].map((provider) => sandbox[provider].createAccount());
    for (const account of accounts) {
      const words = `No more of "${query}" at ${target} with ${account.key}`;
      const body = { q: query, queries: [query], urls: [target], website_url: target };
      const paths = [`/search?q=${query}`, "/scrape", `/extract?urls=${target}`, `/${query}`, "/search"];
      const requests = paths.map((path) => account.request(path, body));
      const refusals = [429, 402, 503, 400].map((status) => ({ status, json: { detail: words, error: words } }));
      for (const send of [(each) => call(page, each), (each) => through(relay, account, each)]) {
        for (const request of requests) await send(request);
        sandbox[account.provider].script(...refusals);
        for (const request of requests.slice(1)) await send(request);
      }
      await expectAccount(world, account, { calls: 18 });
    }
    const trackedAccount = sandbox.webscrape.createAccount();
    await extension.send({ type: "track", provider: "webscrape", key: trackedAccount.key });
    await callInTurn(page, [trackedAccount.request()]);

    const files = readdirSync(relay.data, { recursive: true }).map((name) => join(relay.data, name));
    const exported = JSON.stringify([
      await extension.send({ type: "export", format: "backup" }),
      await extension.send({ type: "export", format: "csv" }),
      await (await extension.blankPage()).evaluate(
        "Promise.all([chrome.storage.local.get(), chrome.storage.session.get()])",
      ),
      await extension.notifications(),
    ]);
    const database = await dumpDatabase(world);
    const journal = files.filter((path) => statSync(path).isFile()).map((path) => readFileSync(path, "utf8"));
    const everything = JSON.stringify([exported, database, journal, relay.output]);
    expect(everything).toContain("No more of");
    expect(JSON.stringify(database)).not.toContain(relay.code);
    for (const secret of ["confidential", trackedAccount.key, ...accounts.map(({ key }) => key)])
      expect(everything).not.toContain(secret);
    for (const secret of [trackedAccount.key, relay.code, database.tables.profile.rows[0].salt, "fingerprint"]) {
      expect(exported).not.toContain(secret);
    }
  });
});
