import { afterEach, expect, test, vi } from "vitest";
import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS } from "../../src/core/utilities/time";
import { bodied, Host, headed, paid, SCOUT, SERPEX, START, sent, WEBSCRAPE } from "./support/host";

const SECOND = { ...WEBSCRAPE, key: "wsg_live_2222" };

afterEach(() => vi.unstubAllEnvs());

test("paid successes after a 402 and an unreported top-up end the block, and the balance is unknown again", async () => {
  const host = await Host.open();
  await host.call(SERPEX, { status: 402, json: { error: "Empty", remainingCredits: 0 } });
  expect((await host.report(SERPEX)).status.level).toBe("blocked");
  host.now += HOUR_MS;
  for (const _ of [1, 2]) await host.spend(SERPEX, 1);
  expect(await host.report(SERPEX)).toMatchObject({ status: { level: "ok" }, remaining: null });
});

test("a balance typed twice does not stall the forecast or the bill", async () => {
  vi.stubEnv("TZ", "UTC");
  const host = await Host.open(Date.parse("2027-04-01T00:30:00Z"));
  let left = 25_500;
  for (let hour = 0; hour < 14 * 24; hour += 4, host.now += 4 * HOUR_MS) {
    await host.spend(SCOUT, 250);
    left -= 250;
    if (hour === 0) await host.choosePlan(SCOUT, "scale");
    if (hour === 48) await host.type(SCOUT, left);
    if (hour === 96) await host.type(SCOUT, left - 40);
  }
  const { forecast, bill, spent } = await host.report(SCOUT);
  expect(spent.elsewhere).toBe(40);
  expect(Math.abs(forecast.creditsPerDay - 1_500)).toBeLessThan(75);
  // 45,000 credits in the month, of which 19,500 are overage at $6 a thousand.
  expect(Math.abs(bill.usd - (99 + 117))).toBeLessThan(5);
});

test("two keys and an unseen script on one balance never show more than its fall", async () => {
  const host = await Host.open();
  let left = 5_000;
  await host.spend(WEBSCRAPE, 1, left);
  for (let round = 0; round < 20; round++) {
    host.now += 20 * MINUTE_MS;
    left -= 51;
    await host.spend(round % 2 ? WEBSCRAPE : SECOND, 1, left);
  }
  expect(await host.total()).toBe("at least 21");
  await host.merge(SECOND, WEBSCRAPE);
  expect(await host.total()).toBe(String(1 + 1_020));
});

test("a learned cap ends when more calls pass than it allows", async () => {
  const host = await Host.open();
  const json = { error: { code: "rate_limited", details: { reason: "rate_limit_per_min", limit_per_min: 10 } } };
  await host.call(WEBSCRAPE, { status: 429, json });
  expect((await host.report(WEBSCRAPE)).pressure.minute.cap).toBe(10);
  host.now += HOUR_MS;
  for (let count = 0; count < 100; count++, host.now += 400) await host.spend(WEBSCRAPE, 1);
  expect(await host.report(WEBSCRAPE)).toMatchObject({ pressure: { minute: { cap: null } }, status: { level: "ok" } });
});

test("a refund to a low balance leaves it low, with its scale and no new alert", async () => {
  const host = await Host.open();
  for (const left of [10_000, 100, 105]) {
    host.now += 2 * DAY_MS;
    await host.read(WEBSCRAPE, left);
    await host.reports();
  }
  expect(await host.report(WEBSCRAPE)).toMatchObject({
    allowance: 10_000,
    status: { kind: "low" },
    remaining: { credits: 105 },
  });
  expect(host.alerts).toHaveLength(1);
});

test.each([-3, "0"])("a balance of %j is 0 left", async (left) => {
  const host = await Host.open();
  await host.spend(WEBSCRAPE, 1, left);
  expect((await host.report(WEBSCRAPE)).remaining).toMatchObject({ credits: 0, source: "reported" });
});

test("calls in flight when the browser quit are unpriced, and no longer in flight", async () => {
  const host = await Host.open();
  for (const _ of [1, 2, 3]) await host.begin(WEBSCRAPE);
  host.now += HOUR_MS;
  await (await host.restart()).apply({ type: "started" });
  expect(await host.report(WEBSCRAPE)).toMatchObject({
    unpricedCalls: 3,
    pressure: { inFlight: { used: 0 } },
    incidents: [],
  });
  expect((await host.stored()).calls.filter(({ endedAt }) => endedAt === undefined)).toEqual([]);
});

