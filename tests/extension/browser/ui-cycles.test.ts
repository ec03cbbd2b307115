import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { DAY_MS, HOUR_MS } from "../../../src/core/utilities/time";
import { customerOf } from "../../core/support/customer";
import { call, callInTurn, inEachBrowser, screenshot } from "./support";
import { expectAccount, openLocalPage, times } from "./support/capture";
import { replaceDatabase } from "./support/faults";
import { axeFindings, fill, press, sees, textOf } from "./ui-support";

inEachBrowser("balances through their cycles", (world) => {
  const picture = (page, name) => screenshot(page, `out/${name}-${world.name}.png`);

  async function tracked(provider, terms) {
    const account = world.sandbox[provider].createAccount(terms);
    await world.extension.send({ type: "enable-provider", provider });
    await world.extension.send({ type: "track", provider, key: account.key });
    return account;
  }

  test("the popup shows a plan's size, overage, and a renewal that comes today", async () => {
    await tracked("firecrawl", { balance: 120, renewsAt: new Date(Date.now() + 9 * DAY_MS).toISOString() });
    const tavily = world.sandbox.tavily.createAccount({ balance: 0, overageLimit: 5_000 });
    tavily.spendElsewhere(340);
    await world.extension.send({ type: "enable-provider", provider: "tavily" });
    await world.extension.send({ type: "track", provider: "tavily", key: tavily.key });
    await tracked("serpapi", { balance: 0, renewsAt: new Date().toISOString() });
    const popup = await world.extension.openPopup();
    await sees(popup, /120 of 3,000 left.*Low on credits/);
    await sees(popup, /340 credits in overage/);
    await sees(popup, /Out of credits.*The credits renew today/);
    expect(await textOf(popup)).not.toMatch(/Top up/);
    await picture(popup, "cycles-popup");
  });

  test("a balance that scripts have been spending since it was typed gets no tick", async () => {
    const {
      host,
      account,
      call: spend,
      type,
    } = await customerOf("firecrawl", { balance: 2_900 }, Date.now() - 10 * DAY_MS - HOUR_MS);
    await spend();
    for (let day = 0; day < 6; day++) {
      await type();
      host.now += DAY_MS;
      account.spendElsewhere(250);
    }
    await world.extension.send({ type: "restore", text: await host.backup() });
    const popup = await world.extension.openPopup();
    await sees(popup, /5 days ago 1,649 .*left.*Runs out.*Likely about \d+ left by now/);
    await picture(popup, "stale-popup");
  });

  test("typing again at once replaces the figure, and trips no budget", async () => {
    const account = world.sandbox.scout.createAccount({ plan: "builder" });
    await call(await openLocalPage(world), account.request());
    const { id } = await world.extension.accountOf(account);
    await world.extension.send({ type: "set-plan", account: id, plan: "builder" });
    const page = await world.extension.openDashboard(`#/accounts?account=${id}`);
    await world.extension.send({ type: "update-account", account: id, dailyBudget: 200, stopAtBudget: true });
    await fill(page, "credits", "4500");
    await sees(page, /4,500 of 5,500 left/);
    await fill(page, "credits", "4050");
    await sees(page, /4,050 of 5,500 left/);
    expect(await world.extension.accountOf(account)).toMatchObject({
      spentToday: 1,
      typedBalances: [{}],
      stoppedSites: [],
    });
  });

  test("another plan, after a typed balance, asks whether the last was a slip", async () => {
    const account = world.sandbox.scout.createAccount({ plan: "builder" });
    await call(await openLocalPage(world), account.request());
    const { id } = await world.extension.accountOf(account);
    const page = await world.extension.openDashboard(`#/accounts?account=${id}`);
    await press(page, "Scale");
    await sees(page, /Up to 25,499 of 25,500 left/);
    await fill(page, "credits", "4400");
    await sees(page, /4,400 of 25,500 left/);
    await press(page, "Builder");
    await sees(page, /Did you change plans, or pick the wrong one before\?/);
    expect(await axeFindings(page)).toEqual([]);
    await picture(page, "plan-question");
    await press(page, "I picked the wrong one");
    await sees(page, /4,400 of 5,500 left/);
    await press(page, "Scale");
    await press(page, "I changed plans");
    await sees(page, /24,400 of 25,500 left/);
  });

  test("an own address's card takes its backend's key", async () => {
    const account = world.sandbox.serpex.createAccount();
    const origin = await world.sandbox.localSite(({ url, method, body }) => {
      if (!url.pathname.startsWith("/serpex/"))
        return { headers: { "content-type": "text/html" }, body: "<p>Shop</p>" };
      return world.sandbox.serpex.simulate({ ...account.request(), url: new URL(account.request().url), method, body });
    });
    await world.extension.send({ type: "add-address", provider: "serpex", base: `${origin}/serpex` });
    const requests = times(3, (index) => ({
      url: `${origin}/serpex/search`,
      method: "POST",
      body: `{"q":"${index}"}`,
    }));
    await callInTurn(await world.openSite(origin), requests);
    await expect.poll(async () => (await world.extension.report()).accounts).toMatchObject([{ calls: 3 }]);
    const [{ id }] = (await world.extension.report()).accounts;
    const page = await world.extension.openDashboard(`#/accounts?account=${id}`);
    await fill(page, "key", account.key);
    await sees(page, /997 credits left/, ".detail");
    expect(await textOf(page)).not.toMatch(/not this account’s key/);
    expect((await world.extension.report()).accounts).toMatchObject([
      { calls: 3, spent: { elsewhere: 0 }, keys: expect.arrayContaining([expect.objectContaining({ tracked: true })]) },
    ]);
  });

  test("Status names an endpoint whose price has changed, and one that is unknown", async () => {
    const account = world.sandbox.webscrape.createAccount();
    world.sandbox.webscrape.script(...times(4, () => ({ json: { credits_used: 4 } })));
    await callInTurn(await openLocalPage(world), [
      ...times(3, () => account.request()),
      account.request("/screenshot", {}),
    ]);
    const page = await world.extension.openDashboard("#/status");
    await sees(page, /POST \/scrape report 4 credits where the price list says 1/);
    await sees(page, /POST \/screenshot is not an endpoint/);
    await picture(page, "status-changes");
  });

  test("a profile of format 2 opens with its accounts, and takes new calls", async () => {
    const dump = JSON.parse(readFileSync(new URL("../../fixtures/format-2/database.json", import.meta.url), "utf8"));
    // Without a relay to ask, which is long gone, or the vault's key, which JSON cannot hold.
    delete dump.tables.profile.rows.find(({ host }) => host).host.relay;
    for (const table of ["vault", "tracking"]) dump.tables[table].rows = [];
    await replaceDatabase(world, dump);
    const { accounts, problems } = await world.extension.report();
    expect([accounts.map(({ label }) => label).sort(), problems]).toEqual([
      ["Café research", "…bbbb +1", "…cccc", "…eeee", "…ffff"],
      [],
    ]);
    const account = world.sandbox.webscrape.createAccount({ key: "wsg_live_fixture_bbbb", balance: 4_714 });
    await call(await openLocalPage(world), account.request());
    await expectAccount(world, account, { remaining: { credits: 4_713 } });
  });
});
