import { describe, expect, test } from "vitest";
import { iconOf } from "../../src/core/figures/accounts";
import { withNoReply } from "../../src/core/records/outcome";
import { DAY_MS, HOUR_MS, localDayStart, MINUTE_MS } from "../../src/core/utilities/time";
import { describeOutlook } from "../../src/core/words/account";
import { monthOutlook } from "../../src/extension/ui/dashboard/insights/month-outlook";
import { customerOf, many } from "./support/customer";
import { Host, WEBSCRAPE } from "./support/host";

describe("scripts spend 250 a day on Builder, and the balance is typed for six days", () => {
  const MARCH = Date.parse("2027-03-01T00:00Z");

  async function typedForSixDays(callsEachDay) {
    const customer = await customerOf("scout", { plan: "builder" }, MARCH + HOUR_MS);
    const { host, account, call, choose, type } = customer;
    await call();
    await choose("builder");
    async function nextDay() {
      host.now += DAY_MS;
      account.spendElsewhere(250);
      if (callsEachDay) await call();
      await host.tidy();
    }
    for (let day = 0; day < 6; day++) {
      await nextDay();
      await type();
    }
    return { ...customer, nextDay };
  }

  test.each([true, false])(
    "no tick comes, and a warning comes before the overage (other calls: %s)",
    async (callsEachDay) => {
      const { host, account, card, nextDay } = await typedForSixDays(callsEachDay);
      const leftOnceWarned = [];
      while (host.now < Date.parse("2027-03-30T00:00Z")) {
        await nextDay();
        const shown = await card();
        expect(iconOf(shown)).not.toBe("ok");
        expect(Math.abs(shown.forecast.likelyLeft - account.balance)).toBeLessThan(100);
        // 31 days at 250 are 2,250 over, at $9 a thousand.
        expect(Math.abs(shown.bill.usd - 49.25)).toBeLessThan(2);
        if (host.alerts.length > 0) leftOnceWarned.push(account.balance);
      }
      expect(leftOnceWarned[0]).toBeGreaterThan(250);
      expect([host.alerts.map(({ kind }) => kind), (await card()).status.headline]).toEqual([
        ["running-out"],
        "Probably used up by now",
      ]);
    },
  );

  test("the next month is not said to last either", async () => {
    const { host, card } = await typedForSixDays(false);
    host.now = Date.parse("2027-04-01T12:00Z");
    expect(await card()).toMatchObject({ status: { kind: "ok" }, forecast: { lastsUntilReset: false } });
  });

  test("the background wakes for that warning", async () => {
    const { host, card } = await typedForSixDays(false);
    const { runsOutAt } = await card();
    for (let wakes = 0; wakes < 5 && host.alerts.length === 0; wakes++) {
      host.now = host.nextAt;
      await host.reports();
    }
    expect(host.alerts).toMatchObject([{ kind: "running-out", message: expect.stringMatching(/likely spent about/) }]);
    expect(Date.parse(runsOutAt) - host.now).toBeGreaterThan(2 * DAY_MS);
  });
});

test.each([
  ["three days off", 3, 0],
  ["a week off, and a day back", 7, 1],
  ["two weeks off, and a day back", 14, 1],
  ["three weeks off, and a day back", 21, 1],
])("160 a working day with 1,000 left keeps its pace through %s", async (_, daysOff, daysBack) => {
  const monday = new Date(2027, 2, 8 - 21 - daysOff + (daysOff % 7)).getTime();
  const host = await Host.open(monday);
  for (let day = 0; day < 21 + daysOff + daysBack; day++) {
    const isWorking = day % 7 < 5 && (day < 21 || day >= 21 + daysOff);
    for (const hour of isWorking ? [9, 11, 13, 15] : []) {
      host.now = localDayStart(monday, day) + hour * HOUR_MS;
      await host.spend(WEBSCRAPE, 40);
    }
    host.now = localDayStart(monday, day) + 22 * HOUR_MS;
  }
  await host.read(WEBSCRAPE, 1_000);
  const card = await host.report(WEBSCRAPE);
  expect(card.forecast.creditsPerDay).toBeCloseTo((160 * 5) / 7, -1);
  expect(monthOutlook(card, host.now)).toMatch(/^(Will not|Unlikely to|May only just) last/);
  expect(Date.parse(card.runsOutAt) - host.now).toBeLessThan(11 * DAY_MS);
});

