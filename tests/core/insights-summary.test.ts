import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { last30DaysStart } from "../../src/core/engine/derive/plans";
import { breakDown, describeGrowth, totalOf } from "../../src/core/insights/breakdown";
import { bucketFinder, bucketsOf, RANGE_NAMES, resolveRange } from "../../src/core/insights/range";
import { seriesOf as narrowedSeries, summarize } from "../../src/core/insights/summary";
import { FALLS, POINT, POINTS } from "../../src/core/records/packed";
import { creditsOf } from "../../src/core/utilities/lists";
import { DAY_MS, HOUR_MS, localDate, quarterOf, toIso, utcDayOf } from "../../src/core/utilities/time";
import { balanceSeries } from "../../src/extension/ui/dashboard/insights/balance-series";
import { monthOutlook } from "../../src/extension/ui/dashboard/insights/month-outlook";
import { Host, SCOUT, WEBSCRAPE } from "./support/host";

// The tests run in Auckland, whose clocks go back on 4 April 2027.
const at = (local) => new Date(local).getTime();
const NOW = at("2027-04-14T12:05");

const account = (more = {}) => ({
  id: "a",
  provider: "webscrape",
  label: "…a1b2",
  name: null,
  keys: [{ id: "k", hint: "a1b2" }],
  firstSeenAt: toIso(NOW - 100 * DAY_MS),
  usdPer1000: null,
  planTerms: [],
  elsewhereInexact: false,
  plan: null,
  remaining: null,
  forecast: null,
  runsOutAt: null,
  resetsAt: null,
  mayShareWith: [],
  ...more,
});

const spend = (time, credits, { site = "shop.test", keyId = "k" } = {}) => ({
  day: utcDayOf(time),
  keyId,
  lines: [{ endpoint: "POST /scrape", site, cells: [quarterOf(time), 1, 0, 0, 0, credits, 0, 1] }],
});
const history = (days = [], { falls = [], points = [] } = {}, gaps = []) => ({
  days,
  balances: [
    {
      keyId: "a",
      falls: FALLS.pack(falls),
      points: POINTS.pack(points.map((point) => ({ topUp: 0, kind: POINT.known, ...point }))),
    },
  ],
  gaps,
});
const lastWeek = resolveRange({ range: "7d" }, NOW);

describe("ranges", () => {
  test("the report's own periods are among them", async () => {
    const host = await Host.open(NOW);
    await host.spend(WEBSCRAPE, 1);
    expect(toIso(resolveRange({}, NOW).from)).toBe((await host.report(WEBSCRAPE)).periodStart);
    expect(resolveRange({ range: "month" }, NOW)).toMatchObject({ from: Date.UTC(2027, 3), to: Date.UTC(2027, 4) });
  });

  test("the last 30 days are 30 dates, none of them more than 30 days old", () => {
    expect(resolveRange({}, NOW).from).toBe(last30DaysStart(NOW));
    const days = bucketsOf(resolveRange({}, NOW)).map(({ from }) => localDate(from));
    expect([days.length, days[0], days.at(-1)]).toEqual([30, "2027-03-16", "2027-04-14"]);
  });

  test("last week runs from Monday to Sunday", () => {
    const range = resolveRange({ range: "last-week" }, NOW);
    expect(range).toMatchObject({ from: at("2027-04-05T00:00"), to: at("2027-04-12T00:00") });
    expect(range.before).toEqual({ from: at("2027-03-29T00:00"), to: range.from });
  });

  test("a day under way is compared with as much of the day before", () => {
    expect(resolveRange({ range: "today" }, NOW).before).toEqual({
      from: at("2027-04-13T00:00"),
      to: at("2027-04-13T12:15"),
    });
  });

  test("the day that the clocks go back has 25 hours", () => {
    expect(bucketsOf(resolveRange({ range: "custom", from: "2027-04-04", to: "2027-04-04" }, NOW))).toHaveLength(25);
  });

  test.each([
    ["2027-02-30", "2027-03-05", "Choose"],
    ["", "", "Choose"],
    ["2027-03-05", "2027-03-01", "after the last"],
    ["2028-01-01", "2028-01-02", "still to come"],
    ["2020-01-01", "2020-01-02", "400 days"],
  ])("the dates %s to %s are refused in words", (from, to, words) => {
    expect(resolveRange({ range: "custom", from, to }, NOW)).toMatchObject({
      problem: expect.stringContaining(words),
      from: at("2027-03-16T00:00"),
    });
  });

  test("an unknown range is the last 30 days, and a huge one is cut to what is kept", () => {
    expect(resolveRange({ range: "constructor" }, NOW).id).toBe("30d");
    const { from, to } = resolveRange({ range: "custom", from: "1999-01-01", to: "2999-01-01" }, NOW);
    expect(Math.round((to - from) / DAY_MS)).toBe(400);
  });

  test("every instant of every range is in the one bucket that holds it", () => {
    const ids = fc.constantFrom(...Object.keys(RANGE_NAMES));
    const property = fc.property(ids, fc.nat(365 * 24), fc.nat(999), (id, hours, place) => {
      const now = NOW + hours * HOUR_MS;
      const range = resolveRange({ range: id, from: localDate(now - 100 * DAY_MS), to: localDate(now) }, now);
      const buckets = bucketsOf(range);
      const find = bucketFinder(buckets);
      const instant = range.from + Math.floor(((range.to - range.from) * place) / 1000);
      expect(find(instant)).toBe(buckets.findIndex(({ from, to }) => from <= instant && instant < to));
      expect([find(range.from - 1), find(range.from), find(range.to - 1), find(range.to)]).toEqual([
        -1,
        0,
        buckets.length - 1,
        -1,
      ]);
    });
    fc.assert(property, { seed: 1 });
  });
});

