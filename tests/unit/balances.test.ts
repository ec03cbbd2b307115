import { describe, expect, test } from "vitest";
import { withNoReply } from "../../src/core/call/finish-call";
import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS, toIso } from "../../src/core/time";
import { Books, paid, SCOUT, SERPEX, START, WEBSCRAPE } from "./support/books";

async function withBalance(credits, request = WEBSCRAPE) {
  const books = await Books.open();
  await books.read(request, credits);
  return books;
}

describe("a fall in the balance", () => {
  test("is spent elsewhere, less what was seen here", async () => {
    const books = await withBalance(1_000);
    await books.spend(WEBSCRAPE, 40);
    expect((await books.report(WEBSCRAPE)).remaining).toMatchObject({ credits: 960, source: "estimated" });
    await books.read(WEBSCRAPE, 100);
    expect(await books.report(WEBSCRAPE)).toMatchObject({
      spent: { reported: 40, estimated: 0, elsewhere: 860 },
      elsewhereInexact: false,
      remaining: { credits: 100, source: "reported", asOf: toIso(books.now) },
    });
  });

  test.each([
    ["estimated", (books) => books.call(WEBSCRAPE, {}), 870],
    [
      "unpriced",
      async (books) => books.update(await books.send(WEBSCRAPE), (call) => withNoReply(call, books.now)),
      900,
    ],
  ])("is inexact when calls here were %s", async (_, call, elsewhere) => {
    const books = await withBalance(1_000);
    for (let count = 0; count < 30; count++) await call(books);
    await books.read(WEBSCRAPE, 100);
    expect(await books.report(WEBSCRAPE)).toMatchObject({ spent: { elsewhere }, elsewhereInexact: true });
  });

  test("is spread over the days when the browser was closed", async () => {
    const books = await withBalance(1_000);
    books.now += 3 * DAY_MS;
    await (await books.restart()).read(WEBSCRAPE, 700);
    const { spent, dailySpend, runaway } = await books.report(WEBSCRAPE);
    expect([spent.elsewhere, dailySpend.slice(-4), runaway]).toEqual([300, [62, 100, 100, 38], null]);
  });

  test("just after those days is today's, and stays so", async () => {
    const books = await withBalance(1_000);
    books.now += 3 * DAY_MS;
    await books.read(WEBSCRAPE, 700);
    books.now += MINUTE_MS;
    await books.read(WEBSCRAPE, 200);
    expect((await books.report(WEBSCRAPE)).spentToday).toBe(538);
    books.now += HOUR_MS;
    await books.read(WEBSCRAPE, 200);
    expect((await books.report(WEBSCRAPE)).spentToday).toBe(538);
  });

  test("is explained by relay calls that come late, at their own time", async () => {
    const books = await withBalance(1_000);
    books.now += 2 * DAY_MS;
    await books.read(WEBSCRAPE, 900);
    expect((await books.report(WEBSCRAPE)).spent.elsewhere).toBe(100);
    await (await books.restart()).reports();
    await books.relay(WEBSCRAPE, paid(WEBSCRAPE, 60, 940), START + HOUR_MS);
    await books.relay(WEBSCRAPE, { status: 429 }, START + 2 * HOUR_MS);
    await books.relay(WEBSCRAPE, paid(WEBSCRAPE, 30, 910), START + DAY_MS);
    const report = await books.report(WEBSCRAPE);
    expect(report).toMatchObject({ spent: { reported: 90, elsewhere: 10 }, remaining: { credits: 900 } });
    expect(report.dailySpend.at(-3)).toBe(60);
    expect([report.incidents.length, books.alerts, await books.topUps()]).toEqual([1, [], []]);
  });

  test("is explained by a run that is polled only after it was charged", async () => {
    const books = await withBalance(100);
    const run = { ...WEBSCRAPE, path: "/smartbrowse/recipes/7/run" };
    await books.call(run, { status: 202, json: { data: { run_id: "R1", run_status: "running" } } });
    books.now += HOUR_MS;
    await books.spend(WEBSCRAPE, 1, 91);
    expect(await books.report(WEBSCRAPE)).toMatchObject({ unpricedCalls: 1, spent: { elsewhere: 8 } });
    await books.restart();
    const json = { data: { id: "R1", run_status: "completed", credits_used: 8 }, credits_remaining: 91 };
    for (const _ of [1, 2]) await books.call({ ...WEBSCRAPE, method: "GET", path: "/smartbrowse/runs/R1" }, { json });
    expect(await books.report(WEBSCRAPE)).toMatchObject({
      unpricedCalls: 0,
      spent: { reported: 9, elsewhere: 0 },
      remaining: { credits: 91 },
    });
    expect(await books.topUps()).toEqual([]);
  });

  test("waits for a call in flight, but not for ever", async () => {
    const books = await withBalance(100);
    await books.send(WEBSCRAPE);
    await books.read(WEBSCRAPE, 90);
    expect(await books.report(WEBSCRAPE)).toMatchObject({ spent: { elsewhere: 0 }, remaining: { credits: 90 } });
    books.now += 5 * MINUTE_MS;
    await books.read(WEBSCRAPE, 90);
    expect(await books.report(WEBSCRAPE)).toMatchObject({ spent: { elsewhere: 10 }, elsewhereInexact: true });
  });
});

