import { describe, expect, test } from "vitest";
import { nextChangeAt } from "../../src/core/alerts/take-alerts";
import { BODY_WAIT_MS } from "../../src/core/ledger/refusals";
import { ALERT_KINDS } from "../../src/core/settings";
import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS } from "../../src/core/time";
import { Books, bodied, SCOUT, SERPEX, START, WEBSCRAPE } from "./support/books";

const TOO_MANY = {
  status: 429,
  json: { error: { code: "rate_limited", details: { reason: "max_concurrent_requests", max_concurrent: 5 } } },
};
const LONG_WAIT = { status: 429, headers: { "retry-after": "300" }, text: "<html>" };

async function usualWeek(books) {
  for (let day = 0; day < 7; day++) {
    await books.spend(WEBSCRAPE, 100);
    books.now += DAY_MS;
  }
}

async function drainTo(books, full, left) {
  await books.read(WEBSCRAPE, full);
  await books.reports();
  await books.read(WEBSCRAPE, left);
}

/** For each kind: what sets it off, what keeps it so, and how long until it may happen afresh. */
const CROSSINGS = {
  throttle: { cross: (books) => books.call(WEBSCRAPE, TOO_MANY), stay: (books) => books.call(WEBSCRAPE, TOO_MANY) },
  error: {
    cross: (books) => books.call(WEBSCRAPE, { status: 500, json: {} }),
    stay: (books) => books.call(WEBSCRAPE, { status: 500, json: {} }),
  },
  retry: {
    async cross(books) {
      await books.call(WEBSCRAPE, LONG_WAIT);
      await books.reports();
      books.now += 300 * SECOND_MS;
    },
  },
  "low-balance": { cross: (books) => drainTo(books, 1_000, 190), stay: (books) => books.read(WEBSCRAPE, 180) },
  "running-out": {
    async cross(books) {
      await usualWeek(books);
      await books.read(WEBSCRAPE, 1_030);
      await books.reports();
      for (let day = 0; day < 8; day++) {
        await books.spend(WEBSCRAPE, 100);
        books.now += DAY_MS;
      }
    },
    stay: (books) => books.spend(WEBSCRAPE, 1),
  },
  overage: {
    async cross(books) {
      await books.spend(SCOUT, 6_000);
      await books.choosePlan(SCOUT, "builder");
    },
    stay: (books) => books.spend(SCOUT, 100),
    afterMs: 31 * DAY_MS,
  },
  budget: {
    async cross(books) {
      await books.spend(WEBSCRAPE, 51);
      await books.edit(WEBSCRAPE, { dailyBudget: 50 });
    },
    stay: (books) => books.spend(WEBSCRAPE, 5),
  },
  runaway: {
    async cross(books) {
      await usualWeek(books);
      await books.reports();
      await books.spend(WEBSCRAPE, 900);
    },
    stay: (books) => books.spend(WEBSCRAPE, 100),
  },
};

describe.each(ALERT_KINDS)("the %s alert", (kind) => {
  const { cross, stay, afterMs = DAY_MS } = CROSSINGS[kind];
  const countIn = async (books) => (await books.alertKinds()).filter((each) => each === kind).length;

  test("comes once for each crossing, across restarts", async () => {
    const books = await Books.open();
    await cross(books);
    expect(await countIn(books)).toBe(1);
    for (const _ of [1, 2]) {
      books.now += 30 * SECOND_MS;
      await books.restart();
      await stay?.(books);
      expect(await countIn(books)).toBe(1);
    }
    books.now += afterMs;
    await cross(await books.restart());
    expect(await countIn(books)).toBe(2);
  });

  test("can be switched off, and brings no backlog when switched on", async () => {
    const books = await Books.open();
    books.ledger.profile.settings.alertsOff = [kind];
    await cross(books);
    expect(await countIn(books)).toBe(0);
    books.ledger.profile.settings.alertsOff = [];
    expect(await countIn(books)).toBe(0);
  });
});

test("healthy traffic is silent, and leaves nothing to wake for", async () => {
  const books = await Books.open();
  await books.read(WEBSCRAPE, 10_000);
  await usualWeek(books);
  expect(nextChangeAt(books.ledger, await books.reports(), books.now)).toBe(Number.POSITIVE_INFINITY);
  expect(books.alerts).toEqual([]);
});

test("20% and 5% are a notice each, and one fall through both is one", async () => {
  const books = await Books.open();
  await drainTo(books, 1_000, 200);
  await books.reports();
  await books.read(WEBSCRAPE, 50);
  await books.reports();
  await drainTo(books, 2_000, 10);
  await books.reports();
  expect(books.alerts.map(({ message }) => message.match(/(\d+) left/)[1])).toEqual(["200", "50", "10"]);
});