describe("the summary", () => {
  test("chart, total and each breakdown add up to the spend in the range", () => {
    const spends = fc.array(fc.tuple(fc.nat(70 * 24), fc.nat(50), fc.constantFrom("a.test", "b.test", null)));
    const property = fc.property(spends, fc.constantFrom("today", "7d", "30d", "month", "year"), (list, id) => {
      const range = resolveRange({ range: id }, NOW);
      const timed = list.map(([hoursAgo, credits, site]) => ({ time: NOW - hoursAgo * HOUR_MS, credits, site }));
      const expected = timed.reduce((sum, { time, credits }) => sum + (time >= range.from ? credits : 0), 0);
      const totals = timed.map(({ time, credits, site }) => spend(time, credits, { site }));
      const { series, lines } = summarize(history(totals), [account()], range, NOW);
      const sum = (all) => all.reduce((credits, sums) => credits + (sums ? creditsOf(sums) : 0), 0);
      expect(sum(series)).toBe(expected);
      expect(creditsOf(totalOf(lines).sums)).toBe(expected);
      for (const by of ["site", "endpoint", "key"])
        expect(sum(breakDown(lines, by).map(({ sums }) => sums))).toBe(expected);
    });
    fc.assert(property, { seed: 2 });
  });

  test("days before the first call are left out, those with the browser closed have no data, and a quiet day is zero", () => {
    const gaps = [{ from: at("2027-04-11T20:00"), to: at("2027-04-13T08:00") }];
    const recent = account({ firstSeenAt: toIso(at("2027-04-10T09:00")) });
    const { series, comparable } = summarize(
      history([spend(at("2027-04-10T09:00"), 5)], {}, gaps),
      [recent],
      lastWeek,
      NOW,
    );
    expect(series.map((sums) => sums && creditsOf(sums))).toEqual([5, 0, null, 0, 0]);
    expect(comparable).toBe(false);
  });

  test("narrowed to a caller, a day that only a balance tells of has no data", () => {
    const gaps = [{ from: at("2027-04-11T20:00"), to: at("2027-04-13T08:00") }];
    const falls = [{ from: at("2027-04-12T09:00"), to: at("2027-04-12T10:00"), credits: 7 }];
    const summary = summarize(history([spend(NOW, 5)], { falls }, gaps), [account()], lastWeek, NOW);
    const ofCaller = narrowedSeries(
      summary,
      summary.lines.filter(({ origin }) => origin),
    );
    expect([summary.series[4].elsewhere, ofCaller[4], ofCaller[6].reported]).toEqual([7, null, 5]);
  });

  test("day one is drawn by the hour, from the hour of the first call", () => {
    const firstAt = at("2027-04-14T09:14");
    const fresh = account({ firstSeenAt: toIso(firstAt) });
    const { buckets, series } = summarize(history([spend(firstAt, 8)]), [fresh], resolveRange({}, NOW), NOW);
    expect(buckets[0]).toEqual({ from: at("2027-04-14T09:00"), to: at("2027-04-14T10:00") });
    expect(series.slice(0, 5).map((sums) => sums && creditsOf(sums))).toEqual([8, 0, 0, 0, null]);
  });

  describe("with the browser closed for two days of last week", () => {
    const gaps = [{ from: at("2027-04-06T20:00"), to: at("2027-04-09T08:00") }];
    const closed = [at("2027-04-07T12:00"), at("2027-04-08T12:00")];
    const isCompared = (range, days = []) =>
      summarize(history(days, {}, gaps), [account()], resolveRange({ range }, NOW), NOW).comparable;

    test.each(["last-week", "7d", "30d"])("%s is compared with nothing", (range) =>
      expect(isCompared(range)).toBe(false),
    );

    test("a period that is clear of those days is compared", () => expect(isCompared("today")).toBe(true));

    test("it is compared once a relay has told of both days", () => {
      const relayed = closed.map((time) => spend(time, 10));
      expect(isCompared("last-week", relayed.slice(1))).toBe(false);
      expect(isCompared("last-week", relayed)).toBe(true);
    });
  });

  test("sites are ranked, with the period before and the spend elsewhere", () => {
    const totals = [spend(NOW - 8 * DAY_MS, 10), spend(NOW, 15), spend(NOW, 40, { site: "blog.test" })];
    const { lines } = summarize(
      history(totals, { falls: [{ from: NOW, to: NOW, credits: 20 }] }),
      [account({ elsewhereInexact: true })],
      lastWeek,
      NOW,
    );
    expect(
      breakDown(lines, "site").map(({ name, sums, before, inexact }) => [
        name,
        creditsOf(sums),
        creditsOf(before),
        inexact,
      ]),
    ).toEqual([
      ["blog.test", 40, 0, false],
      ["Spent elsewhere", 20, 0, true],
      ["shop.test", 15, 10, false],
    ]);
  });

  test("money is a lower bound while an account that spent has no price", () => {
    const accounts = [account({ usdPer1000: 4 }), account({ id: "b", keys: [{ id: "j" }] })];
    const { lines } = summarize(history([spend(NOW, 500), spend(NOW, 9, { keyId: "j" })]), accounts, lastWeek, NOW);
    expect(totalOf(lines)).toMatchObject({ usd: 2, usdPartial: true });
  });

  test.each([
    [15, 10, "+50%"],
    [0, 10, "−100%"],
    [1, 1000, "−99%"],
    [1001, 1000, "+0.1%"],
    [5, 0, "up from 0"],
    [0, 0, "no change"],
  ])("%i after %i is %s", (value, before, words) => expect(describeGrowth(value, before)).toBe(words));
});

