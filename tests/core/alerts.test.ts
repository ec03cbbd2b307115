import { describe, expect, test } from "vitest";
import { incidentsOf } from "../../src/core/engine/derive/incidents";
import { BODY_WAIT_MS } from "../../src/core/engine/report/alerts";
import { withNoReply } from "../../src/core/records/outcome";
import { ALERT_KINDS } from "../../src/core/records/settings";
import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS } from "../../src/core/utilities/time";
import { bodied, Host, keyId, paid, SCOUT, SERPEX, START, WEBSCRAPE } from "./support/host";

const TOO_MANY = {
  status: 429,
  json: { error: { code: "rate_limited", details: { reason: "max_concurrent_requests", max_concurrent: 5 } } },
};
const LONG_WAIT = { status: 429, headers: { "retry-after": "300" }, text: "<html>" };

async function usualWeek(host) {
  for (let day = 0; day < 7; day++) {
    await host.spend(WEBSCRAPE, 100);
    host.now += DAY_MS;
  }
}

async function drainTo(host, full, left) {
  await host.read(WEBSCRAPE, full);
  await host.reports();
  await host.read(WEBSCRAPE, left);
}

/** For each kind: what sets it off, what keeps it so, and how long until it may happen afresh. */
const CROSSINGS = {
  throttle: { cross: (host) => host.call(WEBSCRAPE, TOO_MANY), stay: (host) => host.call(WEBSCRAPE, TOO_MANY) },
  error: {
    cross: (host) => host.call(WEBSCRAPE, { status: 500, json: {} }),
    stay: (host) => host.call(WEBSCRAPE, { status: 500, json: {} }),
  },
  retry: {
    async cross(host) {
      await host.call(WEBSCRAPE, LONG_WAIT);
      await host.reports();
      host.now += 300 * SECOND_MS;
    },
  },
  "low-balance": { cross: (host) => drainTo(host, 1_000, 190), stay: (host) => host.read(WEBSCRAPE, 180) },
  "running-out": {
    async cross(host) {
      await usualWeek(host);
      await host.read(WEBSCRAPE, 1_030);
      await host.reports();
      for (let day = 0; day < 8; day++) {
        await host.spend(WEBSCRAPE, 100);
        host.now += DAY_MS;
      }
    },
    stay: (host) => host.spend(WEBSCRAPE, 1),
  },
  overage: {
    async cross(host) {
      await host.spend(SCOUT, 6_000);
      await host.choosePlan(SCOUT, "builder");
    },
    stay: (host) => host.spend(SCOUT, 100),
    afterMs: 31 * DAY_MS,
  },
  budget: {
    async cross(host) {
      await host.spend(WEBSCRAPE, 51);
      await host.edit(WEBSCRAPE, { dailyBudget: 50 });
    },
    stay: (host) => host.spend(WEBSCRAPE, 5),
  },
  runaway: {
    async cross(host) {
      await usualWeek(host);
      await host.reports();
      await host.spend(WEBSCRAPE, 900);
    },
    stay: (host) => host.spend(WEBSCRAPE, 100),
  },
};

describe.each(ALERT_KINDS)("the %s alert", (kind) => {
  const { cross, stay, afterMs = DAY_MS } = CROSSINGS[kind];
  const countIn = async (host) => (await host.alertKinds()).filter((each) => each === kind).length;

  test("comes once for each crossing, across restarts", async () => {
    const host = await Host.open();
    await cross(host);
    expect(await countIn(host)).toBe(1);
    for (const _ of [1, 2]) {
      host.now += 30 * SECOND_MS;
      await host.restart();
      await stay?.(host);
      expect(await countIn(host)).toBe(1);
    }
    host.now += afterMs;
    await cross(await host.restart());
    expect(await countIn(host)).toBe(2);
  });

  test.each([
    ["while its trouble stands, is told", 0, 1],
    ["long after, brings no backlog", 40 * DAY_MS, 0],
  ])("is silent when switched off; switched on %s", async (_, waitMs, count) => {
    const host = await Host.open();
    await host.send({ type: "update-settings", alertsOff: [kind] });
    await cross(host);
    expect(await countIn(host)).toBe(0);
    host.now += waitMs;
    await host.send({ type: "update-settings", alertsOff: [] });
    expect(await countIn(host)).toBe(count);
  });
});