test("the user's own threshold replaces the shares", async () => {
  const books = await Books.open();
  await books.read(WEBSCRAPE, 1_000);
  await books.edit(WEBSCRAPE, { lowBalanceCredits: 30 });
  await books.read(WEBSCRAPE, 31);
  expect(await books.alertKinds()).toEqual([]);
  await books.read(WEBSCRAPE, 30);
  expect(await books.alertKinds()).toEqual(["low-balance"]);
});

test("a reading without a balance neither repeats nor re-arms an alert", async () => {
  const books = await Books.open();
  await drainTo(books, 1_000, 100);
  for (const balance of [undefined, 100, undefined, 99]) {
    expect(await books.alertKinds()).toEqual(["low-balance"]);
    await books.read(WEBSCRAPE, balance);
  }
});

test.each([{ muted: true }, { hidden: true }, { snoozedUntil: START + HOUR_MS }])("%o is silent", async (changes) => {
  const books = await Books.open();
  await books.spend(WEBSCRAPE, 1);
  await books.edit(WEBSCRAPE, changes);
  await books.call(WEBSCRAPE, TOO_MANY);
  expect(await books.alertKinds()).toEqual([]);
  books.now += 2 * HOUR_MS;
  await books.call(WEBSCRAPE, TOO_MANY);
  expect(await books.alertKinds()).toEqual("snoozedUntil" in changes ? ["throttle"] : []);
});

describe("refusals", () => {
  test("a hundred in five seconds are one incident and one notice, with the limit and the wait", async () => {
    const books = await Books.open();
    for (let count = 0; count < 100; count++) {
      await books.call(SERPEX, { status: 429, json: { error: "Slow down", limit: 5, retryAfterMs: 1_800 } });
      await books.reports();
      books.now += 30;
    }
    expect(await books.report(SERPEX)).toMatchObject({
      incidents: [{ count: 100, limit: 5 }],
      spent: { estimated: 0 },
    });
    expect(books.alerts).toMatchObject([{ message: expect.stringMatching(/allows 5 a second\. Retry in 2 s/) }]);
  });

  test("a new incident within ten minutes is not announced", async () => {
    const books = await Books.open();
    for (const [waitMinutes, notices] of [
      [0, 1],
      [5, 1],
      [6, 2],
    ]) {
      books.now += waitMinutes * MINUTE_MS;
      await books.call(WEBSCRAPE, TOO_MANY);
      expect(await books.alertKinds()).toHaveLength(notices);
    }
    expect((await books.report(WEBSCRAPE)).incidents).toHaveLength(3);
  });

  test.each([1, 5])("%i whose bodies come late are announced once, and end up under their cause", async (count) => {
    const books = await Books.open();
    const calls = [];
    while (calls.length < count) calls.push(await books.call(WEBSCRAPE, { status: 429 }));
    expect(await books.alertKinds()).toEqual([]);
    books.now += BODY_WAIT_MS;
    expect(await (await books.restart()).alertKinds()).toEqual(["throttle"]);
    for (const call of calls) await books.update(call, (before) => bodied(before, TOO_MANY));
    expect((await books.report(WEBSCRAPE)).incidents).toMatchObject([{ cause: "concurrency", count, limit: 5 }]);
    expect(books.alerts).toHaveLength(1);
  });

  test("an unread 429 joins the open incident", async () => {
    const books = await Books.open();
    await books.call(WEBSCRAPE, TOO_MANY);
    await books.call(WEBSCRAPE, { status: 429 });
    books.now += BODY_WAIT_MS;
    expect((await books.report(WEBSCRAPE)).incidents).toMatchObject([{ cause: "concurrency", count: 2 }]);
  });

  test("a relay's old burst is one incident, even behind twenty newer ones", async () => {
    const books = await Books.open();
    for (let count = 0; count < 21; count++) {
      books.now += HOUR_MS;
      await books.call(WEBSCRAPE, TOO_MANY);
    }
    for (const afterMs of [0, 500, 900]) await books.relay(WEBSCRAPE, TOO_MANY, START + afterMs);
    expect((await books.stored()).incidents.filter(({ firstAt }) => firstAt < START + HOUR_MS)).toMatchObject([
      { count: 3 },
    ]);
    expect((await books.report(WEBSCRAPE)).incidents).toHaveLength(20);
  });

  test.each([
    ["the laptop sleeps through a countdown", 8 * HOUR_MS],
    ["the clock steps back during one", -HOUR_MS],
  ])("nothing stale is said when %s", async (_, moveMs) => {
    const books = await Books.open();
    await books.call(WEBSCRAPE, LONG_WAIT);
    expect(nextChangeAt(books.ledger, await books.reports(), books.now)).toBe(books.now + 300 * SECOND_MS);
    books.now += moveMs;
    const reports = await (await books.restart()).reports();
    expect([reports[0].status.level, await books.alertKinds()]).toEqual(["ok", ["throttle"]]);
    expect(nextChangeAt(books.ledger, reports, books.now)).toBeGreaterThan(books.now);
  });
});
