import fc from "fast-check";
import { expect, test } from "vitest";
import { creditsOf } from "../../src/core/utilities/lists";
import { DAY_MS, HOUR_MS, localDayStart, MINUTE_MS } from "../../src/core/utilities/time";
import { customerOf, many } from "./support/customer";
import { Host, START, sentAs } from "./support/host";

const firecrawl = (terms = {}, at = START) => customerOf("firecrawl", { balance: 9_000, ...terms }, at);

test.each([true, false])(
  "a batch of 500 that a webhook delivers costs 500, whether its reply was read (%s) or not",
  async (isRead) => {
    const { host, account, call, read, card } = await firecrawl();
    await read();
    await call("/v2/batch/scrape", { urls: many(500) }, { isRead });
    await read();
    host.now += HOUR_MS;
    account.finishJobs();
    for (const waitMs of [0, 2 * DAY_MS]) {
      host.now += waitMs;
      await read();
      expect(await card()).toMatchObject({
        spent: { estimated: account.books.spent, elsewhere: 0 },
        unpricedCalls: 0,
        remaining: { credits: 8_500, source: "reported" },
      });
    }
    expect(await host.topUps()).toEqual([]);
  },
);

test("a defined job with a price costs that price, once", async () => {
  const host = await Host.open();
  const definition = {
    id: "maps",
    name: "Maps",
    base: "https://api.maps.test",
    jobs: { id: "id", status: "state", ended: ["done"] },
    endpoints: [{ route: "POST /renders", price: 500, startsJob: "render" }],
  };
  await host.send({ type: "add-provider", definition });
  const provider = (await host.engine.watching()).providers.at(-1);
  const request = { url: "https://api.maps.test/renders", method: "POST", headers: { authorization: "maps_key_1" } };
  const start = await host.record(sentAs(request, host.now, "shop.test", provider));
  const key = { provider: "maps", key: "maps_key_1" };
  host.now -= 20;
  await host.type(key, 2_000);
  host.now += 20;
  await host.reply(start, { status: 202, json: { id: "render-1", state: "queued" } }, provider);
  host.now += HOUR_MS;
  await host.type(key, 1_500);
  expect(await host.report(key)).toMatchObject({
    spent: { estimated: 500, elsewhere: 0 },
    remaining: { credits: 1_500 },
  });
});

test("a crawl's cost falls on the day on which it was seen to grow, and alerts then", async () => {
  const { host, account, call, card } = await firecrawl(
    { pagesPerPoll: 100 },
    localDayStart(START, 1) - 10 * MINUTE_MS,
  );
  const { id } = await call("/v2/crawl", { limit: 4_100 });
  await host.send({ type: "update-account", account: (await card()).id, dailyBudget: 1_000 });
  await call(`/v2/crawl/${id}`);
  account.terms.pagesPerPoll = 2_000;
  for (const _ of [1, 2]) {
    host.now += 15 * MINUTE_MS;
    await call(`/v2/crawl/${id}`);
  }
  const { spentToday, dailySpend, spent } = await card();
  expect([dailySpend.at(-2), spentToday, spent.reported]).toEqual([100, 4_000, account.books.spent]);
  expect(await host.alertKinds()).toEqual(["runaway", "budget"]);

  const [csv, backup] = [await host.csv(), await host.backup()];
  expect(csv).not.toMatch(/GET \/v2\/crawl\/\{id\},.*2000/);
  host.now += 13 * DAY_MS;
  for (const _ of [1, 2, 3]) {
    host.now += 10 * DAY_MS;
    await host.tidy();
  }
  await host.restore(backup);
  expect([(await host.stored()).calls, await host.csv()]).toEqual([[], csv]);
});

test("a Scout job that works across the month's end draws on each month's allowance", async () => {
  const { host, call, choose, card } = await customerOf("scout", { jobSteps: 5 }, Date.parse("2027-01-31T23:50Z"));
  const { task_id } = await call("/task", {});
  await choose("free");
  await call(`/tasks/${task_id}`);
  await card();
  host.now += DAY_MS;
  for (const _ of [1, 2, 3, 4]) await call(`/tasks/${task_id}`);
  expect(await card()).toMatchObject({ spent: { reported: 4 }, remaining: { credits: 1_496 } });
  await call();
  expect(await card()).toMatchObject({ spent: { reported: 5 }, remaining: { credits: 1_495 } });
});

test("a batch that is added to costs its joint total", async () => {
  const { account, call, card } = await firecrawl({ pagesPerPoll: 50 });
  const { id } = await call("/v2/batch/scrape", { urls: many(10), formats: ["json"] });
  await call("/v2/batch/scrape", { urls: many(20), formats: ["json"], appendToId: id });
  expect((await card()).spent).toEqual({ reported: 0, estimated: 150, elsewhere: 0 });
  await call(`/v2/batch/scrape/${id}`);
  expect(await card()).toMatchObject({ spent: { reported: account.books.spent, estimated: 0 }, unpricedCalls: 0 });
  expect(account.books.spent).toBe(150);
});

test("a cancelled crawl has cost at least its last poll's total, and a browser session what its end says", async () => {
  const { host, account, call, card } = await firecrawl({ pagesPerPoll: 7 });
  const crawl = await call("/v2/crawl", { limit: 100 });
  await call(`/v2/crawl/${crawl.id}`);
  await call(`/v2/crawl/${crawl.id}`, undefined, { method: "DELETE" });
  const session = await call("/v2/browser", {});
  expect(await card()).toMatchObject({ spent: { reported: 7 }, unpricedCalls: 2 });
  host.now += 4.5 * MINUTE_MS;
  await call(`/v2/browser/${session.id}`, undefined, { method: "DELETE" });
  expect(await card()).toMatchObject({ spent: { reported: account.books.spent }, unpricedCalls: 1 });
  expect(account.books.spent).toBe(17);
});

test("a job's days come out the same in whatever order its calls arrive", async () => {
  const property = fc.asyncProperty(
    fc.array(fc.nat(20), { minLength: 1, maxLength: 6 }),
    fc.nat(),
    async (hours, seed) => {
      const { host, account, call, card } = await firecrawl({ pagesPerPoll: 30 });
      const { id } = await call("/v2/crawl", { limit: 100 });
      for (const waitHours of hours) {
        host.now += waitHours * HOUR_MS;
        await call(`/v2/crawl/${id}`);
      }
      expect(creditsOf((await card()).spent)).toBe(account.books.spent);
      expect(await host.reportsInAnotherOrder(seed)).toEqual(await host.reports());
    },
  );
  await fc.assert(property, { seed: 20, numRuns: 40 });
});
