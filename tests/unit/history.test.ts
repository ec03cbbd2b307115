import { beforeAll, describe, expect, test } from "vitest";
import { sampleAccounts, sampleBackup, sampleLedger } from "../../sandbox/sample-history";
import { readBackup } from "../../src/core/backup/backup-file";
import { exportTotalsCsv } from "../../src/core/backup/export";
import { findWaste } from "../../src/core/insights/waste";
import { mergeAccounts } from "../../src/core/ledger/account-changes";
import { isPruningDue, prune } from "../../src/core/ledger/prune";
import { DAY_MS, HOUR_MS, localDayStart, MINUTE_MS } from "../../src/core/time";
import { Books, finished, keyId, paid, SCOUT, START, WEBSCRAPE } from "./support/books";

async function fortyDays() {
  const books = await Books.open();
  let left = 1_000;
  await books.read(WEBSCRAPE, left);
  for (let day = 0; day < 40; day++) {
    books.now += DAY_MS;
    left -= 3 + (day % 2);
    await books.spend(WEBSCRAPE, 3, left);
    await books.reports();
  }
  return books;
}

const spentElsewhere = async (books) =>
  (await books.stored()).balances.flatMap(({ marks }) => marks).reduce((sum, { elsewhere = 0 }) => sum + elsewhere, 0);

describe("pruning", () => {
  test("drops calls after 30 days, and leaves every total as it was", async () => {
    const books = await fortyDays();
    const before = [await books.reports(), await books.run(exportTotalsCsv)];
    expect(await books.run(isPruningDue)).toBe(true);
    await books.run(prune);
    await books.restart();
    expect([await books.reports(), await books.run(exportTotalsCsv)]).toEqual(before);
    expect([(await books.stored()).calls.length, await books.run(isPruningDue)]).toEqual([30, false]);
  });

  test("leaves enough to work the balance out again after a merge", async () => {
    const books = await fortyDays();
    await books.run(prune);
    await books.call({ ...WEBSCRAPE, key: "wsg_live_2222" }, { status: 400 });
    await books.run((ledger) => mergeAccounts(ledger, ...ledger.accounts.all().reverse()));
    expect([await spentElsewhere(books), await books.topUps()]).toEqual([20, []]);
  });

  test("lets a relay's expired calls explain a fall first", async () => {
    const books = await Books.open();
    await books.read(WEBSCRAPE, 100);
    books.now += 35 * DAY_MS;
    await books.read(WEBSCRAPE, 90);
    await books.relay(WEBSCRAPE, paid(WEBSCRAPE, 10, 90), START + HOUR_MS);
    await books.run(prune);
    await books.reports();
    expect(await spentElsewhere(books)).toBe(0);
  });

  test("drops the rest after 400 days", async () => {
    const books = await fortyDays();
    books.now += 390 * DAY_MS;
    await (await books.restart()).run(prune);
    expect((await books.stored()).totals).toHaveLength(11);
  });

  test("keeps the newest calls of too many, and counts them all", async () => {
    const books = await Books.open();
    for (let count = 0; count < 10; count++) await books.spend(SCOUT, 1);
    await books.stored();
    books.storage.count = async (table) => (table === "calls" ? 100_004 : 0);
    await books.run(prune);
    expect((await books.stored()).calls.filter(({ startedAt }) => startedAt > START + 80)).toHaveLength(6);
    expect([(await books.stored()).calls.length, (await books.report(SCOUT)).spent.reported]).toEqual([6, 10]);
  });
});

test("totals outlive a damaged account record", async () => {
  const books = await Books.open();
  await books.spend(SCOUT, 7);
  await books.run(({ store }) => store.put("accounts", { id: keyId(SCOUT) }));
  expect((await (await books.restart()).report(SCOUT)).spent.reported).toBe(7);
  expect(books.ledger.profile.damagedAt).toBe(books.now);
});

test("a flood reads each call a few times at most, however long it goes on", async () => {
  const books = await Books.open();
  for (let count = 1; count <= 2_000; count++) {
    books.now += 5;
    await books.run((ledger) => ledger.record(finished(WEBSCRAPE, paid(WEBSCRAPE, 1, 5_000 - count), books.now - 100)));
    if (count % 50 === 0) await books.reports();
  }
  expect(await books.report(WEBSCRAPE)).toMatchObject({ spent: { elsewhere: 0 }, remaining: { credits: 3_000 } });
  expect(books.storage.rowsRead).toBeLessThan(2_000 * 4);
});

describe("the sample history", () => {
  const now = START;
  let text: string;
  beforeAll(async () => {
    text = await sampleBackup(now);
  }, 60_000);

  test("restores to three healthy accounts with forecasts, and yesterday's throttle", async () => {
    const books = await Books.open(now);
    await books.restore(text);
    const reports = await books.reports();
    expect(books.alerts).toEqual([]);
    for (const account of sampleAccounts(books.now)) {
      const { status, forecast, remaining, spent } = await books.report(account);
      expect([status.level, forecast !== null]).toEqual(["ok", true]);
      if (account.provider !== "scout")
        expect([remaining.credits, spent.elsewhere > 0]).toEqual([account.balance, true]);
    }
    const days = reports.flatMap(({ incidents }) => incidents.map(({ lastAt }) => localDayStart(Date.parse(lastAt))));
    expect(days).toContain(localDayStart(now, -1));
    const { early, futile } = findWaste(readBackup(text).calls);
    expect(Math.min(early.length, futile.length)).toBeGreaterThan(0);
  });

  test("costs a call no more reading than an empty history does", async () => {
    const books = await Books.open(now + 10 * MINUTE_MS);
    await books.restore(text);
    const [, { key, balance }] = sampleAccounts(Date.now());
    await (await books.restart()).reports();
    books.storage.rowsRead = 0;
    await books.spend({ ...WEBSCRAPE, key }, 1, balance - 1);
    await books.reports();
    expect(books.storage.rowsRead).toBeLessThan(10);
  });

  test("comes in the size asked for, with paid repeats", async () => {
    const { store } = await sampleLedger(START, { calls: 700, days: 90 });
    const [calls, totals] = [await store.query("calls"), await store.query("totals")];
    expect([calls.length, totals.at(-1).day - totals[0].day >= 88]).toEqual([700, true]);
    expect(findWaste(calls).repeat.length).toBeGreaterThan(0);
  });
});