test("healthy traffic is silent, and leaves nothing to wake for", async () => {
  const host = await Host.open();
  await host.read(WEBSCRAPE, 10_000);
  await usualWeek(host);
  expect([await host.alertKinds(), host.nextAt]).toEqual([[], Number.POSITIVE_INFINITY]);
});

test("20% and 5% are a notice each, and one fall through both is one", async () => {
  const host = await Host.open();
  await drainTo(host, 1_000, 200);
  await host.reports();
  await host.read(WEBSCRAPE, 50);
  await host.reports();
  await drainTo(host, 2_000, 10);
  await host.reports();
  expect(host.alerts.map(({ message }) => message.match(/(\d+) left/)[1])).toEqual(["200", "50", "10"]);
});

test("the user's own threshold replaces the shares", async () => {
  const host = await Host.open();
  await host.read(WEBSCRAPE, 1_000);
  await host.edit(WEBSCRAPE, { lowBalanceCredits: 30 });
  await host.read(WEBSCRAPE, 31);
  expect(await host.alertKinds()).toEqual([]);
  await host.read(WEBSCRAPE, 30);
  expect(await host.alertKinds()).toEqual(["low-balance"]);
});

test("a reading without a balance neither repeats nor re-arms an alert", async () => {
  const host = await Host.open();
  await drainTo(host, 1_000, 100);
  for (const balance of [undefined, 100, undefined, 99]) {
    expect(await host.alertKinds()).toEqual(["low-balance"]);
    await host.read(WEBSCRAPE, balance);
  }
});

test.each([{ muted: true }, { snoozeMinutes: 60 }])("%o is silent", async (changes) => {
  const host = await Host.open();
  await host.spend(WEBSCRAPE, 1);
  await host.edit(WEBSCRAPE, changes);
  await host.call(WEBSCRAPE, TOO_MANY);
  expect(await host.alertKinds()).toEqual([]);
  host.now += 2 * HOUR_MS;
  await host.call(WEBSCRAPE, TOO_MANY);
  expect(await host.alertKinds()).toEqual("snoozeMinutes" in changes ? ["throttle"] : []);
});

