import { cpSync, readFileSync } from "node:fs";
import fc from "fast-check";
import { afterEach, describe, expect, test, vi } from "vitest";
import { migrateProfile } from "../../src/core/earlier-releases/format-1/profile";
import { SHIPPED } from "../../src/core/providers/shipped";
import { cleanUp, startRelay, startServer, temporaryFolder } from "../command/support/relay-process";
import { Host } from "./support/host";

// The build of ab5e6d8 wrote these files, in Auckland's time zone. Never edit them: a later format adds its own beside them.
const pathOf = (name) => new URL(`../fixtures/format-1/${name}`, import.meta.url);
const fixture = (name) => readFileSync(pathOf(name), "utf8");
const writtenAt = (folder) => Date.parse(JSON.parse(fixture(`${folder}backup.json`)).createdAt);

function migrate(host, folder, change = (_tables) => {}) {
  const dumped = Object.entries(JSON.parse(fixture(`${folder}database.json`)).tables);
  const tables = Object.fromEntries(dumped.map(([table, { rows }]) => [table, rows]));
  change(tables);
  const seal = async (key) => `sealed ${key}`;
  return migrateProfile(tables, { engine: host.engine, providers: SHIPPED.builtIn, now: host.now, seal });
}

const WAYS = {
  backup: (host, folder) => host.restore(fixture(`${folder}backup.json`)),
  profile: migrate,
};

async function opened(way, folder = "long-use/") {
  const host = await Host.open(writtenAt(folder));
  await WAYS[way](host, folder);
  return host.restart();
}

/** What a totals CSV holds for each UTC day and provider. */
function totalsIn(csv) {
  const [header, ...rows] = csv
    .trim()
    .split(/\r?\n/)
    .map((line) => line.split(","));
  const totals = {};
  for (const row of rows) {
    for (const column of ["calls", "reported", "estimated", "elsewhere"]) {
      // Spend elsewhere was never more than roughly dated.
      const place = `${column === "elsewhere" ? "ever" : row[0].slice(0, 10)} ${row[1]} ${column}`;
      totals[place] = (totals[place] ?? 0) + Number(row[header.indexOf(column)]);
    }
  }
  return totals;
}

afterEach(cleanUp);

describe.each(Object.keys(WAYS))("a %s of format 1", (way) => {
  test("keeps a typed balance, a plan, runs and an incident", async () => {
    const reports = await (await opened(way, "")).reports();
    expect(Object.fromEntries(reports.map((each) => [each.provider, each]))).toMatchObject({
      scout: {
        name: "Café research",
        plan: "builder",
        dailyBudget: 300,
        calls: 8,
        // Of Builder's 5,500, the typed balance leaves 1,493 that no call explains.
        spent: { reported: 7, estimated: 0, elsewhere: 1_493 },
        remaining: { credits: 4_000, source: "typed" },
      },
      webscrape: { calls: 2, spent: { reported: 6, elsewhere: 100 }, remaining: { credits: 894 }, runs: { left: 50 } },
      serpex: {
        calls: 2,
        spent: { reported: 1 },
        remaining: { credits: 499 },
        incidents: [{ cause: "rate", limit: 5 }],
      },
    });
  });

  test("gives the figures that its own release showed, aged-out totals included", async () => {
    const host = await opened(way);
    const kept = [
      "id",
      "label",
      "keyHints",
      "calls",
      "spent",
      "plan",
      "dailyBudget",
      "usdPer1000",
      "lowBalanceCredits",
    ];
    const figuresOf = ({ accounts }) =>
      Object.fromEntries(
        accounts.map((account) => [
          account.id,
          [...kept.map((name) => account[name]), account.hidden, account.muted, account.remaining.credits],
        ]),
      );
    const figures = await host.figures();
    expect(figuresOf(figures)).toEqual(figuresOf(JSON.parse(fixture("long-use/report.json"))));
    expect(totalsIn(await host.csv())).toEqual(totalsIn(fixture("long-use/totals.csv")));
    expect([figures.setAside.count, host.alerts]).toEqual([0, []]);
    expect((await host.stored()).days.some(({ frozen }) => frozen)).toBe(true);
  });
});

