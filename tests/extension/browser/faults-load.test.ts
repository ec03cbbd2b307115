import { expect, test } from "vitest";
import { totalOf } from "../../../src/core/engine/derive/totals";
import { creditsOf } from "../../../src/core/utilities/lists";
import { call, callAtOnce, inEachBrowser, startCall, watchConsole } from "./support";
import { expectAccount, holdNext, openLocalPage, spent, times } from "./support/capture";
import { dumpDatabase } from "./support/faults";

const PATIENT = { timeout: 90_000, interval: 500 };

inEachBrowser("interruptions", (world) => {
  const flood = (page, account, count) =>
    callAtOnce(
      page,
      times(count, () => account.request()),
      50,
    );

  test("a flood of 5,000 calls is counted exactly", { timeout: 300_000 }, async () => {
    const account = world.sandbox.webscrape.createAccount({ balance: 50_000 });
    await flood(await openLocalPage(world), account, 5_000);
    await expect
      .poll(() => world.extension.accountOf(account), PATIENT)
      .toMatchObject({ calls: 5_000, unpricedCalls: 0, spent: spent(5_000), remaining: { credits: 45_000 } });
  });

  test("three forced stops under load keep 99% of calls, and double none", { timeout: 300_000 }, async () => {
    const account = world.sandbox.scout.createAccount({ plan: "scale", latencyMs: 100 });
    const page = await openLocalPage(world);
    const calling = callAtOnce(
      page,
      times(2_000, () => account.request()),
      8,
    );
    for (const sent of [400, 900, 1_400]) {
      await expect.poll(() => account.books.calls, { ...PATIENT, interval: 20 }).toBeGreaterThan(sent);
      await world.extension.stopBackground();
    }
    expect((await calling).every(({ status }) => status === 200)).toBe(true);
    // A call whose request was lost in a stop has no key, and counts under "other keys".
    const total = async (figureOf) =>
      (await world.extension.report()).accounts.reduce((sum, each) => sum + figureOf(each), 0);
    await expect.poll(() => total(({ calls }) => calls)).toBeGreaterThanOrEqual(1_980);
    expect(await total(({ calls }) => calls)).toBeLessThanOrEqual(2_000);
    expect(await total(({ spent }) => spent.reported + spent.estimated)).toBeLessThanOrEqual(2_000);
    expect((await world.extension.accountOf(account)).calls).toBeGreaterThan(1_950);
  });

  test("after the browser is killed in mid-write, the data opens and its totals agree", async () => {
    const account = world.sandbox.webscrape.createAccount({ balance: 50_000 });
    flood(await openLocalPage(world), account, 3_000).catch(() => {});
    await expect.poll(async () => (await dumpDatabase(world)).tables.calls.rows.length, PATIENT).toBeGreaterThan(100);
    await world.restart({ kill: true });

    const report = await world.extension.report();
    const { calls, days } = (await dumpDatabase(world)).tables;
    const total = totalOf(days.rows);
    const credits = calls.rows.reduce((sum, { credits }) => sum + credits, 0);
    expect(report.problems).toEqual([]);
    expect(calls.rows.length).toBeGreaterThan(100);
    expect([total.calls, report.accounts[0].calls]).toEqual([calls.rows.length, calls.rows.length]);
    expect(creditsOf(total)).toBe(credits);
    expect(report.accounts[0].pressure.inFlight.used).toBe(0);
  });

  test("after an update with tabs open, pages keep working and their next calls count once", async () => {
    const { webscrape } = world.sandbox;
    const account = webscrape.createAccount({ balance: 500, latencyMs: 200 });
    const pages = [await openLocalPage(world), await world.openSite("https://shop.test/")];
    const consoles = pages.map(watchConsole);
    for (const page of pages) await call(page, account.request());
    await expectAccount(world, account, { calls: 2, spent: spent(2) });

    await world.session.reinstall();
    for (const page of [...pages, ...pages]) expect((await call(page, account.request())).status).toBe(200);
    await expectAccount(world, account, { calls: 6, spent: spent(6), remaining: { credits: 494 } });
    expect(consoles.flat()).toEqual([]);
  });

  test("a call in flight through an update counts once", async () => {
    const { scout } = world.sandbox;
    const account = scout.createAccount({ latencyMs: 200 });
    const page = await openLocalPage(world);
    const held = holdNext(scout);
    await startCall(page, account.request());
    await expectAccount(world, account, { pressure: { inFlight: { used: 1 } } });
    await world.session.reinstall();
    held.open();
    await call(page, account.request());
    await expect.poll(async () => (await world.extension.report()).accounts).toMatchObject([{ calls: 2 }]);
  });
});