describe("refusals", () => {
  test("a hundred in five seconds are one incident and one notice, with the limit and the wait", async () => {
    const host = await Host.open();
    for (let count = 0; count < 100; count++) {
      await host.call(SERPEX, { status: 429, json: { error: "Slow down", limit: 5, retryAfterMs: 1_800 } });
      await host.reports();
      host.now += 30;
    }
    expect(await host.report(SERPEX)).toMatchObject({
      incidents: [{ count: 100, limit: 5 }],
      spent: { estimated: 0 },
    });
    expect(host.alerts).toMatchObject([{ message: expect.stringMatching(/allows 5 a second\..* Retry in 2 s/) }]);
  });

  test("a second burst is told 2½ minutes later, and further ones ever more rarely, until a calm", async () => {
    const host = await Host.open();
    const toldAt = [];
    for (const minute of [...Array.from({ length: 49 }, (_, index) => index * 2.5), 300, 302.5]) {
      host.now = START + minute * MINUTE_MS;
      await host.call(WEBSCRAPE, TOO_MANY);
      if ((await host.alertKinds()).length > toldAt.length) toldAt.push(minute);
    }
    expect(toldAt).toEqual([0, 2.5, 5, 10, 20, 37.5, 67.5, 97.5, 300, 302.5]);
  });

  test.each([55, 90, 400])(
    "a day of throttles every %i s is told at most each half hour, once the quiet time has grown",
    async (everySeconds) => {
      const host = await Host.open();
      const toldAt = [];
      for (; host.now < START + DAY_MS; host.now += everySeconds * SECOND_MS) {
        await host.call(WEBSCRAPE, TOO_MANY);
        if ((await host.alertKinds()).length > toldAt.length) toldAt.push(host.now);
        await host.engine.save();
      }
      const gaps = toldAt.slice(1).map((at, index) => at - toldAt[index]);
      // Refusals less than a minute apart are one incident.
      expect(toldAt.length > 1).toBe(everySeconds > 60);
      expect(gaps.filter((gap, index) => gap < Math.min(2 ** index, 30) * MINUTE_MS || gap > 40 * MINUTE_MS)).toEqual(
        [],
      );
    },
  );

  test.each([1, 5])("%i whose bodies come late are announced once, and end up under their cause", async (count) => {
    const host = await Host.open();
    const calls = [];
    while (calls.length < count) calls.push(await host.call(WEBSCRAPE, { status: 429 }));
    expect(await host.alertKinds()).toEqual([]);
    host.now += BODY_WAIT_MS;
    expect(await (await host.restart()).alertKinds()).toEqual(["throttle"]);
    for (const call of calls) await host.update(call, (before) => bodied(before, TOO_MANY));
    expect((await host.report(WEBSCRAPE)).incidents).toMatchObject([{ cause: "concurrency", count, limit: 5 }]);
    expect(host.alerts).toHaveLength(1);
  });

  test("an unread 429 joins the open incident", async () => {
    const host = await Host.open();
    await host.call(WEBSCRAPE, TOO_MANY);
    await host.call(WEBSCRAPE, { status: 429 });
    host.now += BODY_WAIT_MS;
    expect((await host.report(WEBSCRAPE)).incidents).toMatchObject([{ cause: "concurrency", count: 2 }]);
  });

  test("a relay's old burst is one incident, even behind twenty newer ones", async () => {
    const host = await Host.open();
    for (let count = 0; count < 21; count++) {
      host.now += HOUR_MS;
      await host.call(WEBSCRAPE, TOO_MANY);
    }
    for (const afterMs of [0, 500, 900]) await host.relay(WEBSCRAPE, TOO_MANY, START + afterMs);
    expect(incidentsOf((await host.engine.history()).days).at(-1)).toMatchObject({ count: 3 });
    expect((await host.report(WEBSCRAPE)).incidents).toHaveLength(20);
  });

  test.each([
    ["the laptop sleeps through a countdown", 8 * HOUR_MS],
    ["the clock steps back during one", -HOUR_MS],
  ])("nothing stale is said when %s", async (_, moveMs) => {
    const host = await Host.open();
    await host.call(WEBSCRAPE, LONG_WAIT);
    await host.reports();
    expect(host.nextAt).toBe(host.now + 300 * SECOND_MS);
    host.now += moveMs;
    const reports = await (await host.restart()).reports();
    expect([reports[0].status.level, await host.alertKinds()]).toEqual(["ok", ["throttle"]]);
    expect(host.nextAt).toBeGreaterThan(host.now);
  });
});

