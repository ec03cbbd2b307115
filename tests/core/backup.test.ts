import fc from "fast-check";
import { beforeAll, describe, expect, test } from "vitest";
import { readBackup, writeBackup } from "../../src/core/formats/backup";
import { toCsv } from "../../src/core/formats/csv";
import { MAX_BACKUP_BYTES, refuseOversized } from "../../src/core/formats/stored-format";
import { SHIPPED } from "../../src/core/providers/shipped";
import { UserError } from "../../src/core/utilities/errors";
import { DAY_MS, HOUR_MS } from "../../src/core/utilities/time";
import { Host, keyId, paid, SCOUT, SERPEX, START, WEBSCRAPE } from "./support/host";

const NOTHING = { added: { keys: 0, calls: 0, balances: 0, days: 0 }, filled: [] };

const read = (text) => readBackup(text, SHIPPED.builtIn);

async function usedHost() {
  const host = await Host.open();
  await host.read(WEBSCRAPE, 1_000);
  for (const left of [990, 950, 900]) {
    host.now += DAY_MS;
    await host.spend(WEBSCRAPE, 10, left);
    await host.spend(SCOUT, 3);
    await host.call(SERPEX, { status: 429, json: { error: "Slow", limit: 5 } });
  }
  await host.choosePlan(SCOUT, "builder");
  await host.edit(WEBSCRAPE, { name: "Büro 😀", usdPer1000: 1.5 });
  host.now += HOUR_MS;
  return host;
}

let original: Host;
let text: string;
beforeAll(async () => {
  original = await usedHost();
  text = await original.backup();
});

async function restoredFrom(backup, at = original.now) {
  const host = await Host.open(at);
  await host.restore(backup);
  return host;
}

describe("restoring", () => {
  test("gives the same report in a new profile, and no notice", async () => {
    const host = await (await restoredFrom(text)).restart();
    expect(await host.reports()).toEqual(await original.reports());
    expect(host.alerts).toEqual([]);
  });

  test("twice is the same as once", async () => {
    const host = await restoredFrom(text);
    const once = await host.stored();
    expect(await host.restore(text)).toEqual(NOTHING);
    expect(await host.stored()).toEqual(once);
  });

  test("into its own profile doubles nothing and undoes nothing", async () => {
    const host = await usedHost();
    const open = await host.begin(WEBSCRAPE);
    const backup = await host.backup();
    await host.reply(open, paid(WEBSCRAPE, 5, 895));
    await host.choosePlan(SCOUT, "scale");
    const before = await host.reports();
    expect(await host.restore(backup)).toEqual(NOTHING);
    expect(await host.reports()).toEqual(before);
  });

  test("a later backup finishes a call that an earlier one caught in flight", async () => {
    const host = await Host.open();
    const open = await host.begin(SCOUT);
    const other = await restoredFrom(await host.backup(), START);
    await host.reply(open, paid(SCOUT, 7));
    await other.restore(await host.backup());
    expect(await other.report(SCOUT)).toMatchObject({ calls: 1, unpricedCalls: 0, spent: { reported: 7 } });
  });

  test("two profiles on one key explain each other's spend elsewhere, back and forth", async () => {
    const [home, work] = [await Host.open(), await Host.open()];
    let left = 100;
    for (const round of [1, 2]) {
      for (const host of [home, work, home, work]) {
        home.now = work.now = Math.max(home.now, work.now) + HOUR_MS;
        left -= 5;
        await host.spend(WEBSCRAPE, 5, left);
      }
      home.now = work.now;
      expect((await home.report(WEBSCRAPE)).spent.elsewhere).toBe(5);
      await home.restore(await work.backup());
      await work.restore(await home.backup());
      for (const host of [home, work]) {
        expect(await host.reports()).toMatchObject([
          { calls: 4 * round, spent: { reported: 20 * round, elsewhere: 0 }, remaining: { credits: left } },
        ]);
      }
    }
  });

  test("keys merged in the backup and separate here each get their calls", async () => {
    const second = { ...WEBSCRAPE, key: "wsg_live_2222" };
    const [home, work] = [await Host.open(), await Host.open(START + HOUR_MS)];
    await home.call(WEBSCRAPE, { status: 400 });
    await home.read(second, 100);
    await work.call(WEBSCRAPE, { status: 400 });
    await work.spend(second, 10, 90);
    await work.merge(second, WEBSCRAPE);
    home.now += 2 * HOUR_MS;
    await home.read(second, 90);
    await home.restore(await work.backup());
    expect((await home.report(second)).spent).toEqual({ reported: 10, estimated: 0, elsewhere: 0 });
  });

  test("an old backup brings its totals, though its single calls have expired", async () => {
    const host = await Host.open(original.now + 90 * DAY_MS);
    await host.read(WEBSCRAPE, 900);
    await host.restore(text, true);
    expect((await host.stored()).calls).toEqual([]);
    const [restored, kept] = [await host.csv(), await original.csv()];
    expect(restored.split("\r\n").sort()).toEqual(kept.split("\r\n").sort());
  });
});

