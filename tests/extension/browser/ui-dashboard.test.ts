import { expect, onTestFinished, test } from "vitest";
import { startRelay } from "../../../sandbox/playground/relay";
import { call, callInTurn, inEachBrowser } from "./support";
import { downloadBy, fill, focusedText, goTo, openSettings, press, restoreSample, sees, textOf } from "./ui-support";

const MARKUP = "<img src=x onerror=alert(1)><b>bold</b>";

inEachBrowser("the dashboard", (world) => {
  test("keeps the call log's filters in the address, and exports what they leave", async () => {
    const account = world.sandbox.webscrape.createAccount({ balance: 6 });
    await callInTurn(await world.openSite(), [
      account.request(),
      account.request("/smartscraper", {}),
      account.request(),
    ]);
    const page = await world.extension.openDashboard("#/calls");
    await sees(page, /3 calls, 6 credits/);
    await fill(page, "outcome", "ok");
    await fill(page, "q", "smart");
    await sees(page, /1 call, 5 credits/);

    const again = await world.extension.openDashboard(await page.evaluate(() => location.hash));
    await sees(again, /1 call, 5 credits/);
    expect(await again.evaluate(() => document.querySelector("[name=q]").value)).toBe("smart");
    const { text } = await downloadBy(again, "Export these");
    expect(text.trim().split("\r\n").slice(1)).toEqual([
      expect.stringContaining("POST /smartscraper,shop.test,200,,5,reported"),
    ]);
  });

  test("lands on an incident, with its early retries and the provider's words as text", async () => {
    const { sandbox, extension } = world;
    const account = sandbox.webscrape.createAccount();
    const error = {
      code: "rate_limited",
      message: MARKUP,
      details: { reason: "rate_limit_per_min", limit_per_min: 60 },
    };
    const refusal = { status: 429, headers: { "retry-after": "600", "x-request-id": "req_77" }, json: { error } };
    const site = await world.openSite();
    await call(site, account.request());
    sandbox.webscrape.script({ ...refusal, delayMs: 20 }, refusal);
    const request = account.request();
    await call(site, request);
    await expect.poll(async () => (await extension.accountOf(account)).incidents[0]?.cause).toBe("rate");
    await call(site, request);

    const [{ id, firstAt }] = (await extension.accountOf(account)).incidents;
    const page = await extension.openDashboard(`#/throttles?incident=${encodeURIComponent(id)}`);
    await sees(
      page,
      /Your plan allows 60 a minute.*2 calls refused.*other programs down.*1 retry came before/,
      ".incident",
    );
    await sees(page, "<b>bold</b>", ".incident q");
    expect(await page.evaluate(() => document.querySelector("main img"))).toBeNull();
    expect(await focusedText(page)).toContain("Your plan allows 60");
    await press(page, "See these 3 calls");
    await expect.poll(() => page.$$(".incident .call-table tbody tr")).toHaveLength(3);

    await page.evaluate(() => {
      navigator.clipboard.writeText = async (text) => Object.assign(window, { copied: text });
    });
    await press(page, "Copy for support");
    await sees(page, /Copied/);
    expect(await page.evaluate(() => window.copied)).toMatch(new RegExp(`${firstAt}.*req_77`, "s"));
  });

  test("scrolls a long log to its end with few rows in the page", async () => {
    await restoreSample(world.extension);
    const page = await world.extension.openDashboard("#/calls");
    await sees(page, /^[\d,]+ calls: (at least )?[\d,]+ Scout, .* Serpex credits$/, ".panel h2");
    const count = Number((await textOf(page, ".panel h2")).split(" ")[0].replaceAll(",", ""));
    expect(count).toBeGreaterThan(1_000);
    await page.evaluate(() => document.querySelector(".call-table").scrollTo(0, 1e9));
    const rows = () =>
      page.evaluate(() => [...document.querySelectorAll("tbody tr")].map((row) => Number(row.ariaRowIndex)));
    await expect.poll(async () => (await rows()).at(-1)).toBe(count + 1);
    expect((await rows()).length).toBeLessThan(80);
  });

  test("reads a chart's values by keyboard, and tells no data from zero", async () => {
    await restoreSample(world.extension);
    const page = await world.extension.openDashboard("#/overview");
    await sees(page, /Not watched/, ".legend");
    await page.evaluate(() => document.querySelector(".plot").focus());
    await page.keyboard.press("Home");
    await sees(page, /\d credits, \d+ calls/, ".readout");
    const nextDay = () => page.keyboard.press("ArrowRight").then(() => textOf(page, ".readout"));
    await expect.poll(nextDay, { interval: 20 }).toMatch(/Not watched/);
  });

  test("changes settings, and says why it refuses a key or a pairing link", async () => {
    const { extension } = world;
    const page = await extension.openDashboard("#/settings");
    await press(page, "The balance is low");
    await press(page, "Overage has begun");
    await openSettings(page, "keys");
    await fill(page, "minutes", "15");
    await press(page, "Ignored sites");
    await fill(page, "site", "shop.test");
    const changed = { alertsOff: ["low-balance", "overage"], readEveryMinutes: 15, ignoredSites: ["shop.test"] };
    await expect.poll(() => extension.report()).toMatchObject({ settings: changed });
    await press(page, "Watch again");
    await expect.poll(() => extension.report()).toMatchObject({ settings: { ignoredSites: [] } });

    await openSettings(page, "keys");
    await fill(page, "key", "wsg_live_nobody_has_this_key");
    await sees(page, /key/i, "#keys .outcome.failed");
    await openSettings(page, "scripts");
    await fill(page, "link", "not a link");
    await sees(page, /link/i, "#scripts .outcome.failed");
  });

  test("shows an account's name as text in every view", async () => {
    const { extension, sandbox } = world;
    const account = sandbox.serpex.createAccount({ balance: 1 });
    await callInTurn(await world.openSite(), [account.request(), account.request()]);
    await extension.send({ type: "update-account", account: (await extension.accountOf(account)).id, name: MARKUP });
    const page = await extension.openDashboard("#/status");
    const places = { "overview?by=key": ".ranking", throttles: ".incident", calls: "tbody", accounts: ".account-page" };
    for (const [view, place] of Object.entries(places)) {
      await goTo(page, `#/${view}`);
      await sees(page, MARKUP, place);
      expect(await page.evaluate(() => document.querySelector("main img"))).toBeNull();
    }
  });

  test("tracks a key whose first reading is throttled, and claims no balance", async () => {
    const { key } = world.sandbox.serpex.createAccount();
    const page = await world.extension.openDashboard("#/settings?section=keys");
    world.sandbox.serpex.script({ status: 429, json: { error: "Rate limit exceeded" } });
    await sees(page, /Minutes between/);
    await page.select("[name=provider]", "serpex");
    await fill(page, "key", key);
    await sees(page, /reads the balance\. \w.*The key is added/, "#keys");
    await goTo(page, "#/overview");
    await sees(page, /Reading failed.*Balance unknown/, ".account");
  });

  test("pairs with the relay, shows where to point scripts, and unpairs", async () => {
    const relay = await startRelay(world.sandbox);
    onTestFinished(relay.stop);
    const { origin } = new URL(relay.link);
    const page = await world.extension.openDashboard("#/settings?section=scripts");
    await fill(page, "link", relay.link);
    await sees(page, `Connected to the quota-watch command at ${origin}`, "#scripts");
    await page.evaluate(() => document.querySelector("summary").click());
    await sees(page, `${origin}/serpex`, "#scripts");
    await relay.stop();
    await world.extension.send({ type: "refresh" });
    await sees(page, /Not connected to the quota-watch command/, "#scripts");
    await press(page, "Disconnect");
    await expect.poll(() => textOf(page, "#scripts")).not.toContain(origin);
  });

  test("welcomes with a test notification, and says what is being watched", async () => {
    const page = await world.extension.openDashboard("#/welcome");
    await sees(page, /Allow site access Done/);
    await press(page, "Send a test notification");
    await expect.poll(() => world.extension.notifications()).toHaveLength(1);
    await goTo(page, "#/status");
    await sees(page, /api\.serpex\.dev\/api · no call seen yet.*Watching is on.*Why a call might be missing/);
  });

  test("leaves out a damaged record, says so, and shows the rest", async () => {
    const account = world.sandbox.webscrape.createAccount();
    await call(await world.openSite(), account.request());
    const [{ id: keyId }] = (await world.extension.accountOf(account)).keys;
    const page = await world.extension.openDashboard("#/status");
    await page.evaluate(async (keyId) => {
      const opening = indexedDB.open("quota-watch");
      await new Promise((resolve) => opening.addEventListener("success", resolve));
      const writing = opening.result.transaction("days", "readwrite");
      const day = Math.floor(Date.now() / 86_400_000) - 200;
      writing.objectStore("days").put({ id: `${String(day).padStart(7, "0")} torn`, day, keyId, lines: [null] });
      await new Promise((resolve) => writing.addEventListener("complete", resolve));
    }, keyId);
    await goTo(page, "#/overview?range=year");
    await sees(page, /A damaged record was left out.*webscrape\.ai 1 credit /);
  });
});