describe("no warning is missed", () => {
  const messagesOf = async (host) => (await host.reports()) && host.alerts.map(({ message }) => message);
  const BROKE = { status: 402, json: { error: "Empty", remainingCredits: 0 } };

  test.each([
    ["a snooze", (host, on) => host.edit(WEBSCRAPE, { snoozeMinutes: on ? 60 : 0 })],
    ["a switch", (host, on) => host.send({ type: "update-settings", alertsOff: on ? ["throttle"] : [] })],
  ])("an alert that %s held back starts no quiet time", async (_, silence) => {
    const host = await Host.open();
    await host.spend(WEBSCRAPE, 1);
    await silence(host, true);
    await host.call(WEBSCRAPE, TOO_MANY);
    expect(await host.alertKinds()).toEqual([]);
    await silence(host, false);
    await host.call(WEBSCRAPE, TOO_MANY);
    expect(await host.alertKinds()).toEqual(["throttle"]);
  });

  test("an alert that the browser did not show stays due", async () => {
    const host = await Host.open();
    await host.call(SERPEX, BROKE);
    for (const _ of [1, 2]) expect((await host.engine.report()).alerts.due).toHaveLength(1);
  });

  test("a balance that fell during a snooze is told when that ends", async () => {
    const host = await Host.open();
    await host.read(WEBSCRAPE, 10_000);
    await host.edit(WEBSCRAPE, { snoozeMinutes: 60 });
    await host.read(WEBSCRAPE, 30);
    expect(await messagesOf(host)).toEqual([]);
    while (host.alerts.length === 0 && host.now <= START + 61 * MINUTE_MS) {
      host.now = host.nextAt;
      await host.reports();
    }
    expect(await messagesOf(host)).toEqual([expect.stringMatching(/Low on credits: 30 left/)]);
  });

  test("a key first seen today that spends 1,000 in ten minutes is spending fast", async () => {
    const host = await Host.open();
    for (let minute = 0; minute < 10; minute++, host.now += MINUTE_MS) await host.spend(SCOUT, 100);
    expect(await messagesOf(host)).toEqual([expect.stringMatching(/Spending fast: 1,000/)]);
  });

  test.each([
    ["is told once", false, 1],
    ["is not told if it was topped up", true, 0],
  ])("a script that ran out of credits at night %s", async (_, wasToppedUp, count) => {
    const host = await Host.open();
    host.now += 8 * HOUR_MS;
    for (const hour of [1, 2, 3]) await host.relay(SERPEX, BROKE, START + hour * HOUR_MS);
    if (wasToppedUp) await host.relay(SERPEX, paid(SERPEX, 1), START + 4 * HOUR_MS);
    await host.reports();
    host.now += HOUR_MS;
    expect(await messagesOf(await host.restart())).toHaveLength(count);
  });

  test("a tracked key that was revoked is a warning, told once", async () => {
    const host = await Host.open();
    await host.read(SERPEX, 5_000);
    const tracking = { triedAt: host.now, failures: 1, error: "Serpex refused this key." };
    await host.apply({ type: "tracking", keyId: keyId(SERPEX), tracking });
    expect((await host.report(SERPEX)).status).toMatchObject({ level: "warning", kind: "tracking-stopped" });
    expect(await messagesOf(host)).toEqual([expect.stringMatching(/no longer read.*refused this key/)]);
  });

  test.each([
    [["lost", "lost", "lost"], ["no-reply"]],
    [["lost", "lost", "answered", "lost"], []],
    [["cancelled", "cancelled", "cancelled"], []],
  ])("calls that end as %j give the incidents %j", async (endings, causes) => {
    const host = await Host.open();
    for (const ending of endings) {
      const call = await host.begin(SERPEX);
      host.now += 30 * SECOND_MS;
      if (ending === "answered") await host.reply(call, paid(SERPEX, 1));
      else await host.record(withNoReply(call, host.now, ending));
    }
    expect((await host.report(SERPEX)).incidents.map(({ cause }) => cause)).toEqual(causes);
    expect(host.alerts).toHaveLength(causes.length);
  });

  test("a hidden account that runs out of credits is told", async () => {
    const host = await Host.open();
    await host.spend(SERPEX, 1);
    await host.edit(SERPEX, { hidden: true });
    await host.call(SERPEX, BROKE);
    expect(await host.alertKinds()).toEqual(["throttle"]);
  });
});

test("a stop is told once, wakes the host at midnight and lifts then; a resumption lasts for its day alone", async () => {
  const host = await Host.open();
  await host.spend(WEBSCRAPE, 5);
  await host.edit(WEBSCRAPE, { dailyBudget: 5, stopAtBudget: true });
  const midnight = Date.parse((await host.report(WEBSCRAPE)).stoppedUntil);
  await host.restart();
  expect([await host.alertKinds(), new Date(midnight).getHours()]).toEqual([["budget"], 0]);
  expect(host.nextAt).toBeLessThanOrEqual(midnight);

  host.now = midnight;
  expect(await host.report(WEBSCRAPE)).toMatchObject({ stoppedUntil: null, stoppedSites: [] });
  await host.spend(WEBSCRAPE, 5);
  await host.edit(WEBSCRAPE, { resumeToday: true });
  expect(await host.report(WEBSCRAPE)).toMatchObject({ stoppedUntil: null, stoppedSites: [] });
  host.now += DAY_MS;
  await host.spend(WEBSCRAPE, 5);
  expect((await host.report(WEBSCRAPE)).status.kind).toBe("stopped");
});

test("running out again after a top-up is told again, though no call went through in between", async () => {
  const host = await Host.open();
  const refused = { status: 402, json: { error: "No credits", remainingCredits: 0 } };
  await host.call(SERPEX, refused);
  expect(await host.alertKinds()).toEqual(["throttle"]);
  host.now += 3_600_000;
  await host.read(SERPEX, 5_000);
  await host.reports();
  host.now += 3_600_000;
  await host.call(SERPEX, refused);
  expect(await host.alertKinds()).toEqual(["throttle", "throttle"]);
});
