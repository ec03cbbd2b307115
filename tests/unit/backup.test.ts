import fc from "fast-check";
import { beforeAll, describe, expect, test } from "vitest";
import { readBackup, refuseOversized, writeBackup } from "../../src/core/backup/backup-file";
import { exportTotalsCsv } from "../../src/core/backup/export";
import { toCsv } from "../../src/core/csv";
import { mergeAccounts } from "../../src/core/ledger/account-changes";
import { MAX_BACKUP_BYTES } from "../../src/core/records/format";
import { DAY_MS, HOUR_MS } from "../../src/core/time";
import { UserError } from "../../src/core/user-error";
import { Books, keyId, paid, SCOUT, SERPEX, START, WEBSCRAPE } from "./support/books";

const NOTHING = { accounts: 0, calls: 0, incidents: 0, days: 0 };

async function usedBooks() {
  const books = await Books.open();
  await books.read(WEBSCRAPE, 1_000);
  for (const left of [990, 950, 900]) {
    books.now += DAY_MS;
    await books.spend(WEBSCRAPE, 10, left);
    await books.spend(SCOUT, 3);
    await books.call(SERPEX, { status: 429, json: { error: "Slow", limit: 5 } });
  }
  await books.choosePlan(SCOUT, "builder");
  await books.edit(WEBSCRAPE, { name: "Büro 😀", usdPer1000: 1.5 });
  books.now += HOUR_MS;
  return books;
}

let original: Books;
let text: string;
beforeAll(async () => {
  original = await usedBooks();
  text = await original.backup();
});

async function restoredFrom(backup, at = original.now) {
  const books = await Books.open(at);
  await books.restore(backup);
  return books;
}

describe("restoring", () => {
  test("gives the same report in a new profile, and no notice", async () => {
    const books = await (await restoredFrom(text)).restart();
    expect(await books.reports()).toEqual(await original.reports());
    expect(books.alerts).toEqual([]);
  });

  test("twice is the same as once", async () => {
    const books = await restoredFrom(text);
    const once = await books.stored();
    expect(await books.restore(text)).toEqual({ added: NOTHING });
    expect(await books.stored()).toEqual(once);
  });

  test("into its own profile doubles nothing and undoes nothing", async () => {
    const books = await usedBooks();
    const open = await books.send(WEBSCRAPE);
    const backup = await books.backup();
    await books.reply(open, paid(WEBSCRAPE, 5, 895));
    await books.choosePlan(SCOUT, "scale");
    const before = await books.reports();
    expect(await books.restore(backup)).toEqual({ added: NOTHING });
    expect(await books.reports()).toEqual(before);
  });

  test("a later backup finishes a call that an earlier one caught in flight", async () => {
    const books = await Books.open();
    const open = await books.send(SCOUT);
    const other = await restoredFrom(await books.backup(), START);
    await books.reply(open, paid(SCOUT, 7));
    await other.restore(await books.backup());
    expect(await other.report(SCOUT)).toMatchObject({ calls: 1, unpricedCalls: 0, spent: { reported: 7 } });
  });

  test("two profiles on one key explain each other's spend elsewhere, back and forth", async () => {
    const [home, work] = [await Books.open(), await Books.open()];
    let left = 100;
    for (const round of [1, 2]) {
      for (const books of [home, work, home, work]) {
        home.now = work.now = Math.max(home.now, work.now) + HOUR_MS;
        left -= 5;
        await books.spend(WEBSCRAPE, 5, left);
      }
      home.now = work.now;
      expect((await home.report(WEBSCRAPE)).spent.elsewhere).toBe(5);
      await home.restore(await work.backup());
      await work.restore(await home.backup());
      for (const books of [home, work]) {
        expect(await books.reports()).toMatchObject([
          { calls: 4 * round, spent: { reported: 20 * round, elsewhere: 0 }, remaining: { credits: left } },
        ]);
      }
    }
  });

  test("keys merged in the backup and separate here each get their calls", async () => {
    const second = { ...WEBSCRAPE, key: "wsg_live_2222" };
    const [home, work] = [await Books.open(), await Books.open(START + HOUR_MS)];
    await home.call(WEBSCRAPE, { status: 400 });
    await home.read(second, 100);
    await work.call(WEBSCRAPE, { status: 400 });
    await work.spend(second, 10, 90);
    await work.change(second, (ledger, account) => mergeAccounts(ledger, account, ledger.accounts.all()[0]));
    home.now += 2 * HOUR_MS;
    await home.read(second, 90);
    await home.restore(await work.backup());
    expect((await home.report(second)).spent).toEqual({ reported: 10, estimated: 0, elsewhere: 0 });
  });

  test("an old backup brings its totals, though its single calls have expired", async () => {
    const books = await Books.open(original.now + 90 * DAY_MS);
    await books.read(WEBSCRAPE, 900);
    await books.restore(text);
    expect((await books.stored()).calls).toEqual([]);
    const [restored, kept] = [await books.run(exportTotalsCsv), await original.run(exportTotalsCsv)];
    expect(restored.split("\r\n").sort()).toEqual(kept.split("\r\n").sort());
  });
});

