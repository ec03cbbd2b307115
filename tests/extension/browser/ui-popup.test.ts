import { expect, test } from "vitest";
import { MINUTE_MS } from "../../../src/core/utilities/time";
import { Host, SCOUT } from "../../core/support/host";
import { call, callAtOnce, callInTurn, inEachBrowser, watchConsole } from "./support";
import { openLocalPage } from "./support/capture";
import { allFacts, fill, focusedText, openDetails, press, sees, textOf } from "./ui-support";

const MARKUP = "<img src=x onerror=alert(1)><b>bold</b>";

inEachBrowser("the popup", (world) => {
  test("says what it waits for, then follows calls while open", async () => {
    const popup = await world.extension.openPopup();
    const logged = watchConsole(popup);
    await sees(popup, /Waiting for the first call.*Scout, webscrape\.ai or Serpex/);

    const account = world.sandbox.webscrape.createAccount({ balance: 500 });
    const site = await openLocalPage(world);
    await call(site, account.request());
    await popup.bringToFront();
    await sees(popup, /Just now 499 credits left · 1 used since \d/);
    expect(await popup.$(".icon.ok")).toBeNull();
    await call(site, account.request("/scrape", { stealth: true }));
    await sees(popup, /496 credits left.*4 used since/);
    expect(logged).toEqual([]);
  });

  test("puts a throttled account first, with a running countdown, and fits three accounts", async () => {
    const { sandbox, extension } = world;
    const site = await world.openSite();
    const limited = sandbox.webscrape.createAccount();
    await callInTurn(site, [
      sandbox.scout.createAccount().request(),
      sandbox.serpex.createAccount().request(),
      limited.request(),
    ]);
    const error = { code: "rate_limited", details: { reason: "max_concurrent_requests", max_concurrent: 5 } };
    sandbox.webscrape.script({ status: 429, headers: { "retry-after": "100" }, json: { error } });
    await call(site, limited.request());

    const popup = await extension.openPopup();
    await sees(popup, /webscrape\.ai.*Too many at once Retry in \d+ s Your plan allows 5/, ".account");
    const secondsLeft = async () => Number((await textOf(popup, "[role=timer]")).match(/\d+/)[0]);
    const first = await secondsLeft();
    await expect.poll(secondsLeft).toBeLessThan(first);
    await sees(popup, /webscrape\.ai Too many at once/, ".recent");
    expect(await popup.evaluate(() => document.querySelectorAll(".account").length)).toBe(3);
    expect(await popup.evaluate(() => document.body.scrollHeight)).toBeLessThanOrEqual(600);
  });

  test("fits three accounts that are all throttled", async () => {
    const { webscrape } = world.sandbox;
    const site = await world.openSite();
    const error = { code: "rate_limited", details: { reason: "max_concurrent_requests", max_concurrent: 5 } };
    for (const account of [1, 2, 3].map(() => webscrape.createAccount({ latencyMs: 300 }))) {
      await call(site, account.request());
      webscrape.script({ status: 429, headers: { "retry-after": "100" }, json: { error } });
      await call(site, account.request());
    }
    const popup = await world.extension.openPopup();
    await sees(popup, /(999 credits left.*Too many at once.*Retry in.*){3}/);
    expect(await popup.evaluate(() => document.body.scrollHeight)).toBeLessThanOrEqual(600);
  });

  test("opens the last of ten accounts at the top of its details", async () => {
    const accounts = Array.from({ length: 10 }, () => world.sandbox.webscrape.createAccount());
    await callInTurn(
      await world.openSite(),
      accounts.map((account) => account.request()),
    );
    const popup = await world.extension.openPopup();
    await press(popup, "webscrape.ai", ".account:nth-of-type(10)");
    await sees(popup, /Alerts and budget/);
    expect(await popup.evaluate(() => scrollY)).toBe(0);
  });

  test("offers the plan where the balance is unknown, and says when the credits are out", async () => {
    const account = world.sandbox.scout.createAccount({ balance: 2 });
    const site = await world.openSite();
    await callInTurn(site, [account.request(), account.request()]);
    const popup = await world.extension.openPopup();
    await sees(popup, /Since .* today 2 credits used here Which plan/);
    await press(popup, "Free");
    await sees(popup, /Up to 1,498 of 1,500 left.*Enter your balance for an exact figure/);
    expect(await popup.$(".icon.ok")).toBeNull();
    await call(site, account.request());
    await sees(popup, /Out of credits.*Paid calls are refused Resets in \d/, ".account");
    expect(await textOf(popup)).not.toContain("1,498");
  });

  test("takes a typed balance, and keeps what it cannot read beside the reason", async () => {
    await call(await world.openSite(), world.sandbox.scout.createAccount().request());
    const popup = await world.extension.openPopup();
    await press(popup, "Scout", ".account");
    await fill(popup, "credits", "12,34,5");
    await sees(popup, /\w+/, ".outcome.failed");
    expect(await popup.evaluate(() => document.querySelector("[name=credits]").value)).toBe("12,34,5");
    await fill(popup, "credits", "1 250");
    await sees(popup, /1,250 credits left.*You entered this just now/, ".account");
  });

  test("removes a typed slip, and takes a lower balance for spend", async () => {
    const host = await Host.open(Date.now() - 6 * MINUTE_MS);
    await host.spend(SCOUT, 1);
    await host.type(SCOUT, 1_250);
    await world.extension.send({ type: "restore", text: await host.backup() });
    const popup = await world.extension.openPopup();
    await press(popup, "Scout", ".account");
    await fill(popup, "credits", "12500");
    await sees(popup, /12,500 credits left.*Balance saved/);
    await press(popup, "Remove 12,500");
    await sees(popup, /1,250 credits left/);
    expect((await world.extension.accountOf(SCOUT)).spent.elsewhere).toBe(0);
    await fill(popup, "credits", "1200");
    await sees(popup, /1,200 credits left/);
    expect(await allFacts(popup)).toMatch(/Spent elsewhere (about )?50 /);
  });

  test("says on the card that tracking has stopped, and in the details why", async () => {
    const account = world.sandbox.webscrape.createAccount();
    await world.extension.send({ type: "track", provider: "webscrape", key: account.key });
    account.keys.clear();
    const popup = await world.extension.openPopup();
    await expect
      .poll(() => world.extension.send({ type: "refresh" }).then(() => textOf(popup, ".account")))
      .toMatch(/Key refused .*1,000 credits left/);
    await press(popup, "webscrape.ai", ".account");
    await sees(popup, /no longer reads the balance\. .*refused/);
  });

  test("tracks a key, shows what was spent elsewhere, and stops", async () => {
    const account = world.sandbox.webscrape.createAccount({ balance: 1_000 });
    await call(await world.openSite(), account.request());
    await world.extension.accountOf(account);
    account.spendElsewhere(300);
    const popup = await world.extension.openPopup();
    await openDetails(popup, "webscrape.ai", "Account");
    await fill(popup, "key", `Bearer ${account.key}`);
    await sees(popup, /reads the balance/);
    await press(popup, "Balance");
    await sees(popup, /699 credits left/);
    expect(await allFacts(popup)).toMatch(/Spent elsewhere 300.*50 of 50 runs left/);
    await press(popup, "Account");
    await press(popup, "Delete key…");
    await press(popup, "Delete key", ".confirm");
    await expect.poll(async () => (await world.extension.accountOf(account)).keys[0].tracked).toBe(false);
  });

  test("names, prices, mutes, hides and deletes an account, asking first", async () => {
    const { extension } = world;
    const account = world.sandbox.webscrape.createAccount();
    await call(await world.openSite(), account.request("/smartscraper", {}));
    const popup = await extension.openPopup();
    await openDetails(popup, "webscrape.ai", "Account");
    await fill(popup, "name", MARKUP);
    await sees(popup, MARKUP, "h1");
    await sees(popup, /Saved/);
    expect(await popup.evaluate(() => document.querySelector("img"))).toBeNull();
    await fill(popup, "price", "10");
    await press(popup, "Balance");
    await sees(popup, /5 credits \(\$0\.05\)/);
    await press(popup, "Alerts and budget");
    await press(popup, "1 hour");
    await sees(popup, /Snoozed until/);
    await press(popup, "Mute this account");
    await sees(popup, /Muted/, "h1");

    await press(popup, "Account");
    await press(popup, "Delete account");
    await expect.poll(() => focusedText(popup)).toBe("Cancel");
    await press(popup, "Cancel");
    await press(popup, "Hide from the popup");
    await expect.poll(async () => (await extension.accountOf(account)).hidden).toBe(true);
    const second = await extension.openPopup();
    await sees(second, /^1 hidden account$/, "main");

    await popup.bringToFront();
    await press(popup, "Delete account");
    await press(popup, "Delete", ".confirm");
    await sees(popup, /Waiting for the first call/);
  });

  test("asks whether two keys share a balance, and joins them or keeps them apart", async () => {
    const account = world.sandbox.webscrape.createAccount({ balance: 100 });
    const keys = [account.key, account.addKey()];
    const requests = Array.from({ length: 8 }, (_, turn) => account.request("/scrape", {}, keys[turn % 2]));
    await callAtOnce(await world.openSite(), requests, 1);
    const popup = await world.extension.openPopup();
    await sees(popup, /Do these two keys share one balance\?/);
    await press(popup, "Yes, join them");
    await expect
      .poll(() => world.extension.report())
      .toMatchObject({ accounts: [{ calls: 8, remaining: { credits: 92 } }] });
    await openDetails(popup, "webscrape.ai", "Account");
    await press(popup, "Separate");
    await press(popup, "No, they are separate");
    const apart = { calls: 4, mayShareWith: [] };
    await expect.poll(() => world.extension.report()).toMatchObject({ accounts: [apart, apart] });
  });

  test("asks for missing site access, and resumes from a pause", async () => {
    const { extension } = world;
    await extension.send({ type: "update-settings", paused: true });
    await extension.setSiteAccess(false);
    try {
      const popup = await extension.openPopup();
      await sees(popup, /Without site access.*Allow site access.*Watching is paused/);
      await press(popup, "Resume");
      await expect.poll(() => textOf(popup)).not.toContain("paused");
    } finally {
      await extension.setSiteAccess(true);
    }
  });

  test("works by keyboard, and gives the focus back", async () => {
    await call(await world.openSite(), world.sandbox.webscrape.createAccount().request());
    const popup = await world.extension.openPopup();
    await sees(popup, /999 credits left/);
    for (const _stop of ["Dashboard", "the account"]) await popup.keyboard.press("Tab");
    await popup.keyboard.press("Enter");
    await expect.poll(() => focusedText(popup)).toBe("Back to all accounts");
    await popup.keyboard.press("Enter");
    await expect.poll(() => focusedText(popup)).toMatch(/^webscrape\.ai/);
  });
});