describe("the balance", () => {
  const inDays = (days) => toIso(NOW + days * DAY_MS);
  const forecast = (earliest, likely, latest) => ({
    remaining: { credits: 900 },
    runsOutAt: inDays(likely),
    forecast: {
      creditsPerDay: 900 / likely,
      earliestAt: inDays(earliest),
      sureUntil: inDays(earliest),
      latestAt: inDays(latest),
    },
  });

  const seriesOf = async (host, request, range) =>
    balanceSeries({ ...(await host.engine.history()), gaps: [] }, await host.report(request), range, host.now);

  test("is unknown until first seen, holds between balances, and shows top-ups", () => {
    const points = [
      { at: at("2027-04-10T09:00"), credits: 100 },
      { at: at("2027-04-12T09:00"), credits: 1000, topUp: 950 },
    ];
    const series = balanceSeries(history([], { points }), account({ remaining: { credits: 900 } }), lastWeek, NOW);
    expect(series.map(({ credits }) => credits)).toEqual([null, null, 100, 100, 1000, 1000, 900]);
    expect(series[4].topUp).toBe(950);
  });

  test("goes on as the card's own forecast, through a quiet weekend, until the far end of its range has run out", async () => {
    const host = await Host.open(at("2027-03-15T10:00"));
    for (; host.now < at("2027-04-10T00:00"); host.now += DAY_MS) {
      if (new Date(host.now).getDay() % 6) await host.spend(WEBSCRAPE, 100);
    }
    host.now = at("2027-04-09T22:00");
    await host.read(WEBSCRAPE, 250);
    const { runsOutAt, forecast } = await host.report(WEBSCRAPE);
    const ahead = (await seriesOf(host, WEBSCRAPE, resolveRange({}, host.now))).filter(({ likely }) => likely);
    const firstDayOf = (isEmpty) => localDate(ahead.find(isEmpty).from);
    expect(ahead.slice(0, 2).map(({ credits }) => credits > 240)).toEqual([true, true]);
    expect(firstDayOf(({ credits }) => credits === 0)).toBe(localDate(Date.parse(runsOutAt)));
    expect(firstDayOf(({ likely }) => likely.low === 0)).toBe(localDate(Date.parse(forecast.earliestAt)));
    expect(firstDayOf(({ likely }) => likely.high === 0)).toBe(localDate(ahead.at(-1).from));
  });

  test.each([
    ["today", 30],
    ["7d", 30],
    ["30d", 30],
    ["year", 30],
    ["7d", 2_000],
    ["30d", 7_000],
  ])("over the period %s, with %i left, it reaches zero when the card says", async (range, left) => {
    const host = await Host.open(at("2027-03-25T00:30"));
    for (; host.now < at("2027-04-09T06:00"); host.now += 2.4 * HOUR_MS) await host.spend(WEBSCRAPE, 10);
    await host.read(WEBSCRAPE, left);
    const emptyAt = Date.parse((await host.report(WEBSCRAPE)).runsOutAt);
    expect(localDate(emptyAt) === localDate(host.now)).toBe(left === 30);
    const points = await seriesOf(host, WEBSCRAPE, resolveRange({ range }, host.now));
    const place = points.findIndex(({ from, to }) => from <= emptyAt && emptyAt < to);
    expect(points[place].runsOut).toBe(true);
    const firstAhead = points.findIndex(({ from }) => from > host.now);
    expect(points.findIndex(({ credits, likely }) => likely && credits === 0)).toBe(Math.max(place, firstAhead));
  });

  test("a plan's is an upper bound that resets with the UTC month, when a typed one lapses", async () => {
    const host = await Host.open(at("2027-03-02T09:00"));
    await host.spend(SCOUT, 200);
    await host.choosePlan(SCOUT, "free");
    host.now = at("2027-03-31T09:00");
    await host.type(SCOUT, 700);
    host.now = at("2027-04-02T09:00");
    await host.spend(SCOUT, 30);
    host.now = NOW;
    const points = await seriesOf(
      host,
      SCOUT,
      resolveRange({ range: "custom", from: "2027-03-29", to: "2027-04-02" }, NOW),
    );
    expect(points.map(({ credits, atMost, reset }) => [credits, !!atMost, reset])).toEqual([
      [1300, true, false],
      [1300, true, false],
      [700, false, false],
      [1500, true, true],
      [1470, true, false],
    ]);
  });

  test.each([
    [2, 3, 4, "Will not last the month"],
    [10, 15, 20, "Unlikely to last the month"],
    [15, 20, 25, "May only just last the month"],
    [20, 30, 40, "Should last the month"],
  ])("running out in %i, %i or %i days: %s", (earliest, likely, latest, words) => {
    expect(monthOutlook(account(forecast(earliest, likely, latest)), NOW)).toBe(words);
  });
});
