import { expect, test } from "vitest";
import { call, callInTurn, inEachBrowser } from "./support";
import { openLocalPage } from "./support/capture";
import { fill, focusedText, goTo, press, restoreSample, sees, textOf } from "./ui-support";

const heightOf = (page) => page.evaluate(() => document.body.scrollHeight);
const focusedName = (page) => page.evaluate(() => document.activeElement.name);
const hashOf = (page) => page.evaluate(() => location.hash);

inEachBrowser("the layout", (world) => {
  const openDashboard = (hash, viewport = { width: 1_200, height: 600 }) =>
    world.extension.openPage(world.extension.manifest.options_ui.page + hash, viewport);

  test("each view of the popup fits in 600 px, and details open on the step that the card asked for", async () => {
    await restoreSample(world.extension);
    const popup = await world.extension.openPopup();
    await sees(popup, /Enter your balance for an exact figure.*Recent throttles/);
    expect(await heightOf(popup)).toBeLessThanOrEqual(600);
    for (const provider of ["Scout", "webscrape.ai", "Serpex"]) {
      await press(popup, provider, ".account");
      await sees(popup, /Last 14 days/);
      expect(await focusedName(popup)).toBe(provider === "Scout" ? "credits" : "");
      await press(popup, "Balance", ".segments");
      for (const words of [/Usual use/, /Daily budget/, /Hide from the popup/]) {
        await sees(popup, words);
        expect(await heightOf(popup)).toBeLessThanOrEqual(600);
        await popup.keyboard.press("ArrowRight");
      }
      await press(popup, "Back");
    }
  });

  test("a second key can be added, and one given to the wrong provider is undone", async () => {
    const { serpex, webscrape } = world.sandbox;
    await call(await openLocalPage(world), webscrape.createAccount().request());
    const { key } = serpex.createAccount({ balance: 700 });
    const popup = await world.extension.openPopup();
    async function addAs(provider) {
      await press(popup, "Add a key or a script");
      await press(popup, "Balance only");
      await popup.type("[name=key]", key);
      await press(popup, provider, "form");
    }
    await addAs("Scout");
    await sees(popup, /Not a Scout key\?/);
    await press(popup, "Undo");
    await expect.poll(() => textOf(popup)).not.toContain("Scout");
    await addAs("Serpex");
    await sees(popup, /Serpex.*700 credits left/);
    expect((await world.extension.report()).accounts.map(({ provider }) => provider)).toEqual(["webscrape", "serpex"]);
  });

  test("the Overview fits in 950 px, totals money, and a row narrows the chart and the other list", async () => {
    const { accounts } = await restoreSample(world.extension);
    for (const { id } of accounts) await world.extension.send({ type: "update-account", account: id, usdPer1000: 2 });
    const page = await openDashboard("#/overview?provider=webscrape");
    await sees(page, /\$[\d.]+ in all, at your prices.*Spent elsewhere.*Endpoints/);
    expect(await heightOf(page)).toBeLessThanOrEqual(950);
    const creditsIn = (selector) =>
      page.$$eval(`${selector} td b`, (cells) => cells.map(({ textContent }) => Number(textContent.replace(",", ""))));
    const bars = () => page.$eval("path.seen", (path) => path.getAttribute("d"));
    const [barsBefore, callers] = [await bars(), await creditsIn("[data-by=site]")];
    expect(callers).toEqual(callers.toSorted((a, b) => b - a));

    await press(page, "shop.example.com");
    await sees(page, /Show all/);
    const [chosen] = await creditsIn("[data-by=site] tr:has([aria-pressed=true])");
    expect((await creditsIn("[data-by=endpoint]")).reduce((sum, credits) => sum + credits)).toBe(chosen);
    expect(await bars()).not.toBe(barsBefore);
    await press(page, "Show all");
    await expect.poll(bars).toBe(barsBefore);
  });

  test("opening a card filters nothing, and Back returns to the same place", async () => {
    await restoreSample(world.extension);
    const page = await openDashboard("#/overview?provider=webscrape", { width: 1_200, height: 400 });
    await sees(page, /Endpoints/);
    await page.evaluate(() => {
      scrollTo(0, 300);
      document.querySelector(".counts a").click();
    });
    await sees(page, /also counts credits spent elsewhere/);
    await page.evaluate(() => history.back());
    await sees(page, /Endpoints/);
    expect(await page.evaluate(() => scrollY)).toBe(300);

    await press(page, "Serpex", ".account");
    await sees(page, /^Serpex/, ".account-page");
    await press(page, "Overview", "header");
    await expect.poll(() => hashOf(page)).toBe("#/overview");
  });

  test("providers keep their order while one is in trouble, and day one claims no more than was watched", async () => {
    const { scout, serpex, webscrape } = world.sandbox;
    const accounts = [serpex.createAccount({ balance: 1 }), webscrape.createAccount(), scout.createAccount()];
    await callInTurn(
      await openLocalPage(world),
      [...accounts, accounts[0]].map((account) => account.request()),
    );
    const page = await openDashboard("#/overview");
    const inOrder = /^Scout.*webscrape\.ai.*Serpex/;
    await sees(page, /Out of credits/);
    for (const place of [".cards", ".totals"]) await sees(page, inOrder, place);
    await sees(page, /^1 call since .* today/, ".counts");
    expect(await textOf(page, ".cards")).not.toMatch(/30 days|this month/i);
    expect(await page.$(".no-data")).toBeNull();
    await goTo(page, "#/accounts");
    await sees(page, inOrder, ".indexed nav");
    await goTo(page, "#/calls");
    await sees(page, /^4 calls/, ".panel h2");
    expect(await textOf(page)).not.toMatch(/Overview’s total|only as totals/);
    await fill(page, "q", `webscrape.ai …${accounts[1].key.slice(-4)}`);
    await sees(page, /^1 call/, ".panel h2");
  });

  test("a table of calls is one stop for Tab, and the arrows move within it", async () => {
    await restoreSample(world.extension);
    const page = await openDashboard("#/calls");
    await sees(page, /Status Credits/);
    await page.focus(".call-table");
    const focusedRow = () => page.evaluate(() => document.activeElement.closest("tr")?.ariaRowIndex ?? "none");
    const rows = [];
    for (const key of ["Tab", "ArrowDown", "ArrowDown", "ArrowUp"]) {
      await page.keyboard.press(key);
      rows.push(await focusedRow());
    }
    expect(rows).toEqual(["2", "3", "4", "3"]);
    expect(await page.$$(".call-table button:not([tabindex='-1'])")).toHaveLength(1);
  });

  test("the header pauses watching, and Status names the pause after it has ended", async () => {
    const page = await openDashboard("#/status");
    await sees(page, /Why a call might be missing/);
    expect(await textOf(page)).not.toMatch(/was paused/);
    await press(page, "Watching", "header");
    await sees(page, /Watching is paused/);
    await press(page, "Watching", "header");
    await sees(page, /Watching is on.*Watching was paused/);
  });

  test("an API's host cannot be ignored, and the refusal says what to do", async () => {
    const page = await openDashboard("#/settings");
    await press(page, "Ignored sites");
    await expect.poll(() => focusedText(page)).toBe("Ignored sites");
    await fill(page, "site", "https://api.serpex.dev/api/search");
    await sees(page, /That is Serpex's API\. Enter the site or script that calls it/, ".failed");
    expect((await world.extension.report()).settings.ignoredSites).toEqual([]);
  });

  test("a card of calls in which no key was found says so, and leads to the field", async () => {
    const definition = { id: "acme", name: "Acme Search", base: "https://api.acme.test/v2" };
    await world.extension.send({ type: "add-provider", definition });
    await call(await openLocalPage(world), world.sandbox.acme.createAccount().request());
    const page = await openDashboard("#/overview");
    await sees(page, /No key was found in these calls/, ".account");
    await press(page, "Say where the key is sent");
    await expect.poll(() => focusedName(page)).toBe("keyPlace");
  });
});
