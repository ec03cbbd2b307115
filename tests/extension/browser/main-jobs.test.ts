import { expect, onTestFinished, test } from "vitest";
import { cleanUp, startRelay } from "../../command/support/relay-process";
import { APIS, call, callAtOnce, callInTurn, inEachBrowser, startCall, watchConsole } from "./support";
import {
  AFTER_THREE_SCRAPES,
  expectAccount,
  expectOneNotification,
  holdNext,
  openLocalPage,
  spent,
  threeScrapes,
  times,
} from "./support/capture";
import { chooseFile, downloadBy, press, sees } from "./ui-support";

inEachBrowser("the main jobs", (world) => {
  test("three scrapes are 3 calls, 9 reported and 491 left", async () => {
    const account = world.sandbox.webscrape.createAccount({ balance: 500 });
    await callInTurn(await openLocalPage(world), threeScrapes(account));
    await expectAccount(world, account, {
      ...AFTER_THREE_SCRAPES,
      provider: "webscrape",
      keyHints: [account.key.slice(-4)],
    });
    expect((await world.extension.report()).accounts).toHaveLength(1);
    expect(await world.extension.notifications()).toEqual([]);
  });

  test("Scout's plan and a typed balance are in the report when their messages resolve", async () => {
    const account = world.sandbox.scout.createAccount();
    const page = await openLocalPage(world);
    await call(page, account.request("/search", { queries: times(200, String) }));
    await expectAccount(world, account, { spent: spent(200), remaining: null });
    const { id } = await world.extension.accountOf(account);
    const remaining = async () => (await world.extension.accountOf(account)).remaining;

    await world.extension.send({ type: "set-plan", account: id, plan: "free" });
    expect(await remaining()).toMatchObject({ credits: 1_300, source: "estimated", atMost: true });
    await world.extension.send({ type: "set-balance", account: id, credits: "1 250" });
    const typed = await remaining();
    expect(typed).toEqual({ credits: 1_250, source: "typed", asOf: expect.any(String) });
    await call(page, account.request());
    await expect.poll(remaining).toEqual({ credits: 1_249, source: "estimated", asOf: typed.asOf });
  });

  test("100 Serpex 429s are one incident of 100, one notification and no spend", async () => {
    const account = world.sandbox.serpex.createAccount();
    const refusal = {
      status: 429,
      json: { error: "No", limit: 5, retryAfterMs: 800 },
      headers: { "retry-after": "1" },
      delayMs: 100,
    };
    world.sandbox.serpex.script(...times(100, () => refusal));
    const page = await openLocalPage(world);
    await callAtOnce(
      page,
      times(100, () => account.request()),
      5,
    );
    await expectAccount(world, account, {
      calls: 100,
      spent: spent(0),
      incidents: [{ cause: "rate", count: 100, limit: 5 }],
    });
    await expectOneNotification(world, page);
  });

  test("a background stopped between a request and its reply still counts it once", async () => {
    const { webscrape } = world.sandbox;
    const account = webscrape.createAccount({ balance: 500 });
    const page = await openLocalPage(world);
    const held = holdNext(webscrape);
    await startCall(page, account.request("/scrape", { stealth: true }));
    await expectAccount(world, account, { pressure: { inFlight: { used: 1 } } });
    await world.extension.stopBackground();
    held.open();
    await expectAccount(world, account, { calls: 1, unpricedCalls: 0, spent: spent(3), remaining: { credits: 497 } });
    await call(page, account.request());
    await expectAccount(world, account, { calls: 2, spent: spent(4), remaining: { credits: 496 } });
  });

  test("ranks sites, follows new calls, and leads to the calls of one", async () => {
    // A site's first call must take long enough for the browser to put the page tap in.
    const account = world.sandbox.webscrape.createAccount({ latencyMs: 1_000 });
    const [shop, blog] = [await world.openSite(), await world.openSite("https://blog.test/")];
    await call(shop, account.request());
    const page = await world.extension.openDashboard("#/overview?range=7d");
    const logged = watchConsole(page);
    await sees(page, /^shop\.test 1 1$/, ".ranking tbody");
    await call(blog, account.request("/smartscraper", {}));
    await sees(page, /^blog\.test 1 5 shop\.test 1 1$/, ".ranking tbody");

    await press(page, "blog.test");
    await sees(page, /^POST \/smartscraper 1 5$/, "[data-by=endpoint] tbody");
    await press(page, "1 call", ".counts");
    await sees(page, /1 call, 5 credits.*POST \/smartscraper blog\.test 200 5 Reported/);
    await call(blog, account.request());
    await sees(page, /2 calls, 6 credits/);
    await press(page, "", ".call-table tbody");
    await sees(page, /1 credit\. The provider’s reply named this cost/, "dialog");
    expect(logged).toEqual([]);
  });

  test("saves a backup, erases after asking, and restores by its buttons", async () => {
    const { extension } = world;
    const account = world.sandbox.webscrape.createAccount();
    await callInTurn(await world.openSite(), [account.request(), account.request()]);
    await expect.poll(() => extension.accountOf(account)).toMatchObject({ spent: { reported: 2 } });
    const page = await extension.openDashboard("#/settings?section=data");
    const backup = await downloadBy(page, "Save a backup");
    expect(backup.name).toMatch(/^quota-watch-backup-.*\.json$/);

    await press(page, "Erase everything…");
    await sees(page, /cannot be undone/);
    expect((await extension.report()).accounts).toHaveLength(1);
    await press(page, "Erase everything", ".confirm");
    await sees(page, /Everything was erased/);

    await chooseFile(page, backup.text.slice(0, -40));
    await sees(page, /\w+/, "#data .failed");
    expect((await extension.report()).accounts).toEqual([]);
    await chooseFile(page, backup.text);
    await sees(page, /Restored 1 key and 2 calls/);
    await chooseFile(page, backup.text);
    await sees(page, /nothing new/);
    expect(await extension.accountOf(account)).toMatchObject({ calls: 2, remaining: { credits: 998 } });
  });

  test("a script's calls come through the relay, and a tracked key shows what went unseen", async () => {
    const relay = await startRelay(world.sandbox.origins);
    onTestFinished(cleanUp);
    const account = world.sandbox.webscrape.createAccount({ balance: 500 });
    for (const { url, ...request } of threeScrapes(account)) {
      await (await fetch(url.replace(APIS.webscrape.origin, `${relay.origin}/webscrape`), request)).text();
    }
    await world.extension.send({ type: "pair", link: relay.link });
    await expectAccount(world, account, AFTER_THREE_SCRAPES);
    account.spendElsewhere(91);
    await world.extension.send({ type: "track", provider: "webscrape", key: account.key });
    await expectAccount(world, account, { spent: { reported: 9, elsewhere: 91 }, remaining: { credits: 400 } });
  });
});
