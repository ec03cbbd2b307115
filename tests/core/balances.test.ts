import { describe, expect, test } from "vitest";
import { withNoReply } from "../../src/core/records/outcome";
import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS, toIso } from "../../src/core/utilities/time";
import { Host, paid, SCOUT, SERPEX, START, WEBSCRAPE } from "./support/host";

async function withBalance(credits, request = WEBSCRAPE) {
  const host = await Host.open();
  await host.read(request, credits);
  return host;
}

describe("a fall in the balance", () => {
  test("is spent elsewhere, less what was seen here", async () => {
    const host = await withBalance(1_000);
    await host.spend(WEBSCRAPE, 40);
    expect((await host.report(WEBSCRAPE)).remaining).toMatchObject({ credits: 960, source: "estimated" });
    await host.read(WEBSCRAPE, 100);
    expect(await host.report(WEBSCRAPE)).toMatchObject({
      spent: { reported: 40, estimated: 0, elsewhere: 860 },
      elsewhereInexact: false,
      remaining: { credits: 100, source: "reported", asOf: toIso(host.now) },
    });
  });

  test.each([
    ["estimated", (host) => host.call(WEBSCRAPE, {}), 870],
    [
      "unpriced",
      async (host) => host.update(await host.begin(WEBSCRAPE), (call) => withNoReply(call, host.now, "cancelled")),
      900,
    ],
  ])("is inexact when calls here were %s", async (_, call, elsewhere) => {
    const host = await withBalance(1_000);
    for (let count = 0; count < 30; count++) await call(host);
    await host.read(WEBSCRAPE, 100);
    expect(await host.report(WEBSCRAPE)).toMatchObject({ spent: { elsewhere }, elsewhereInexact: true });
  });

  test("is spread over the days when the browser was closed", async () => {
    const host = await withBalance(1_000);
    host.now += 3 * DAY_MS;
    await (await host.restart()).read(WEBSCRAPE, 700);
    const { spent, dailySpend, runaway } = await host.report(WEBSCRAPE);
    expect([spent.elsewhere, dailySpend.slice(-4), runaway]).toEqual([300, [62, 100, 100, 38], null]);
  });

  test("just after those days is today's, and stays so", async () => {
    const host = await withBalance(1_000);
    host.now += 3 * DAY_MS;
    await host.read(WEBSCRAPE, 700);
    host.now += MINUTE_MS;
    await host.read(WEBSCRAPE, 200);
    expect((await host.report(WEBSCRAPE)).spentToday).toBe(538);
    host.now += HOUR_MS;
    await host.read(WEBSCRAPE, 200);
    expect((await host.report(WEBSCRAPE)).spentToday).toBe(538);
  });

  test("is explained by relay calls that come late, at their own time", async () => {
    const host = await withBalance(1_000);
    host.now += 2 * DAY_MS;
    await host.read(WEBSCRAPE, 900);
    expect((await host.report(WEBSCRAPE)).spent.elsewhere).toBe(100);
    await (await host.restart()).reports();
    await host.relay(WEBSCRAPE, paid(WEBSCRAPE, 60, 940), START + HOUR_MS);
    await host.relay(WEBSCRAPE, { status: 429 }, START + 2 * HOUR_MS);
    await host.relay(WEBSCRAPE, paid(WEBSCRAPE, 30, 910), START + DAY_MS);
    const report = await host.report(WEBSCRAPE);
    expect(report).toMatchObject({ spent: { reported: 90, elsewhere: 10 }, remaining: { credits: 900 } });
    expect(report.dailySpend.at(-3)).toBe(60);
    expect([report.incidents.length, host.alerts, await host.topUps()]).toEqual([1, [], []]);
  });

  test("is explained by a run that is polled only after it was charged", async () => {
    const host = await withBalance(100);
    const run = { ...WEBSCRAPE, path: "/smartbrowse/recipes/7/run" };
    await host.call(run, { status: 202, json: { data: { run_id: "R1", run_status: "running" } } });
    host.now += HOUR_MS;
    await host.spend(WEBSCRAPE, 1, 91);
    expect(await host.report(WEBSCRAPE)).toMatchObject({ unpricedCalls: 1, spent: { elsewhere: 8 } });
    await host.restart();
    const json = { data: { id: "R1", run_status: "completed", credits_used: 8 }, credits_remaining: 91 };
    for (const _ of [1, 2]) await host.call({ ...WEBSCRAPE, method: "GET", path: "/smartbrowse/runs/R1" }, { json });
    expect(await host.report(WEBSCRAPE)).toMatchObject({
      unpricedCalls: 0,
      spent: { reported: 9, elsewhere: 0 },
      remaining: { credits: 91 },
    });
    expect(await host.topUps()).toEqual([]);
  });

  test("waits for a call in flight, but not for ever", async () => {
    const host = await withBalance(100);
    await host.begin(WEBSCRAPE);
    await host.read(WEBSCRAPE, 90);
    expect(await host.report(WEBSCRAPE)).toMatchObject({ spent: { elsewhere: 0 }, remaining: { credits: 90 } });
    host.now += 5 * MINUTE_MS;
    await host.read(WEBSCRAPE, 90);
    expect(await host.report(WEBSCRAPE)).toMatchObject({ spent: { elsewhere: 10 }, elsewhereInexact: true });
  });
});

