import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { call, callInTurn, inEachBrowser } from "./support";
import { accountsOf, expectAccount, openLocalPage, spent, storedSecrets, times } from "./support/capture";
import { expectPopupToSay, filesHolding, withDatabase } from "./support/faults";

inEachBrowser("tracked keys", (world) => {
  async function tracked(provider, options = {}) {
    const account = world.sandbox[provider].createAccount(options);
    await world.extension.send({ type: "track", provider, key: account.key });
    return account;
  }

  /** Dates each key's last reading this much earlier, and restarts the background on that. */
  async function ageReadings(ms) {
    const page = await world.extension.blankPage();
    // The table is locked before the stop, so that a background which an alarm wakes at once cannot read the old dates.
    const ageing = withDatabase(
      world,
      `const store = (await open()).transaction("tracking", "readwrite").objectStore("tracking");
      const rows = await result(store.getAll());
      for (window.isLocked = true; window.isLocked; ) await result(store.count());
      for (const row of rows) await result(store.put({ ...row, triedAt: row.triedAt - ${ms} }));`,
    );
    await expect.poll(() => page.evaluate("window.isLocked"), { interval: 10 }).toBe(true);
    await world.extension.stopBackground();
    await page.evaluate("window.isLocked = false");
    await ageing;
  }

  async function refresh() {
    await ageReadings(6_000);
    await world.extension.send({ type: "refresh" });
  }

  test.each(["webscrape", "serpex"])(
    "tracking reads %s's balance at once, as no call and for free",
    async (provider) => {
      const account = await tracked(provider, { balance: 812 });
      expect(await world.extension.accountOf(account)).toMatchObject({
        calls: 0,
        spent: spent(0),
        remaining: { credits: 812, source: "reported" },
        keys: [{ tracked: true, trackingError: null }],
      });
      expect(account.books).toMatchObject({ usageReads: 1, spent: 0 });
    },
  );

  test("a key works as it is pasted from a shell", async () => {
    const account = world.sandbox.serpex.createAccount({ balance: 7 });
    await world.extension.send({ type: "track", provider: "serpex", key: ` export SERPEX_API_KEY='${account.key}'\n` });
    expect((await world.extension.accountOf(account)).remaining.credits).toBe(7);
  });

  test("a refused key says why and is not kept; another provider's is not even sent", async () => {
    const track = (provider, key) => world.extension.sendRaw({ type: "track", provider, key });
    expect(await track("serpex", "sk_unknown")).toEqual({ error: expect.stringMatching(/refused this key/) });
    expect(await track("scout", "sk_unknown")).toEqual({ error: expect.stringMatching(/does not report a balance/) });
    expect(await track("serpex", "wsg_live_1")).toEqual({ error: expect.stringMatching(/another provider/) });
    expect(world.sandbox.serpex.requests).toHaveLength(1);
    expect(await storedSecrets(world)).toEqual([]);
    expect((await world.extension.report()).accounts).toEqual([]);
  });

  test("a reading follows no redirect", async () => {
    const { serpex, scout } = world.sandbox;
    serpex.script({ status: 307, headers: { location: "https://core.usescout.sh/v1/tasks" } });
    const reply = await world.extension.sendRaw({ type: "track", provider: "serpex", key: "sk_key" });
    expect(reply).toEqual({ error: expect.any(String) });
    expect(scout.requests).toEqual([]);
  });

  test("1,000, then 40 spent here, then 100 is 860 elsewhere by the time refresh resolves", async () => {
    const account = await tracked("webscrape", { balance: 1_000 });
    await callInTurn(
      await openLocalPage(world),
      times(4, () => account.request("/smartscraper", { stealth: true })),
    );
    await expectAccount(world, account, { spent: spent(40) });
    account.spendElsewhere(860);
    await refresh();
    expect(await world.extension.accountOf(account)).toMatchObject({
      spent: { reported: 40, estimated: 0, elsewhere: 860 },
      remaining: { credits: 100, source: "reported" },
      runs: { limit: 50, left: 50 },
    });
  });

  test("refresh leaves alone a balance read in the last 5 s", async () => {
    const account = await tracked("webscrape");
    await ageReadings(-4_000);
    await world.extension.send({ type: "refresh" });
    expect(account.books.usageReads).toBe(1);
  });

  test("a script's spending shows and alerts with no page open, once, across a restart", async () => {
    const account = await tracked("webscrape", { balance: 100 });
    for (const request of times(17, () => account.request("/smartscraper", {}))) await world.sandbox.fetch(request);
    await ageReadings(5 * 60_000);
    await expectAccount(world, account, {
      remaining: { credits: 15 },
      spent: { elsewhere: 85 },
      status: { kind: "low" },
    });
    await expect.poll(() => world.extension.notifications()).toHaveLength(1);
    expect((await world.extension.badge()).text).toBe("low");
    await expectPopupToSay(world, /15 credits left.*Low on credits/);

    await world.restart();
    await refresh();
    await expect.poll(async () => (await world.extension.badge()).text).toBe("low");
    expect(await world.extension.notifications()).toEqual([]);
  });

  test("an alarm reads the balance while the background sleeps", async () => {
    const account = await tracked("webscrape", { balance: 100 });
    await ageReadings(5 * 60_000 - 8_000);
    await world.extension.report();
    account.spendElsewhere(10);
    await sleep(500);
    await world.extension.stopBackground();
    await expect.poll(() => account.books.usageReads, { timeout: 60_000 }).toBe(2);
    await expectAccount(world, account, { remaining: { credits: 90 } });
  });

  test("opening the popup reads the balance", async () => {
    const account = await tracked("webscrape", { balance: 900 });
    account.spendElsewhere(123);
    await ageReadings(6_000);
    await expectPopupToSay(world, /777/);
  });

  test("two Serpex keys of one organization are one account, with one balance", async () => {
    const account = await tracked("serpex", { balance: 500 });
    await world.extension.send({ type: "track", provider: "serpex", key: account.addKey() });
    expect(await accountsOf(world, "serpex")).toMatchObject([
      { remaining: { credits: 500 }, spent: spent(0), keys: [{ tracked: true }, { tracked: true }] },
    ]);
  });

  test("Serpex's lagging balance is neither a top-up nor spend elsewhere", async () => {
    const account = await tracked("serpex", { balance: 500, lagMs: 60_000 });
    await callInTurn(
      await openLocalPage(world),
      times(9, () => account.request()),
    );
    for (const lagMs of [60_000, 0]) {
      await expectAccount(world, account, { spent: spent(9), remaining: { credits: 491 } });
      account.terms.lagMs = lagMs;
      await refresh();
    }
    expect(account.books.usageReads).toBe(3);
    await expectAccount(world, account, { spent: spent(9), remaining: { credits: 491, source: "reported" } });
  });

  test("an automatic Serpex reading waits while the account is throttled; one that is asked for does not", async () => {
    const account = await tracked("serpex");
    world.sandbox.serpex.script({ status: 429, json: { error: "Slow down", limit: 5, retryAfterMs: 100_000 } });
    await call(await openLocalPage(world), account.request());
    await expectAccount(world, account, { status: { level: "throttled" } });
    await ageReadings(5 * 60_000);
    await world.extension.send({ type: "refresh", automatic: true });
    expect(account.books.usageReads).toBe(1);
    await world.extension.send({ type: "refresh" });
    expect(account.books.usageReads).toBe(2);
  });

  const FAILURES = {
    fails: { status: 500, json: { error: "No" } },
    "never ends": { hang: true },
    "has a null balance": { json: { credits: { balance: null } } },
    "gets a 403 with an HTML page": { status: 403, body: "<p>Just a moment", headers: { "content-type": "text/html" } },
  };

  test.each(Object.entries(FAILURES))(
    "a reading that %s keeps the old figure, and backs off alone",
    async (_, reply) => {
      const [failing, healthy] = [await tracked("serpex", { balance: 500 }), await tracked("webscrape")];
      const { remaining } = await world.extension.accountOf(failing);
      world.sandbox.serpex.script(reply);
      await refresh();
      expect(await world.extension.accountOf(failing)).toMatchObject({
        remaining,
        incidents: [],
        keys: [{ tracked: true, trackingError: expect.stringContaining("Serpex") }],
      });

      await ageReadings(6 * 60_000);
      await expect.poll(() => world.extension.report().then(() => healthy.books.usageReads)).toBe(3);
      await world.extension.send({ type: "refresh", automatic: true });
      expect(world.sandbox.serpex.requests).toHaveLength(2);

      await world.extension.send({ type: "refresh" });
      expect((await world.extension.accountOf(failing)).keys).toMatchObject([{ trackingError: null }]);
      expect(await world.extension.notifications()).toEqual([]);
    },
  );

  test("a reading that gets 401 stops tracking, says why and deletes the key", async () => {
    const account = await tracked("webscrape", { balance: 500 });
    account.keys.clear();
    await refresh();
    expect(await world.extension.accountOf(account)).toMatchObject({
      remaining: { credits: 500 },
      keys: [{ tracked: false, trackingError: expect.stringMatching(/revoked/) }],
    });
    expect(await storedSecrets(world)).toEqual([]);
    await expect.poll(() => world.extension.notifications()).toHaveLength(1);
  });

  test("a key that meets a 429, and then a 401, is gone from storage", async () => {
    const track = () => world.extension.sendRaw({ type: "track", provider: "serpex", key: "sk_mistyped" });
    world.sandbox.serpex.script({ status: 429, json: { error: "Slow down" } });
    await track();
    expect(await storedSecrets(world)).toHaveLength(1);
    expect(await track()).toEqual({ error: expect.stringMatching(/refused this key/) });
    expect(await storedSecrets(world)).toEqual([]);
  });

  test("no file of the profile holds a key as text, while it is tracked or after it is erased", async () => {
    const { key } = await tracked("webscrape", { key: "wsg_live_Zq7Xv2Kp9Wm4Ty8R" });
    await world.restart();
    await refresh();
    expect((await world.extension.accountOf({ key })).keys).toMatchObject([{ tracked: true, trackingError: null }]);
    expect(filesHolding(world, key)).toEqual([]);
    await world.extension.send({ type: "erase" });
    await world.restart();
    expect(filesHolding(world, key)).toEqual([]);
  });

  test("an account can keep the key of its next call, and stopping deletes it", async () => {
    const account = world.sandbox.serpex.createAccount({ balance: 500 });
    const page = await openLocalPage(world);
    await call(page, account.request());
    const { id, keys } = await world.extension.accountOf(account);
    expect(await storedSecrets(world)).toEqual([]);

    await world.extension.send({ type: "update-account", account: id, keepNextKey: true });
    await call(page, account.request());
    await expectAccount(world, account, { keepNextKey: false, keys: [{ tracked: true }], remaining: { credits: 498 } });
    expect(await storedSecrets(world)).toEqual([expect.not.stringContaining(account.key)]);

    await world.extension.send({ type: "untrack", keyId: keys[0].id });
    expect(await storedSecrets(world)).toEqual([]);
  });
});
