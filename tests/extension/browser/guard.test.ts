import { afterEach, expect, test } from "vitest";
import { atOnce, send } from "../../command/support/calls";
import { startTeam } from "../../command/support/redis";
import { cleanUp, startRelay } from "../../command/support/relay-process";
import { APIS, call, callInTurn, inEachBrowser, screenshot } from "./support";
import { expectAccount, times } from "./support/capture";
import { press, sees } from "./ui-support";

inEachBrowser("stopping at the budget", (world) => {
  afterEach(cleanUp);
  const update = (account, changes) => world.extension.send({ type: "update-account", account, ...changes });

  /** A page that has made one call, with a budget of five. */
  async function budgeted() {
    const account = world.sandbox.serpex.createAccount({ latencyMs: 600 });
    const page = await world.openSite("https://loop.test/");
    await call(page, account.request());
    await expectAccount(world, account, { spentToday: 1 });
    const { id } = await world.extension.accountOf(account);
    await update(id, { dailyBudget: 5, stopAtBudget: true });
    const isLetThrough = async (from = page) => (await call(from, account.request())).status === 200;
    return { account, page, id, isLetThrough };
  }

  async function stopped() {
    const scene = await budgeted();
    await callInTurn(
      scene.page,
      times(20, () => scene.account.request()),
    );
    expect(scene.account.books.spent).toBe(5);
    // A stop or a restart before the last reply is stored would leave that call unpriced.
    await expectAccount(world, scene.account, { spentToday: 5 });
    return scene;
  }

  test("a looping page is stopped, told of once, and resumed with one click; other sites go on", async () => {
    await world.extension.forgetNotifications();
    const { account, page, id, isLetThrough } = await stopped();
    await expectAccount(world, account, { calls: 5, incidents: [], status: { kind: "stopped" } });
    await expect.poll(async () => (await world.extension.badge()).text).toBe("cap");
    await expect.poll(() => world.extension.notifications()).toHaveLength(1);
    expect(await call(page, account.request("/usage"))).toMatchObject({ status: 200 });
    const other = world.sandbox.serpex.createAccount();
    expect(await call(await world.openSite("https://other.test/"), other.request())).toMatchObject({ status: 200 });

    const details = await world.extension.openDashboard(`#/accounts?${new URLSearchParams({ account: id })}`);
    await press(details, "Alerts and budget");
    await sees(details, /Blocks paid .* calls until midnight, from the sites and scripts that use this key/);
    await screenshot(details, `out/screenshots/stop-switch-${world.name}.png`);
    const popup = await world.extension.openPopup();
    await sees(popup, /stopped its calls until midnight/);
    await screenshot(popup, `out/screenshots/stopped-${world.name}.png`);
    await press(popup, "Resume for today");
    await expect.poll(isLetThrough).toBe(true);
  });

  test.each([
    ["a higher budget", (id) => update(id, { dailyBudget: 50 })],
    ["the switch", (id) => update(id, { stopAtBudget: false })],
    ["pausing", () => world.extension.send({ type: "update-settings", paused: true })],
    ["deleting the account", (id) => world.extension.send({ type: "delete-account", account: id })],
    ["erasing", () => world.extension.send({ type: "erase" })],
  ])("%s lifts the stop, also after the background has slept", async (_, lift) => {
    const { id, isLetThrough } = await stopped();
    await world.extension.stopBackground();
    expect(await isLetThrough()).toBe(false);
    await lift(id);
    await expect.poll(isLetThrough).toBe(true);
  });

  test("a stop outlasts a restart of the browser, and can be lifted after it", async () => {
    const { id, isLetThrough } = await stopped();
    await world.restart();
    await world.extension.report();
    const page = await world.openSite("https://loop.test/");
    expect(await isLetThrough(page)).toBe(false);
    await update(id, { stopAtBudget: false });
    await expect.poll(() => isLetThrough(page)).toBe(true);
  });

  test("a teammate's spend counts once toward a paired budget", async () => {
    const { url } = await startTeam();
    const [ours, theirs] = [
      await startRelay(world.sandbox.origins, { args: ["--team", url] }),
      await startRelay(world.sandbox.origins, { args: ["--team", url] }),
    ];
    const account = world.sandbox.serpex.createAccount();
    await world.extension.send({ type: "pair", link: ours.link });
    await send(ours, account, account.request());
    await expectAccount(world, account, { spentToday: 1 });
    await update((await world.extension.accountOf(account)).id, { dailyBudget: 50, stopAtBudget: true });
    expect(await atOnce(theirs, account, 29)).toEqual({ 200: 29 });
    await expectAccount(world, account, { spentToday: 30 });
    await world.extension.send({ type: "refresh" });
    expect([await atOnce(ours, account, 25), account.books.spent]).toEqual([{ 200: 20, 402: 5 }, 50]);
  });

  test("a balance is in doubt once the team's server has dropped calls that came after it, until there is a newer one", async () => {
    const redis = await startTeam();
    const args = ["--team", redis.url];
    const [ours, theirs] = [
      await startRelay(world.sandbox.origins, { args }),
      await startRelay(world.sandbox.origins, { args }),
    ];
    const account = world.sandbox.scout.createAccount();
    const shared = () => redis.ask("XLEN", "{quota-watch}:calls");
    await send(ours, account, account.request());
    await expect.poll(shared).toBe(1);
    await world.extension.send({ type: "pair", link: ours.link });
    await expectAccount(world, account, { calls: 1 });
    const { id } = await world.extension.accountOf(account);
    await world.extension.send({ type: "set-balance", account: id, credits: 100 });
    await expectAccount(world, account, { remaining: { credits: 100 }, unknownSpend: null });

    await ours.stop("SIGINT");
    await atOnce(theirs, account, 10);
    await expect.poll(shared).toBe(11);
    await redis.ask("DEL", "{quota-watch}:calls");
    const back = await startRelay(world.sandbox.origins, { args, data: ours.data });
    await world.extension.send({ type: "pair", link: back.link });
    await expectAccount(world, account, { remaining: { credits: 100 }, unknownSpend: "missing" });
    const page = await world.extension.openDashboard(`#/accounts?${new URLSearchParams({ account: id })}`);
    await sees(page, "Calls that the relay could not count may have lowered the balance");
    await screenshot(page, `out/screenshots/calls-missing-${world.name}.png`);

    await world.extension.send({ type: "set-balance", account: id, credits: 90 });
    await expectAccount(world, account, { remaining: { credits: 90 }, unknownSpend: null });
  });

  test("the badge and the notification of a relay's cap name the provider, and no account", async () => {
    const { account: ofPage } = await budgeted();
    const relay = await startRelay(world.sandbox.origins, { args: ["--cap", "serpex=1/day"] });
    const ofScript = world.sandbox.serpex.createAccount();
    await world.extension.forgetNotifications();
    await world.extension.send({ type: "pair", link: relay.link });
    await atOnce(relay, ofScript, 2);
    await expectAccount(world, ofScript, { status: { kind: "stopped" } });
    await expectAccount(world, ofPage, { status: { kind: "ok" } });
    await expect
      .poll(() => world.extension.badge())
      .toMatchObject({ text: "cap", title: expect.stringMatching(/^Serpex: /) });
    await expect
      .poll(() => world.extension.notifications())
      .toMatchObject([{ id: expect.stringMatching(/#\/overview$/) }]);
  });

  test("a relay's cap on one key shows on that card alone, and its price serves where there is none", async () => {
    const [capped, other] = [1, 2].map(() => world.sandbox.serpex.createAccount());
    const args = ["--cap", `serpex:${capped.key.slice(-4)}=20/day`, "--price", "serpex=10"];
    const relay = await startRelay(world.sandbox.origins, { args });
    await world.extension.send({ type: "pair", link: relay.link });
    await atOnce(relay, capped, 21);
    await atOnce(relay, other, 30);
    await expectAccount(world, capped, { spentToday: 20, usdPer1000: 10, status: { kind: "stopped" } });
    await expectAccount(world, other, { spentToday: 30, relayCaps: [], status: { kind: "ok" } });
    await update((await world.extension.accountOf(other)).id, { usdPer1000: 100 });
    const overview = await world.extension.openDashboard("#/overview");
    await sees(overview, /\$3.20 in all/);
    await screenshot(overview, `out/screenshots/key-cap-${world.name}.png`);
  });

  test("pages and a paired relay share the budget, which the relay keeps through a restart", async () => {
    const { account, isLetThrough } = await budgeted();
    const first = await startRelay(world.sandbox.origins);
    await world.extension.send({ type: "pair", link: first.link });
    await world.extension.send({ type: "refresh" });
    await first.stop();
    const relay = await startRelay(world.sandbox.origins, { data: first.data, port: new URL(first.origin).port });
    const statuses = [];
    for (const request of times(6, () => account.request())) {
      statuses.push((await fetch(request.url.replace(APIS.serpex.origin, `${relay.origin}/serpex`), request)).status);
    }
    expect(statuses).toEqual([200, 200, 200, 200, 402, 402]);
    await world.extension.send({ type: "refresh" });
    await expect.poll(async () => (await world.extension.badge()).text).toBe("cap");
    expect([await isLetThrough(), account.books.spent]).toEqual([false, 5]);
  });
});