test("`credits` in the reply to a GET of an unknown Scout path is no cost", async () => {
  const host = await Host.open();
  for (let count = 0; count < 10; count++) {
    await host.call({ ...SCOUT, method: "GET", path: "/account/summary" }, { json: { credits: 4_000 } });
  }
  expect(await host.report(SCOUT)).toMatchObject({ unpricedCalls: 10, spent: { reported: 0 } });
});

test("a job followed only by its event stream has cost at least what its start said", async () => {
  const host = await Host.open();
  await host.call({ ...SCOUT, path: "/task" }, { json: { task_id: "T", status: "running", credits: 1 } });
  await host.call({ ...SCOUT, method: "GET", path: "/tasks/T/events" }, {});
  expect(await host.report(SCOUT)).toMatchObject({ unpricedCalls: 1, spent: { reported: 1 } });
});

test("Scout's 429 with a short wait is a throttle, and the balance stands", async () => {
  const host = await Host.open();
  await host.spend(SCOUT, 200);
  await host.choosePlan(SCOUT, "free");
  await host.call(SCOUT, { status: 429, headers: { "retry-after": "5" }, json: { detail: "Too many requests" } });
  const { status, remaining, incidents } = await host.report(SCOUT);
  expect([status.level, remaining.credits, Date.parse(incidents[0].retryAt) - host.now]).toEqual([
    "throttled",
    1_300,
    5_000,
  ]);
  host.now += 15 * SECOND_MS;
  expect((await host.report(SCOUT)).status.level).toBe("ok");
});

test("all history outlasts a clock that jumps two years ahead and comes back", async () => {
  const host = await Host.open();
  for (let day = 0; day < 10; day++, host.now += DAY_MS) await host.spend(WEBSCRAPE, 5, 1_000 - 5 * day);
  const csv = await host.csv();
  for (const jumpMs of [730 * DAY_MS, HOUR_MS, -730 * DAY_MS]) {
    host.now += jumpMs;
    await (await host.restart()).tidy();
  }
  expect([await host.csv(), (await host.stored()).calls.length]).toEqual([csv, 10]);
});

test("a low key that is never used again becomes idle, and goes last with no warning", async () => {
  const host = await Host.open();
  await host.spend(WEBSCRAPE, 1, 100);
  await host.spend(WEBSCRAPE, 1, 10);
  expect((await host.report(WEBSCRAPE)).status.kind).toBe("low");
  host.now += 8 * DAY_MS;
  await host.spend(SERPEX, 1);
  expect(await host.reports()).toMatchObject([{ provider: "serpex" }, { status: { level: "ok", kind: "idle" } }]);
});

test("calls within one millisecond make no spend elsewhere and no top-up, in whichever order they come", async () => {
  const host = await Host.open();
  await host.spend(WEBSCRAPE, 1, 999);
  host.now += SECOND_MS;
  for (const left of [997, 998]) {
    await host.record(bodied(headed(sent(WEBSCRAPE, host.now), {}, host.now), paid(WEBSCRAPE, 1, left)));
    await host.reports();
  }
  expect(await host.report(WEBSCRAPE)).toMatchObject({ spent: { elsewhere: 0 }, remaining: { credits: 997 } });
  expect(await host.topUps()).toEqual([]);
});

test("a refusal of one dear call leaves the balance shown", async () => {
  const host = await Host.open(START);
  await host.spend(SCOUT, 1_000);
  await host.choosePlan(SCOUT, "free");
  await host.call({ ...SCOUT, options: { queries: Array(600).fill("a") } }, { status: 429, json: { detail: "Quota" } });
  const dear = { ...SERPEX, options: { include_content: true, content_results: 10 } };
  await host.call(dear, { status: 402, json: { error: "Empty", remainingCredits: 4 } });
  for (const [request, credits] of [
    [SCOUT, 500],
    [SERPEX, 4],
  ]) {
    expect(await host.report(request)).toMatchObject({
      status: { headline: "Not enough for that call" },
      remaining: { credits },
    });
  }
});

test("a first balance of 2 is low, with no gauge", async () => {
  const host = await Host.open();
  await host.spend(WEBSCRAPE, 1, 2);
  expect(await host.report(WEBSCRAPE)).toMatchObject({ allowance: null, status: { kind: "low" } });
});
