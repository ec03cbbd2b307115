import { expect, test } from "vitest";
import { ACME_DEFINITION } from "../../../sandbox/simulators/acme";
import { call, inEachBrowser, screenshot } from "./support";
import { expectAccount, openLocalPage, spent } from "./support/capture";
import { dumpDatabase } from "./support/faults";
import { axeFindings, chooseFile, downloadBy, openSettings, press, sees } from "./ui-support";

/** Sets fields without submitting their form. */
async function type(page, within, fields) {
  for (const [name, value] of Object.entries(fields)) {
    const selector = `${within} [name=${name}]`;
    await expect.poll(() => page.evaluate((selector) => !!document.querySelector(selector), selector)).toBe(true);
    await page.evaluate(
      (selector, value) => {
        const field = Object.assign(document.querySelector(selector), { value });
        for (const event of ["input", "change"]) field.dispatchEvent(new Event(event, { bubbles: true }));
      },
      selector,
      value,
    );
  }
}

const choicesIn = (page, name, within = "#providers") =>
  page.evaluate(
    (selector) => [...document.querySelector(selector).options].map(({ text }) => text),
    `${within} [name=${name}]`,
  );

inEachBrowser("other APIs in Settings", (world) => {
  test("a definition is made from a sample, edited, saved, removed and loaded again", async () => {
    const page = await world.extension.openDashboard("#/settings?section=providers");
    await page.setViewport({ width: 1100, height: 900 });
    await press(page, "Add another API");
    await type(page, "#providers", {
      name: "Acme <b>Search</b>",
      base: "https://api.serpex.dev",
      keyPlace: "header",
      keyName: "X-Acme-Key",
      sample: 'x-credits-left: 498\n\n{"query":"private words","meta":{"cost":2,"took":31}}',
    });
    await expect
      .poll(() => choicesIn(page, "cost"))
      .toEqual(["Not in the reply", "meta.cost: 2", "meta.took: 31", "header x-credits-left: 498"]);
    await type(page, "#providers", { cost: '{"body":"meta.cost"}', balance: '{"header":"x-credits-left"}' });
    await press(page, "Save", ".definition");
    await sees(page, /“Base URL” overlaps https:\/\/api.serpex.dev\/api, which is for Serpex/, "#providers");
    expect(await axeFindings(page)).toEqual([]);
    await screenshot(page, `out/screenshots/definition-form-${world.name}.png`);

    await type(page, "#providers", { base: "api.acme.test/v2/" });
    await press(page, "Save", ".definition");
    await sees(page, /Acme <b>Search<\/b> https:\/\/api.acme.test\/v2/, "#providers");
    const account = world.sandbox.acme.createAccount({ balance: 500, perSecond: 5 });
    const site = await openLocalPage(world);
    await call(site, account.request());
    await expectAccount(world, account, { spent: spent(2), remaining: { credits: 498 } });
    expect(await dumpDatabase(world)).not.toContain("private words");

    await page.bringToFront();
    await press(page, "Edit Acme");
    await type(page, "#providers", { name: "Acme Search", more: '{ "outOfCredits": [432] }' });
    await press(page, "Save", ".definition");
    await sees(page, /Acme Search https.*Add another API/, "#providers");
    const { text } = await downloadBy(page, "Save as JSON");
    const { endpoints: _, ...expected } = ACME_DEFINITION;
    expect(JSON.parse(text)).toEqual({ ...expected, id: "acme-b-search-b", outOfCredits: [432] });

    await press(page, "Remove Acme");
    await press(page, "Remove", ".confirm");
    await sees(page, /Not watched in pages/, "#providers");
    const asUtf16 = [...Buffer.from(`\uFEFF${text.replaceAll("\n", "\r\n")}`, "utf16le")];
    await chooseFile(page, asUtf16, "#providers");
    await sees(page, /It is watched from now on/, "#providers");
    await call(site, account.request());
    await expectAccount(world, account, { spent: spent(4) });

    await page.bringToFront();
    await press(page, "Tavily", "#providers");
    await expect.poll(async () => (await world.extension.report()).providers.map(({ id }) => id)).toContain("tavily");
    await openSettings(page, "addresses");
    await sees(page, /Provider/, "#addresses");
    await expect.poll(() => choicesIn(page, "provider", "#addresses")).toContain("Tavily");
    await type(page, "#addresses", { provider: "tavily", base: " https://app.test/api/search/ " });
    await page.evaluate(() => document.querySelector("#addresses form").requestSubmit());
    await sees(page, /https:\/\/app.test\/api\/search passes calls on to Tavily/, "#addresses");
    await screenshot(page, `out/screenshots/other-apis-${world.name}.png`);
    await screenshot(await world.extension.openPopup(), `out/screenshots/defined-popup-${world.name}.png`);
  });

  test("the empty popup and Status lead to these settings", async () => {
    const popup = await world.extension.openPopup();
    await press(popup, "From pages");
    await sees(popup, /Watch another API/);
    await screenshot(popup, `out/screenshots/empty-popup-${world.name}.png`);
    const status = await world.extension.openDashboard("#/status");
    await press(status, "Your own server");
    await sees(status, /Enter that server’s address/, "#addresses");
  });
});
