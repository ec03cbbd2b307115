import { expect, test } from "vitest";
import { APIS, call, callAtOnce, callInTurn, inEachBrowser, startCall } from "./support";
import { accountsOf, expectAccount, holdNext, openLocalPage, settle, spent, times } from "./support/capture";
import { allFacts, openDetails, sees } from "./ui-support";

inEachBrowser("counting", (world) => {
  const received = (api, count) => expect.poll(() => api.requests.length).toBe(count);

  test("two identical calls at once, with no request id, are 2 calls", async () => {
    const account = world.sandbox.scout.createAccount({ latencyMs: 50 });
    const request = account.request();
    await callAtOnce(await openLocalPage(world), [request, request]);
    await expectAccount(world, account, { calls: 2, spent: spent(2) });
  });

  test("a preflight is no call", async () => {
    const account = world.sandbox.serpex.createAccount();
    await call(await openLocalPage(world), account.request());
    expect(world.sandbox.serpex.preflights).toBe(1);
    await expect.poll(() => accountsOf(world, "serpex")).toMatchObject([{ calls: 1, spent: spent(1) }]);
  });

  test("a cache hit is no call", async () => {
    const { serpex } = world.sandbox;
    const account = serpex.createAccount();
    serpex.script(async (request) => ({
      ...(await serpex.simulate(request)),
      headers: { "cache-control": "max-age=600" },
    }));
    const page = await openLocalPage(world);
    const replies = await callInTurn(
      page,
      times(3, () => account.request("/search?q=cached")),
    );
    expect(replies.map(({ status }) => status)).toEqual([200, 200, 200]);
    expect(serpex.requests).toHaveLength(1);
    await settle(world, page);
    await expect
      .poll(() => accountsOf(world, "serpex"))
      .toMatchObject([{ calls: 1, unpricedCalls: 0, spent: spent(1) }]);
  });

  test.each(["/health", "/v10/scrape", "/docs/v1/scrape"])("%s, outside the API's base, is no call", async (path) => {
    const page = await openLocalPage(world);
    const request = world.sandbox.webscrape.createAccount().request();
    expect((await call(page, { ...request, url: APIS.webscrape.origin + path })).status).toBe(404);
    await settle(world, page);
    expect(await accountsOf(world, "webscrape")).toEqual([]);
  });

  const NEVER_SENT = {
    "its preflight is refused": { cors: false, options: "{}" },
    "it was aborted beforehand": { options: "{ signal: AbortSignal.abort() }" },
    "the page's policy forbids it": { options: "{}", policy: `connect-src ${APIS.scout.origin}` },
  };

  test.each(Object.entries(NEVER_SENT))("a request is no call if %s", async (_, { cors = true, options, policy }) => {
    const { webscrape } = world.sandbox;
    webscrape.cors = cors;
    const headers = policy ? { "content-security-policy": policy } : {};
    const page = await openLocalPage(world, { "/": { body: "<!doctype html>", headers } });
    const request = webscrape.createAccount().request();
    const sending = `fetch("${request.url}", { ...${JSON.stringify(request)}, ...${options} })`;
    expect(await page.evaluate(`${sending}.then(() => "sent", () => "failed")`)).toBe("failed");
    await settle(world, page);
    expect(webscrape.requests).toEqual([]);
    expect(await accountsOf(world, "webscrape")).toEqual([]);
  });

  test("replies that overlap and arrive with 98, 96, 99, 97 left leave 96", async () => {
    const { webscrape } = world.sandbox;
    const account = webscrape.createAccount({ balance: 100 });
    const page = await openLocalPage(world);
    const gates = new Map();
    for (const left of [99, 98, 97, 96]) {
      gates.set(left, holdNext(webscrape));
      await startCall(page, account.request());
      await received(webscrape, gates.size);
    }
    for (const [index, left] of [98, 96, 99, 97].entries()) {
      gates.get(left).open();
      await expectAccount(world, account, { spent: { reported: index + 1 } });
    }
    await expectAccount(world, account, { calls: 4, spent: spent(4), remaining: { credits: 96, source: "reported" } });
    // A full gauge is the first balance seen. A top-up would have moved it to 99 or 97.
    expect((await world.extension.accountOf(account)).allowance).toBe(98);
  });

  test.each(["scout", "webscrape", "serpex"])("a late reply from %s goes to the key that asked", async (provider) => {
    const api = world.sandbox[provider];
    const [slow, quick] = [api.createAccount({ balance: 700 }), api.createAccount({ balance: 300 })];
    const [path, body] = {
      scout: ["/search", { queries: ["a", "b", "c"] }],
      webscrape: ["/scrape", { stealth: true }],
      serpex: ["/search", { q: "a", include_content: true }],
    }[provider];
    const page = await openLocalPage(world);
    const held = holdNext(api);
    await startCall(page, slow.request(path, body));
    await received(api, 1);
    await call(page, quick.request());
    await expectAccount(world, quick, { calls: 1, spent: spent(1) });
    held.open();
    await expectAccount(world, slow, { calls: 1, spent: spent(3) });
    await expectAccount(world, quick, { calls: 1, spent: spent(1) });
    expect(await accountsOf(world, provider)).toHaveLength(2);
  });

  test.each([
    ["completes costs 8, once", "shop", 8],
    ["fails costs 0", "unreachable", 0],
  ])("a SmartBrowse run that %s", async (_, recipe, credits) => {
    const account = world.sandbox.webscrape.createAccount({ balance: 100, jobSteps: 4 });
    const page = await openLocalPage(world);
    const started = await call(page, account.request(`/smartbrowse/recipes/${recipe}/run`, {}));
    const poll = account.request(`/smartbrowse/runs/${started.json.data.run_id}`);
    const figures = { unpricedCalls: 0, spent: spent(credits), remaining: { credits: 100 - credits } };
    await callInTurn(
      page,
      times(5, () => poll),
    );
    await expectAccount(world, account, { calls: 6, ...figures });
    await call(page, poll);
    await expectAccount(world, account, { calls: 7, ...figures });
  });

  test("a Scout job whose replies, by task id and by run id, show 1, 3, 6, 6 costs 6", async () => {
    const { scout } = world.sandbox;
    const account = scout.createAccount();
    scout.script(
      { json: { task_id: "T", run_id: "R", status: "queued", credits: 1 } },
      { json: { task_id: "T", status: "running", credits: 3 } },
      { json: { run_id: "R", status: "completed", credits: 6 } },
      { json: { task_id: "T", status: "completed", credits: 6 } },
    );
    const polls = ["/tasks/T", "/tasks/runs/R", "/tasks/T"].map((path) => account.request(path));
    const page = await openLocalPage(world);
    await callInTurn(page, [account.request("/task", {}), ...polls]);
    await settle(world, page);
    await expectAccount(world, account, { calls: 4, unpricedCalls: 0, spent: spent(6) });
  });

  test.each([
    ["scout", "/tasks/T", { task_id: "T", status: "completed", credits: 6 }],
    [
      "webscrape",
      "/smartbrowse/runs/R",
      { data: { id: "R", run_status: "completed", credits_used: 8 }, credits_used: 0 },
    ],
  ])("a poll of a %s job whose start was never seen is no spend", async (provider, path, json) => {
    const account = world.sandbox[provider].createAccount();
    world.sandbox[provider].script({ json });
    const page = await openLocalPage(world);
    await call(page, account.request(path));
    await settle(world, page);
    await expectAccount(world, account, { calls: 1, unpricedCalls: 0, spent: spent(0) });
  });

  test("an endpoint with no known price is unpriced, unless its reply has a cost", async () => {
    const account = world.sandbox.scout.createAccount();
    world.sandbox.scout.script({ json: { answer: "…" } }, { json: {} });
    const paths = ["/ai-query", "/never-heard-of", "/company"];
    await callInTurn(
      await openLocalPage(world),
      paths.map((path) => account.request(path, {})),
    );
    await expectAccount(world, account, { calls: 3, unpricedCalls: 2, spent: spent(3) });
    const popup = await world.extension.openPopup();
    await sees(popup, /At least 3 credits used/);
    await openDetails(popup, "Scout");
    await expect.poll(() => allFacts(popup)).toContain("Calls of unknown cost 2");
  });

  test("a call abandoned before its reply is unpriced", async () => {
    const { webscrape } = world.sandbox;
    const account = webscrape.createAccount();
    webscrape.script({ hang: true });
    const page = await openLocalPage(world);
    await page.evaluate((request) => {
      window.controller = new AbortController();
      window.outcome = fetch(request.url, { ...request, signal: controller.signal }).catch((error) => error.name);
    }, account.request());
    await received(webscrape, 1);
    expect(await page.evaluate("controller.abort(), outcome")).toBe("AbortError");
    await expectAccount(world, account, {
      calls: 1,
      unpricedCalls: 1,
      spent: spent(0),
      pressure: { inFlight: { used: 0 } },
    });
  });
});
