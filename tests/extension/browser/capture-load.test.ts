import fc from "fast-check";
import { expect, test } from "vitest";
import { call, callAtOnce, inEachBrowser } from "./support";
import { expectAccount, heapBytes, openLocalPage, spent, times } from "./support/capture";

const urls = (seed) => times(1 + (seed % 4), (index) => `https://example.com/${seed % 50}/${index}`);

/** A provider, and the path and body of a call, from a number. */
const MIX = [
  ["scout", (seed) => ["/search", { queries: urls(seed) }]],
  ["scout", (seed) => ["/extract", { urls: urls(seed) }]],
  ["scout", (seed) => ["/chat/completions", { web_search: seed % 2 === 0 }]],
  ["scout", () => ["/company", {}]],
  ["scout", () => ["/search", {}]],
  ["scout", (seed) => [["/task", "/findall/runs", "/search?depth=deep"][seed % 3], {}]],
  ["webscrape", (seed) => ["/scrape", { stealth: seed % 2 === 0 }]],
  ["webscrape", (seed) => ["/smartscraper", { stealth: seed % 2 === 0 }]],
  ["webscrape", () => ["/scrape", { website_url: "https://unreachable.example/" }]],
  ["webscrape", (seed) => [`/smartbrowse/recipes/${seed % 4 ? "shop" : "unreachable"}/run`, {}]],
  ["serpex", (seed) => [`/search?q=${seed % 40}`]],
  ["serpex", (seed) => ["/search", { q: `${seed}`, include_content: true, content_results: seed % 2 ? 5 : 10 }]],
  ["serpex", (seed) => ["/crawl", { urls: urls(seed) }]],
];

function pollPathOf({ task_id, findall_id, search_id, data }) {
  if (data?.run_id) return `/smartbrowse/runs/${data.run_id}`;
  if (findall_id) return `/findall/runs/${findall_id}`;
  return task_id ? `/tasks/${task_id}` : search_id && `/searches/${search_id}`;
}

const isRunning = (json) => ["queued", "running"].includes(json.data?.run_status ?? json.status);

inEachBrowser("under load", (world) => {
  test("after 1,000 seeded mixed calls the report equals the simulators' books", async () => {
    const { sandbox } = world;
    const terms = { jobSteps: 2, latencyMs: 2 };
    const accounts = {
      scout: [
        sandbox.scout.createAccount({ ...terms, plan: "scale" }),
        sandbox.scout.createAccount({ ...terms, balance: 300 }),
      ],
      webscrape: [9_000, 4_000].map((balance) =>
        sandbox.webscrape.createAccount({ ...terms, balance, inFlight: 2, runsPerMonth: 25 }),
      ),
      serpex: [9_000, 200].map((balance) => sandbox.serpex.createAccount({ ...terms, balance, perSecond: 50 })),
    };
    const draw = fc.noBias(fc.tuple(fc.constantFrom(...MIX), fc.nat(1), fc.nat(9_999)));
    let calls = fc.sample(draw, { seed: 20_270_101, numRuns: 1_000 }).map(([[provider, make], which, seed]) => {
      const account = accounts[provider][which];
      return { account, request: account.request(...make(seed)) };
    });

    const page = await openLocalPage(world);
    while (calls.length > 0) {
      const replies = await callAtOnce(
        page,
        calls.map(({ request }) => request),
        8,
      );
      calls = calls.flatMap(({ account, request }, index) => {
        const { json } = replies[index];
        if (!isRunning(json)) return [];
        return { account, request: request.method === "GET" ? request : account.request(pollPathOf(json)) };
      });
    }

    for (const account of Object.values(accounts).flat()) {
      const { books } = account;
      expect(books.spent).toBeGreaterThan(100);
      expect(books.refused).toBeLessThan(books.calls);
      await expectAccount(world, account, { calls: books.calls, unpricedCalls: 0, spent: spent(books.spent) });
      if (account.provider === "webscrape")
        await expectAccount(world, account, { remaining: { credits: books.balance } });
    }
  });

  test("2,000 calls that never finish are unpriced, and the background holds little for each", async () => {
    const { scout } = world.sandbox;
    const account = scout.createAccount();
    const origin = await world.sandbox.localSite();
    let sent = 0;

    async function abandonThousand() {
      for (let round = 0; round < 10; round++) {
        const page = await world.openSite(origin);
        scout.script(...times(100, () => ({ hang: true })));
        await page.evaluate((request) => {
          window.controller = new AbortController();
          for (let index = 0; index < 100; index++)
            fetch(request.url, { ...request, signal: controller.signal }).catch(() => {});
        }, account.request());
        sent += 100;
        await expect.poll(() => scout.requests.length, { interval: 20 }).toBe(sent);
        if (round % 2) await page.evaluate(() => controller.abort());
        await page.close();
      }
      await expectAccount(world, account, {
        calls: sent,
        unpricedCalls: sent,
        spent: spent(0),
        pressure: { inFlight: { used: 0 } },
      });
      const worker = world.session.browser.targets().find((target) => target.type() === "service_worker");
      // Firefox offers no figure for one add-on's heap.
      return world.name === "chrome" ? heapBytes(worker) : undefined;
    }

    const [before, after] = [await abandonThousand(), await abandonThousand()];
    // The engine keeps each recent call's record, of about 330 bytes, and the heap varies by up to 200 kB besides.
    if (world.name === "chrome") expect(after - before).toBeLessThan(750_000);
  });

  test("a burst that finds the background stopped is exact, and the badge and the popup agree", async () => {
    const account = world.sandbox.webscrape.createAccount({ balance: 40 });
    const page = await openLocalPage(world);
    await world.extension.stopBackground();
    await callAtOnce(
      page,
      times(50, () => account.request()),
    );
    await expectAccount(world, account, {
      calls: 50,
      spent: spent(40),
      remaining: { credits: 0 },
      status: { level: "blocked" },
      incidents: [{ cause: "out-of-credits", count: 10 }],
    });
    const { headline } = (await world.extension.accountOf(account)).status;
    await expect
      .poll(() => world.extension.badge())
      .toMatchObject({ text: expect.stringMatching(/./), title: expect.stringContaining(headline) });
    const popup = await world.extension.openPopup();
    await expect.poll(() => popup.evaluate(() => document.body.textContent)).toContain(headline);
  });

  test("the figures outlast a restart of the browser", async () => {
    const account = world.sandbox.webscrape.createAccount({ balance: 500 });
    await call(await openLocalPage(world), account.request());
    await expectAccount(world, account, { spent: spent(1) });
    await world.restart();
    await call(await openLocalPage(world), account.request());
    await expectAccount(world, account, { calls: 2, spent: spent(2), remaining: { credits: 498 } });
  });
});
