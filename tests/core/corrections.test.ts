import { describe, expect, test } from "vitest";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../src/core/utilities/time";
import { finished, Host, keyId, paid, SCOUT, SERPEX, START, WEBSCRAPE } from "./support/host";

const SECOND = { ...WEBSCRAPE, key: "wsg_live_2222" };

async function onBuilder(spent, at = START) {
  const host = await Host.open(at);
  await host.spend(SCOUT, spent);
  await host.choosePlan(SCOUT, "builder");
  return host;
}

async function removeTyped(host, credits) {
  const { id, typedBalances } = await host.report(SCOUT);
  await host.send({
    type: "remove-balance",
    account: id,
    balance: typedBalances.find((each) => each.credits === credits).id,
  });
}

describe("typed balances and plans", () => {
  test("a larger plan, chosen in overage, counts what was spent against its own allowance", async () => {
    const host = await onBuilder(5_000);
    await host.type(SCOUT, 500);
    await host.spend(SCOUT, 9_000);
    await host.choosePlan(SCOUT, "scale");
    expect(await host.report(SCOUT)).toMatchObject({
      remaining: { credits: 11_500 },
      overageUsd: 0,
      bill: { usd: 99 },
    });
  });

  test("a slip of one digit is no spend, and can be seen and removed", async () => {
    const host = await onBuilder(100);
    for (const credits of [54_000, 5_400]) {
      host.now += HOUR_MS;
      await host.type(SCOUT, credits);
    }
    const figures = { remaining: { credits: 5_400 }, spent: { reported: 100, elsewhere: 0 } };
    expect(await host.report(SCOUT)).toMatchObject({
      ...figures,
      typedBalances: [{ credits: 5_400 }, { credits: 54_000 }],
    });
    await removeTyped(host, 54_000);
    expect(await host.report(SCOUT)).toMatchObject({ ...figures, typedBalances: [{ credits: 5_400 }] });
  });

  test.each([
    [1_000, { spentToday: 1, stoppedSites: [], typedBalances: [{ credits: 4_050 }] }],
    [5 * MINUTE_MS - 20, { spentToday: 1, stoppedSites: [], typedBalances: [{ credits: 4_050 }] }],
    [5 * MINUTE_MS, { spentToday: 451, stoppedSites: ["shop.test"] }],
  ])("4,050 typed %i ms after 4,500 replaces it only within five minutes", async (laterMs, expected) => {
    const host = await onBuilder(1);
    await host.edit(SCOUT, { dailyBudget: 200, stopAtBudget: true });
    await host.type(SCOUT, 4_500);
    host.now += laterMs;
    await host.type(SCOUT, 4_050);
    expect(await host.report(SCOUT)).toMatchObject({ remaining: { credits: 4_050 }, ...expected });
  });

  test("a slip does not date the spend that its correction shows, nor does that spend set a usual pace", async () => {
    const host = await onBuilder(100);
    for (const credits of [54_000, 4_000]) await host.type(SCOUT, credits);
    const { spent, spentToday, runaway } = await host.report(SCOUT);
    expect([spent.elsewhere, spentToday < 200, runaway]).toEqual([1_400, true, null]);
  });

  test("the first typed balance shows the month's unseen spend, and the forecast allows for it", async () => {
    const host = await onBuilder(120, Date.parse("2027-02-02T12:00:00Z"));
    await host.type(SCOUT, 3_500);
    const { spent, forecast, runsOutAt } = await host.report(SCOUT);
    expect([spent.elsewhere, forecast.creditsPerDay > 1_000]).toEqual([1_880, true]);
    expect(Date.parse(runsOutAt) - host.now).toBeLessThan(4 * DAY_MS);
  });

  test("after a typed 0, the overage is a lower bound", async () => {
    const host = await onBuilder(1);
    await host.type(SCOUT, 0);
    await host.spend(SCOUT, 10);
    expect((await host.report(SCOUT)).status.headline).toBe("At least $0.09 in overage");
  });

  test("a typed 0 with no plan makes no claim that calls will be refused", async () => {
    const host = await Host.open();
    await host.spend(SCOUT, 1);
    await host.type(SCOUT, 0);
    for (const _ of [1, 2]) {
      const { status } = await host.report(SCOUT);
      expect([status.level, status.headline]).toEqual(["warning", "No credits seem to be left"]);
      await host.spend(SCOUT, 1);
    }
  });

  test("a plan paid by the year is billed at that price", async () => {
    const host = await onBuilder(100);
    await host.choosePlan(SCOUT, "builder", true);
    expect(await host.report(SCOUT)).toMatchObject({ paidYearly: true, bill: { usd: 23 } });
    await host.choosePlan(SCOUT, "scale");
    expect(await host.report(SCOUT)).toMatchObject({ paidYearly: true, bill: { usd: 79 } });
  });
});