describe("a backup", () => {
  test("holds no key, code, fingerprint or salt", async () => {
    const host = await usedHost();
    await host.apply({
      type: "tracking",
      keyId: keyId(SERPEX),
      tracking: { secret: SERPEX.key, triedAt: 0, failures: 0 },
    });
    await host.apply({ type: "update-host", changes: { relay: { origin: "http://127.0.0.1:1", code: "pinch" } } });
    const { salt } = await host.engine.watching();
    expect(await host.backup()).not.toMatch(new RegExp(`sk_s|wsg_live|fingerprint|sentLength|pinch|"${salt}"`));
  });

  const sortKeys = (_, value) =>
    value?.constructor === Object
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value;

  test.each([
    ["with a byte order mark", () => `\uFEFF${text}\n`],
    ["indented, with CRLF", () => JSON.stringify(JSON.parse(text), null, "\t").replaceAll("\n", "\r\n")],
    ["with sorted properties", () => JSON.stringify(JSON.parse(text), sortKeys)],
    ["with escaped letters", () => text.replace("ü", "\\u00fc")],
  ])("reads the same %s", async (_, resave) => expect(await read(resave())).toEqual(await read(text)));

  test("is not taken for damaged when its accents are decomposed", async () => {
    expect((await read(text.normalize("NFD"))).calls).toEqual((await read(text)).calls);
  });

  test.each([
    ["empty", () => "", /not a Quota Watch backup/],
    ["another program's", () => '{"version":1,"accounts":[]}', /not a Quota Watch backup/],
    ["newer", () => text.replace('"version":3', '"version":4'), /newer/],
    ["cut off", () => text.slice(0, -40), /cut off/],
    ["changed by a digit", () => text.replace('"credits":10', '"credits":19'), /checksum/],
    ["missing a table", () => text.replace('"days"', '"day"'), /days is missing/],
    ["without its accounts", async () => writeBackup({ ...(await read(text)), keys: [] }, START), /no account/],
  ])("is refused when %s", async (_, damage, cause) => expect(read(await damage())).rejects.toThrow(cause));

  test("is refused past the stated size", () => {
    expect(() => refuseOversized(MAX_BACKUP_BYTES + 1)).toThrow(/at most 150 MB/);
  });

  test("damaged anywhere is refused in words, or reads as it did", async () => {
    const junk = fc.oneof(fc.string({ maxLength: 3 }), fc.constantFrom("-", "9", "e999", "null", '"', "[", "}", ""));
    const intact = await read(text);
    await fc.assert(
      fc.asyncProperty(fc.noBias(fc.nat(text.length)), fc.nat(12), junk, (at, cut, inserted) =>
        read(text.slice(0, at) + inserted + text.slice(at + cut)).then(
          (facts) => void expect(facts).toEqual(intact),
          (error) => void expect(error).toBeInstanceOf(UserError),
        ),
      ),
      { seed: 1, numRuns: 1_500 },
    );
  });
});

describe("CSV", () => {
  test("has the report's totals", async () => {
    const [header, ...rows] = (await original.csv())
      .trim()
      .split("\r\n")
      .map((line) => line.split(","));
    for (const { provider, calls, spent } of await original.reports()) {
      const sum = (name) => rows.reduce((all, row) => all + (row[1] === provider && +row[header.indexOf(name)]), 0);
      expect(["calls", "reported", "estimated", "elsewhere"].map(sum)).toEqual([calls, ...Object.values(spent)]);
    }
  });

  test.each([
    ["=1+1", "'=1+1"],
    [" @SUM(A1)", "' @SUM(A1)"],
    ["-2+3", "'-2+3"],
    ["\t=1", '"\'\t=1"'],
    ["0012", "'0012"],
    ["1e5", "'1e5"],
    ["3-4", "'3-4"],
    ['a,"b"\n=c', '"a,""b""\n=c"'],
    ["a;=b", '"a;=b"'],
    ["shop.test", "shop.test"],
    [1.5, "1.5"],
    [null, ""],
  ])("writes %j as %j", (cell, written) => expect(toCsv(["name"], [[cell]])).toBe(`\uFEFFname\r\n${written}\r\n`));

  test("keeps a name and a site as text", async () => {
    const host = await Host.open();
    await host.relay({ ...SCOUT, site: "+1+1" }, paid(SCOUT, 1), START);
    await host.edit(SCOUT, { name: "=A1" });
    expect(await host.csv()).toContain("scout,'=A1,POST /search,'+1+1,1,1,");
  });
});
