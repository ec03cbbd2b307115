import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { call, inEachBrowser, watchConsole } from "./support";
import { expectAccount, openLocalPage, settle, spent } from "./support/capture";

const MEGABYTE = 1024 * 1024;
const JSON_TYPE = { "content-type": "application/json" };

/** Replies to a call whose list price is 3. */
const UNREADABLE = {
  "a cost that is text": { json: { credits_used: "seven" } },
  "a negative cost": { json: { credits_used: -7 } },
  "a cost over 1,000,000": { json: { credits_used: 1_000_001 } },
  "a cost that is null": { json: { credits_used: null } },
  "a cost that is an object": { json: { credits_used: { total: 7 } } },
  "a cost too large for a number": { body: '{"credits_used":1e999}', headers: JSON_TYPE },
  "a cost only inside the scraped data": { json: { data: { credits_used: 900, credits_remaining: 1 } } },
  "a cost only under __proto__": { body: '{"__proto__":{"credits_used":7}}', headers: JSON_TYPE },
  "JSON that stops short": { body: '{"credits_used":7,"data":{"html":"<p>', headers: JSON_TYPE },
  HTML: { body: '<p>"credits_used":7</p>', headers: { "content-type": "text/html" } },
  "an empty body": { body: "" },
  null: { json: null },
  "a list": { json: [{ credits_used: 7 }] },
  "deep nesting": { body: "[".repeat(100_000), headers: JSON_TYPE },
};

const WRONG_MESSAGES = [
  null,
  7,
  "report",
  [],
  {},
  { type: "no-such-message" },
  { type: "constructor" },
  { type: "set-plan" },
  { type: "set-plan", account: "nobody", plan: "free" },
  { type: "set-balance", account: 1, credits: {} },
  { type: "track", provider: "nobody", key: "k" },
  { type: "export", format: "pdf" },
  { type: "restore", text: "{" },
  { type: "pair", link: 7 },
];

inEachBrowser("odd replies", (world) => {
  async function scrapeAnswered(reply) {
    const account = world.sandbox.webscrape.createAccount();
    world.sandbox.webscrape.script(reply);
    const page = await openLocalPage(world);
    return { account, page, request: account.request("/scrape", { stealth: true }), messages: watchConsole(page) };
  }

  const ESTIMATED = { calls: 1, unpricedCalls: 0, spent: spent(0, 3), remaining: null, incidents: [] };

  test.each(Object.entries(UNREADABLE))("%s gives the price list's estimate", async (_, reply) => {
    const { account, page, request, messages } = await scrapeAnswered(reply);
    expect((await call(page, request)).text).toBe(reply.body ?? JSON.stringify(reply.json));
    await settle(world, page);
    await expectAccount(world, account, ESTIMATED);
    expect(messages).toEqual([]);
  });

  test("json() of a malformed body fails in the page as it always would", async () => {
    const { account, page, request, messages } = await scrapeAnswered({ body: "{oops", headers: JSON_TYPE });
    const read = (request) => fetch(request.url, request).then((reply) => reply.json().catch((error) => error.name));
    expect(await page.evaluate(read, request)).toBe("SyntaxError");
    await settle(world, page);
    await expectAccount(world, account, ESTIMATED);
    expect(messages).toEqual([]);
  });

  test.each([
    ["at once", 0, { "content-length": "500" }],
    ["at once, with no length given,", 0, {}],
    ["after a stall", 4_000, { "content-length": "500" }],
  ])(
    "a connection that breaks in the body %s fails in the page, and gives the estimate",
    async (_, stallMs, length) => {
      const { webscrape } = world.sandbox;
      const account = webscrape.createAccount();
      const stall = expectAccount(world, account, { spent: spent(0, 3) }).then(() => sleep(stallMs));
      webscrape.script({
        chunks: ['{"credits_used":7,"data":"', stall],
        cutOff: true,
        headers: { ...JSON_TYPE, ...length },
      });
      const page = await openLocalPage(world);
      expect((await call(page, account.request("/scrape", { stealth: true }))).status).toBe(0);
      await settle(world, page);
      await expectAccount(world, account, ESTIMATED);
    },
  );

  test("credits_used in the scraped data is ignored", async () => {
    const data = { credits_used: 900, credits_remaining: 1, html: '"credits_used":900,' };
    const { account, page, request } = await scrapeAnswered({
      json: { data, credits_used: 2, credits_remaining: 40, more: data },
    });
    await call(page, request);
    await expectAccount(world, account, { calls: 1, spent: spent(2), remaining: { credits: 40 } });
  });

  test.each(["gzip", "br"])("a reply in %s is reported, with a clean console", async (encoding) => {
    const json = { data: { html: "é€😀".repeat(50_000) }, credits_used: 2, credits_remaining: 40 };
    const { account, page, request, messages } = await scrapeAnswered({ json, encoding });
    expect((await call(page, request)).json).toEqual(json);
    await expectAccount(world, account, { calls: 1, spent: spent(2), remaining: { credits: 40 } });
    expect(messages).toEqual([]);
  });

  test.each([
    [5, "reported", spent(2)],
    [33, "left unread and estimated", spent(0, 3)],
  ])("a reply of %i MB reaches the page whole, and is %s", async (megabytes, _, figures) => {
    const body = JSON.stringify({ data: { html: "x".repeat(megabytes * MEGABYTE) }, credits_used: 2 });
    const { account, page, request } = await scrapeAnswered({ body, headers: JSON_TYPE });
    const length = await page.evaluate(
      async (request) => (await (await fetch(request.url, request)).text()).length,
      request,
    );
    expect(length).toBe(body.length);
    await settle(world, page);
    await expectAccount(world, account, { calls: 1, spent: figures });
  });

  test("a message of the wrong shape gets an error and changes nothing", async () => {
    const account = world.sandbox.scout.createAccount();
    await call(await openLocalPage(world), account.request());
    await expectAccount(world, account, { spent: spent(1) });
    const state = async () => {
      const { accounts, settings, relay, problems } = await world.extension.report();
      return { accounts: accounts.map(({ pressure, ...kept }) => kept), settings, relay, problems };
    };
    const before = await state();
    const { id } = before.accounts[0];
    const aboutIt = [
      { type: "set-plan", account: id, plan: "platinum" },
      { type: "set-balance", account: id, credits: -5 },
    ];
    for (const message of [...WRONG_MESSAGES, ...aboutIt]) {
      expect(await world.extension.sendRaw(message), JSON.stringify(message)).toEqual({ error: expect.any(String) });
    }
    expect(await state()).toEqual(before);
  });
});
