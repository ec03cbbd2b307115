import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { call, inEachBrowser } from "./support";
import { expectAccount } from "./support/capture";
import { dumpDatabase, replaceDatabase } from "./support/faults";

const fixture = (name) => readFileSync(new URL(`../../fixtures/format-1/${name}.json`, import.meta.url), "utf8");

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
    expect(JSON.stringify(await dumpDatabase(world))).not.toContain(tracked.key);
  });

  test("a migration that is stopped midway runs again", async () => {
    const dump = JSON.parse(fixture("long-use/database"));
    // Without a relay to ask, which is long gone.
    delete dump.tables.profile.rows[0].relayOrigin;
    await replaceDatabase(world, dump);
    for (const waitMs of [20, 60, 150]) {
      void world.extension.sendRaw({ type: "report" }).catch(() => {});
      await sleep(waitMs);
      await world.extension.stopBackground();
    }
    expect(await labels()).toEqual(["Ranks", "Shop", "…7f3a", "…c91e"]);
    const callsIn = (csv) =>
      csv
        .trim()
        .split("\n")
        .slice(1)
        .reduce((sum, line) => sum + Number(line.split(",")[5]), 0);
    const { text } = await world.extension.send({ type: "export", format: "csv" });
    expect(callsIn(text)).toBe(
      callsIn(readFileSync(new URL("../../fixtures/format-1/long-use/totals.csv", import.meta.url), "utf8")),
    );
  });

  test("a backup restores", async () => {
    await world.extension.send({ type: "restore", text: fixture("backup") });
    expect(await labels()).toEqual(["Café research", "…bbbb", "…cccc"]);
  });
});
