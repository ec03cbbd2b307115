import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { backtest, KINDS_OF_USE } from "../../bench/forecast-trials";
import { simulateUse, USE_PATTERNS } from "../../sandbox/simulated-use";
import { fitHabits, forecastAt } from "../../src/core/engine/forecast/forecast";
import { runawayPace } from "../../src/core/engine/forecast/runaway";
import { DAY_MS, HOUR_MS, QUARTER_MS, quarterOf, utcOffsetMs } from "../../src/core/utilities/time";

const MONDAY = new Date(2027, 0, 4).getTime();
const day = (days, hours = 0) => MONDAY + days * DAY_MS + hours * HOUR_MS;

function historyOf(startAt, now, creditsAt) {
  const length = quarterOf(now) - quarterOf(startAt) + 1;
  const quarters = Float64Array.from({ length }, (_, i) => creditsAt(new Date((quarterOf(startAt) + i) * QUARTER_MS)));
  return { startAt, quarters };
}
const forecastOf = (startAt, now, creditsAt) =>
  forecastAt(fitHabits(historyOf(startAt, now, creditsAt), utcOffsetMs), now);
const daysLeft = (forecast, credits, now) => (forecast.runsOut(credits).at - now) / DAY_MS;

const steady = () => 100 / 96;
const lump = (date) => (date.getHours() === 12 && date.getMinutes() === 0 ? 100 : 0);
const office = (date) => (date.getDay() % 6 !== 0 && date.getHours() >= 9 && date.getHours() < 17 ? 100 / 32 : 0);

describe("forecast", () => {
  test.each([
    ["evenly", steady, day(0), day(7)],
    ["in one lump, the last just now", lump, day(0, 12.1), day(6, 12.1)],
    ["in one lump, the next about to come", lump, day(0, 12.1), day(7, 11.9), 4],
    ["evenly, for only three days", steady, day(0, 5.3), day(3, 5.3)],
  ])("100 a day %s, with 500 left", (_, pattern, startAt, now, days = 5) => {
    const forecast = forecastOf(startAt, now, pattern);
    expect(forecast.creditsPerDay).toBeCloseTo(100, 0);
    expect(daysLeft(forecast, 500, now)).toBeCloseTo(days, 1);
    expect(forecast.spendBy(now + 10 * DAY_MS + HOUR_MS / 2) / 1_000).toBeCloseTo(days === 5 ? 1 : 1.1, 1);
  });

  test.each([0, 13.4])("weekdays only since hour %d, with 200 left on Friday night, runs out on Tuesday", (hour) => {
    const forecast = forecastOf(day(0, hour), day(25, 22), office);
    expect(new Date(forecast.runsOut(200).at).toDateString()).toBe(new Date(day(29)).toDateString());
    expect(forecast.spendBy(day(28, 8))).toBeCloseTo(0);
  });

  test("a job that runs only on Mondays is expected on Monday", () => {
    const forecast = forecastOf(day(0), day(30), (date) => (date.getDay() === 1 ? lump(date) : 0));
    expect(new Date(forecast.runsOut(50).at).toDateString()).toBe(new Date(day(35)).toDateString());
  });

  test("working hours stay put when the clocks change", () => {
    const at = forecastOf(day(70), new Date(2027, 3, 9, 22).getTime(), office).runsOut(50).at;
    expect(Math.abs(at - new Date(2027, 3, 12, 13).getTime())).toBeLessThan(QUARTER_MS);
  });

  test("stays silent on ten seconds, on one day's spend and on none", () => {
    expect(forecastOf(day(0), day(0) + 10_000, () => 50)).toBeNull();
    expect(forecastOf(day(0), day(9), (date) => (date < day(1) ? 1 : 0))).toBeNull();
    expect(forecastOf(day(0), day(9), () => 0)).toBeNull();
  });

  test("follows a new pace within days", () => {
    expect(forecastOf(day(0), day(30), (date) => steady() * (date < day(25) ? 1 : 5)).creditsPerDay).toBeCloseTo(
      500,
      -2,
    );
  });

  test("no credits run out now, and a vast balance never", () => {
    const forecast = forecastOf(day(0), day(7), steady);
    expect(forecast.runsOut(0).at).toBe(day(7));
    expect(forecast.runsOut(1e9)).toMatchObject({ at: null, earliestAt: null, latestAt: null });
  });

  test("any history gives finite figures and an ordered range", () => {
    const spends = fc.array(fc.tuple(fc.nat(3_455), fc.integer({ min: 1, max: 1e6 })), { maxLength: 60, size: "max" });
    fc.assert(
      fc.property(spends, fc.nat(3_455), fc.nat(365), fc.nat(1e6), (entries, last, startDay, credits) => {
        const history = historyOf(day(startDay), day(startDay) + last * QUARTER_MS, () => 0);
        for (const [index, spent] of entries) history.quarters[index % (last + 1)] = spent;
        const now = day(startDay) + last * QUARTER_MS;
        const forecast = forecastAt(fitHabits(history, utcOffsetMs), now);
        if (!forecast) return;
        const { earliestAt, at, latestAt } = forecast.runsOut(credits);
        const times = [now, earliestAt, at, latestAt].map((time) => time ?? Number.MAX_VALUE);
        expect(times).toEqual(times.toSorted((a, b) => a - b));
        for (const figure of [forecast.creditsPerDay, forecast.spendBy(now + 9 * DAY_MS), ...times]) {
          expect(Number.isFinite(figure) && figure >= 0).toBe(true);
        }
      }),
      { seed: 1, numRuns: 500 },
    );
  });

  test.each([
    ["steady", 1.1],
    ["weekdays", 0.5],
    ["bursty", 1.1],
    ["growing", 1],
    ["days off", 0.3],
    ["holiday", 0.3],
  ])("on %s use the error is at most %d of a straight line's", (pattern, ratio) => {
    const { errorHours, lineErrorHours, shareInRange } = backtest(pattern, 50_001, 300);
    expect(errorHours / lineErrorHours).toBeLessThanOrEqual(ratio);
    expect(shareInRange).toBeGreaterThan(0.65);
    expect(shareInRange).toBeLessThan(0.92);
  });

  // Bursty use is said to last too rarely for a few hundred histories to tell.
  test.each(KINDS_OF_USE.filter((kind) => kind !== "bursty"))('on %s use, "will last" is said, and is true', (kind) => {
    const { shareOfClaimsFalse, shareSaidToLast } = backtest(kind, 50_001, 200);
    expect(shareOfClaimsFalse).toBeLessThan(0.05);
    expect(shareSaidToLast).toBeGreaterThan(0.5);
  });

  test("occasional use keeps its quiet days", () => {
    const everyFifthDay = (date) => (Math.floor((date - MONDAY) / DAY_MS) % 5 === 0 ? lump(date) : 0);
    expect(forecastOf(day(0), day(30), everyFifthDay).creditsPerDay).toBeCloseTo(20, -1);
  });
});

