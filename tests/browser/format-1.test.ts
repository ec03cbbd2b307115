import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { call, inEachBrowser } from "./support";
import { expectAccount } from "./support/capture";
import { replaceDatabase } from "./support/faults";

const fixture = (name) => readFileSync(new URL(`../fixtures/format-1/${name}.json`, import.meta.url), "utf8");

// The fixtures' figures age out of the report, so the unit tests check those, on a clock of their own.
inEachBrowser("format 1", (world) => {
  const labels = async () => (await world.extension.report()).accounts.map(({ label }) => label).sort();

  test("a stored profile opens with its accounts, settings and tracked keys, and takes new calls", async () => {
    const tracked = world.sandbox.webscrape.createAccount({
      key: "wsg_live_fixture_bbbb",
      balance: 800,
      latencyMs: 200,
    });
    await replaceDatabase(world, JSON.parse(fixture("database")));
    expect(await labels()).toEqual(["Café research", "…bbbb", "…cccc"]);
    await world.extension.send({ type: "refresh" });
    await expectAccount(world, tracked, { remaining: { credits: 800 }, keys: [{ tracked: true }] });
    await call(await world.openSite(), tracked.request());
    await expectAccount(world, tracked, { remaining: { credits: 799 } });
    expect(await world.extension.report()).toMatchObject({
      problems: [],
      settings: { ignoredSites: ["staging.test"] },
    });
  });

  test("a backup restores", async () => {
    await world.extension.send({ type: "restore", text: fixture("backup") });
    expect(await labels()).toEqual(["Café research", "…bbbb", "…cccc"]);
  });
});