describe("merges", () => {
  async function twoBalances(apartMs, left = 300) {
    const host = await Host.open();
    await host.spend(WEBSCRAPE, 1, 5_000);
    host.now += apartMs;
    await host.spend(SECOND, 1, left);
    return host;
  }

  test.each([MINUTE_MS, DAY_MS])("one that the balances contradict is refused with the reason", async (apartMs) => {
    const host = await twoBalances(apartMs);
    const before = await host.reports();
    await expect(host.merge(SECOND, WEBSCRAPE)).rejects.toThrow(/…2222 had 300 credits left and …bbbb had 5,000/);
    expect(await host.reports()).toEqual(before);
  });

  test("one can be undone whole, also after its calls have aged out", async () => {
    const host = await twoBalances(DAY_MS, 4_900);
    await host.edit(SECOND, { name: "Side", dailyBudget: 7 });
    await host.edit(WEBSCRAPE, { name: "Main" });
    const csv = await host.csv();
    await host.merge(SECOND, WEBSCRAPE);
    expect(await host.reports()).toMatchObject([{ name: "Main", calls: 2 }]);
    for (let week = 0; week < 6; week++, host.now += 7 * DAY_MS) await host.tidy();
    await (await host.restart()).send({ type: "undo-merge", keyId: keyId(SECOND) });
    expect(await host.reports()).toMatchObject([
      { name: "Main", dailyBudget: null, remaining: { credits: 5_000 } },
      { name: "Side", dailyBudget: 7, remaining: { credits: 4_900 } },
    ]);
    expect([(await host.stored()).calls, await host.csv()]).toEqual([[], csv]);
  });

  test("a named, visible account that joins a hidden one by its organization stays so, and alerts", async () => {
    const [host, other] = [await Host.open(), { ...SERPEX, key: "sk_serpex_2222" }];
    await host.read(other, 500, "org_1");
    await host.edit(other, { hidden: true, muted: true });
    await host.spend(SERPEX, 1);
    await host.edit(SERPEX, { name: "Shop" });
    await host.read(SERPEX, 499, "org_1");
    await host.call(SERPEX, { status: 429, json: { error: "Slow", limit: 5 } });
    expect(await host.reports()).toMatchObject([{ name: "Shop", hidden: false, muted: false }]);
    expect(host.alerts).toHaveLength(1);
  });
});

