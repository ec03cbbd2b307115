import { expect, test } from "vitest";
import { DAY_MS, HOUR_MS, localDayStart, MINUTE_MS } from "../../../src/core/utilities/time";
import { describeOutlook } from "../../../src/core/words/account";
import { Host, keyId, paid, SCOUT, WEBSCRAPE } from "../../core/support/host";
import { call, callInTurn, inEachBrowser, screenshot } from "./support";
import { openLocalPage, times } from "./support/capture";
import { axeFindings, fill, focusedText, goTo, press, sees, textOf } from "./ui-support";

inEachBrowser("the dashboard holds still and agrees with itself", (world) => {
  const shoot = (page, name) => screenshot(page, `out/screenshots/${name}-${world.name}.png`);

  /** Opens a view on what a user did, beginning that long ago. */
  async function viewOf(hash: string, use: (host: Host) => Promise<unknown>, agoMs = MINUTE_MS) {
    const host = await Host.open(Date.now() - agoMs);
    await use(host);
    await world.extension.send({ type: "restore", text: await host.backup() });
    const page = await world.extension.openDashboard(hash);
    await page.setViewport({ width: 1_100, height: 800 });
    return page;
  }

  test("day one has no empty panel, and a script is called a script", async () => {
    const use = async (host) => {
      await host.relay({ ...SCOUT, site: "shop/main.py" }, paid(SCOUT, 3));
      await host.edit(SCOUT, { hidden: true });
      await host.read(WEBSCRAPE, 900);
    };
    const page = await viewOf("#/overview", use, Math.min(MINUTE_MS, Date.now() - localDayStart(Date.now())));
    await sees(page, /shop\/main\.py 1 3/, ".ranking");
    await sees(page, /Scout …aaaa/, ".cards");
    expect(await textOf(page, "main")).not.toMatch(/\bsite\b|\$|No balance is known|too short|Not watched/i);
    const charts = () => page.evaluate(() => [...document.querySelectorAll(".plot")].map((plot) => plot.ariaLabel));
    expect(await charts()).toEqual(["Scout spend over time"]);
    expect(await axeFindings(page)).toEqual([]);
    await shoot(page, "day-one");

    await press(page, "shop/main.py", ".ranking");
    await sees(page, /Show all/);
    await press(page, "1 call", ".counts");
    await sees(page, /script: shop\/main\.py.* Endpoint Script Status/);
    await press(page, "script: shop");
    await expect.poll(() => focusedText(page)).toBe("1 call, 3 credits");
    await goTo(page, `#/overview?account=${keyId(WEBSCRAPE)}`);
    await sees(page, /No calls or spend were seen in this period/);
    expect(await charts()).toEqual([]);
  });

  test("“No site” opens like the rest, and a lower bound is one everywhere", async () => {
    const longName = `${"long".repeat(15)}.test`;
    const page = await viewOf("#/overview", async (host) => {
      await host.spend({ ...SCOUT, site: longName }, 2);
      await host.spend({ ...SCOUT, site: null }, 490);
      await host.call({ ...SCOUT, site: null }, { status: 500, json: {} });
      await host.spend({ ...WEBSCRAPE, site: longName }, 1, 99);
    });
    await fill(page, "account", keyId(SCOUT));
    await sees(page, /^Scout at least 492 credits$/, ".totals");
    await sees(page, /No site .* at least 490/, ".ranking");
    await shoot(page, "at-least");
    await press(page, "No site", ".ranking");
    await press(page, "2 calls", ".counts");
    await sees(page, /2 calls, at least 490 credits/);
    await press(page, "No site", ".panel");
    await sees(page, /3 calls, at least 492 credits/);

    await goTo(page, `#/overview?account=${keyId(WEBSCRAPE)}`);
    await page.setViewport({ width: 420, height: 800 });
    await sees(page, longName, ".ranking");
    const overflowOf = (selector) =>
      page.evaluate((selector) => {
        const { scrollWidth, clientWidth } = document.querySelector(selector);
        return scrollWidth - clientWidth;
      }, selector);
    expect([await overflowOf("html"), await overflowOf(".ranking")]).toEqual([0, 0]);
  });

  test("an account stays through its renaming, and its deletion leaves the others and the focus", async () => {
    const page = await viewOf("#/accounts", async (host) => {
      for (const key of [SCOUT.key, "sk_scout_mmmm"]) await host.spend({ ...SCOUT, key }, 1);
    });
    await press(page, "Account", ".segments");
    await fill(page, "name", "Zebra");
    await sees(page, /^Scout Zebra.*Saved/, ".account-page");
    await press(page, "Delete account");
    await press(page, "Delete", ".confirm");
    await sees(page, /^Scout …mmmm/, ".account-page");
    expect(await focusedText(page)).toBe("Scout …mmmm");
    await goTo(page, `#/calls?key=${keyId(SCOUT)}`);
    await sees(page, /That key is gone.* 1 call, 1 credit/);
    await shoot(page, "gone-key");
  });

  test("days with no data are not compared, and the chart gives the card's forecast", async () => {
    const firstAt = localDayStart(Date.now(), -20) + 12 * HOUR_MS;
    const use = async (host) => {
      for (let day = 0; day < 20; day++) {
        if (day === 15 || day === 16) continue;
        host.now = firstAt + day * DAY_MS;
        if (day === 17) await host.apply({ type: "started" });
        await host.spend(WEBSCRAPE, 100);
        await host.tidy();
      }
      host.now = Date.now() - MINUTE_MS;
      await host.read(WEBSCRAPE, 2_500);
    };
    const page = await viewOf("#/overview?range=7d", use, Date.now() - firstAt);
    await sees(page, /Not watched/);
    expect(await textOf(page, "main")).not.toMatch(/[+−]\d+%/);
    const outlook = describeOutlook(await world.extension.accountOf(WEBSCRAPE), Date.now());
    expect(outlook).toMatch(/^Runs out around/);
    await press(page, "webscrape.ai", ".account");
    await sees(page, outlook, ".detail");
    await sees(page, /Forecast/, ".history");
    await page.evaluate(() => {
      document.querySelector(".history .plot").dispatchEvent(new KeyboardEvent("keydown", { key: "End" }));
    });
    await sees(page, /about 0 left.*expected to run out/, ".readout");
    await shoot(page, "forecast");
  });

  test("an open call follows its job to the end, though that takes it out of the filter", async () => {
    const account = world.sandbox.scout.createAccount();
    const page = await viewOf("#/calls?outcome=unpriced", async (host) => {
      const started = { ...SCOUT, key: account.key, path: "/task" };
      for (const id of ["S", "T"]) await host.call(started, { json: { task_id: id, status: "running", credits: 1 } });
    });
    await press(page, "", ".call-table tbody");
    await sees(page, /At least 1 credit/, "dialog");
    world.sandbox.scout.script({ json: { task_id: "T", status: "completed", credits: 4 } });
    await call(await openLocalPage(world), account.request("/tasks/T"));
    await page.bringToFront();
    await sees(page, /Close 4 credits\./, "dialog");
  });

  test("a scrolled log holds still while calls arrive, and at its top shows them", async () => {
    const page = await viewOf("#/calls", async (host) => {
      for (let count = 0; count < 120; count++) await host.spend({ ...SCOUT, site: `site-${count}.test` }, 1);
    });
    await sees(page, /120 calls/);
    const scrollTo = (top) => page.evaluate((top) => document.querySelector(".call-table").scrollTo(0, top), top);
    const siteInView = () =>
      page.evaluate(() => {
        const { left, top } = document.querySelector(".call-table").getBoundingClientRect();
        return document.elementFromPoint(left + 20, top + 50).closest("tr")?.cells[3].textContent;
      });
    await scrollTo(50 * 32);
    await expect.poll(siteInView).toBe("site-69.test");
    const account = world.sandbox.scout.createAccount();
    const requests = times(30, () => account.request());
    await callInTurn(await openLocalPage(world), requests);
    await page.bringToFront();
    await sees(page, /150 calls/);
    expect(await siteInView()).toBe("site-69.test");
    await scrollTo(0);
    await expect.poll(siteInView).toMatch(/^127\.0\.0\.1/);
  });
});