describe("a rise in the balance", () => {
  test("is a top-up, and no negative spend", async () => {
    const books = await withBalance(100);
    await books.read(WEBSCRAPE, 5_100);
    expect(await books.report(WEBSCRAPE)).toMatchObject({
      spent: { reported: 0, estimated: 0, elsewhere: 0 },
      remaining: { credits: 5_100 },
      allowance: 5_100,
    });
    expect(await books.topUps()).toEqual([5_000]);
  });

  test("shows while calls always overlap", async () => {
    const books = await withBalance(100);
    let open = await books.send(WEBSCRAPE);
    for (const left of [99, 98, 5_097, 5_096, 5_095]) {
      const next = await books.send(WEBSCRAPE);
      await books.reply(open, paid(WEBSCRAPE, 1, left));
      open = next;
      expect((await books.report(WEBSCRAPE)).remaining.credits).toBe(left);
    }
    expect((await books.report(WEBSCRAPE)).spent).toEqual({ reported: 5, estimated: 0, elsewhere: 0 });
    expect(await books.topUps()).toHaveLength(1);
  });

  test("is not made of replies out of order", async () => {
    const books = await Books.open();
    const calls = await Promise.all([1, 2, 3, 4].map(() => books.send(WEBSCRAPE)));
    for (const left of [98, 96, 99, 97]) {
      await books.reply(calls.pop(), paid(WEBSCRAPE, 1, left));
      await books.reports();
    }
    expect(await books.report(WEBSCRAPE)).toMatchObject({ spent: { elsewhere: 0 }, remaining: { credits: 96 } });
    expect(await books.topUps()).toEqual([]);
  });

  test("is not made of an estimate that was too high", async () => {
    const books = await withBalance(100, SERPEX);
    await books.call({ ...SERPEX, options: { include_content: true } }, {});
    books.now += 5 * MINUTE_MS;
    await books.read(SERPEX, 100);
    expect([(await books.report(SERPEX)).remaining.credits, await books.topUps()]).toEqual([100, []]);
  });
});

test("a lagging balance neither rises nor falls elsewhere", async () => {
  const books = await withBalance(500, SERPEX);
  await books.spend(SERPEX, 9);
  for (const balance of [undefined, 500, 491]) {
    books.now += 20 * SECOND_MS;
    await books.read(SERPEX, balance);
    expect(await books.report(SERPEX)).toMatchObject({ remaining: { credits: 491 }, spent: { elsewhere: 0 } });
  }
  expect(await books.topUps()).toEqual([]);
});

test("a reading with no balance leaves the old figure with its true age", async () => {
  const books = await withBalance(500, SERPEX);
  const asOf = toIso(books.now);
  books.now += HOUR_MS;
  await books.read(SERPEX, undefined);
  expect((await books.report(SERPEX)).remaining).toEqual({ credits: 500, source: "reported", asOf });
});

describe("a typed balance", () => {
  test("counts down as an estimate, and keeps its time", async () => {
    const books = await Books.open();
    await books.spend(SCOUT, 5);
    await books.type(SCOUT, 1_250);
    const asOf = toIso(books.now);
    expect((await books.report(SCOUT)).remaining).toEqual({ credits: 1_250, source: "typed", asOf });
    await books.spend(SCOUT, 50);
    expect((await books.report(SCOUT)).remaining).toEqual({ credits: 1_200, source: "estimated", asOf });
  });

  test("can be corrected, so that a slip is not spend", async () => {
    const books = await Books.open();
    await books.spend(SCOUT, 5);
    await books.type(SCOUT, 1_250);
    await books.type(SCOUT, 12);
    expect((await books.report(SCOUT)).spent.elsewhere).toBe(1_238);
    books.now += HOUR_MS;
    await books.type(SCOUT, 1_200, true);
    expect(await books.report(SCOUT)).toMatchObject({ spent: { elsewhere: 50 }, remaining: { credits: 1_200 } });
    expect(await books.topUps()).toEqual([]);
  });
});

describe("when the clock steps back", () => {
  test.each([20 * SECOND_MS, HOUR_MS, 3 * DAY_MS])("by %i ms, balances stay in order", async (stepMs) => {
    const books = await withBalance(100);
    let left = 100;
    for (const moveMs of [40 * SECOND_MS, -stepMs, SECOND_MS, -stepMs, stepMs, stepMs, HOUR_MS]) {
      books.now += moveMs;
      await books.spend(WEBSCRAPE, 1, --left);
      const { remaining, spent, pressure } = await books.report(WEBSCRAPE);
      expect([remaining.credits, spent.reported, spent.elsewhere]).toEqual([left, 100 - left, 0]);
      expect(Date.parse(remaining.asOf)).toBeLessThanOrEqual(books.now);
      expect(pressure.second.used).toBeGreaterThan(0);
      if (stepMs > MINUTE_MS) await books.restart();
    }
    expect([await books.topUps(), books.alerts]).toEqual([[], []]);
  });

  test("a balance from before the step does not lift a later block", async () => {
    const books = await Books.open();
    await books.spend(SCOUT, 5);
    await books.type(SCOUT, 1_000);
    books.now -= HOUR_MS;
    await books.call(SCOUT, { status: 429, json: { detail: "Quota exceeded" } });
    expect(await books.report(SCOUT)).toMatchObject({ status: { level: "blocked" }, remaining: { credits: 0 } });
  });

  test("over the reset, a lapsed balance does not come back frozen", async () => {
    const books = await Books.open(Date.parse("2027-01-31T23:30:00Z"));
    await books.spend(SCOUT, 5);
    await books.type(SCOUT, 1_000);
    books.now += 40 * MINUTE_MS;
    await books.reports();
    books.now -= HOUR_MS;
    await books.spend(SCOUT, 300);
    expect((await books.report(SCOUT)).remaining).toBeNull();
  });
});
