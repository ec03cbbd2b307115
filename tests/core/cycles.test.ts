import { describe, expect, test } from "vitest";
import { ACME_DEFINITION } from "../../sandbox/simulators/acme";
import { creditsOf } from "../../src/core/utilities/lists";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../src/core/utilities/time";
import { describeOutlook } from "../../src/core/words/account";
import { customerOf, many } from "./support/customer";
import { Host, START, WEBSCRAPE } from "./support/host";

const RENEWS_AT = "2027-01-20T09:30:00.000Z";
const onPlanOf3000 = (balance, terms = {}) =>
  customerOf("firecrawl", { balance, planCredits: 3_000, renewsAt: RENEWS_AT, ...terms });

function renew({ host, account }, lateMs = HOUR_MS) {
  host.now = Date.parse(account.terms.renewsAt) + lateMs;
  account.renew();
}

describe("the gauge", () => {
  test("one crawl of 400 on a plan of 3,000 is not low, before or after the renewal", async () => {
    const customer = await onPlanOf3000(3_000, { pagesPerPoll: 400 });
    const { host, call, read, card } = customer;
    await read();
    await call(`/v2/crawl/${(await call("/v2/crawl", { limit: 400 })).id}`);
    await read();
    expect(await card()).toMatchObject({ remaining: { credits: 2_600 }, allowance: 3_000, status: { kind: "ok" } });
    renew(customer);
    await read();
    expect(await card()).toMatchObject({ remaining: { credits: 3_000 }, allowance: 3_000, status: { kind: "ok" } });
    expect(host.alerts).toEqual([]);
  });

  test.each(["firecrawl", "tavily", "serpapi", "scrapingbee"])(
    "a first reading of 120 on %s's plan of 3,000 is low",
    async (id) => {
      const { read, card } = await customerOf(id, { balance: 120, planCredits: 3_000 });
      await read();
      expect(await card()).toMatchObject({ remaining: { credits: 120 }, allowance: 3_000, status: { kind: "low" } });
    },
  );

  test("after a pack of 50,000, the scale follows recharges of 2,000, and each low is told", async () => {
    const host = await Host.open();
    const kinds = [];
    for (const balance of [50_000, 300, 2_300, 300, 2_300]) {
      host.now += 20 * DAY_MS;
      await host.read(WEBSCRAPE, balance);
      const { status, allowance } = await host.report(WEBSCRAPE);
      kinds.push([status.kind === "low", allowance]);
    }
    expect(kinds.slice(1)).toEqual([
      [true, 50_000],
      [false, 2_300],
      [true, 2_300],
      [false, 2_300],
    ]);
    expect((await host.alertKinds()).filter((kind) => kind === "low-balance")).toHaveLength(2);
  });
});

describe("a renewal", () => {
  test("spends none of the 60,000 credits that lapse at it, also after a restore or months later", async () => {
    const customer = await onPlanOf3000(60_000);
    const { host, account, call, read, card } = customer;
    await read();
    for (let month = 1; month <= 3; month++) {
      account.topUp(60_000);
      await read();
      renew(customer);
      await call();
      await read();
      expect(await card()).toMatchObject({ spent: { elsewhere: 0 }, remaining: { credits: 2_999 } });
    }
    const other = await Host.open(host.now);
    await other.restore(await host.backup());
    expect(await other.csv()).toBe(await host.csv());
    expect((await host.views()).of(await card()).csv.ever).toMatchObject({ reported: 3, elsewhere: 0 });
  });

  test("is not mistaken for spend where the first reading after it still lags", async () => {
    const customer = await onPlanOf3000(60_000);
    const { host, account, read, card } = customer;
    await read();
    host.now = Date.parse(RENEWS_AT) - 100_000;
    account.terms.renewsAt = "2027-02-20T09:30:00.000Z";
    await read();
    account.topUp(-57_000);
    await read();
    expect(await card()).toMatchObject({ spent: { elsewhere: 0 }, remaining: { credits: 3_000 } });
  });

  test("that an upgrade has moved closes nothing", async () => {
    const { host, account, read, card } = await onPlanOf3000(3_000);
    await read();
    Object.assign(account.terms, { renewsAt: "2027-02-12T00:10:00.000Z" });
    await read();
    host.now = Date.parse(RENEWS_AT) + DAY_MS;
    account.spendElsewhere(100);
    await read();
    expect(await card()).toMatchObject({ spent: { elsewhere: 100 }, resetsAt: account.terms.renewsAt });
  });

  test("leaves the old balance unknown for good, with no alert", async () => {
    const customer = await onPlanOf3000(100);
    const { host, call, read, card } = customer;
    await read();
    expect(await host.alertKinds()).toEqual(["low-balance"]);
    renew(customer);
    for (let day = 0; day < 60; day += 3, host.now += 3 * DAY_MS) {
      await call();
      await host.tidy();
      expect(await card()).toMatchObject({ remaining: null, allowance: null, status: { kind: "ok" } });
    }
    expect(host.alerts).toHaveLength(1);
  });

  test("with a date and no hour is said to come today, and its lapse is no spend", async () => {
    const { host, account, call, read, card } = await customerOf("serpapi", { balance: 0, renewsAt: "2027-01-13" });
    await read();
    expect((await card()).status.advice).toBe("Slow down until the reset, or upgrade.");
    host.now = Date.parse("2027-01-13T03:00Z");
    await read();
    expect((await card()).status).toMatchObject({ headline: "Out of credits", advice: "The credits renew today." });
    await call();
    expect((await card()).status.advice).toBe("The credits renew today.");
    expect(describeOutlook(await card(), host.now)).toBe("Renews today");

    account.topUp(9_000);
    await read();
    host.now += 5 * HOUR_MS;
    account.renew();
    await read();
    expect(await card()).toMatchObject({
      spent: { elsewhere: 0 },
      remaining: { credits: 5_000 },
      status: { kind: "ok" },
      resetsAt: "2027-02-13T00:00:00.000Z",
      resetsToday: false,
    });
  });
});

