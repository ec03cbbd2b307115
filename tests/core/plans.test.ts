import { afterEach, describe, expect, test, vi } from "vitest";
import { scout } from "../../src/core/providers/scout";
import { UserError } from "../../src/core/utilities/errors";
import { DAY_MS, HOUR_MS, localDayStart, MINUTE_MS } from "../../src/core/utilities/time";
import { formatCredits } from "../../src/core/words/units";
import { Host, SCOUT, START, WEBSCRAPE } from "./support/host";

const CAP_REACHED = { status: 429, json: { detail: "Monthly credit cap reached" } };
const FEBRUARY = "2027-02-01T00:00:00.000Z";

afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

async function onPlan(plan, spent, at = START) {
  const host = await Host.open(at);
  await host.spend(SCOUT, spent);
  if (plan) await host.choosePlan(SCOUT, plan);
  return host;
}

/** Spends evenly through working hours, on each of the days from the clock's. Leaves the clock at 22:00 of the last. */
async function spendDaily(host, request, days, creditsOn) {
  const first = host.now;
  for (let day = 0; day < days; day++) {
    const midnight = localDayStart(first, day);
    for (const hour of [9, 11, 13, 15]) {
      host.now = midnight + hour * HOUR_MS;
      const credits = creditsOn(new Date(midnight)) / 4;
      if (credits) await host.spend(request, credits);
    }
    host.now = midnight + 22 * HOUR_MS;
  }
}

describe("plans", () => {
  test("with none chosen, spend shows and the rest is unknown", async () => {
    const report = await (await onPlan(undefined, 200)).report(SCOUT);
    expect(report).toMatchObject({ spent: { reported: 200 }, remaining: null, plan: null, resetsAt: FEBRUARY });
  });

  test("Free is an upper bound, until a refusal replaces it, until Builder lifts that", async () => {
    const host = await onPlan("free", 200);
    expect((await host.report(SCOUT)).remaining).toMatchObject({ credits: 1_300, source: "estimated", atMost: true });

    await host.call(SCOUT, CAP_REACHED);
    host.now += 3 * DAY_MS;
    expect(await (await host.restart()).report(SCOUT)).toMatchObject({
      status: { level: "blocked", headline: "Out of credits" },
      remaining: { credits: 0 },
      forecast: null,
      runsOutAt: null,
      incidents: [{ cause: "out-of-credits", retryAt: FEBRUARY }],
    });

    await host.choosePlan(SCOUT, "builder");
    expect(await host.report(SCOUT)).toMatchObject({
      status: { level: "ok" },
      spent: { reported: 200 },
      remaining: { credits: 5_300, atMost: true },
      incidents: [{ retryAt: null }],
    });
  });

  test("a block ends with a paid call or the month, but not with a free call", async () => {
    const host = await onPlan("free", 200);
    await host.call(SCOUT, CAP_REACHED);
    await host.call({ ...SCOUT, method: "GET", path: "/tasks" }, { json: {} });
    expect((await host.report(SCOUT)).status.level).toBe("blocked");
    await host.spend(SCOUT, 1);
    expect((await host.report(SCOUT)).status.level).toBe("ok");
    await host.call(SCOUT, CAP_REACHED);
    host.now = Date.parse(FEBRUARY);
    expect(await host.report(SCOUT)).toMatchObject({ status: { level: "ok" }, remaining: { credits: 1_500 } });
  });

  test("a refusal on Builder blocks, with no date", async () => {
    const host = await onPlan("builder", 200);
    await host.call(SCOUT, CAP_REACHED);
    expect(await host.report(SCOUT)).toMatchObject({ status: { level: "blocked" }, incidents: [{ retryAt: null }] });
  });

  test.each([1, 1_499])("%i left of 1,500 is neither empty nor full", async (left) => {
    const { remaining, status } = await (await onPlan("free", 1_500 - left)).report(SCOUT);
    expect(formatCredits(remaining.credits).replace(/\D/, "")).toBe(String(left));
    expect(status.kind).not.toBe("empty");
  });

  test("6,500 on Builder is $9 of overage, told once", async () => {
    const host = await onPlan("builder", 6_500);
    expect(await host.report(SCOUT)).toMatchObject({ remaining: { credits: 0 }, overageUsd: 9, bill: { usd: 38 } });
    await (await host.restart()).spend(SCOUT, 100);
    expect(await host.alertKinds()).toEqual(["overage"]);
  });

  test("once a balance is typed, overage is the spend beyond it", async () => {
    const host = await onPlan("builder", 100);
    await host.type(SCOUT, 500);
    await host.spend(SCOUT, 1_500);
    expect(await host.report(SCOUT)).toMatchObject({ remaining: { credits: 0 }, overageUsd: 9 });
  });

  test("heading for 16,000 on Builder, Scale is cheaper", async () => {
    vi.stubEnv("TZ", "UTC");
    const host = await Host.open(Date.parse("2027-04-01T00:00:00Z"));
    await spendDaily(host, SCOUT, 15, () => 16_000 / 30);
    await host.choosePlan(SCOUT, "builder");
    const { bill, status } = await host.report(SCOUT);
    expect(bill).toMatchObject({ usd: 29 + 94.5, projected: true, cheaper: { plan: "scale", usd: 99 } });
    expect(status.advice).toMatch(/Scale would be cheaper.*99.*123.50/);
  });

  test("a change of price leaves past credits as recorded", async () => {
    const host = await Host.open();
    await host.call(SCOUT, {});
    const search = scout.endpoints.find(({ route, price }) => route === "POST /search" && price);
    vi.spyOn(search, "price").mockReturnValue(7);
    await (await host.restart()).call(SCOUT, {});
    expect((await host.report(SCOUT)).spent.estimated).toBe(1 + 7);
  });

  test("an unknown plan, or one for a provider without any, is refused", async () => {
    const host = await onPlan("free", 1);
    await host.spend(WEBSCRAPE, 1);
    await expect(host.choosePlan(SCOUT, "gold")).rejects.toThrow(/free, builder, scale/);
    await expect(host.choosePlan(WEBSCRAPE, "free")).rejects.toThrow(UserError);
    expect((await host.report(SCOUT)).plan).toBe("free");
  });
});