describe("runaway pace", () => {
  const now = day(8, 15.2);
  const surging = (credits) => (date) => (date >= day(8, 14.5) ? credits : office(date));

  test("a surge is set against the usual busy hour", () => {
    const pace = runawayPace(historyOf(day(0), now, surging(100)), now);
    expect(pace.usualHourCredits).toBeCloseTo(12.5);
    expect(pace.lastHourCredits).toBeGreaterThan(300);
  });

  test("a small surge, a short history and the usual daily job are left alone", () => {
    expect(runawayPace(historyOf(day(0), now, surging(25)), now)).toBeNull();
    expect(runawayPace(historyOf(day(7), now, surging(100)), now)).toBeNull();
    expect(runawayPace(historyOf(day(0), day(8, 12.1), lump), day(8, 12.1))).toBeNull();
  });

  test.each(USE_PATTERNS)("a month of %s use interrupts on at most one day in thirty", (pattern) => {
    const alarmedDays = new Set();
    for (let seed = 1; seed <= 10; seed++) {
      const quarters = simulateUse({ pattern, seed, startAt: MONDAY, days: 33, utcOffsetMs: 0 });
      for (let hour = 72; hour < 33 * 24; hour++) {
        const history = { startAt: MONDAY, quarters: quarters.subarray(0, hour * 4 + 1) };
        if (runawayPace(history, day(0, hour))) alarmedDays.add(`${seed} ${Math.floor(hour / 24)}`);
      }
    }
    expect(alarmedDays.size).toBeLessThanOrEqual(10);
  });
});
