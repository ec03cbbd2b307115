import { cpSync, readFileSync } from "node:fs";
import { afterEach, describe, expect, test, vi } from "vitest";
import { RelayFigures } from "../../src/command/relay/figures/relay-figures";
import { SHIPPED } from "../../src/core/providers/shipped";
import { DAY_MS } from "../../src/core/utilities/time";
import { cleanUp, temporaryFolder } from "../command/support/relay-process";
import { Host } from "./support/host";

// The build of b163e83 wrote these files, in Auckland's time zone. Never edit them: a later format adds its own beside them.
const pathOf = (name) => new URL(`../fixtures/format-2/${name}`, import.meta.url);
const fixture = (name) => readFileSync(pathOf(name), "utf8");
const WRITTEN_AT = Date.parse(JSON.parse(fixture("backup.json")).createdAt);
const FIRECRAWL = { provider: "firecrawl", key: "fc-fixture_ffff" };

const WAYS = {
  backup: (host) => host.restore(fixture("backup.json")),
  profile(host) {
    for (const [table, { rows }] of Object.entries(JSON.parse(fixture("database.json")).tables))
      for (const row of host.storage.tables[table] ? rows : []) host.storage.tables[table].set(row.id, row);
  },
};

async function opened(way) {
  // The same version as the one that wrote the caches, which must not be taken for this release's.
  const host = await Host.open(WRITTEN_AT, { version: "0.2.0" });
  await WAYS[way](host);
  return host.restart();
}

const inOrderOfId = (accounts) => accounts.toSorted((a, b) => a.id.localeCompare(b.id));

/** Spend elsewhere was never more than roughly dated, so only its sum is compared. */
function totalsIn(csv) {
  const [header, ...rows] = csv
    .trim()
    .split(/\r?\n/)
    .map((line) => line.split(","));
  const elsewhereOf = (row) => Number(row[header.indexOf("elsewhere")]);
  return {
    seen: rows.filter((row) => elsewhereOf(row) === 0).map((row) => row.slice(0, header.indexOf("local_date") + 1)),
    elsewhere: rows.reduce((total, row) => total + elsewhereOf(row), 0),
  };
}

afterEach(() => {
  vi.useRealTimers();
  return cleanUp();
});

describe.each(Object.keys(WAYS))("a %s of format 2", (way) => {
  test("gives the figures that its own release showed, aged-out totals included", async () => {
    const host = await opened(way);
    const { accounts, setAside, providers, settings } = await host.figures();
    expect(inOrderOfId(accounts)).toMatchObject(inOrderOfId(JSON.parse(fixture("accounts.json"))));
    expect(totalsIn(await host.csv())).toEqual(totalsIn(fixture("totals.csv")));
    expect([setAside.count, settings.ignoredSites]).toEqual([0, ["staging.test"]]);
    expect(providers.find(({ id }) => id === "serpex").addresses).toEqual(["https://app.test/serpex"]);
    expect((await host.stored()).days.some(({ frozen }) => frozen)).toBe(true);
  });

  test("goes on with its unfinished job, and its renewal closes the cycle", async () => {
    const host = await opened(way);
    const [id] = (await host.stored()).calls.find(({ endpoint }) => endpoint === "POST /v2/crawl").job.ids;
    host.now += 0.9 * DAY_MS;
    await host.call(
      { ...FIRECRAWL, method: "GET", path: `/v2/crawl/${id}` },
      { json: { status: "completed", creditsUsed: 50 } },
    );
    expect(await host.report(FIRECRAWL)).toMatchObject({ spentToday: 48, spent: { reported: 51 }, unpricedCalls: 0 });
    host.now += 9 * DAY_MS;
    await host.read(FIRECRAWL, 500);
    expect(await host.report(FIRECRAWL)).toMatchObject({ spent: { elsewhere: 0 }, remaining: { credits: 500 } });
  });
});

test("a profile keeps its tracked key and its pairing, and its backup adds nothing to it", async () => {
  const host = await opened("profile");
  const { tracking, host: kept } = await host.engine.watching();
  expect([tracking()[0].secret, kept.relay.code]).toEqual([expect.any(String), expect.any(String)]);
  expect((await WAYS.backup(host)).added).toEqual({ keys: 0, calls: 0, balances: 0, days: 0 });
});

test("a relay's folder gives the figures and the cap that its own release showed", async () => {
  vi.useFakeTimers({ now: WRITTEN_AT + 5_000, toFake: ["Date"] });
  const data = temporaryFolder();
  cpSync(pathOf("relay"), data, { recursive: true });
  const figures = new RelayFigures(data, SHIPPED);
  const { report } = await figures.report();
  await figures.close();
  expect(inOrderOfId(report.accounts)).toMatchObject(inOrderOfId(JSON.parse(fixture("relay-accounts.json"))));
  expect(report).toMatchObject({
    setAside: { count: 0 },
    problems: [],
    caps: [{ provider: "serpex", credits: 100, spent: 3 }],
  });
});