describe("a backup", () => {
  test("holds no key, code, fingerprint or salt", async () => {
    const books = await usedBooks();
    await books.run(({ store }) => store.put("secrets", { id: keyId(SERPEX), value: SERPEX.key }));
    books.ledger.profile.salt = "pinch";
    expect(await books.backup()).not.toMatch(/sk_s|wsg_live|fingerprint|sentLength|pinch/);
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
  ])("reads the same %s", (_, resave) => expect(readBackup(resave())).toEqual(readBackup(text)));

  test("is not taken for damaged when its accents are decomposed", () => {
    expect(readBackup(text.normalize("NFD")).totals).toEqual(readBackup(text).totals);
  });

  test.each([
    ["empty", () => "", /not a Quota Watch backup/],
    ["another program's", () => '{"version":1,"accounts":[]}', /not a Quota Watch backup/],
    ["newer", () => text.replace('"version":1', '"version":2'), /newer/],
    ["cut off", () => text.slice(0, -40), /cut off/],
    ["changed by a digit", () => text.replace('"credits":10', '"credits":19'), /checksum/],
    ["missing a table", () => text.replace('"totals"', '"total"'), /totals is missing/],
    ["without its accounts", () => writeBackup({ ...readBackup(text), accounts: [] }, START), /no account/],
  ])("is refused when %s", (_, damage, cause) => expect(() => readBackup(damage())).toThrow(cause));

  test("is refused past the stated size", () => {
    expect(() => refuseOversized(MAX_BACKUP_BYTES + 1)).toThrow(/at most 500 MB/);
  });

  test("damaged anywhere is refused in words, or reads as it did", () => {
    const junk = fc.oneof(fc.string({ maxLength: 3 }), fc.constantFrom("-", "9", "e999", "null", '"', "[", "}", ""));
    const intact = readBackup(text);
    fc.assert(
      fc.property(fc.noBias(fc.nat(text.length)), fc.nat(12), junk, (at, cut, inserted) => {
        let read: unknown;
        try {
          read = readBackup(text.slice(0, at) + inserted + text.slice(at + cut));
        } catch (error) {
          return void expect(error).toBeInstanceOf(UserError);
        }
        expect(read).toEqual(intact);
      }),
      { seed: 1, numRuns: 1_500 },
    );
  });
});

describe("CSV", () => {
  test("has the report's totals", async () => {
    const [header, ...rows] = (await original.run(exportTotalsCsv))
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
    const books = await Books.open();
    await books.relay({ ...SCOUT, site: "+1+1" }, paid(SCOUT, 1), START);
    await books.edit(SCOUT, { name: "=A1" });
    expect(await books.run(exportTotalsCsv)).toContain("scout,'=A1,POST /search,'+1+1,1,1,");
  });
});
