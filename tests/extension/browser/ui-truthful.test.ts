import { expect, test } from "vitest";
import { localDate } from "../../../src/core/utilities/time";
import { Host } from "../../core/support/host";
import { call, callInTurn, inEachBrowser } from "./support";
import { expectAccount, openLocalPage, times } from "./support/capture";
import { chooseFile, fill, goTo, press, sees, textOf } from "./ui-support";

const fieldValue = (page, name) => page.evaluate((name) => document.querySelector(`[name=${name}]`)?.value, name);
const daysAgo = (days) => localDate(Date.now() - days * 86_400_000);

inEachBrowser("no screen misleads", (world) => {
  /** Accounts that have made one call each, with their ids. */
  async function used(...providers) {
    const page = await openLocalPage(world);
    const accounts = providers.map((provider) => world.sandbox[provider].createAccount());
    await callInTurn(
      page,
      accounts.map((account) => account.request()),
    );
    for (const account of accounts) account.id = (await world.extension.accountOf(account)).id;
    return accounts;
  }

  test("each provider's credits stay in their own unit", async () => {
    const [scout, webscrape, serpex] = ["scout", "webscrape", "serpex"].map((id) => world.sandbox[id].createAccount());
    await callInTurn(await openLocalPage(world), [
      scout.request("/search", { queries: times(105, String) }),
      webscrape.request("/smartscraper", {}),
      serpex.request("/search", { q: "a", include_content: true, content_results: 10 }),
    ]);
    const page = await world.extension.openDashboard("#/overview");
    await sees(page, /^Scout 105 credits webscrape\.ai 5 credits Serpex 6 credits$/, ".totals");
    await sees(page, / 1 105$/, ".ranking");
    await press(page, "Serpex", ".totals");
    await sees(page, / 1 6$/, ".ranking");
    expect(await textOf(page)).not.toMatch(/\b116\b/);
    await goTo(page, "#/calls");
    await sees(page, /3 calls: 105 Scout, 5 webscrape\.ai and 6 Serpex credits/);
  });

  test("another account's key, tracked in these details, is said to be so, with the way there", async () => {
    const [mine, other] = await used("serpex", "serpex");
    const page = await world.extension.openDashboard(`#/accounts?account=${mine.id}`);
    await fill(page, "key", other.key);
    await sees(page, /not this account’s key/);
    await press(page, `Serpex …${other.key.slice(-4)}`, ".outcome");
    await sees(page, /credits left/, ".detail");
  });

  test("a bookmark leads to a merged account, or says that the account is gone", async () => {
    const [first, second, third] = await used("scout", "scout", "scout");
    await world.extension.send({ type: "merge", account: second.id, into: first.id });
    const page = await world.extension.openDashboard(`#/calls?account=${second.id}`);
    await sees(page, /2 calls, 2 credits/);
    expect(await fieldValue(page, "account")).toBe(first.id);
    await world.extension.send({ type: "delete-account", account: third.id });
    for (const view of ["overview", "throttles", "calls", "accounts"]) {
      await goTo(page, `#/${view}?account=${third.id}`);
      const shown = view === "throttles" ? "None of the 2 calls" : "Scout";
      await sees(
        page,
        new RegExp(`^${view} That account is gone.* remaining accounts are shown.* ${shown}`, "i"),
        "main",
      );
    }
    await press(page, "Dismiss");
    await sees(page, /^Accounts Scout.*Alerts and budget/, "main");
  });

  test("the date fields show the period that is drawn", async () => {
    await used("scout");
    const page = await world.extension.openDashboard(`#/overview?range=custom&from=${daysAgo(9)}&to=${daysAgo(0)}`);
    await sees(page, /First day/);
    await page.focus("[name=from]");
    await fill(page, "from", daysAgo(5));
    await expect.poll(() => page.evaluate(() => location.hash)).toContain(daysAgo(5));
    await goTo(page, `#/overview?range=custom&from=${daysAgo(9)}&to=2999-01-01`);
    await expect
      .poll(async () => [await fieldValue(page, "from"), await fieldValue(page, "to")])
      .toEqual([daysAgo(9), daysAgo(0)]);
  });

  test("a form follows a change made elsewhere, and sends only its own", async () => {
    const [account] = await used("webscrape");
    const page = await world.extension.openDashboard("#/accounts");
    await press(page, "Account", ".segments");
    await fill(page, "name", "First");
    await sees(page, /Saved/);
    await world.extension.send({ type: "update-account", account: account.id, name: "Second" });
    await expect.poll(() => fieldValue(page, "name")).toBe("Second");
    await fill(page, "price", "4");
    await press(page, "Alerts and budget");
    await fill(page, "budget", "1.5k");
    await expectAccount(world, account, { name: "Second", usdPer1000: 4, dailyBudget: 1_500 });
  });

  test("the open call log follows a job whose cost grows hours after its start", async () => {
    const account = world.sandbox.scout.createAccount();
    const started = { provider: "scout", key: account.key, path: "/task" };
    const earlier = await Host.open(Date.now() - 3 * 3_600_000);
    await earlier.call(started, { json: { task_id: "T", status: "running", credits: 1 } });
    await world.extension.send({ type: "restore", text: await earlier.backup() });
    const page = await world.extension.openDashboard("#/calls");
    await sees(page, /1 call, at least 1 credit/);
    world.sandbox.scout.script({ json: { task_id: "T", status: "completed", credits: 9 } });
    await call(await openLocalPage(world), account.request("/tasks/T"));
    await page.bringToFront();
    await sees(page, /2 calls, 9 credits/);
  });

  test("a backup that was saved again as UTF-16 restores", async () => {
    const [account] = await used("scout");
    await world.extension.send({ type: "update-account", account: account.id, name: "Büro 😀" });
    const { text } = await world.extension.send({ type: "export", format: "backup" });
    await world.extension.send({ type: "erase" });
    const page = await world.extension.openDashboard("#/settings?section=data");
    await sees(page, /Restore/);
    await chooseFile(page, [...Buffer.from(`\ufeff${text}\r\n`, "utf16le")]);
    await expectAccount(world, account, { name: "Büro 😀", calls: 1 });
  });
});