describe("a rise in the balance", () => {
  test("is a top-up, and no negative spend", async () => {
    const host = await withBalance(100);
    await host.read(WEBSCRAPE, 5_100);
    expect(await host.report(WEBSCRAPE)).toMatchObject({
      spent: { reported: 0, estimated: 0, elsewhere: 0 },
      remaining: { credits: 5_100 },
      allowance: 5_100,
    });
    expect(await host.topUps()).toEqual([5_000]);
  });

  test("shows while calls always overlap", async () => {
    const host = await withBalance(100);
    let open = await host.begin(WEBSCRAPE);
    for (const left of [99, 98, 5_097, 5_096, 5_095]) {
      const next = await host.begin(WEBSCRAPE);
      await host.reply(open, paid(WEBSCRAPE, 1, left));
      open = next;
      expect((await host.report(WEBSCRAPE)).remaining.credits).toBe(left);
    }
    expect((await host.report(WEBSCRAPE)).spent).toEqual({ reported: 5, estimated: 0, elsewhere: 0 });
    expect(await host.topUps()).toHaveLength(1);
  });

  test("is not made of replies out of order", async () => {
    const host = await Host.open();
    const calls = await Promise.all([1, 2, 3, 4].map(() => host.begin(WEBSCRAPE)));
    for (const left of [98, 96, 99, 97]) {
      await host.reply(calls.pop(), paid(WEBSCRAPE, 1, left));
      await host.reports();
    }
    expect(await host.report(WEBSCRAPE)).toMatchObject({ spent: { elsewhere: 0 }, remaining: { credits: 96 } });
    expect(await host.topUps()).toEqual([]);
  });

  test("is not made of an estimate that was too high", async () => {
    const host = await withBalance(100, SERPEX);
    await host.call({ ...SERPEX, options: { include_content: true } }, {});
    host.now += 5 * MINUTE_MS;
    await host.read(SERPEX, 100);
    expect([(await host.report(SERPEX)).remaining.credits, await host.topUps()]).toEqual([100, []]);
  });
});

test("a lagging balance neither rises nor falls elsewhere", async () => {
  const host = await withBalance(500, SERPEX);
  await host.spend(SERPEX, 9);
  for (const balance of [undefined, 500, 491]) {
    host.now += 20 * SECOND_MS;
    await host.read(SERPEX, balance);
    expect(await host.report(SERPEX)).toMatchObject({ remaining: { credits: 491 }, spent: { elsewhere: 0 } });
  }
  expect(await host.topUps()).toEqual([]);
});

test("a reading with no balance leaves the old figure with its true age", async () => {
  const host = await withBalance(500, SERPEX);
  const asOf = toIso(host.now);
  host.now += HOUR_MS;
  await host.read(SERPEX, undefined);
  expect((await host.report(SERPEX)).remaining).toEqual({ credits: 500, source: "reported", asOf });
});

describe("a typed balance", () => {
  test("counts down as an estimate, and keeps its time", async () => {
    const host = await Host.open();
    await host.spend(SCOUT, 5);
    await host.type(SCOUT, 1_250);
    const asOf = toIso(host.now);
    expect((await host.report(SCOUT)).remaining).toEqual({ credits: 1_250, source: "typed", asOf });
    await host.spend(SCOUT, 50);
    expect((await host.report(SCOUT)).remaining).toEqual({ credits: 1_200, source: "estimated", asOf });
  });

  test("can be removed, so that a slip is not spend", async () => {
    const host = await Host.open();
    await host.spend(SCOUT, 5);
    await host.type(SCOUT, 1_250);
    host.now += HOUR_MS;
    await host.type(SCOUT, 12);
    const { id: account, spent, typedBalances } = await host.report(SCOUT);
    expect(spent.elsewhere).toBe(1_238);
    host.now += HOUR_MS;
    await host.send({ type: "remove-balance", account, balance: typedBalances[0].id });
    await host.type(SCOUT, 1_200);
    expect(await host.report(SCOUT)).toMatchObject({ spent: { elsewhere: 50 }, remaining: { credits: 1_200 } });
    expect(await host.topUps()).toEqual([]);
  });
});

describe("when the clock steps back", () => {
  test.each([20 * SECOND_MS, HOUR_MS, 3 * DAY_MS])("by %i ms, balances stay in order", async (stepMs) => {
    const host = await withBalance(100);
    let left = 100;
    for (const moveMs of [40 * SECOND_MS, -stepMs, SECOND_MS, -stepMs, stepMs, stepMs, HOUR_MS]) {
      host.now += moveMs;
      await host.spend(WEBSCRAPE, 1, --left);
      const { remaining, spent, pressure } = await host.report(WEBSCRAPE);
      expect([remaining.credits, spent.reported, spent.elsewhere]).toEqual([left, 100 - left, 0]);
      expect(Date.parse(remaining.asOf)).toBeLessThanOrEqual(host.now);
      expect(pressure.second.used).toBeGreaterThan(0);
      if (stepMs > MINUTE_MS) await host.restart();
    }
    expect([await host.topUps(), host.alerts]).toEqual([[], []]);
  });

  test("a balance from before the step does not lift a later block", async () => {
    const host = await Host.open();
    await host.spend(SCOUT, 5);
    await host.type(SCOUT, 1_000);
    host.now -= HOUR_MS;
    await host.call(SCOUT, { status: 429, json: { detail: "Quota exceeded" } });
    expect(await host.report(SCOUT)).toMatchObject({ status: { level: "blocked" }, remaining: { credits: 0 } });
  });

  test("over the reset, a lapsed balance comes back, and counts down", async () => {
    const host = await Host.open(Date.parse("2027-01-31T23:30:00Z"));
    await host.spend(SCOUT, 5);
    await host.type(SCOUT, 1_000);
    host.now += 40 * MINUTE_MS;
    await host.reports();
    host.now -= HOUR_MS;
    await host.spend(SCOUT, 300);
    expect((await host.report(SCOUT)).remaining).toMatchObject({ credits: 700, source: "estimated" });
  });
});
