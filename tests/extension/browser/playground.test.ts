import { execFile } from "node:child_process";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { openPlayground } from "../../../sandbox/playground/playground";
import { PROVIDER_NAMES } from "../../../sandbox/playground/stage";
import { builtPath, describeEachBrowser, inEachBrowser, PROVIDERS, waitFor } from "./support";
import { press, sees, textOf } from "./ui-support";

const BURST_CAUSES = { scout: "overloaded", webscrape: "concurrency", serpex: "rate" };

const ALERTS = [
  { button: "Low balance", kind: "low", words: /Low on credits/ },
  { button: "Running out", kind: "running-out", words: /Runs out/ },
  { button: "Overage begun", kind: "overage", words: /in overage/ },
  { button: "Daily budget", kind: "budget", words: /over the budget of 5/ },
  { button: "Runaway pace", kind: "runaway", words: /Spending fast/ },
];

inEachBrowser("the playground", (world) => {
  async function open() {
    const { page, stage, close } = await openPlayground(world.sandbox, world.session);
    onTestFinished(close);
    await world.extension.forgetNotifications();

    /** Presses a button, and gives the line that it adds to the log. */
    async function run(section, button) {
      await page.bringToFront();
      const lineCount = () => page.evaluate(() => document.querySelectorAll("li").length);
      const before = await lineCount();
      await press(page, button, `[aria-label="${section}"]`);
      await waitFor(`the outcome of ${button}`, async () => (await lineCount()) > before, 60_000);
      const line = await textOf(page, "li");
      expect(line).not.toMatch(/Error/);
      return line;
    }
    return { run, accounts: stage.accounts };
  }

  const notificationsFor = async (id) =>
    (await world.extension.notifications()).filter((shown) =>
      shown.id.includes(new URLSearchParams({ id }).toString().slice(2)),
    );

  test("stops a looping page, and paces a script", async () => {
    const { run, accounts } = await open();
    await run("Scripts", "Run it with --pace");
    expect(accounts.serpex.books).toMatchObject({ refused: 0, spent: 15 });
    expect(await run("Alerts", "A looping page")).toMatch(/which spent [56]\./);
  });

  test.each(PROVIDERS)("calls, bursts and drains %s", async (provider) => {
    const { run, accounts } = await open();
    const account = accounts[provider];
    const section = PROVIDER_NAMES[provider];
    const report = () => world.extension.accountOf(account);
    const before = await report();
    expect(before.remaining.credits).toBe(account.balance);

    expect(await run(section, "One call")).toContain("1 × 200");
    await expect.poll(report).toMatchObject({ remaining: { credits: before.remaining.credits - 1 } });

    await run(section, "Burst");
    const newest = async () => (await report()).incidents[0];
    await expect.poll(newest).toMatchObject({ cause: BURST_CAUSES[provider], count: account.books.refused });
    await expect.poll(async () => notificationsFor((await newest()).id)).toHaveLength(1);
    await expect.poll(report).toMatchObject({ remaining: { credits: account.balance } });

    await run(section, "Drain");
    await expect.poll(report).toMatchObject({ remaining: { credits: 0 } });
  });

  test("spends from a script and tops up", async () => {
    const { run, accounts } = await open();
    for (const button of ["Spend from a script", "Top up"]) {
      for (const provider of PROVIDERS) await run(PROVIDER_NAMES[provider], button);
    }
    for (const provider of ["scout", "webscrape"]) {
      await expect
        .poll(() => world.extension.accountOf(accounts[provider]))
        .toMatchObject({ remaining: { credits: accounts[provider].balance } });
    }
    expect((await world.extension.accountOf(accounts.serpex)).keys[0].tracked).toBe(true);
  });

  test("sets off each alert", async () => {
    const { run } = await open();
    for (const { button, kind, words } of ALERTS) {
      await world.extension.forgetNotifications();
      await run("Alerts", button);
      const { id, status } = await waitFor(`an account that is ${kind}`, async () =>
        (await world.extension.report()).accounts.find(({ status }) => status.kind === kind),
      );
      expect(status.headline).toMatch(words);
      await expect.poll(() => notificationsFor(id), { message: button }).not.toEqual([]);
      // Only Firefox tells a notification's words.
      if (world.name === "firefox") expect((await notificationsFor(id)).at(-1).message).toMatch(words);
    }
  });

  test("says when a long wait is over", { timeout: 240_000 }, async () => {
    const { run } = await open();
    await run("Alerts", "Retry now");
    await expect.poll(() => world.extension.notifications()).toHaveLength(1);
    await expect.poll(() => world.extension.notifications(), { timeout: 150_000, interval: 1_000 }).toHaveLength(2);
  });

  test("runs a throttled script through the relay, and opens the pages", async () => {
    const { run, accounts } = await open();
    expect(await run("Scripts", "Run a throttled script")).toMatch(/× 429/);
    const newest = async () => (await world.extension.accountOf(accounts.serpex)).incidents[0];
    await expect.poll(newest).toMatchObject({ cause: "rate", count: accounts.serpex.books.refused });
    await expect.poll(async () => notificationsFor((await newest()).id)).toHaveLength(1);

    for (const [button, words] of [
      ["Open the popup", /Serpex Too fast/],
      ["Open the dashboard", /Sites and scripts/],
    ]) {
      const before = await world.session.browser.pages();
      await run("Quota Watch", button);
      await sees(
        (await world.session.browser.pages()).find((page) => !before.includes(page)),
        words,
      );
    }
  });
});

describeEachBrowser("starting with no display", (name) => {
  test("prints each account's figures and saves the popup's picture", async () => {
    const cwd = await mkdtemp(join(tmpdir(), "quota-watch-start-"));
    onTestFinished(() => rm(cwd, { recursive: true }));
    const tsx = pathToFileURL(resolve("node_modules/tsx/dist/loader.mjs")).href;
    const flags = ["--headless", ...(name === "firefox" ? ["--firefox"] : [])];
    const { stdout } = await promisify(execFile)(
      process.execPath,
      ["--import", tsx, resolve("sandbox/start.ts"), ...flags],
      {
        cwd,
        env: { ...process.env, QUOTA_WATCH_DIST: builtPath() },
      },
    );
    for (const provider of Object.values(PROVIDER_NAMES))
      expect(stdout).toMatch(new RegExp(`${provider} …\\w+\\n +Left +(at most )?\\d`));
    expect(stdout).toMatch(/Status +You sent \d+ calls in a second/);
    expect((await readFile(join(cwd, "out", `popup-${name}.png`))).toString("latin1", 1, 4)).toBe("PNG");
  });
});
