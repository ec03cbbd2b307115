import { expect, test } from "vitest";
import { MINUTE_MS } from "../../../src/core/utilities/time";
import { Host, SCOUT } from "../../core/support/host";
import { inEachBrowser, screenshot } from "./support";
import { axeFindings, chooseFile, fill, openSettings, press, sees, textOf } from "./ui-support";

const OTHER = { ...SCOUT, key: "sk_scout_zzzz" };

async function describeApi(page, fields) {
  await press(page, "Add another API");
  await sees(page, /Base URL/, ".definition");
  await page.evaluate((fields) => {
    const form = document.querySelector(".definition form");
    for (const [name, value] of Object.entries(fields)) form.elements.namedItem(name).value = value;
    form.requestSubmit();
  }, fields);
}

inEachBrowser("settings that ask, and say what they did", (world) => {
  const shoot = (page, name) => screenshot(page, `out/screenshots/${name}-${world.name}.png`);
  const added = async () => (await world.extension.report()).providers.filter(({ kind }) => kind);

  /** Restores what a user did, beginning that long ago. */
  async function given(use: (host: Host) => Promise<unknown>, agoMs = MINUTE_MS) {
    const host = await Host.open(Date.now() - agoMs);
    await host.spend(SCOUT, 1);
    await use(host);
    const text = await host.backup();
    await world.extension.send({ type: "restore", text });
    return text;
  }

  test("APIs named in any script stay apart, and refusals name the form's own fields", async () => {
    const page = await world.extension.openDashboard("#/settings?section=providers");
    await describeApi(page, { name: "搜索 API", base: "not an address" });
    await sees(page, /“Base URL” must be an HTTP URL/, ".definition");
    await press(page, "Cancel", ".definition");
    const apis = {
      "搜索 API": "localhost:3000/api",
      "翻译 API": "localhost:3000/translate",
      Scout: "api.acme.test/v2",
      ["W".repeat(40)]: "api.acme.test/v3",
    };
    for (const [name, base] of Object.entries(apis)) {
      await describeApi(page, { name, base });
      await sees(page, new RegExp(`${name} http.*Add another API`), "#providers");
    }
    expect((await added()).map(({ name }) => name)).toEqual(Object.keys(apis));
    await sees(page, /http:\/\/localhost:3000\/api/, "#providers");

    await openSettings(page, "addresses");
    await sees(page, /Address/, "#addresses");
    await fill(page, "base", "localhost:3000/api/more");
    await sees(page, /“Address” overlaps/, "#addresses");
    await openSettings(page, "watching");
    await fill(page, "site", `${"long".repeat(15)}.${"name".repeat(15)}.test`);
    await sees(page, /is ignored/, "#watching");
    await openSettings(page, "providers");
    await press(page, "Remove 翻译");
    await sees(page, /Delete the definition of 翻译 API/, ".confirm");
    await page.setViewport({ width: 420, height: 800 });
    await shoot(page, "long-names");
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(420);
    expect(await added()).toHaveLength(4);
    await press(page, "Remove", ".confirm");
    await expect.poll(added).toHaveLength(3);
  });

  test("unticking a preset asks before it deletes a key, and ticking it brings its address back", async () => {
    const { extension, sandbox } = world;
    const account = sandbox.firecrawl.createAccount();
    await extension.send({ type: "enable-provider", provider: "firecrawl" });
    await extension.send({ type: "add-address", provider: "firecrawl", base: "https://app.test/crawl" });
    await extension.send({ type: "track", provider: "firecrawl", key: account.key });
    const isTracked = async () => (await extension.accountOf(account)).keys[0].tracked;
    const page = await extension.openDashboard("#/settings?section=providers");
    const isTicked = () => page.evaluate(() => document.querySelector(".presets :checked") !== null);

    await press(page, "Firecrawl", ".presets");
    await sees(page, `Its API key …${account.key.slice(-4)} is deleted`, ".confirm");
    expect(await axeFindings(page)).toEqual([]);
    await shoot(page, "untick");
    await press(page, "Cancel", ".confirm");
    await expect.poll(isTicked).toBe(true);
    expect(await isTracked()).toBe(true);

    await press(page, "Firecrawl", ".presets");
    await press(page, "Stop watching", ".confirm");
    await expect.poll(isTracked).toBe(false);
    await openSettings(page, "addresses");
    await sees(page, /Address/, "#addresses");
    expect(await textOf(page, "#addresses")).not.toContain("app.test/crawl");
    await openSettings(page, "providers");
    await press(page, "Firecrawl", ".presets");
    await openSettings(page, "addresses");
    await sees(page, /app\.test\/crawl passes calls on to Firecrawl/, "#addresses");
  });

  test("a restore takes back the word of erasing, and says what to set up again", async () => {
    const backup = await given(async () => {});
    const page = await world.extension.openDashboard("#/settings?section=data");
    for (const _ of ["once", "again"]) {
      await press(page, "Erase everything…");
      await press(page, "Erase everything", ".confirm");
      await sees(page, /Everything was erased/, "#erase");
      expect(await textOf(page, "#data")).not.toContain("Restored");
      await chooseFile(page, backup);
      await sees(page, /Restored 1 key and 1 call\..*add them again.*connect your scripts again/, "#data");
      expect(await textOf(page, "#erase")).not.toContain("was erased");
    }
  });

  test("a restored throttle that still stands is shown, and not notified again", async () => {
    await given(async (host) => {
      await host.call(OTHER, { status: 429, headers: { "retry-after": "3600" }, json: {} });
      host.now += 1_000;
      expect(await host.alertKinds()).toEqual(["throttle"]);
    });
    expect((await world.extension.accountOf(OTHER)).status.level).toBe("throttled");
    await world.extension.send({ type: "test-notification" });
    // The test's own notification comes after any that the restore brought.
    await expect
      .poll(() => world.extension.notifications())
      .toMatchObject([{ id: expect.stringContaining("#/status") }]);
  });

  test("a script is listed as it was typed, and is not said to be ignored once it is watched again", async () => {
    const page = await world.extension.openDashboard("#/settings?section=watching");
    await fill(page, "site", "./Résumé.py");
    await sees(page, /résumé\.py is ignored/, "#watching");
    await press(page, "Watch again");
    await expect.poll(() => textOf(page, "#watching")).not.toMatch(/is ignored/);
  });

  test("a merge says which settings it keeps, before and after", async () => {
    await given(async (host) => {
      await host.spend(OTHER, 1);
      await host.edit(SCOUT, { muted: true, dailyBudget: 20, stopAtBudget: true });
      await host.edit(OTHER, { name: "Team", dailyBudget: 500, stopAtBudget: false });
    });
    const { id } = await world.extension.accountOf(SCOUT);
    const page = await world.extension.openDashboard(`#/accounts?account=${id}`);
    await press(page, "Account", ".segments");
    const kept = "keeps the name “Team”, the daily budget of 20 and the stop at the budget. It is not muted";
    await sees(page, kept, ".kept");
    await shoot(page, "merge");
    await press(page, "Join", ".field:has(select) +");
    await sees(page, `was joined to this account. The joined account ${kept}`);
    expect((await world.extension.report()).accounts).toMatchObject([
      { name: "Team", muted: false, dailyBudget: 20, stopAtBudget: true },
    ]);
  });

  test("a balance above the plan is asked about, and a double click removes one typed balance", async () => {
    await given(async (host) => {
      await host.choosePlan(SCOUT, "builder");
      for (const credits of [5_000, 4_900]) {
        await host.type(SCOUT, credits);
        host.now += 6 * MINUTE_MS;
      }
    }, 12 * MINUTE_MS);
    const typed = async () => (await world.extension.accountOf(SCOUT)).typedBalances.map(({ credits }) => credits);
    const popup = await world.extension.openPopup();
    await press(popup, "Scout", ".account");
    await fill(popup, "credits", "43,500");
    await sees(popup, /43,500 is more than the 5,500 credits of the Builder plan/, ".confirm");
    await shoot(popup, "above-plan");
    await press(popup, "Cancel", ".confirm");
    await sees(popup, /The balance was not saved/);
    expect(await typed()).toEqual([4_900, 5_000]);
    await fill(popup, "credits", "43.5k");
    await press(popup, "Save 43,500", ".confirm");
    await sees(popup, /Balance saved/);
    await popup.evaluate(() => document.querySelector("summary").click());
    await sees(popup, /^43,500/, ".typed");

    // The second click lands on the row that has taken the first one's place.
    const clickFirstRemove = (detail) =>
      popup.evaluate((detail) => {
        const click = new MouseEvent("click", { detail, bubbles: true, cancelable: true, clientX: 9, clientY: 9 });
        document.querySelector(".typed button").dispatchEvent(click);
      }, detail);
    await clickFirstRemove(1);
    await sees(popup, /^4,900/, ".typed");
    await clickFirstRemove(2);
    await fill(popup, "credits", "4,350");
    await expect.poll(typed).toEqual([4_350, 4_900, 5_000]);
  });
});