test("credits that last only at the usual pace get no tick", async () => {
  const { host, account, call, choose, type, card } = await customerOf(
    "scout",
    { plan: "builder" },
    Date.parse("2027-04-01T00:00Z"),
  );
  for (let day = 0; day < 10; day++, host.now += DAY_MS) await call("/search", { queries: many(day % 2 ? 110 : 240) });
  await choose("builder");
  await type(account.balance);
  expect([describeOutlook(await card(), host.now), iconOf(await card())]).toEqual([
    expect.stringMatching(/^May not last/),
    "info",
  ]);
});

test.each([
  ["on the 2nd", "2027-03-02T05:00Z"],
  ["on the 1st", "2027-03-01T00:40Z"],
])("1,000 spent before a first balance %s are not today's, and stop nothing", async (_, at) => {
  const { host, account, call, choose, type, card } = await customerOf(
    "scout",
    { plan: "scale" },
    Date.parse(at) - 30 * MINUTE_MS,
  );
  account.spendElsewhere(at.includes("03-02") ? 1_000 : 3_000);
  await call();
  await choose("scale");
  await host.send({ type: "update-account", account: (await card()).id, dailyBudget: 100, stopAtBudget: true });
  host.now = Date.parse(at);
  await type();
  expect(await card()).toMatchObject({
    spentToday: 1,
    spent: { reported: 1, elsewhere: account.books.spentElsewhere },
    stoppedUntil: null,
    stoppedSites: [],
    runaway: null,
    status: { kind: "ok" },
  });
  expect(host.alerts).toEqual([]);

  host.now += HOUR_MS;
  account.spendElsewhere(150);
  await type();
  expect(await card()).toMatchObject({ spentToday: 151, status: { kind: "stopped" } });
});

test("check lets a job try again an hour after Scout's refusal, and its words match its exit status", async () => {
  const { host, account, call, choose, check } = await customerOf("scout");
  await call("/search", { queries: many(1_500) });
  await choose("free");
  await call();
  expect(await check()).toEqual({ status: 1, words: expect.stringMatching(/Out of credits/) });
  account.changePlan("builder");
  host.now += HOUR_MS + MINUTE_MS;
  expect(await check()).toEqual({
    status: 0,
    words: expect.stringMatching(/balance unknown.*1 h ago, and may be over/),
  });
  expect((await check(10)).status).toBe(3);

  await call();
  expect(await check()).toEqual({
    status: 0,
    words: expect.stringMatching(/balance unknown.*no call has been refused/),
  });
  expect((await check(10)).status).toBe(3);
  await choose("builder");
  await call("/search", { queries: many(4_500) });
  expect(await check()).toEqual({ status: 0, words: expect.stringMatching(/calls go on as overage$/) });
  expect(await check(10)).toEqual({ status: 1, words: expect.stringMatching(/0 left, and 10 needed/) });
});

test("check doubts a balance that calls with no reply may have taken below the need, until it is read again", async () => {
  const { host, account, read, check, card } = await customerOf("webscrape", { balance: 1_000 });
  async function timeOut(count) {
    for (let sent = 0; sent < count; sent++) {
      const call = await host.begin({ ...WEBSCRAPE, key: account.key });
      await host.record(withNoReply(call, host.now + 10, "cancelled"));
      account.spendElsewhere(1);
    }
  }
  const statuses = async (...needs) =>
    (await Promise.all(needs.map((need) => check(need)))).map(({ status }) => status);
  await read();
  await timeOut(10);
  expect([await statuses(990, 991), (await card()).unknownSpend]).toEqual([[0, 3], null]);
  await timeOut(50);
  expect([await statuses(940, 941), (await card()).unknownSpend]).toEqual([[0, 3], "unpriced"]);
  await read();
  expect([await statuses(940, 941), (await card()).unknownSpend]).toEqual([[0, 1], null]);
});

test("check goes by a new key that is known only by its balance, once the old one is silent", async () => {
  const { host, api, call, read, check } = await customerOf("webscrape", { balance: 5 });
  await call();
  host.now += 2 * DAY_MS;
  expect((await check(500)).status).toBe(1);
  await read(api.createAccount({ balance: 5_000 }).key);
  expect(await check(500)).toEqual({ status: 0, words: expect.stringContaining("5,000 left") });
});
