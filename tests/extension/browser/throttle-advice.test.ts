import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { call, callAtOnce, callInTurn, inEachBrowser, screenshot, waitFor } from "./support";
import { expectAccount, openLocalPage, times } from "./support/capture";
import { axeFindings, press, sees, textOf } from "./ui-support";

inEachBrowser("an incident and its advice", (world) => {
  async function openIncident(account, name) {
    const [{ id }] = (await world.extension.accountOf(account)).incidents;
    const page = await world.extension.openDashboard(`#/throttles?incident=${encodeURIComponent(id)}`);
    await sees(page, /What to change/);
    await screenshot(page, `out/screenshots/${world.name}-incident-${name}.png`);
    expect(await axeFindings(page)).toEqual([]);
    return page;
  }

  async function supportTextOn(page) {
    await page.evaluate(() => {
      navigator.clipboard.writeText = async (text) => void Object.assign(window, { copied: text });
    });
    await press(page, "Copy for support");
    await sees(page, /Copied/);
    return page.evaluate("window.copied");
  }

  test("a page that waits as told, and sends its calls at the advised pace, is refused none", async () => {
    const account = world.sandbox.serpex.createAccount({ perSecond: 5 });
    const searches = (round) => [
      ...times(8, (index) => account.request("/search", { q: `${round} ${index}`, include_content: true })),
      ...times(3, (index) => account.request("/search", { q: `${round} plain ${index}` })),
    ];
    const site = await openLocalPage(world);
    await callAtOnce(site, searches("burst"));
    const { refused } = account.books;
    await expectAccount(world, account, { incidents: [{ count: refused, peak: 19, fitsEveryMs: 500 }] });
    const page = await openIncident(account, "weighted");
    await sees(page, /Your calls counted as 19 in a second\. Your plan allows 5\./);
    expect(await textOf(page, ".what-to-change")).toBe(
      "What to change Leave 500 ms between calls, as the heaviest counts as 2.",
    );

    const [{ retryAt, fitsEveryMs }] = (await world.extension.accountOf(account)).incidents;
    await sleep(Math.ceil(Math.max(0, Date.parse(retryAt) - Date.now()) / 1_000) * 1_000);
    for (const request of searches("paced")) {
      await call(site, request);
      await sleep(fitsEveryMs);
    }
    expect([account.books.calls, account.books.refused]).toEqual([22, refused]);
  });

  test("names each endpoint and caller, counts down, and gives support every request id", async () => {
    const account = world.sandbox.webscrape.createAccount({ perMinute: 5 });
    await callInTurn(
      await openLocalPage(world),
      times(27, () => account.request("/scrape", {})),
    );
    await call(await world.openSite(), account.request("/smartscraper", {}));
    await expectAccount(world, account, {
      incidents: [{ count: 23, endpoints: ["POST /scrape", "POST /smartscraper"] }],
    });
    await sees(
      await world.extension.openPopup(),
      /You sent 28 calls in a minute\. Your plan allows 5.*Clears within \d\d s|Clears within \d\d s.*You sent 28 calls/,
    );

    const page = await openIncident(account, "rate");
    await sees(page, /Sent Refused \S+ POST \/scrape 27 22 \S+\.test POST \/smartscraper 1 1$/, ".senders");
    await sees(page, /23 calls refused · Clears within \d\d s.*Leave 12 s between calls\./);
    expect(await page.$eval(".burst-chart [role=slider]", (chart) => chart.ariaLabel)).toMatch(/^Calls in the minute/);
    const text = await supportTextOn(page);
    expect(text).toContain("Endpoints: POST /scrape (22), POST /smartscraper (1)\n");
    expect(text.split("Request ids: ")[1].split(", ")).toHaveLength(23);
    await press(page, "See these 28 calls");
    await sees(page, /POST \/scrape/, ".call-table");
  });

  test("calls in flight get their own sentence, chart and advice", async () => {
    const { webscrape } = world.sandbox;
    const account = webscrape.createAccount({ inFlight: 2, latencyMs: 1_500 });
    // A refusal that came back before the last call had set out would rightly make the peak 4.
    const onceAllHaveCome = async (request) => ({
      ...(await webscrape.simulate(request)),
      hold: waitFor("all five calls", () => webscrape.requests.length === 5),
    });
    webscrape.script(...times(5, () => onceAllHaveCome));
    await callAtOnce(
      await openLocalPage(world),
      times(5, () => account.request()),
    );
    await expectAccount(world, account, { incidents: [{ cause: "concurrency", count: 3, peak: 5 }] });
    const page = await openIncident(account, "concurrency");
    await sees(
      page,
      /You had 5 calls going at once\. Your plan allows 2\..*Calls going at once.*Keep at most 2 calls going at once\./,
    );
  });

  test("so do runs", async () => {
    const account = world.sandbox.webscrape.createAccount({ runsPerMonth: 2 });
    await callInTurn(
      await openLocalPage(world),
      times(3, () => account.request("/smartbrowse/recipes/1/run", {})),
    );
    await expectAccount(world, account, { incidents: [{ cause: "run-quota", limit: 2 }] });
    const page = await openIncident(account, "runs");
    await sees(page, /your plan allows 2 in 30 days.*Runs seen here.*when the oldest of your 2 runs stops counting/);
  });
});
