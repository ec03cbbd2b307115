import { expect, test } from "vitest";
import { call, inEachBrowser } from "./support";
import { expectAccount, openLocalPage, spent, storedRows } from "./support/capture";
import { dumpDatabase, expectPopupToSay, inBackground, replaceDatabase, withDatabase } from "./support/faults";
import { sees } from "./ui-support";

inEachBrowser("faults", (world) => {
  const problems = async () => (await world.extension.report()).problems.map(({ kind }) => kind);

  async function afterOneCall() {
    const account = world.sandbox.webscrape.createAccount({ balance: 500, latencyMs: 200 });
    const page = await openLocalPage(world);
    await call(page, account.request());
    await expectAccount(world, account, { spent: spent(1) });
    return { account, page };
  }

  test("full storage shows in the popup, loses nothing, and mends by itself", async () => {
    const { account, page } = await afterOneCall();
    await inBackground(
      world,
      `const { prototype } = scope.IDBObjectStore;
      const { put } = prototype;
      scope.freeSpace = () => void (prototype.put = put);
      prototype.put = function (row) {
        if (this.name === "calls") throw new scope.DOMException("", "QuotaExceededError");
        return put.call(this, row);
      };`,
    );
    await call(page, account.request());
    await expectPopupToSay(world, /Storage is full/);
    await expectAccount(world, account, { calls: 2 });
    expect(await storedRows(world, "days")).toMatchObject([
      { lines: [{ cells: [expect.any(Number), 1, 0, 0, 0, 1, 0, 1] }] },
    ]);

    await inBackground(world, "scope.freeSpace()");
    await expect.poll(() => storedRows(world, "calls")).toHaveLength(2);
    await world.extension.stopBackground();
    expect(await problems()).toEqual([]);
    await expectAccount(world, account, { calls: 2, spent: spent(2), remaining: { credits: 498 } });
  });

  test.each(["calls", "days", "keys", "balances", "profile"])(
    "a damaged record in %s is set aside or made again, the rest is kept, and watching goes on",
    async (table) => {
      const { account, page } = await afterOneCall();
      const other = world.sandbox.scout.createAccount();
      await world.extension.send({ type: "refresh" });
      await world.extension.stopBackground();
      await withDatabase(
        world,
        `const store = (await open()).transaction("${table}", "readwrite").objectStore("${table}");
        const [row] = await result(store.getAll());
        await result(store.put({ ...row, credits: NaN, lines: 7, said: null, falls: [{}], settings: "" }));`,
      );
      await call(page, other.request());
      const isFact = !["days", "balances"].includes(table);
      if (isFact) await expectPopupToSay(world, /1 record could not be read/);
      await call(page, account.request());
      await expectAccount(world, other, { calls: 1, spent: spent(1) });
      const calls = table === "calls" ? 1 : 2;
      await expectAccount(world, account, { calls, spent: spent(calls), remaining: { credits: 498 } });
      await world.extension.send({ type: "dismiss-set-aside" });
      expect(await problems()).toEqual([]);
      if (isFact)
        await sees(await world.extension.openDashboard("#/status"), /1 record could not be read, and is set aside/);
    },
  );

  test("data of a newer format is left untouched, with a message", async () => {
    const { account, page } = await afterOneCall();
    await world.extension.send({ type: "refresh" });
    const current = await dumpDatabase(world);
    const newer = { ...current, version: current.version + 1 };
    await replaceDatabase(world, newer);
    expect((await call(page, account.request())).status).toBe(200);
    await expectPopupToSay(world, /newer Quota Watch/);
    expect(await world.extension.sendRaw({ type: "erase" })).toEqual({ error: expect.stringMatching(/newer/) });
    expect(await dumpDatabase(world)).toEqual(newer);
    await replaceDatabase(world, current);
  });

  test("site access can be revoked and granted again", async () => {
    const { account } = await afterOneCall();
    await world.extension.setSiteAccess(false);
    await expectPopupToSay(world, /Allow site access/);
    await expect.poll(async () => (await world.extension.badge()).text).toBe("?");
    expect((await call(await world.openSite(), account.request())).status).toBe(200);

    await world.extension.setSiteAccess(true);
    await expect.poll(async () => (await world.extension.badge()).text).toBe("");
    await call(await world.openSite(), account.request());
    await expectAccount(world, account, {
      calls: 2,
      spent: { reported: 2, elsewhere: 1 },
      remaining: { credits: 497 },
    });
  });

  test("with notifications blocked, the popup says so and the badge still shows a throttle", async () => {
    const { account, page } = await afterOneCall();
    await inBackground(
      world,
      `(scope.browser ?? scope.chrome).notifications.create = scope.chrome.notifications.create = () => {
        throw new Error("Blocked");
      }`,
    );
    world.sandbox.webscrape.script({ status: 429, json: {}, headers: { "retry-after": "60" } });
    await call(page, account.request());
    await expectPopupToSay(world, /Notifications are blocked/);
    expect((await world.extension.badge()).text).toBe("lim");
    expect(await world.extension.sendRaw({ type: "test-notification" })).toEqual({ error: expect.any(String) });
    await world.extension.stopBackground();
  });

  // Last, since the sandbox cannot be reached again afterwards.
  test("with the network down, nothing is counted and the balance keeps its age", async () => {
    const { account, page } = await afterOneCall();
    await world.extension.send({ type: "track", provider: "webscrape", key: account.key });
    const { remaining } = await world.extension.accountOf(account);
    await world.sandbox.proxy.close();
    await expect
      .poll(async () => {
        await world.extension.send({ type: "refresh" });
        return (await world.extension.accountOf(account)).keys[0].trackingError;
      })
      .toMatch(/could not be reached/);
    expect((await call(page, account.request())).status).toBe(0);
    await world.extension.send({ type: "refresh" });
    await expectAccount(world, account, { calls: 1, unpricedCalls: 0, remaining, incidents: [] });
    expect(await world.extension.notifications()).toEqual([]);
  });
});