test("a backup adds nothing to the profile that wrote it", async () => {
  const host = await opened("profile");
  expect((await WAYS.backup(host, "long-use/")).added).toEqual({ keys: 0, calls: 0, balances: 0, days: 0 });
});

test("a profile keeps its settings, tracked key and pairing, and its relay resumes where it stopped", async () => {
  const host = await opened("profile");
  const data = temporaryFolder();
  cpSync(pathOf("long-use/relay"), data, { recursive: true });
  const relay = await startRelay((await startServer()).origin, { data });
  const { settings, tracking, host: kept, cursorOf } = await host.engine.watching();
  expect(settings).toMatchObject({ alertsOff: ["retry"], readEveryMinutes: 15 });
  expect([tracking()[0].secret, kept.relay.code]).toEqual(["sealed wsg_live_fixture_dddd", `sealed ${relay.code}`]);

  const { journal } = await relay.page();
  await host.takeJournal(await relay.page({ journal, after: cursorOf(journal) }));
  expect((await host.reports()).find(({ name }) => name === "Shop")).toMatchObject({
    calls: 7,
    spent: { reported: 11, elsewhere: 40 },
    remaining: { credits: 1_949 },
  });
});

test.each([
  ["before anything was written", (host) => vi.spyOn(host.storage, "write").mockRejectedValueOnce(new Error("Killed"))],
  ["before the old tables were emptied", () => {}],
])("a migration that is killed %s runs again, and doubles nothing", async (_, kill) => {
  const host = await Host.open(writtenAt("long-use/"));
  kill(host);
  await migrate(host, "long-use/").catch(() => {});
  host.engine = undefined;
  await migrate(await host.restart(), "long-use/");
  const once = await opened("profile");
  expect([await host.reports(), await host.csv()]).toEqual([await once.reports(), await once.csv()]);
});

test("a damaged row of format 1 is set aside, and its totals stay", async () => {
  const host = await Host.open(writtenAt("long-use/"));
  await migrate(host, "long-use/", ({ calls }) =>
    Object.assign(
      calls.find(({ provider }) => provider === "serpex"),
      { credits: "many" },
    ),
  );
  expect((await host.figures()).setAside.count).toBe(1);
  expect(totalsIn(await host.csv())).toEqual(totalsIn(fixture("long-use/totals.csv")));
});

test("whatever value is damaged in a profile of format 1, it opens, and every figure is a number", async () => {
  const junk = fc.constantFrom(undefined, null, -1, 1e300, Number.NaN, "", "x".repeat(500), [], [[]], {}, true, 0);
  const path = fc.array(fc.nat(), { minLength: 2, maxLength: 6 });
  const property = fc.asyncProperty(path, junk, async (choices, value) => {
    const host = await Host.open(writtenAt(""));
    await migrate(host, "", (tables) => {
      let [owner, name] = [tables, undefined];
      for (const choice of choices) {
        const inner = name === undefined ? owner : owner[name];
        const names = typeof inner === "object" && inner ? Object.keys(inner) : [];
        if (names.length > 0) [owner, name] = [inner, names[choice % names.length]];
      }
      if (owner !== tables) owner[name] = value;
    });
    const reports = await (await host.restart()).reports();
    const figures = reports.flatMap(({ calls, spent, remaining }) => [
      calls,
      ...Object.values(spent),
      remaining?.credits ?? 0,
    ]);
    expect(figures.filter((figure) => !(figure >= 0 && Number.isFinite(figure)))).toEqual([]);
  });
  await fc.assert(property, { seed: 14, numRuns: 400 });
});

test("a backup of format 1 with something nested past all reason is refused in words", async () => {
  const deep = fixture("backup.json").replace(/"contents":\s*\{/, `$&"extra":${"[".repeat(1e5)}${"]".repeat(1e5)},`);
  await expect((await Host.open()).restore(deep)).rejects.toThrow(/The backup is damaged/);
});
