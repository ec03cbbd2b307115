import { expect, test } from "vitest";
import { call, callInTurn, inEachBrowser } from "./support";
import { expectAccount, openLocalPage } from "./support/capture";
import { chooseFile, fill, press, sees } from "./ui-support";

inEachBrowser("questions", (world) => {
  test("the overview's total is a lower bound until the user has said that two keys share a balance", async () => {
    const account = world.sandbox.webscrape.createAccount({ balance: 1_000 });
    const keys = [account.key, account.addKey()];
    const site = await openLocalPage(world);
    for (const key of [...keys, ...keys]) {
      await call(site, account.request(undefined, undefined, key));
      account.spendElsewhere(10);
    }
    await expectAccount(world, { key: keys[1] }, { remaining: { credits: 966 } });
    const page = await world.extension.openDashboard("#/overview");
    await sees(page, /at least 4 credits/, ".totals");
    await press(page, "Yes, join them");
    await sees(page, /^webscrape\.ai 34 credits/, ".totals");
  });

  test("an own address can be given its key as it is added, and is then one card with it", async () => {
    const account = world.sandbox.serpex.createAccount({ balance: 500 });
    const page = await world.extension.openDashboard("#/settings?section=addresses");
    await sees(page, /Its API key/, "#addresses");
    await page.evaluate((key) => {
      const { elements } = document.querySelector("#addresses form");
      [elements.provider.value, elements.key.value] = ["serpex", key];
    }, account.key);
    await fill(page, "base", "localhost:3000/serpex");
    await sees(page, /counted from now on/, "#addresses");
    expect((await world.extension.report()).accounts).toMatchObject([
      { keys: [{ tracked: true }, { id: "serpex:address:http://localhost:3000/serpex" }], remaining: { credits: 500 } },
    ]);
  });

  test("a restore takes a backup's settings only when the box is ticked", async () => {
    const { extension } = world;
    const ignored = async () => (await extension.report()).settings.ignoredSites;
    await call(await openLocalPage(world), world.sandbox.serpex.createAccount().request());
    await extension.send({ type: "ignore-site", site: "shop.test", ignored: true });
    const { text } = await extension.send({ type: "export", format: "backup" });
    await extension.send({ type: "ignore-site", site: "shop.test", ignored: false });
    const page = await extension.openDashboard("#/settings?section=data");
    await sees(page, /Also take its settings/, "#data");
    await chooseFile(page, text);
    await sees(page, /nothing new/, "#data");
    expect(await ignored()).toEqual([]);
    await press(page, "Also take its settings");
    await chooseFile(page, text);
    await expect.poll(ignored).toEqual(["shop.test"]);
  });

  test("deleting a stopped account says that its stop ends", async () => {
    const account = world.sandbox.serpex.createAccount();
    await callInTurn(await openLocalPage(world), [account.request(), account.request()]);
    const { id } = await world.extension.accountOf(account);
    await world.extension.send({ type: "update-account", account: id, dailyBudget: 1, stopAtBudget: true });
    const page = await world.extension.openDashboard(`#/accounts?account=${id}`);
    await press(page, "Account", ".segments");
    await press(page, "Delete account");
    await sees(
      page,
      /The stop at the daily budget ends too, so the calls that it is blocking will go through/,
      ".confirm",
    );
  });
});