describe("Tavily", () => {
  test("past its plan, paying as it goes, is in overage and told once", async () => {
    const { host, account, call, read, card } = await customerOf("tavily", { balance: 2, overageLimit: 10_000 });
    await read();
    await host.reports();
    for (const _ of [1, 2, 3, 4, 5]) await call();
    expect((await card()).status).toMatchObject({ kind: "overage", headline: "3 credits in overage" });
    account.spendElsewhere(40);
    await read();
    await host.restart();
    expect(await card()).toMatchObject({
      remaining: { credits: 0, source: "reported" },
      status: { kind: "overage" },
      overageCredits: account.overage,
      spent: { reported: 5, elsewhere: 40 },
    });
    expect(await host.alertKinds()).toEqual(["low-balance", "overage"]);
    expect(await host.rebuiltReports()).toEqual(await host.reports());

    account.renew();
    await read();
    expect(await card()).toMatchObject({ overageCredits: 0, remaining: { credits: 4_000 }, status: { kind: "ok" } });
  });

  test("gives a key what is left of its own limit, and setting that limit spends nothing", async () => {
    const { account, call, read, card } = await customerOf("tavily", { balance: 3_895 });
    await read();
    await call("/extract", { urls: many(475), include_usage: true });
    await read();
    account.terms.keyLimit = 100;
    await read();
    expect(await card()).toMatchObject({
      remaining: { credits: 5 },
      allowance: 100,
      status: { kind: "low" },
      spent: { reported: 95, elsewhere: 0 },
    });
  });

  test("throttles its usage call apart from the others", async () => {
    const { host, account, call, card } = await customerOf("tavily");
    for (let count = 0; count < 12; count++) await call("/usage");
    expect(account.books.refused).toBe(2);
    expect(await card()).toMatchObject({ status: { kind: "ok" }, incidents: [], remaining: { credits: 1_000 } });
    expect(host.alerts).toEqual([]);
  });
});

test("a 402 for one large crawl, with 2,400 left, is not enough for that call", async () => {
  const { host, call, read, card, check } = await onPlanOf3000(2_400);
  await read();
  await call("/v2/crawl", { limit: 10_000 });
  expect(await card()).toMatchObject({
    remaining: { credits: 2_400 },
    incidents: [{ headline: "Not enough for that call" }],
    status: { level: "warning", headline: "Not enough for that call" },
  });
  expect([host.alerts[0].message, (await check(100)).status]).toEqual([expect.stringMatching(/^Not enough/), 0]);
});

