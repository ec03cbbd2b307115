import { describe, expect, test } from "vitest";
import { iconOf } from "../../src/core/figures/accounts";
import { withNoReply } from "../../src/core/records/outcome";
import { DAY_MS, HOUR_MS, SECOND_MS } from "../../src/core/utilities/time";
import { customerOf, many } from "./support/customer";
import { providerById, sentAs } from "./support/host";

const MARCH = Date.parse("2027-03-01T00:00Z");
const PAGE = { url: "https://example.com" };

async function customer(provider, terms = {}, at = MARCH) {
  const all = await customerOf(provider, terms, at);
  const { host, account, answer, call } = all;
  await call();
  return {
    ...all,
    stopAt: (dailyBudget) => host.edit({ provider, key: account.key }, { dailyBudget, stopAtBudget: true }),
    poll: (path) => call(path, undefined, { method: "GET" }),
    async giveUp(count, { request = () => account.request(), isBilled = true } = {}) {
      for (let sent = 0; sent < count; sent++) {
        host.now += 20 * SECOND_MS;
        const asked = request();
        const begun = await host.record(sentAs(asked, host.now, "shop.test"));
        if (isBilled) await answer(asked);
        await host.record(withNoReply(begun, host.now + 10, "cancelled"));
        host.now += 20;
      }
    },
  };
}

describe("a stop", () => {
  test("counts calls with no reply, through a restart and until midnight", async () => {
    const { host, card, stopAt, giveUp } = await customer("serpex");
    await stopAt(60);
    await giveUp(58);
    expect(await card()).toMatchObject({ stop: { room: 1 }, stoppedUntil: null });
    await giveUp(1);
    await host.restart();
    const stopped = await card();
    expect(stopped).toMatchObject({ spentToday: 1, stop: { unpricedCredits: 59 }, stoppedSites: ["shop.test"] });
    expect(await host.alertKinds()).toEqual(["budget"]);
    host.now = Date.parse(stopped.stoppedUntil);
    expect(await card()).toMatchObject({ stop: { room: 60 }, stoppedUntil: null });
  });

  test("counts each of them once, beside falls that came before and after", async () => {
    const { account, call, card, stopAt, giveUp } = await customer("webscrape");
    await stopAt(100);
    account.spendElsewhere(45);
    for (let round = 0; round < 12; round++) {
      await call();
      await giveUp(3);
      expect((await card()).stop.room).toBe(100 - 45 - account.books.spent);
    }
  });

  test("lifts once a balance shows that they were not billed", async () => {
    const { read, card, stopAt, giveUp } = await customer("webscrape");
    await stopAt(10);
    await giveUp(10, { isBilled: false });
    expect((await card()).stoppedSites).toEqual(["shop.test"]);
    await read();
    expect(await card()).toMatchObject({ stop: { room: 9 }, stoppedUntil: null });
  });

  test("counts them once when a balance that may lag shows them at once", async () => {
    const { host, account, answer, read, card, stopAt, giveUp } = await customer("serpex");
    await read();
    await stopAt(10);
    await giveUp(4);
    const { json } = await answer(account.request(providerById("serpex").usage.path));
    await host.reading({ provider: "serpex", key: account.key }, json, { from: host.now, to: host.now + 10 });
    host.now += HOUR_MS;
    expect((await card()).stop.room).toBe(10 - account.books.spent);
  });

  test("holds no more than a request's limit, and nothing for a session that has none", async () => {
    const tavily = await customer("tavily");
    await tavily.stopAt(1_000);
    await tavily.call("/crawl", { ...PAGE, limit: 500, include_usage: true });
    await tavily.call("/crawl", { ...PAGE, limit: 5 });
    expect((await tavily.card()).stop.unpricedCredits).toBeLessThanOrEqual(3);

    const { call, card, stopAt } = await customer("firecrawl");
    await stopAt(20);
    for (let sent = 0; sent < 25; sent++) await call("/v2/scrape/abc123/interact", {});
    expect(await card()).toMatchObject({ calls: 26, stoppedUntil: null });
  });

  test("takes calls with no listed price at their endpoint's last cost", async () => {
    const { account, call, card, stopAt, giveUp } = await customer("scout");
    await stopAt(100);
    await call("/page/markdown", PAGE);
    await giveUp(2, { request: () => account.request("/page/markdown", PAGE) });
    await call("/page/markdown", PAGE, { isRead: false });
    expect([account.books.spent, (await card()).stop.room]).toEqual([13, 87]);
  });

  test("holds a job's price or limit until the job is seen to end", async () => {
    const { account, call, poll, card, stopAt } = await customer("firecrawl", { balance: 3_000 });
    await stopAt(1_000);
    const batch = await call("/v2/batch/scrape", { urls: many(500) });
    await poll(`/v2/batch/scrape/${batch.id}`);
    const crawl = await call("/v2/crawl", { ...PAGE, limit: 100 });
    expect(await card()).toMatchObject({ spentToday: 2, stop: { room: 399 } });
    await call(`/v2/crawl/${crawl.id}`, undefined, { method: "DELETE" });
    await poll(`/v2/crawl/${crawl.id}`);
    account.finishJobs();
    await poll(`/v2/batch/scrape/${batch.id}`);
    expect((await card()).stop).toMatchObject({ room: 1_000 - account.books.spent, unpricedCredits: 0 });
  });
});

