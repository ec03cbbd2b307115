import { beforeAll, describe, expect, test } from "vitest";
import { sampleAccounts, sampleBackup, sampleEngine } from "../../sandbox/sample-history";
import { withNoReply } from "../../src/core/records/outcome";
import { FALLS } from "../../src/core/records/packed";
import { DAY_MS, HOUR_MS, localDayStart, MINUTE_MS } from "../../src/core/utilities/time";
import { findWaste } from "../../src/extension/ui/dashboard/insights/waste";
import { finished, Host, paid, SCOUT, START, sent, WEBSCRAPE } from "./support/host";

async function fortyDays() {
  const host = await Host.open();
  let left = 1_000;
  await host.read(WEBSCRAPE, left);
  for (let day = 0; day < 40; day++) {
    host.now += DAY_MS;
    left -= 3 + (day % 2);
    await host.spend(WEBSCRAPE, 3, left);
    await host.reports();
    if (day < 30) await host.tidy();
  }
  return host;
}

const spentElsewhere = async (host) =>
  (await host.engine.history()).balances
    .flatMap(({ falls }) => FALLS.unpack(falls))
    .reduce((sum, { credits }) => sum + credits, 0);

describe("ageing", () => {
  test("drops calls after 30 days, and leaves every total as it was", async () => {
    const host = await fortyDays();
    const before = [await host.reports(), await host.csv()];
    await host.tidy();
    await host.restart();
    expect([await host.reports(), await host.csv()]).toEqual(before);
    expect((await host.stored()).calls).toHaveLength(31);
  });

  test("leaves enough to work the balance out again after a merge", async () => {
    const host = await fortyDays();
    await host.tidy();
    await host.call({ ...WEBSCRAPE, key: "wsg_live_2222" }, { status: 400 });
    await host.merge({ ...WEBSCRAPE, key: "wsg_live_2222" }, WEBSCRAPE);
    expect([await spentElsewhere(host), await host.topUps()]).toEqual([20, []]);
  });

  test("lets a relay's expired calls explain a fall first", async () => {
    const host = await Host.open();
    await host.read(WEBSCRAPE, 100);
    host.now += 35 * DAY_MS;
    await host.read(WEBSCRAPE, 90);
    await host.relay(WEBSCRAPE, paid(WEBSCRAPE, 10, 90), START + HOUR_MS);
    await host.tidy();
    await host.reports();
    expect(await spentElsewhere(host)).toBe(0);
  });

  test("drops the rest after 400 days", async () => {
    const host = await fortyDays();
    for (let day = 0; day < 390; day += 10) {
      host.now += 10 * DAY_MS;
      await (await host.restart()).tidy();
    }
    expect((await host.stored()).days).toHaveLength(11);
  });

  test("keeps the newest calls of too many, and counts them all", async () => {
    const host = await Host.open(START, { maxCalls: 6 });
    for (let count = 0; count < 10; count++, host.now += HOUR_MS) await host.spend(SCOUT, 1);
    await host.tidy();
    expect((await host.stored()).calls.filter(({ startedAt }) => startedAt > START + 4 * HOUR_MS)).toHaveLength(6);
    expect([(await host.stored()).calls.length, (await host.report(SCOUT)).spent.reported]).toEqual([6, 10]);
  });
});

test("a flood reads each call a few times at most, however long it goes on", async () => {
  const host = await Host.open();
  for (let count = 1; count <= 2_000; count++) {
    host.now += 5;
    await host.record(finished(WEBSCRAPE, paid(WEBSCRAPE, 1, 5_000 - count), host.now - 100));
    if (count % 50 === 0) await host.reports();
  }
  expect(await host.report(WEBSCRAPE)).toMatchObject({ spent: { elsewhere: 0 }, remaining: { credits: 3_000 } });
  expect(host.storage.rowsRead).toBeLessThan(2_000 * 4);
});

test("a flood in one minute keeps its totals, and tells calls lost in a row from those lost among replies", async () => {
  const host = await Host.open();
  const isLost = (count) => count % 100 === 0 || (count > 2_900 && count < 2_904);
  for (let count = 1; count <= 4_000; count++) {
    host.now += 5;
    const at = host.now - 100;
    const lost = withNoReply(sent(WEBSCRAPE, at), host.now, "lost");
    await host.record(isLost(count) ? lost : finished(WEBSCRAPE, paid(WEBSCRAPE, 1), at));
  }
  expect(await host.report(WEBSCRAPE)).toMatchObject({
    calls: 4_000,
    spent: { reported: 3_957 },
    incidents: [{ cause: "no-reply", count: 4 }],
  });
});

describe("the sample history", () => {
  const now = START;
  let text: string;
  beforeAll(async () => {
    text = await sampleBackup(now);
  }, 60_000);

  test("restores to three healthy accounts with forecasts, and yesterday's throttle", async () => {
    const host = await Host.open(now);
    await host.restore(text);
    const reports = await host.reports();
    expect(host.alerts).toEqual([]);
    for (const account of sampleAccounts(host.now)) {
      const { status, forecast, remaining, spent } = await host.report(account);
      expect([status.level, forecast !== null]).toEqual(["ok", true]);
      if (account.provider !== "scout")
        expect([remaining.credits, spent.elsewhere > 0]).toEqual([account.balance, true]);
    }
    const days = reports.flatMap(({ incidents }) => incidents.map(({ lastAt }) => localDayStart(Date.parse(lastAt))));
    expect(days).toContain(localDayStart(now, -1));
    // A backup holds nothing by which two requests could be compared.
    expect(findWaste((await host.stored()).calls)).toEqual({ early: [], futile: [], repeat: [] });
  });

  test("costs a call no more reading than an empty history does", async () => {
    const host = await Host.open(now + 10 * MINUTE_MS);
    await host.restore(text);
    const [, { key, balance }] = sampleAccounts(Date.now());
    await (await host.restart()).reports();
    host.storage.rowsRead = 0;
    await host.spend({ ...WEBSCRAPE, key }, 1, balance - 1);
    await host.reports();
    expect(host.storage.rowsRead).toBeLessThan(10);
  });

  test("comes in the size asked for, with paid repeats", async () => {
    const { calls, days } = await (await sampleEngine(START, { calls: 700, days: 90 })).facts();
    expect([calls.length, days.some(({ day }) => START - day * DAY_MS >= 88 * DAY_MS)]).toEqual([700, true]);
    expect(findWaste(calls).repeat.length).toBeGreaterThan(0);
  });
});
