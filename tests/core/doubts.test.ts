import { describe, expect, test } from "vitest";
import { iconOf } from "../../src/core/figures/accounts";
import { DAY_MS, HOUR_MS } from "../../src/core/utilities/time";
import { describeOutlook } from "../../src/core/words/account";
import { customerOf } from "./support/customer";

const FIRECRAWL = { balance: 3_000, planCredits: 3_000, renewsAt: "2027-02-10T09:30:00.000Z" };
const searches = (count, at) => ({ queries: Array.from({ length: count }, (_, index) => `${at} ${index}`) });

describe("a tick goes", () => {
  /** Twenty credits a day, read each day until the Friday before the renewal. */
  async function ticked() {
    const customer = await customerOf("firecrawl", FIRECRAWL, Date.parse("2027-01-22T10:00Z"));
    for (let day = 0; day < 14; day++) {
      await customer.read();
      customer.host.now += DAY_MS;
      customer.account.spendElsewhere(20);
    }
    await customer.read();
    expect(iconOf(await customer.card())).toBe("ok");
    return customer;
  }

  test("from a job of unknown cost until the next balance, and check cannot tell meanwhile", async () => {
    const { host, account, call, read, card, check } = await ticked();
    await call("/v2/crawl", { url: "https://example.com", limit: 100 });
    account.finishJobs();
    host.now += HOUR_MS;
    expect([iconOf(await card()), (await check(2_000)).status]).toEqual(["info", 3]);
    await read();
    expect([iconOf(await card()), (await check(2_000)).status]).toEqual(["ok", 0]);
  });

  test("from a pause until the next balance", async () => {
    const { host, read, card } = await ticked();
    await host.send({ type: "update-settings", paused: true });
    host.now += DAY_MS;
    await host.send({ type: "update-settings", paused: false });
    expect(describeOutlook(await card(), host.now)).toBe("A forecast needs a fresh balance");
    await read();
    expect(iconOf(await card())).toBe("ok");
  });

  test.each([
    ["shop.test", "info", 3],
    ["stranger.test", "ok", 0],
  ])("while %s is ignored, only if it has used the account, and until the next balance", async (site, icon, status) => {
    const { host, call, read, card, check } = await ticked();
    await call();
    await host.send({ type: "ignore-site", site, ignored: true });
    host.now += 3 * HOUR_MS;
    expect([iconOf(await card()), (await check(2_000)).status]).toEqual([icon, status]);
    await read();
    expect(iconOf(await card())).toBe("ok");
  });

  test.each([
    [2_000, "info"],
    [40, "ok"],
  ])("when %i went between a renewal and its first balance: %s", async (credits, icon) => {
    const { host, account, read, card } = await ticked();
    host.now = Date.parse("2027-02-12T09:00Z");
    account.renew();
    account.spendElsewhere(credits);
    await read();
    expect(iconOf(await card())).toBe(icon);
  });
});

describe("days with nothing left do not lower the pace", () => {
  test("of a page that was refused for most of a month", async () => {
    const { host, account, call, choose, type, card } = await customerOf(
      "scout",
      { plan: "free" },
      Date.parse("2027-01-01T10:00Z"),
    );
    for (let day = 0; day < 31; day++) {
      await call("/search", searches(125, host.now));
      if (day === 0) await choose("free");
      host.now += DAY_MS;
    }
    account.renew();
    await type();
    expect((await card()).forecast).toMatchObject({ creditsPerDay: expect.closeTo(125, -1), lastsUntilReset: false });
  });

  test("of scripts that ran a prepaid balance dry three weeks before the top-up", async () => {
    const { host, account, read, card } = await customerOf("webscrape", { balance: 3_000 });
    for (let day = 0; day < 30; day++) {
      await read();
      host.now += DAY_MS;
      account.spendElsewhere(300);
    }
    await read();
    account.topUp(3_000);
    await read();
    expect((await card()).forecast.creditsPerDay).toBeCloseTo(300, -2);
  });

  test("of scripts in overage, which a typed zero hides", async () => {
    const { host, account, call, choose, type, card } = await customerOf(
      "scout",
      { plan: "builder" },
      Date.parse("2027-01-01T09:00Z"),
    );
    await call();
    await choose("builder");
    for (let day = 0; day < 29; day++) {
      host.now += DAY_MS;
      account.spendElsewhere(250);
      if (day % 5 === 0 || day === 28) await type();
    }
    host.now = Date.parse("2027-02-01T09:00Z");
    account.renew();
    account.spendElsewhere(100);
    await type();
    const { creditsPerDay } = (await card()).forecast;
    expect(Math.abs(creditsPerDay - 250)).toBeLessThan(15);
  });
});

test("days in overage are real use, however quiet", async () => {
  const { host, call, choose, card } = await customerOf("scout", { plan: "builder" }, Date.parse("2027-02-01T09:00Z"));
  for (let day = 0; day < 21; day++) {
    await call("/search", searches(day < 7 ? 850 : 20, host.now));
    if (day === 0) await choose("builder");
    host.now += DAY_MS;
  }
  // 7 days at 850 and 21 at 20 are 870 over, at $9 a thousand.
  expect((await card()).bill).toMatchObject({ usd: expect.closeTo(36.83, 0), cheaper: null });
});