test("many replies that could not be read take the tick away", async () => {
  const { host, call, choose, type, card } = await customer("scout", { plan: "builder" });
  await choose("builder");
  for (let day = 0; day < 16; day++) {
    for (let sent = 0; sent < 5; sent++) await call();
    host.now += DAY_MS;
  }
  await call("/page/markdown", PAGE);
  await type();
  await call("/page/markdown", PAGE, { isRead: false });
  expect(iconOf(await card())).toBe("ok");
  for (let sent = 0; sent < 100; sent++) await call("/page/markdown", PAGE, { isRead: false });
  expect([iconOf(await card()), (await card()).unknownSpend]).toEqual([expect.not.stringMatching("ok"), "unpriced"]);
});

test("a cancelled batch costs what the next balance shows", async () => {
  const { account, call, read, card, stopAt } = await customer("firecrawl", { balance: 3_000 });
  await read();
  await stopAt(600);
  const { id } = await call("/v2/batch/scrape", { urls: many(2_500) });
  await call(`/v2/batch/scrape/${id}`, undefined, { method: "DELETE" });
  expect(await card()).toMatchObject({ spentToday: 1, unknownSpend: "job", stop: { unpricedCredits: 2_500 } });
  await read();
  expect(await card()).toMatchObject({
    stoppedUntil: null,
    spentToday: account.books.spent,
    remaining: { credits: account.balance },
  });
});

describe("a look at a job that ended long ago", () => {
  test("spends nothing today, and explains the fall of its own day", async () => {
    const { host, account, call, poll, read, card, stopAt } = await customer("firecrawl", { balance: 3_000 });
    await read();
    const { id } = await call("/v2/crawl", { ...PAGE, limit: 800 });
    account.finishJobs();
    await read();
    host.now += 3 * DAY_MS;
    await read();
    await stopAt(100);
    await poll(`/v2/crawl/${id}`);
    const { dailySpend, spent, remaining, stoppedUntil } = await card();
    expect([dailySpend.slice(-4), spent.elsewhere, remaining.credits, stoppedUntil]).toEqual([
      [801, 0, 0, 0],
      0,
      account.balance,
      null,
    ]);
  });

  test("counts it once, if readings showed it going on for over a day", async () => {
    const { host, account, answer, call, poll, read, card } = await customer("firecrawl", {
      balance: 3_000,
      jobSteps: 40,
    });
    await read();
    const path = `/v2/crawl/${(await call("/v2/crawl", { ...PAGE, limit: 400 })).id}`;
    for (let hour = 0; hour < 40; hour++) {
      await answer({ ...account.request(path), method: "GET" });
      host.now += HOUR_MS;
      await read();
    }
    account.finishJobs();
    await poll(path);
    expect([(await card()).spent, await host.topUps()]).toEqual([
      { reported: account.books.spent, estimated: 0, elsewhere: 0 },
      [],
    ]);
  });

  async function scoutTask(steps, terms, at, isPlanChosen = true) {
    const all = await customer("scout", { ...terms, jobSteps: steps }, at);
    if (isPlanChosen) await all.choose(terms.plan);
    const path = `/tasks/runs/${(await all.call("/task", {})).task_id}`;
    for (let step = 0; step < steps; step++) await all.answer(all.account.request(path));
    return { ...all, look: () => all.call(path) };
  }

  test.each([
    ["an hour on", HOUR_MS, true],
    ["two days on", 2 * DAY_MS, true],
    ["an hour on, with no plan chosen", HOUR_MS, false],
    ["two days on, with no plan chosen", 2 * DAY_MS, false],
  ])("takes nothing from a balance typed after its end, %s", async (_, laterMs, isPlanChosen) => {
    const { host, account, type, look, card } = await scoutTask(400, { plan: "builder" }, MARCH, isPlanChosen);
    host.now += HOUR_MS;
    await type();
    host.now += laterMs;
    await look();
    // The balance may as well have been typed before the job's spend, and have shown a script's.
    expect((await card()).remaining).toMatchObject({ credits: account.balance, atMost: true });
  });

  test("takes nothing from the next month", async () => {
    const { host, look, card } = await scoutTask(1_300, { plan: "free" }, MARCH - 3 * DAY_MS);
    host.now = MARCH + 2 * DAY_MS;
    await look();
    expect(await card()).toMatchObject({ spentToday: 0, remaining: { credits: 1_500 } });
  });
});