describe("time zones", () => {
  test.each([
    ["Pacific/Auckland", 5],
    ["America/Los_Angeles", 25],
  ])("in %s the month ends by UTC, and the day by local time", async (zone, spentToday) => {
    vi.stubEnv("TZ", zone);
    const host = await onPlan("free", 20, Date.parse("2027-01-31T09:00:00Z"));
    host.now = Date.parse("2027-01-31T23:59:00Z");
    await host.spend(SCOUT, 5);
    await host.type(SCOUT, 1_475);
    expect(await host.report(SCOUT)).toMatchObject({ resetsAt: FEBRUARY, spentToday, remaining: { credits: 1_475 } });
    host.now += MINUTE_MS;
    expect(await host.report(SCOUT)).toMatchObject({
      spent: { reported: 0 },
      spentToday,
      remaining: { credits: 1_500, atMost: true },
    });
  });

  test("a change of zone regroups the days and keeps the totals", async () => {
    const host = await Host.open();
    await spendDaily(host, WEBSCRAPE, 5, () => 100);
    const before = await host.report(WEBSCRAPE);
    vi.stubEnv("TZ", "Asia/Kathmandu");
    const after = await host.report(WEBSCRAPE);
    vi.stubEnv("TZ", "UTC");
    const inUtc = await host.report(WEBSCRAPE);
    expect(inUtc.dailySpend).not.toEqual(before.dailySpend);
    for (const { spent, dailySpend } of [before, after, inUtc]) {
      expect([spent.reported, dailySpend.reduce((sum, credits) => sum + credits)]).toEqual([500, 500]);
    }
  });
});

describe("the forecast in a report", () => {
  test("100 a day for a week, with 500 left, runs out in about five days", async () => {
    const host = await Host.open();
    await spendDaily(host, WEBSCRAPE, 7, () => 100);
    await host.read(WEBSCRAPE, 500);
    const { runsOutAt, forecast } = await host.report(WEBSCRAPE);
    expect(Math.round((Date.parse(runsOutAt) - host.now) / DAY_MS)).toBe(5);
    expect(forecast).toMatchObject({ callsLeft: 20, lastsUntilReset: false });
    expect([forecast.earliestAt, runsOutAt, forecast.latestAt].sort()[1]).toBe(runsOutAt);
  });

  test("on weekdays only, 200 left on Friday night runs out on Tuesday", async () => {
    const host = await Host.open(new Date(2027, 0, 4).getTime());
    await spendDaily(host, WEBSCRAPE, 26, (date) => (date.getDay() % 6 ? 100 : 0));
    await host.read(WEBSCRAPE, 200);
    expect(new Date((await host.report(WEBSCRAPE)).runsOutAt).toDateString()).toBe("Tue Feb 02 2027");
  });

  test("follows a surge at once", async () => {
    const host = await Host.open();
    await spendDaily(host, WEBSCRAPE, 7, () => 100);
    await host.read(WEBSCRAPE, 5_000);
    const before = (await host.report(WEBSCRAPE)).forecast.creditsPerDay;
    await host.read(WEBSCRAPE, 4_000);
    expect((await host.report(WEBSCRAPE)).forecast.creditsPerDay).toBeGreaterThan(before * 1.5);
  });

  test("days since the last balance do not lower the pace", async () => {
    const host = await Host.open();
    for (let day = 0; day <= 7; day++, host.now += DAY_MS) await host.read(WEBSCRAPE, 5_000 - 100 * day);
    host.now += 2 * DAY_MS;
    expect((await host.report(WEBSCRAPE)).forecast.creditsPerDay).toBeCloseTo(100, -1);
  });

  test("is silent just after install", async () => {
    const host = await Host.open();
    await host.spend(WEBSCRAPE, 50, 950);
    host.now += 10_000;
    expect(await host.report(WEBSCRAPE)).toMatchObject({ forecast: null, runsOutAt: null });
  });

  test("says when credits last until the reset, and nothing once they are gone", async () => {
    const host = await Host.open();
    await spendDaily(host, SCOUT, 7, () => 20);
    await host.choosePlan(SCOUT, "free");
    expect(await host.report(SCOUT)).toMatchObject({ runsOutAt: null, forecast: { lastsUntilReset: true } });
    await host.type(SCOUT, 0);
    expect(await host.report(SCOUT)).toMatchObject({ forecast: null, status: { headline: "Out of credits" } });
  });
});
