import { expect, test } from "vitest";
import { call, inEachBrowser, watchConsole } from "./support";
import { axeFindings, goTo, press, restoreSample, sees } from "./ui-support";

/** Each view, what to open in it, and words that show it has finished drawing. */
const VIEWS = [
  { hash: "#/overview", words: /Sites and scripts.*Endpoints/ },
  { hash: "#/overview?range=custom&by=key", words: /Choose a first and a last day.*Keys.*Endpoints/ },
  { hash: "#/overview?provider=webscrape&site=shop.example.com", words: /Show all/ },
  { hash: "#/throttles", open: ".incident", words: /What to change/ },
  { hash: "#/calls", words: /Status Credits/ },
  { hash: "#/calls?outcome=throttled", open: ".call-table tbody", words: /Request id|Retry allowed|The provider said/ },
  { hash: "#/accounts", words: /Calls in the busiest/ },
  { hash: "#/settings", words: /Notify me when/ },
  { hash: "#/settings?section=keys", words: /Minutes between readings/ },
  { hash: "#/settings?section=scripts", words: /npm link/ },
  { hash: "#/settings?section=providers", words: /Also watch/ },
  { hash: "#/settings?section=addresses", words: /Its API key/ },
  { hash: "#/settings?section=watching", words: /Site or script/ },
  { hash: "#/settings?section=erase", open: "#erase", words: /cannot be undone/ },
  { hash: "#/status", words: /Why a call might be missing/ },
  { hash: "#/welcome", words: /Pin the button/ },
];

async function* eachView(page) {
  for (const { hash, open, words } of VIEWS) {
    await goTo(page, hash);
    if (open) await press(page, "", open);
    await sees(page, words);
    yield hash;
  }
}

inEachBrowser("the pages", (world) => {
  /** Loads it again, so that the console is heard from the start. */
  async function reloadWatching(page) {
    const logged = watchConsole(page);
    await page.evaluate(() => {
      window.isStale = true;
      setTimeout(() => location.reload());
    });
    await expect.poll(() => page.evaluate(() => !window.isStale && !!document.querySelector("main"))).toBe(true);
    await page.evaluate(() => addEventListener("securitypolicyviolation", (event) => console.error(event.blockedURI)));
    return logged;
  }

  test("log nothing, and nothing in them is blocked", async () => {
    await restoreSample(world.extension);
    const popup = await world.extension.openPopup();
    const popupLog = await reloadWatching(popup);
    await press(popup, "Scout", ".account");
    await sees(popup, /Usual use/);
    expect(await popup.evaluate(() => getComputedStyle(document.querySelector(".facts")).display)).toBe("grid");
    expect(await popup.evaluate(() => document.querySelector(".gauge > span").style.width)).toMatch(/%$/);
    expect(popupLog).toEqual([]);

    const page = await world.extension.openDashboard();
    const logged = await reloadWatching(page);
    for await (const hash of eachView(page)) expect(logged, hash).toEqual([]);
  });
});

for (const dark of [false, true]) {
  inEachBrowser(
    `access in ${dark ? "dark" : "light"}`,
    (world) => {
      test("axe finds nothing in the popup", async () => {
        const { extension, sandbox } = world;
        const popup = await extension.openPopup();
        await sees(popup, /Waiting/);
        expect(await popup.evaluate(() => matchMedia("(prefers-color-scheme: dark)").matches)).toBe(dark);
        expect(await axeFindings(popup)).toEqual([]);

        await restoreSample(extension);
        const site = await world.openSite();
        await call(site, sandbox.scout.createAccount().request());
        await call(site, sandbox.serpex.createAccount({ balance: 0 }).request());
        await call(site, sandbox.webscrape.createAccount({ perMinute: 0 }).request());
        await extension.send({ type: "update-settings", paused: true });
        await popup.bringToFront();
        await sees(popup, /paused.*Out of credits.*Which plan/);
        expect(await axeFindings(popup)).toEqual([]);

        for (const provider of ["Serpex", "Scout"]) {
          await press(popup, provider, ".account");
          for (const tab of ["Balance", "Alerts and budget", "Account"]) {
            await press(popup, tab, ".segments");
            expect(await axeFindings(popup)).toEqual([]);
          }
          await press(popup, "Delete account");
          await sees(popup, /cannot be undone/);
          expect(await axeFindings(popup)).toEqual([]);
          await press(popup, "Back");
        }
      });

      test("axe finds nothing in any view of the dashboard", async () => {
        const page = await world.extension.openDashboard();
        await sees(page, /Waiting/);
        expect(await axeFindings(page)).toEqual([]);
        await restoreSample(world.extension);
        for await (const hash of eachView(page)) expect.soft(await axeFindings(page), hash).toEqual([]);
      });

      // Zooming to 200% halves the width that a page is laid out in.
      test(`no view scrolls sideways at 600 px${dark ? " and 200% zoom" : ""}`, async () => {
        await restoreSample(world.extension);
        const page = await world.extension.openPage(world.extension.manifest.options_ui.page, {
          width: dark ? 300 : 600,
          height: 700,
        });
        const overflowPx = () =>
          page.evaluate(() => document.documentElement.scrollWidth - document.documentElement.clientWidth);
        for await (const hash of eachView(page)) expect.soft(await overflowPx(), hash).toBeLessThanOrEqual(0);
      });
    },
    { dark },
  );
}
