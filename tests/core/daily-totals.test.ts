import { expect, test } from "vitest";
import { sampleEngine } from "../../sandbox/sample-history";
import { spendByProvider } from "../../src/core/insights/breakdown";
import { canStandIn, dailyTotalsOf } from "../../src/core/insights/daily-totals";
import { resolveRange } from "../../src/core/insights/range";
import { DAY_MS, toIso, utcDayOf } from "../../src/core/utilities/time";

// The tests run in Auckland, whose clocks go back on 4 April 2027.
const NOW = new Date("2027-04-14T12:05").getTime();
const range = resolveRange({}, NOW);

test("daily totals give the same figures and chart as the history that they are made from", async () => {
  const engine = await sampleEngine(NOW);
  const { accounts, history } = (await engine.report()).figures;
  const rows = await engine.history(utcDayOf(range.from));
  const noComparison = { ...range, before: { from: range.from, to: range.from } };
  const spendsOf = (each) => spendByProvider({ ...each, gaps: history.gaps }, accounts, noComparison, NOW, () => []);

  const spends = spendsOf(rows);
  expect(spends.map(({ total }) => total.sums.calls > 100)).toEqual([true, true, true]);
  expect(spends.some(({ total }) => total.sums.elsewhere > 0)).toBe(true);
  expect(spendsOf(JSON.parse(JSON.stringify(dailyTotalsOf(rows, range))))).toEqual(spends);
});

test("they stand in only for their own period, and not where a chart goes by the hour", () => {
  const totals = dailyTotalsOf({ days: [], balances: [] }, range);
  const seenFor = (days) => [{ firstSeenAt: toIso(NOW - days * DAY_MS) }];
  expect([3, 1].map((days) => canStandIn(totals, range, seenFor(days), NOW))).toEqual([true, false]);
  const others = [resolveRange({}, NOW + DAY_MS), resolveRange({ range: "7d" }, NOW)];
  expect(others.map((other) => canStandIn(totals, other, seenFor(9), NOW))).toEqual([false, false]);
});