describe("backups", () => {
  test("two computers, each with its own key on one balance, add up to what was spent", async () => {
    const [home, work] = [await Host.open(), await Host.open()];
    let left = 1_000;
    for (let turn = 0; turn < 30; turn++) {
      home.now = work.now = START + turn * 10 * MINUTE_MS;
      await (turn % 3 === 1 ? work.spend(SECOND, 1, --left) : home.spend(WEBSCRAPE, 1, --left));
    }
    await home.restore(await work.backup());
    expect(await home.total()).toBe("at least 30");
    await home.merge(SECOND, WEBSCRAPE);
    expect(await home.total()).toBe("30");
  });

  test.each(["delete-account", "erase"])("script calls from before and after a %s all count", async (type) => {
    const host = await Host.open();
    const spend = async (count) => {
      for (let sent = 0; sent < count; sent++, host.now += 1_000) await host.relay(SERPEX, paid(SERPEX, 1));
    };
    await spend(10);
    const backup = await host.backup();
    await host.send({ type, account: keyId(SERPEX) });
    await spend(4);
    await host.restore(backup);
    const report = await host.report(SERPEX);
    expect([report.calls, report.spent.reported]).toEqual([14, 14]);
    expect((await host.views()).of(report)).toMatchObject({
      chart: 14,
      csv: { ever: { calls: 14 } },
      log: { calls: 14 },
    });
  });

  test.each([
    ["within its day", 10 * HOUR_MS, HOUR_MS],
    ["to the day before", 10 * MINUTE_MS, HOUR_MS],
    ["by two years", 10 * HOUR_MS, 730 * DAY_MS],
  ])(
    "calls that a step of the clock moved %s count once, when a backup brings them again after they aged out",
    async (_, timeOfDayMs, stepMs) => {
      const at = Date.parse("2027-01-12") + timeOfDayMs;
      const host = await Host.open(at);
      host.now = at + (stepMs > DAY_MS ? stepMs : 0);
      for (const credits of [1, 2, 4]) await host.spend(SERPEX, credits);
      const backups = [await host.backup()];
      host.now -= stepMs;
      await host.tidy();
      for (let week = 0; week < 6; week++) {
        host.now += 7 * DAY_MS;
        await host.tidy();
        backups.push(await host.backup());
      }
      const [empty, inAllHistory] = [await Host.open(host.now), { calls: 3, reported: 7 }];
      for (const restoring of [host, empty]) {
        for (const backup of backups.toReversed()) await restoring.restore(backup);
        expect((await restoring.views()).of(await restoring.report(SERPEX)).csv.ever).toMatchObject(inAllHistory);
      }
    },
  );

  test("a slip in a backup does not undo its correction", async () => {
    const host = await onBuilder(100);
    await host.type(SCOUT, 540);
    const backup = await host.backup();
    await removeTyped(host, 540);
    const before = await host.reports();
    await host.restore(backup);
    expect(await host.reports()).toEqual(before);
  });

  test("what the user said fills what is unset here, and the result says so", async () => {
    const there = await Host.open();
    await there.spend(SCOUT, 1);
    const here = await Host.open();
    await here.restore(await there.backup());
    await here.edit(SCOUT, { dailyBudget: 9 });
    await there.choosePlan(SCOUT, "builder");
    await there.edit(SCOUT, { name: "Lab", usdPer1000: 4, dailyBudget: 50, muted: true });
    await there.send({ type: "ignore-site", site: "blog.test", ignored: true });
    await there.send({ type: "update-settings", alertsOff: ["retry"] });
    const { filled } = await here.restore(await there.backup(), true);
    expect(filled.sort()).toEqual(["alertsOff", "ignoredSites", "muted", "name", "plan", "usdPer1000"]);
    expect(await here.figures()).toMatchObject({
      accounts: [{ name: "Lab", plan: "builder", usdPer1000: 4, dailyBudget: 9, muted: true }],
      settings: { ignoredSites: ["blog.test"], alertsOff: ["retry"] },
    });
  });
});

describe("calls that are not to be counted", () => {
  test.each([
    ["nightly", (on) => ({ type: "update-settings", paused: on })],
    ["Nightly", (on) => ({ type: "ignore-site", site: "Nightly", ignored: on })],
    ["my job", (on) => ({ type: "ignore-site", site: "my job", ignored: on })],
    ["www.shop.test", (on) => ({ type: "ignore-site", site: "shop.test", ignored: on })],
  ])("from %s are left out, though they come only afterwards", async (site, message) => {
    const host = await Host.open();
    await host.send(message(true));
    await host.relay({ ...SERPEX, site }, paid(SERPEX, 1));
    host.now += HOUR_MS;
    await host.send(message(false));
    await host.relay({ ...SERPEX, site }, paid(SERPEX, 2), START + MINUTE_MS);
    await host.relay({ ...SERPEX, site }, paid(SERPEX, 4));
    expect(await host.report(SERPEX)).toMatchObject({ calls: 1, spent: { reported: 4 } });
  });
});

test("a relay's calls count once, though more calls than are kept have come since a reading showed their spend", async () => {
  const host = await Host.open(START, { maxCalls: 50 });
  await host.read(WEBSCRAPE, 1_000);
  const late = [1, 2, 3].map((count) =>
    finished(WEBSCRAPE, paid(WEBSCRAPE, 10, 1_000 - 10 * count), START + count * MINUTE_MS),
  );
  host.now += HOUR_MS;
  await host.read(WEBSCRAPE, 970);
  for (let count = 1; count <= 200; count++, host.now += 5 * MINUTE_MS) await host.spend(WEBSCRAPE, 1, 970 - count);
  await host.tidy();
  expect([(await host.stored()).calls.length <= 50, (await host.report(WEBSCRAPE)).spent.elsewhere]).toEqual([
    true,
    30,
  ]);
  for (const _ of [1, 2]) {
    await host.takeJournal({ journal: "journal", cursor: 3, calls: late });
    await host.tidy();
    expect(await host.report(WEBSCRAPE)).toMatchObject({ calls: 203, spent: { reported: 230, elsewhere: 0 } });
  }
});