describe("a wrong plan", () => {
  async function with4400Left() {
    const customer = await customerOf("scout", { plan: "builder" });
    await customer.call("/search", { queries: many(1_100) });
    await customer.choose("builder");
    return customer;
  }

  test.each([
    [["scale"], "builder", undefined, 4_400],
    [["scale", "scale"], "builder", undefined, 4_400],
    [["scale"], "builder", false, 0],
    [[], "scale", undefined, 24_400],
    [[], "scale", true, 4_400],
  ])("after %j, 4400 typed and %s (corrected: %s), leaves %i", async (before, plan, corrected, credits) => {
    const { choose, type, card } = await with4400Left();
    for (const each of before) await choose(each);
    await type(4_400);
    await choose(plan, corrected);
    expect((await card()).remaining.credits).toBe(credits);
    if (credits === 4_400 && plan === "builder")
      expect(await card()).toMatchObject({ overageUsd: 0, spent: { elsewhere: 0 }, remaining: { source: "typed" } });
  });

  test("that was smaller is undone by choosing the right one again", async () => {
    const { choose, type, card } = await with4400Left();
    await type(1_000);
    await choose("free");
    await choose("builder");
    expect(await card()).toMatchObject({ remaining: { credits: 1_000 }, spent: { elsewhere: 3_400 } });
  });

  test("can be forgotten, which leaves a typed balance as typed", async () => {
    const { host, choose, type, card } = await with4400Left();
    await type(4_000);
    await host.apply({ type: "set-plan", account: (await card()).id, plan: null });
    expect(await card()).toMatchObject({
      plan: null,
      bill: null,
      spent: { elsewhere: 0 },
      remaining: { credits: 4_000 },
    });
    await choose("scale");
    expect(await card()).toMatchObject({ spent: { elsewhere: 20_400 }, remaining: { credits: 4_000 } });
  });

  test("is corrected for this month alone", async () => {
    const { host, choose, type } = await with4400Left();
    await choose("scale");
    await type(4_000);
    host.now += 25 * DAY_MS;
    const csv = await host.csv();
    await choose("builder");
    expect(await host.csv()).toBe(csv);
  });
});

describe("a balance that was typed over 400 days ago", () => {
  const ON_ACME = { provider: "acme", key: "acme_key_dddd", path: "/search" };

  async function after490Days() {
    const host = await Host.open();
    await host.send({ type: "add-provider", definition: ACME_DEFINITION });
    await host.call(ON_ACME, { json: { meta: { cost: 0 } } });
    await host.type(ON_ACME, 40_000);
    for (let week = 0; week < 70; week++) {
      host.now += 7 * DAY_MS;
      await host.call(ON_ACME, { json: { meta: { cost: week < 10 ? 1_470 : 5 } } });
      await host.tidy();
    }
    return host;
  }
  const figures = { remaining: { credits: 25_000, asOf: new Date(START + 30).toISOString() }, allowance: 40_000 };

  test("outlasts an update, a further typed slip and its removal", async () => {
    const host = await after490Days();
    expect(await host.report(ON_ACME)).toMatchObject(figures);
    host.options = { version: "next" };
    expect(await (await host.restart()).report(ON_ACME)).toMatchObject(figures);
    await host.type(ON_ACME, 7);
    const { id, typedBalances } = await host.report(ON_ACME);
    await host.send({ type: "remove-balance", account: id, balance: typedBalances[0].id });
    expect(await host.report(ON_ACME)).toMatchObject(figures);
  });

  test("outlasts the update from a release that carried nothing over", async () => {
    const host = await after490Days();
    await host.engine.save();
    const { keys, pools } = host.storage.tables;
    for (const [id, { carried: _, ...key }] of keys) keys.set(id, key);
    for (const [id, pool] of pools) pools.set(id, { ...pool, days: [Math.floor(START / DAY_MS), ...pool.days] });
    host.engine = undefined;
    host.options = { version: "next" };
    expect(await (await host.restart()).report(ON_ACME)).toMatchObject(figures);
  });

  test.each([false, true])(
    "comes whole out of a backup that is months old (its key is here already: %s)",
    async (isKnown) => {
      const host = await after490Days();
      const other = await Host.open(host.now + 90 * DAY_MS + MINUTE_MS);
      if (isKnown) {
        await other.send({ type: "add-provider", definition: ACME_DEFINITION });
        await other.call(ON_ACME, { json: { meta: { cost: 0 } } });
      }
      await other.restore(await host.backup());
      expect(await other.report(ON_ACME)).toMatchObject(figures);
      expect(await other.rebuiltReports()).toMatchObject([figures]);
      expect(creditsOf((await other.report(ON_ACME)).spent)).toBe(0);
    },
  );

  test("can still be removed", async () => {
    const host = await after490Days();
    const { id, typedBalances } = await host.report(ON_ACME);
    await host.send({ type: "remove-balance", account: id, balance: typedBalances[0].id });
    expect((await host.report(ON_ACME)).remaining).toBeNull();
  });
});
