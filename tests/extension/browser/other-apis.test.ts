import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterEach, expect, test } from "vitest";
import { ownServer } from "../../../sandbox/servers/own-server";
import { ACME_DEFINITION } from "../../../sandbox/simulators/acme";
import { cleanUp, startRelay, temporaryFolder } from "../../command/support/relay-process";
import { APIS, call, callAtOnce, callInTurn, inEachBrowser, watchConsole } from "./support";
import { accountsOf, expectAccount, openLocalPage, settle, spent, times } from "./support/capture";
import { dumpDatabase } from "./support/faults";

const PRESETS = ["firecrawl", "tavily", "serpapi", "scrapingbee"];
const PROXY = "/api/scrape-proxy";

inEachBrowser("other APIs", (world) => {
  afterEach(cleanUp);
  const send = (message) => world.extension.send(message);
  const addAcme = () => send({ type: "add-provider", definition: ACME_DEFINITION });
  const isAwake = async () =>
    (await world.extension.blankPage()).evaluate(
      'chrome.runtime.getContexts({ contextTypes: ["BACKGROUND"] }).then(({ length }) => length > 0)',
    );
  async function putToSleep() {
    // Firefox's background starts once more after a change.
    for (const _ of [1, 2]) {
      await sleep(1_000);
      if (await isAwake()) await world.extension.stopBackground();
    }
  }

  test.each(PRESETS)("%s is off until switched on, then gives the books with no reload", async (provider) => {
    const account = world.sandbox[provider].createAccount({
      balance: 500,
      planCredits: 500,
      renewsAt: "2099-01-05T00:00:00.000Z",
    });
    const page = await openLocalPage(world);
    const lines = watchConsole(page);
    await call(page, world.sandbox[provider].createAccount().request());
    await settle(world, page);
    expect(await accountsOf(world, provider)).toEqual([]);

    await send({ type: "enable-provider", provider });
    await send({ type: "track", provider, key: account.key });
    await callInTurn(
      page,
      times(3, () => account.request()),
    );
    await expectAccount(world, account, {
      calls: 3,
      spent: provider === "serpapi" ? spent(0, 3) : spent(3),
      remaining: { credits: 497 },
      resetsAt: provider === "tavily" ? null : "2099-01-05T00:00:00.000Z",
    });

    account.spendElsewhere(497);
    await call(page, account.request());
    await expectAccount(world, account, { incidents: [{ cause: "out-of-credits" }], status: { level: "blocked" } });
    await expect.poll(() => world.extension.notifications()).toHaveLength(1);

    const exports = await Promise.all(["csv", "backup"].map((format) => send({ type: "export", format })));
    expect(JSON.stringify([exports, await dumpDatabase(world), await world.extension.report()])).not.toContain(
      account.key,
    );
    expect(lines.filter((line) => !line.includes("status of 4"))).toEqual([]);

    await send({ type: "remove-provider", provider });
    await call(page, account.request());
    await settle(world, page);
    expect(await world.extension.accountOf(account)).toMatchObject({ calls: 4, keys: [{ tracked: false }] });
  });

  test("a definition works at once, loses no call while the background sleeps, and wakes it for nothing else", async () => {
    const account = world.sandbox.acme.createAccount({ balance: 500, latencyMs: 400 });
    const page = await world.openSite("https://shop.test/");
    await addAcme();
    await call(page, account.request());
    await expectAccount(world, account, { calls: 1, spent: spent(2), remaining: { credits: 498, source: "reported" } });

    for (let round = 1; round <= 3; round++) {
      await putToSleep();
      await callAtOnce(
        page,
        times(6, () => account.request()),
      );
      await expectAccount(world, account, { calls: account.books.calls, spent: spent(account.books.spent) });
    }
    expect(await accountsOf(world, "acme")).toHaveLength(1);

    await putToSleep();
    const unrelated = await world.openSite("https://news.test/");
    await unrelated.evaluate("fetch('/story').then(() => {})");
    await call(unrelated, { url: `${APIS.acme.origin}/v20/search`, method: "GET", headers: {} });
    expect([await unrelated.evaluate('Symbol.for("quota-watch:bodies") in window'), await isAwake()]).toEqual([
      false,
      false,
    ]);
    expect(await world.extension.sendRaw({ type: "track", provider: "acme", key: account.key })).toEqual({
      error: expect.stringMatching(/sends no key to an API that you described/),
    });
  });

  test("a call wakes a background that fell asleep straight after a definition was added", async () => {
    const account = world.sandbox.acme.createAccount({ latencyMs: 400 });
    const page = await openLocalPage(world);
    await putToSleep();
    await addAcme();
    await sleep(500);
    await world.extension.stopBackground();
    await sleep(500);
    await call(page, account.request());
    await expectAccount(world, account, { calls: 1, spent: spent(2) });
  });

  test("a name and a base give calls, throttles and limits; a budget stops the rest", async () => {
    const { id, name, base } = ACME_DEFINITION;
    await send({ type: "add-provider", definition: { id, name, base } });
    const account = world.sandbox.acme.createAccount({ perSecond: 2 });
    const page = await openLocalPage(world);
    const request = () => {
      const { headers, ...rest } = account.request();
      return { ...rest, headers: { ...headers, authorization: `Bearer ${account.key}` } };
    };
    await callAtOnce(page, times(3, request));
    await expectAccount(world, account, {
      calls: 3,
      unpricedCalls: 2,
      remaining: null,
      pressure: { second: { cap: 2 } },
      incidents: [{ cause: "rate", limit: 2, headline: "You sent 3 calls in a second. Your plan allows 2" }],
    });

    account.terms.perSecond = Number.POSITIVE_INFINITY;
    account.terms.latencyMs = 200;
    await send({ type: "edit-provider", definition: ACME_DEFINITION });
    const { id: accountId } = await world.extension.accountOf(account);
    await send({ type: "update-account", account: accountId, dailyBudget: 6, stopAtBudget: true });
    const replies = await callInTurn(
      page,
      times(8, () => account.request()),
    );
    expect(replies.map(({ status }) => status)).toEqual([200, 200, 200, 0, 0, 0, 0, 0]);
    expect(await call(page, account.request("/status/1"))).toMatchObject({ status: 200 });
  });

  /** A page's request to its own server, with the app's sign-in and no key. */
  const viaOwn = (origin, { provider }, { url, ...request }, token = "a-sign-in-token") => ({
    ...request,
    url: url.replace(APIS[provider].origin + APIS[provider].basePath, origin + PROXY),
    headers: { "content-type": "application/json", authorization: `Bearer ${token}` },
  });
  const backendOf = (account, origin = world.sandbox.originOf(account.provider)) => ({
    path: PROXY,
    target: origin + APIS[account.provider].basePath,
    headers: account.request().headers,
  });

  test.each(["https://app.test", "localhost"])(
    "an own address at %s is one account, and nothing beside it counts",
    async (where) => {
      const account = world.sandbox.webscrape.createAccount({ balance: 500 });
      const server = ownServer(backendOf(account), {
        [`${PROXY}-admin/scrape`]: { json: { credits_used: 7 } },
        // Its first call comes before anything else has loaded.
        "/eager": `<script>fetch("${PROXY}/scrape", { method: "POST", body: "{}" }).then((reply) => reply.json())</script>`,
      });
      const origin =
        where === "localhost" ? await world.sandbox.localSite(server) : world.sandbox.site("app.test", server);
      const page = await world.openSite(origin);
      await send({ type: "add-address", provider: "webscrape", base: `${origin}${PROXY}/` });

      await callInTurn(page, [
        viaOwn(origin, account, account.request(), "one-token"),
        viaOwn(origin, account, account.request("/smartscraper", {}), "another-token"),
        { url: `${origin}${PROXY}-admin/scrape`, method: "POST", headers: {}, body: "{}" },
      ]);
      for (let visit = 0; visit < 5; visit++) await world.openSite(`${origin}/eager`);
      const label = `${new URL(origin).host}${PROXY}`;
      await expect
        .poll(() => accountsOf(world, "webscrape"))
        .toMatchObject([{ label, keyHints: [], calls: 7, spent: spent(11), remaining: { credits: 489 } }]);
      expect(await dumpDatabase(world)).not.toContain("oken");

      const [{ id }] = await accountsOf(world, "webscrape");
      await send({ type: "update-account", account: id, dailyBudget: 11, stopAtBudget: true });
      expect(await call(page, viaOwn(origin, account, account.request()))).toMatchObject({ status: 0 });
      expect(await call(page, { url: `${origin}/`, method: "GET", headers: {} })).toMatchObject({ status: 200 });
    },
  );

  test.each(["scout", "webscrape", "serpex"])(
    "a call to %s that is seen in the page and at the relay counts once",
    async (provider) => {
      const relay = await startRelay(world.sandbox.origins, { args: ["--cap", `${provider}=21/day`] });
      await send({ type: "pair", link: relay.link });
      const account = world.sandbox[provider].createAccount({ latencyMs: 20 });
      const origin = world.sandbox.site("app.test", ownServer(backendOf(account, `${relay.origin}/${provider}`)));
      await send({ type: "add-address", provider, base: origin + PROXY });
      const page = await world.openSite(origin);
      const direct = account.request();
      await Promise.all([
        callAtOnce(
          page,
          times(20, () => viaOwn(origin, account, account.request())),
          5,
        ),
        fetch(direct.url.replace(APIS[provider].origin, `${relay.origin}/${provider}`), direct),
      ]);
      expect(await call(page, viaOwn(origin, account, account.request()))).toMatchObject({ status: 402 });
      await send({ type: "refresh" });
      await expect
        .poll(() => accountsOf(world, provider))
        .toMatchObject([{ calls: 21, spent: spent(21), incidents: [] }]);
    },
  );

  test("a backup has the calls that the relay had not yet told of", async () => {
    const relay = await startRelay(world.sandbox.origins);
    await send({ type: "pair", link: relay.link });
    await world.extension.stopBackground();
    const request = world.sandbox.serpex.createAccount().request();
    await (await fetch(request.url.replace(APIS.serpex.origin, `${relay.origin}/serpex`), request)).text();
    const { contents } = JSON.parse((await send({ type: "export", format: "backup" })).text);
    expect(contents.calls).toMatchObject([{ provider: "serpex", credits: 1 }]);
  });

  test("a relay's definition names its calls, and watches no page until the user says so", async () => {
    const file = join(temporaryFolder(), "acme.json");
    writeFileSync(file, JSON.stringify(ACME_DEFINITION));
    const args = ["--provider", file, "--upstream", `acme=${world.sandbox.originOf("acme")}`];
    const relay = await startRelay(world.sandbox.origins, { args });
    const account = world.sandbox.acme.createAccount();
    const request = account.request();
    await fetch(request.url.replace(APIS.acme.origin, `${relay.origin}/acme`), request);
    await send({ type: "pair", link: relay.link });
    const page = await openLocalPage(world);
    await call(page, account.request());
    await settle(world, page);
    await expectAccount(world, account, { providerName: "Acme Search", calls: 1 });

    await send({ type: "enable-provider", provider: "acme" });
    await call(page, account.request());
    await expectAccount(world, account, { calls: 2, spent: { reported: 4, elsewhere: 2 } });
  });

  test("an API that the relay has under another id is one card, with the relay's cap and this side's budget", async () => {
    await addAcme();
    const file = join(temporaryFolder(), "short.json");
    writeFileSync(file, JSON.stringify({ ...ACME_DEFINITION, id: "short", name: "Acme" }));
    const upstream = `short=${world.sandbox.originOf("acme")}`;
    const args = ["--provider", file, "--upstream", upstream, "--cap", "short=100/day"];
    const relay = await startRelay(world.sandbox.origins, { args });
    await send({ type: "pair", link: relay.link });
    const account = world.sandbox.acme.createAccount();
    async function byScript() {
      const request = account.request();
      const reply = await fetch(request.url.replace(APIS.acme.origin, `${relay.origin}/short`), request);
      await reply.text();
      return reply.status;
    }
    await byScript();
    await call(await openLocalPage(world), account.request());
    await send({ type: "refresh" });
    await expectAccount(world, account, { calls: 2, spent: spent(4), relayCaps: [{ credits: 100 }] });
    const [card, ...others] = (await world.extension.report()).accounts;
    expect([card.providerName, others]).toEqual(["Acme Search", []]);

    await send({ type: "update-account", account: card.id, dailyBudget: 4, stopAtBudget: true });
    await expect.poll(async () => (await relay.page()).guard.caps).toHaveLength(2);
    expect([await byScript(), account.books.spent]).toEqual([402, 4]);
  });

  test("a backup brings definitions and addresses back, watched", async () => {
    await addAcme();
    await send({ type: "add-address", provider: "acme", base: `https://app.test${PROXY}` });
    const { text } = await send({ type: "export", format: "backup" });
    await send({ type: "erase" });
    const account = world.sandbox.acme.createAccount();
    const page = await openLocalPage(world);
    await call(page, account.request());
    expect(await send({ type: "restore", text })).toMatchObject({ filled: ["providers", "addresses"] });
    await call(page, account.request());
    await expectAccount(world, account, { calls: 1, spent: spent(2) });
  });
});
