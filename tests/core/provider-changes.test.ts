import { expect, test } from "vitest";
import { statusTable } from "../../src/command/cli/status";
import { DAY_MS } from "../../src/core/utilities/time";
import { describeChange } from "../../src/core/words/account";
import { customerOf, many } from "./support/customer";
import { finished, Host, headed, SCOUT, sent, WEBSCRAPE } from "./support/host";

const noticesOf = async (host) => (await host.figures()).changes.map(describeChange);
const UNREAD = { isRead: false };

test("where replies keep reporting another cost, later estimates follow them, and follow them back", async () => {
  const { host, account, call, card } = await customerOf("firecrawl");
  await call(undefined, undefined, UNREAD);
  account.terms.priceFactor = 10;
  for (const _ of [1, 2]) await call();
  expect(await noticesOf(host)).toEqual([]);
  await call();
  await host.restart();
  await call(undefined, undefined, UNREAD);
  await call("/v2/scrape", { url: "https://example.com/", formats: ["json"] }, UNREAD);
  expect((await card()).spent).toEqual({ reported: 30, estimated: 1 + 10 + 50, elsewhere: 0 });
  expect(account.books.spent).toBe(91);
  expect(await noticesOf(host)).toEqual([
    expect.stringMatching(/POST \/v2\/scrape report 10 credits where the price list says 1\./),
  ]);
  expect(await host.reportsInAnotherOrder(1)).toEqual(await host.reports());

  account.terms.priceFactor = 1;
  for (const _ of [1, 2, 3]) await call();
  await call(undefined, undefined, UNREAD);
  expect([(await card()).spent.estimated, await noticesOf(host)]).toEqual([62, []]);
});

test("a script's replies teach a page's estimates, and its own calls keep the price that their relay gave", async () => {
  const host = await Host.open();
  const replies = [...Array(3).fill({ json: { credits_used: 4 } }), {}];
  const calls = replies.map((reply) => ({ ...finished(WEBSCRAPE, reply), journal: "theirs" }));
  await host.takeJournal({ journal: "ours", cursor: 4, calls });
  await host.call(WEBSCRAPE, {});
  expect((await host.report(WEBSCRAPE)).spent).toMatchObject({ reported: 12, estimated: 1 + 4 });
  expect((await host.stored()).calls.slice(0, 4)).toMatchObject(Array(4).fill({ journal: "ours", source: "theirs" }));
});

test("one dear call, free repeats, and credits that fall due now and then change no estimate", async () => {
  const { host, call } = await customerOf("tavily");
  for (let count = 0; count < 10; count++) await call("/extract", { urls: many(4), include_usage: true });
  for (const credits of [1, 40, 1, 0, 0, 0, 0]) await host.spend(WEBSCRAPE, credits);
  expect(await noticesOf(host)).toEqual([]);
});

test("an endpoint whose replies stop naming a cost is named, until one names it again", async () => {
  const host = await Host.open();
  await host.spend(WEBSCRAPE, 1);
  for (const _ of [1, 2, 3]) await host.call(WEBSCRAPE, {});
  expect(await noticesOf(host)).toEqual([]);
  for (const _ of [1, 2, 3]) await host.call(WEBSCRAPE, { json: { usage: { credits: 1 } } });
  const report = {
    ...(await host.figures()),
    caps: [],
    guarded: [],
    problems: [],
    generatedAt: new Date(host.now).toISOString(),
  };
  expect(statusTable(report)).toContain("webscrape.ai's replies to POST /scrape have stopped naming a cost.");
  await host.spend(WEBSCRAPE, 1);
  expect(await noticesOf(host)).toEqual([]);
});

test("a call that does not ask Tavily for its cost is not missing one", async () => {
  const { host, call } = await customerOf("tavily");
  await call();
  for (let count = 0; count < 5; count++) await call("/search", { query: "shoes" });
  expect(await noticesOf(host)).toEqual([]);
});

test("an unknown endpoint is named by its first word for 30 days, unless it failed", async () => {
  const host = await Host.open();
  await host.call({ ...SCOUT, path: "/people/ada-lovelace" }, { json: { credits: 9 } });
  await host.call({ ...SCOUT, path: "/serch" }, { status: 404, json: { detail: "Not Found" } });
  expect(await noticesOf(host)).toEqual([expect.stringMatching(/^Scout's POST \/people\/… is not an endpoint/)]);
  expect(JSON.stringify(await host.stored())).not.toMatch(/lovelace|serch/);
  host.now += 31 * DAY_MS;
  expect(await noticesOf(host)).toEqual([]);
});

test("no call holds a word of an unknown path before it has succeeded", () => {
  const call = sent({ ...SCOUT, path: "/secret-plans" });
  expect(JSON.stringify([call, headed(call, { status: 404 })])).not.toContain("secret");
  expect(headed(call, { status: 200 }).unlisted).toBe("POST /secret-plans");
});
