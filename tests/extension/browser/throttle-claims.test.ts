import { expect, test } from "vitest";
import { call, callInTurn, inEachBrowser } from "./support";
import { accountsOf, expectAccount, openLocalPage, settle, times } from "./support/capture";
import { fill, press, sees, textOf } from "./ui-support";

inEachBrowser("what is claimed of throttles", (world) => {
  const throttled = { status: 429, headers: { "retry-after": "100" }, json: { error: "Too many requests", limit: 5 } };

  test("an open incident closes when the account is changed, and support hears only of the refused key", async () => {
    const { sandbox, extension } = world;
    const [account, other] = [sandbox.serpex.createAccount(), sandbox.scout.createAccount()];
    const secondKey = account.addKey();
    const site = await openLocalPage(world);
    const usage = [account.key, secondKey].map((key) => account.request("/usage", undefined, key));
    await callInTurn(site, [...usage, other.request()]);
    sandbox.serpex.script(throttled);
    await call(site, account.request("/search", { q: "a" }, secondKey));
    await expectAccount(world, account, { keys: [{}, {}], incidents: [{ count: 1 }] });

    const page = await extension.openDashboard("#/throttles");
    await press(page, "", ".incident");
    await page.evaluate(() => {
      navigator.clipboard.writeText = async (text) => void Object.assign(window, { copied: text });
    });
    await press(page, "Copy for support");
    await expect.poll(() => page.evaluate("window.copied")).toContain(`Key ending: ${secondKey.slice(-4)}\n`);

    await fill(page, "account", (await extension.accountOf(other)).id);
    await sees(page, /The one call seen in this period was not throttled/);
    expect(await textOf(page)).not.toMatch(/no longer kept/);
    await fill(page, "account", "");
    await press(page, "", ".incident");
    await sees(page, /Copy for support/);
    await fill(page, "range", "yesterday");
    await sees(page, /No call was seen in this period, so nothing is known of its throttles/);
  });

  test("a restore makes no early retries of other requests", async () => {
    const { sandbox, extension } = world;
    const account = sandbox.serpex.createAccount();
    sandbox.serpex.script(throttled);
    await callInTurn(
      await openLocalPage(world),
      times(4, () => account.request()),
    );
    await expectAccount(world, account, { calls: 4 });
    const { text } = await extension.send({ type: "export", format: "backup" });
    await extension.send({ type: "erase" });
    await extension.send({ type: "restore", text });
    const page = await extension.openDashboard("#/throttles");
    await press(page, "", ".incident");
    await sees(page, /1 throttle .*What to change/);
    expect(await textOf(page)).not.toMatch(/Avoidable|came before/);
  });

  test("a user who only tracks a key is told that no call is seen, and not that none was throttled", async () => {
    const { key } = world.sandbox.serpex.createAccount();
    await world.extension.send({ type: "track", provider: "serpex", key });
    const page = await world.extension.openDashboard("#/throttles");
    await sees(page, /No call was seen in this period.*Calls from scripts are not seen here/);
  });

  test("the app's own errors at an own address are not the provider's, and the provider's are", async () => {
    const { sandbox, extension } = world;
    const replies = [
      { status: 401, json: { error: "Please sign in" } },
      { status: 401, body: "Please sign in" },
      { status: 429, json: { message: "Slow down" } },
      { status: 502, body: "Bad gateway" },
      { status: 401, json: { error: "Invalid API key" } },
    ];
    const origin = await sandbox.localSite({ "/serpex/search": () => replies.shift() });
    await extension.send({ type: "add-address", provider: "serpex", base: `${origin}/serpex` });
    const page = await world.openSite(origin);
    const request = { url: `${origin}/serpex/search`, method: "POST", headers: {}, body: '{"q":"a"}' };
    await callInTurn(
      page,
      times(4, () => request),
    );
    await settle(world, page);
    expect(await accountsOf(world, "serpex")).toMatchObject([{ calls: 4, incidents: [] }]);
    expect(await extension.notifications()).toEqual([]);
    await call(page, request);
    await expect.poll(() => accountsOf(world, "serpex")).toMatchObject([{ incidents: [{ cause: "bad-key" }] }]);
  });

  test("running out says when the credits reset, and not to retry", async () => {
    const account = world.sandbox.scout.createAccount();
    const wait = { "retry-after": String(30 * 86_400) };
    world.sandbox.scout.script({ status: 429, headers: wait, json: { detail: "Monthly quota exceeded" } });
    await call(await openLocalPage(world), account.request());
    const popup = await world.extension.openPopup();
    await sees(popup, /Resets in 30 days Wait for the reset or upgrade, since retrying will not help/);
    await expect.poll(() => world.extension.notifications()).toHaveLength(1);
    // Only Firefox tells a notification's words.
    const [{ message }] = await world.extension.notifications();
    if (world.name === "firefox")
      expect(message).toMatch(/Resets in 30 days\. Wait for the reset or upgrade, since retrying will not help/);
  });

  test("the link to a hidden account opens that account", async () => {
    const [shown, hidden] = [world.sandbox.scout.createAccount(), world.sandbox.serpex.createAccount()];
    await callInTurn(await world.openSite(), [shown.request(), hidden.request()]);
    const { id } = await world.extension.accountOf(hidden);
    await world.extension.send({ type: "update-account", account: id, hidden: true });
    const popup = await world.extension.openPopup();
    await sees(popup, /1 hidden account/);
    const hash = await popup.$eval("main > a", (link) => link.hash);
    await sees(await world.extension.openDashboard(hash), /^Serpex/, ".account-page");
  });
});
