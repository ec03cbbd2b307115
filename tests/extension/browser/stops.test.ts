import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { afterEach, expect, onTestFinished, test } from "vitest";
import { cleanUp, runCommand, startRelay } from "../../command/support/relay-process";
import { APIS, call, callAtOnce, inEachBrowser, screenshot } from "./support";
import { expectAccount, times } from "./support/capture";
import { press, sees, textOf } from "./ui-support";

inEachBrowser("stops and caps", (world) => {
  afterEach(cleanUp);
  const update = async (account, changes) =>
    world.extension.send({
      type: "update-account",
      account: (await world.extension.accountOf(account)).id,
      ...changes,
    });
  const stopAt = (account, dailyBudget) => update(account, { dailyBudget, stopAtBudget: true });
  const passes = async (page, account) => (await call(page, account.request())).status === 200;
  const badge = async () => (await world.extension.badge()).text;
  const picture = (page, name) => screenshot(page, `out/screenshots/${name}-${world.name}.png`);
  const through = async (relay, account) => {
    const request = account.request();
    const url = request.url.replace(APIS[account.provider].origin, `${relay.origin}/${account.provider}`);
    return (await fetch(url, request)).status;
  };

  async function usedOn(url, terms = {}) {
    const account = world.sandbox.serpex.createAccount(terms);
    const page = await world.openSite(url);
    await call(page, account.request());
    await expectAccount(world, account, { spentToday: 1 });
    return { account, page };
  }

  test("five loops at once pass the budget by no more than each has under way", async () => {
    const { account, page } = await usedOn("https://loop.test/", { latencyMs: 200, perSecond: 1_000 });
    await stopAt(account, 20);
    await callAtOnce(
      page,
      times(100, () => account.request()),
      5,
    );
    expect(account.books.spent).toBeGreaterThanOrEqual(20);
    expect(account.books.spent).toBeLessThanOrEqual(25);
    await expectAccount(world, account, { spentToday: account.books.spent, status: { kind: "stopped" } });
  });

  test("a loop that gives up on each call before its reply is stopped too", async () => {
    const { account, page } = await usedOn("https://loop.test/", { latencyMs: 400, perSecond: 1_000 });
    await stopAt(account, 10);
    await page.evaluate(async ({ url, ...request }) => {
      for (let sent = 0; sent < 30; sent++) {
        await fetch(url, { ...request, signal: AbortSignal.timeout(150) }).catch(() => {});
      }
    }, account.request());
    await sleep(500);
    expect(account.books.spent).toBeGreaterThan(1);
    expect(account.books.spent).toBeLessThanOrEqual(12);
    await expectAccount(world, account, { spentToday: 1, status: { kind: "stopped" } });
    expect(await badge()).toBe("cap");
    expect(await world.extension.notifications()).toHaveLength(1);
    const popup = await world.extension.openPopup();
    await sees(popup, /1 credit spent today, of a budget of 10\. Calls of unknown cost may add \d+/);
    await picture(popup, "stopped-unanswered");
  });

  test.runIf(world.name === "chrome")("a local file is named as the caller, and no rule is made for it", async () => {
    const folder = await mkdtemp(join(tmpdir(), "quota-watch-page-"));
    onTestFinished(() => rm(folder, { recursive: true }));
    await writeFile(join(folder, "page.html"), "<body>");
    const page = await world.openSite(pathToFileURL(join(folder, "page.html")).href);
    const account = world.sandbox.serpex.createAccount();
    await call(page, account.request());
    await expectAccount(world, account, { spentToday: 1 });
    await stopAt(account, 1);
    const status = { advice: expect.stringContaining("a local file cannot be stopped") };
    await expectAccount(world, account, { stoppedSites: [], status });
    await sees(await world.extension.openDashboard("#/calls"), /POST \/search Local file 200/);
  });

  test("calls from a sandboxed frame are not said to be stopped", async () => {
    const account = world.sandbox.serpex.createAccount();
    const pages = { "/": '<iframe sandbox="allow-scripts" src="/frame"></iframe>', "/frame": "<body>" };
    const [, frame] = (await world.openSite(world.sandbox.site("framing.test", pages))).frames();
    await call(frame, account.request());
    await expectAccount(world, account, { spentToday: 1 });
    await stopAt(account, 1);
    expect(await passes(frame, account)).toBe(true);
    const status = {
      headline: expect.not.stringContaining("stopped its calls"),
      advice: expect.stringContaining("sandboxed frame or a local file cannot be stopped"),
    };
    await expectAccount(world, account, { spentToday: 2, status });
  });

  test("a budget passed by a script with no relay is not said to be stopped", async () => {
    const account = world.sandbox.webscrape.createAccount({ balance: 500 });
    await world.extension.send({ type: "track", provider: "webscrape", key: account.key });
    await stopAt(account, 2);
    for (const request of times(3, () => account.request())) await world.sandbox.fetch(request);
    await world.extension.send({ type: "track", provider: "webscrape", key: account.key });
    await expectAccount(world, account, { spentToday: 3, stoppedUntil: null, status: { kind: "budget" } });
    const popup = await world.extension.openPopup();
    await sees(
      popup,
      /3 credits spent today, over the budget of 2.*cannot be stopped: start scripts with quota-watch run/,
    );
    expect([await badge(), await textOf(popup)]).toEqual(["!", expect.not.stringMatching(/Resume|Watch stopped/)]);
    await picture(popup, "cannot-stop");
  });

  test("nor is one passed on the provider's own site, and beside a blocked site only some calls are", async () => {
    const account = world.sandbox.webscrape.createAccount();
    const ownSite = await world.openSite("https://webscrape.ai/");
    await call(ownSite, account.request());
    await stopAt(account, 1);
    expect(await passes(ownSite, account)).toBe(true);
    const advice = expect.stringMatching(/own site cannot be stopped/);
    await expectAccount(world, account, { spentToday: 2, status: { kind: "budget", advice } });
    await call(await world.openSite(), account.request());
    const headline = expect.stringMatching(/stopped some of its calls/);
    await expectAccount(world, account, { status: { kind: "stopped", headline, advice } });
  });

  test("a subdomain with another account goes on, and another key on the site says why it is blocked", async () => {
    const looping = await usedOn("https://loop.test/");
    const beside = await usedOn("https://loop.test/");
    const below = await usedOn("https://docs.loop.test/");
    await stopAt(looping.account, 1);
    expect(await passes(below.page, below.account)).toBe(true);
    expect(await passes(beside.page, beside.account)).toBe(false);
    await expectAccount(world, below.account, { blockedBy: null, status: { level: "ok" } });
    const popup = await world.extension.openPopup();
    await sees(popup, `Blocked on loop.test until midnight …${looping.account.key.slice(-4)} is stopped at its budget`);
    await picture(popup, "blocked-beside");
    expect(await world.extension.notifications()).toHaveLength(1);

    await call(below.page, looping.account.request());
    await expect.poll(() => passes(below.page, looping.account)).toBe(false);
    await expectAccount(world, below.account, { blockedBy: { sites: ["docs.loop.test"] } });
  });

  test("a hidden account's stop is shown, and a double click resumes one account", async () => {
    const scenes = [await usedOn("https://one.test/"), await usedOn("https://two.test/")];
    for (const { account } of scenes) await update(account, { dailyBudget: 1, stopAtBudget: true, hidden: true });
    expect(await badge()).toBe("cap");
    const status = await world.extension.openDashboard("#/status");
    await sees(status, /Paid calls from one\.test are stopped.*Paid calls from two\.test are stopped/);

    const popup = await world.extension.openPopup();
    await sees(popup, /Resume for today.*Resume for today/);
    // As a hand does it: the second click comes once the cards have moved.
    const { x, y } = await popup.evaluate(() =>
      document.querySelector(".choices button").getBoundingClientRect().toJSON(),
    );
    await popup.mouse.click(x + 10, y + 10, { count: 2, delay: 150 });
    await sees(popup, /Resume for today.*Resumed until midnight Stop again/);
    await sleep(500);
    const resumed = async () => (await world.extension.report()).accounts.filter(({ resumedUntil }) => resumedUntil);
    expect(await resumed()).toHaveLength(1);
    await picture(popup, "resumed");
    await press(popup, "Stop again");
    await expect.poll(resumed).toEqual([]);
    for (const { page, account } of scenes) await expect.poll(() => passes(page, account)).toBe(false);
  });

  test("a relay's cap shows on its provider's cards, is told once, and goes when it is lifted", async () => {
    const relay = await startRelay(world.sandbox.origins, { args: ["--cap", "serpex=2/day"] });
    await world.extension.send({ type: "pair", link: relay.link });
    const [first, second] = times(2, () => world.sandbox.serpex.createAccount());
    const statuses = [];
    for (const account of [first, second, first, second, first]) statuses.push(await through(relay, account));
    expect(statuses).toEqual([200, 200, 402, 402, 402]);
    await world.extension.send({ type: "refresh" });
    for (const account of [first, second])
      await expectAccount(world, account, { incidents: [], status: { kind: "stopped" } });
    expect([await badge(), (await world.extension.notifications()).length]).toEqual(["cap", 1]);
    const popup = await world.extension.openPopup();
    await sees(popup, /A cap is stopping your scripts' calls 2 credits spent today, at the cap of 2/);
    await picture(popup, "relay-cap");
    const throttles = await world.extension.openDashboard("#/throttles");
    await sees(throttles, /None of the 2 calls seen.*Refused by Quota Watch.*3 calls by scripts to Serpex/);
    await picture(throttles, "own-refusals");

    await runCommand(["set", "--data", relay.data, "--cap", "serpex=none"]).ended;
    await world.extension.send({ type: "refresh" });
    await expectAccount(world, first, { relayCaps: [], status: { kind: "ok" } });
    expect([await badge(), (await world.extension.notifications()).length]).toEqual(["", 1]);
  });

  test("a cap that refuses a provider's first call shows without a card, and is told once", async () => {
    const relay = await startRelay(world.sandbox.origins, { args: ["--cap", "scout=0/day"] });
    const account = world.sandbox.scout.createAccount();
    expect(await through(relay, account)).toBe(402);
    await world.extension.send({ type: "pair", link: relay.link });
    expect([await badge(), (await world.extension.notifications()).length]).toEqual(["cap", 1]);
    await sees(await world.extension.openPopup(), /Scripts’ calls to Scout are stopped/);
    await call(await world.openSite(), account.request());
    await expectAccount(world, account, { calls: 1 });
    await world.extension.send({ type: "refresh" });
    expect(await world.extension.notifications()).toHaveLength(1);
  });

  test("a plan chosen on either side serves both, and does not spread to another account", async () => {
    const relay = await startRelay(world.sandbox.origins, { args: ["--plan", "scout=builder"] });
    const account = world.sandbox.scout.createAccount();
    await through(relay, account);
    await world.extension.send({ type: "pair", link: relay.link });
    await expectAccount(world, account, { plan: "builder" });

    const { id } = await world.extension.accountOf(account);
    await world.extension.send({ type: "set-plan", account: id, plan: "scale" });
    await expect.poll(async () => (await relay.page()).guard.plans).toMatchObject([{ plan: "scale" }]);
    const other = world.sandbox.scout.createAccount();
    await call(await world.openSite(), other.request());
    await expectAccount(world, other, { calls: 1 });
    await world.extension.send({ type: "refresh" });
    expect((await world.extension.accountOf(other)).plan).toBeNull();

    await runCommand(["set", "--data", relay.data, "--plan", "scout=free"]).ended;
    await world.extension.send({ type: "refresh" });
    await expectAccount(world, account, { plan: "free" });
  });

  test("a slip stays a slip at the relay, and a plan that is not that of all accounts is taken back", async () => {
    const relay = await startRelay(world.sandbox.origins);
    const ask = async (...args) => (await runCommand([...args, "--data", relay.data]).ended).stdout;
    const relaysPlans = async () => (await relay.page()).guard.plans.map(({ plan }) => plan);
    const [first, second] = times(2, () => world.sandbox.scout.createAccount());
    async function choose(account, plan, corrected?) {
      const { id } = await world.extension.accountOf(account);
      await world.extension.send({ type: "set-plan", account: id, plan, corrected });
    }
    await through(relay, first);
    await world.extension.send({ type: "pair", link: relay.link });
    await choose(first, "builder");
    await expect.poll(relaysPlans).toEqual(["builder"]);
    await ask("balance", "scout", "4400");
    await choose(first, "scale", true);
    await expect.poll(relaysPlans).toEqual(["scale"]);
    expect(await ask("status")).toContain(" 4,400 left");

    await through(relay, second);
    await world.extension.send({ type: "refresh" });
    await choose(second, "free");
    await expect.poll(relaysPlans).toEqual([]);
    await expectAccount(world, first, { plan: "scale" });
  });
});
