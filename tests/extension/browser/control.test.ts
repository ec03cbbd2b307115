import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { call, callInTurn, inEachBrowser } from "./support";
import { accountsOf, expectAccount, introduceSite, openLocalPage, settle, spent } from "./support/capture";
import { dumpDatabase, inBackground } from "./support/faults";

const throttle = (retryAfterMs) => ({ status: 429, json: { error: "Slow down", limit: 5, retryAfterMs } });

inEachBrowser("control", (world) => {
  const hasTap = async (url) => (await world.openSite(url)).evaluate('Symbol.for("quota-watch:bodies") in window');

  test("two keys that continue one balance are asked about, and once merged count nothing twice", async () => {
    const account = world.sandbox.webscrape.createAccount({ balance: 100 });
    const keys = [account.key, account.addKey()];
    const page = await openLocalPage(world);
    for (const key of [...keys, ...keys]) await call(page, account.request(undefined, undefined, key));
    await expectAccount(world, { key: keys[1] }, { mayShareWith: [expect.any(String)], spent: { reported: 2 } });
    await expectAccount(world, account, { spent: { reported: 2, elsewhere: 1 }, remaining: { credits: 97 } });

    const { id, mayShareWith } = await world.extension.accountOf({ key: keys[1] });
    await world.extension.send({ type: "merge", account: id, into: mayShareWith[0] });
    expect(await accountsOf(world, "webscrape")).toMatchObject([
      { calls: 4, spent: spent(4), remaining: { credits: 96 } },
    ]);
  });

  test("a throttle's badge clears by itself, and a click on its notification opens the incident", async () => {
    const account = world.sandbox.serpex.createAccount();
    world.sandbox.serpex.script(throttle(3_000));
    await call(await openLocalPage(world), account.request());
    await expect
      .poll(() => world.extension.badge())
      .toMatchObject({ text: "lim", title: expect.stringMatching(/Serpex/) });
    await expect.poll(() => world.extension.notifications()).toHaveLength(1);
    const [{ id, title, message }] = await world.extension.notifications();
    const [incident] = (await world.extension.accountOf(account)).incidents;
    expect(id).toContain(`#/throttles?${new URLSearchParams({ incident: incident.id })}`);
    if (world.name === "firefox") expect(`${title} ${message}`).toMatch(/Serpex.* 5 .*Retry in 3 s/);
    else {
      await inBackground(world, `scope.chrome.notifications.onClicked.dispatch(${JSON.stringify(id)})`);
      await world.session.browser.waitForTarget((target) => target.url().includes("#/throttles?incident="));
    }
    await expect.poll(async () => (await world.extension.badge()).text, { timeout: 45_000 }).toBe("");
  });

  test.each([
    ["a muted account", (account) => ({ type: "update-account", account, muted: true })],
    ["a snoozed account", (account) => ({ type: "update-account", account, snoozeMinutes: 60 })],
    ["a kind that is switched off", () => ({ type: "update-settings", alertsOff: ["throttle"] })],
  ])("%s shows its throttle, and does not notify", async (_, messageFor) => {
    const account = world.sandbox.serpex.createAccount();
    const page = await openLocalPage(world);
    await call(page, account.request());
    await world.extension.send(messageFor((await world.extension.accountOf(account)).id));
    world.sandbox.serpex.script(throttle(3_000));
    await call(page, account.request());
    await expectAccount(world, account, { status: { level: "throttled" } });
    await settle(world, page);
    expect(await world.extension.notifications()).toEqual([]);
  });

  test("an open dashboard lets the background sleep", async () => {
    const dashboard = await world.extension.openDashboard("#/welcome");
    await expect.poll(() => dashboard.evaluate(() => document.body.textContent)).toContain("test notification");
    const backgrounds = 'chrome.runtime.getContexts({ contextTypes: ["BACKGROUND"] })';
    // Tried again, since the page does ask at its opening and at each quarter hour.
    const afterAWhile = async () => {
      await world.extension.stopBackground();
      await sleep(4_000);
      return dashboard.evaluate(`${backgrounds}.then(({ length }) => length)`);
    };
    await expect.poll(afterAWhile, { timeout: 30_000 }).toBe(0);
  });

  test("a site that calls no API gets no script", async () => {
    await introduceSite(world, "https://shop.test");
    expect(await hasTap("https://news.test/")).toBe(false);
    expect(await hasTap("https://shop.test/")).toBe(true);
  });

  test.each([
    ["pausing", (on) => ({ type: "update-settings", paused: on })],
    ["ignoring a site", (on) => ({ type: "ignore-site", site: " https://Shop.test/cart ", ignored: on })],
  ])("%s stops the counting and removes the tap, until it is undone", async (_, messageFor) => {
    await introduceSite(world, "https://shop.test");
    const account = world.sandbox.webscrape.createAccount({ latencyMs: 200 });
    await world.extension.send(messageFor(true));
    const page = await world.openSite("https://shop.test/");
    await call(page, account.request());
    expect(await page.evaluate('Symbol.for("quota-watch:bodies") in window')).toBe(false);

    await world.extension.send(messageFor(false));
    await call(page, account.request());
    await expectAccount(world, account, { calls: 1, spent: spent(1) });
    expect(await accountsOf(world, "webscrape")).toHaveLength(1);
  });

  test("an ignored site covers its subdomains, and a script's name breaks no tap", async () => {
    await introduceSite(world, "https://www.shop.test");
    for (const site of ["my job", "localhost:1", "10.0.0.7", "shop.test"])
      await world.extension.send({ type: "ignore-site", site, ignored: true });
    await call(await world.openSite("https://www.shop.test/"), world.sandbox.webscrape.createAccount().request());
    await settle(world, await openLocalPage(world));
    expect([await accountsOf(world, "webscrape"), await hasTap("https://www.shop.test/")]).toEqual([[], false]);
  });

  test("erasing leaves no record, key, badge or tap", async () => {
    await introduceSite(world, "https://shop.test");
    const account = world.sandbox.webscrape.createAccount({ balance: 1 });
    await world.extension.send({ type: "track", provider: "webscrape", key: account.key });
    await callInTurn(await openLocalPage(world), [account.request(), account.request()]);
    await expectAccount(world, account, { incidents: [{ cause: "out-of-credits" }] });

    await world.extension.send({ type: "erase" });
    const { profile, ...tables } = (await dumpDatabase(world)).tables;
    expect(Object.values(tables).flatMap(({ rows }) => rows)).toEqual([]);
    const saved = await (await world.extension.blankPage()).evaluate("chrome.storage.local.get()");
    expect(JSON.stringify([profile, saved])).not.toMatch(/shop\.test|webscrape:/);
    expect((await world.extension.badge()).text).toBe("");
    expect(await hasTap("https://shop.test/")).toBe(false);
  });

  test("a message from a script in a web page is refused", async () => {
    const page = await openLocalPage(world);
    const reply = await (await world.extension.blankPage()).evaluate(async (url) => {
      const [tab] = (await chrome.tabs.query({})).filter((each) => each.url === url);
      const func = () => chrome.runtime.sendMessage({ type: "export", format: "backup" });
      return (await chrome.scripting.executeScript({ target: { tabId: tab.id }, func }))[0].result;
    }, page.url());
    expect(reply).toEqual({ error: expect.stringMatching(/own pages/) });
  });
});
