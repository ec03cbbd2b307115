import { describe, expect, test } from "vitest";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../src/core/utilities/time";
import { customerOf } from "./support/customer";
import { Host, keyId, providerById, sentAs, WEBSCRAPE } from "./support/host";

const BASE = "https://app.test/serpex";

function track({ host, account }, key, forAccount?) {
  const { provider } = account;
  const admit = { provider, keyHint: key.slice(-4), forAccount };
  const tracking = { secret: "sealed", triedAt: host.now, failures: 0 };
  return host.apply({ type: "tracking", keyId: keyId({ provider, key }), tracking, admit });
}

function revoke({ host, account }, key) {
  account.keys.delete(key);
  const tracking = { triedAt: host.now, failures: 1, error: "The key was refused." };
  return host.apply({ type: "tracking", keyId: keyId({ provider: account.provider, key }), tracking });
}

/** A page asks the user's own server, which adds the key. */
async function callAddress({ host, account, answer }, base = BASE) {
  await host.send({ type: "add-address", provider: account.provider, base });
  const provider = { ...providerById(account.provider), addresses: [base] };
  const request = account.request(undefined, undefined, [...account.keys].at(-1));
  const url = request.url.replace(provider.origin + provider.basePath, base);
  host.now += 10;
  await host.reply(
    await host.record(sentAs({ ...request, url, headers: {} }, host.now, "app.test", provider)),
    await answer(request),
  );
}

describe("an own address for Serpex spends 18, and the backend's key is tracked", () => {
  async function spend18(isOnAddressCard) {
    const customer = await customerOf("serpex", { lagMs: 60_000 });
    for (let count = 0; count < 8; count++) await callAddress(customer);
    const [address] = await customer.host.reports();
    await track(customer, customer.account.key, isOnAddressCard ? address.id : undefined);
    await customer.read();
    for (let count = 0; count < 10; count++) await callAddress(customer);
    await customer.read();
    return customer;
  }

  test("on the address's card, which makes one account of them", async () => {
    const { host, account } = await spend18(true);
    expect(await host.reports()).toMatchObject([
      { calls: 18, spent: { reported: 18, elsewhere: 0 }, remaining: { credits: account.balance } },
    ]);
  });

  test("in Settings, which asks whether they are one, and counts no credit twice meanwhile", async () => {
    const { host, account, read } = await spend18(false);
    const [address, key] = await host.reports();
    expect([address.mayShareWith, await host.total()]).toEqual([[key.id], "at least 18"]);
    await host.send({ type: "merge", account: address.id, into: key.id });
    account.spendElsewhere(5);
    await read();
    expect(await host.total()).toBe("23");
  });

  test("in the step that adds the address, which makes one account of them", async () => {
    const customer = await customerOf("serpex", { lagMs: 60_000 });
    const { host, account, read, card } = customer;
    await track(customer, account.key);
    await read();
    await host.send({ type: "add-address", provider: "serpex", base: BASE, account: (await card()).id });
    for (let count = 0; count < 18; count++) await callAddress(customer);
    await read();
    expect(await host.reports()).toMatchObject([{ calls: 18, mayShareWith: [], spent: { elsewhere: 0 } }]);
  });

  test("but a tracked key of another balance keeps its own figures", async () => {
    const customer = await customerOf("serpex");
    const other = customer.api.createAccount({ balance: 500 });
    await track(customer, other.key);
    await customer.read(other.key);
    for (let count = 0; count < 18; count++) await callAddress(customer);
    other.spendElsewhere(4);
    await customer.read(other.key);
    const { id, mayShareWith, ...card } = await customer.card(other.key);
    expect(card).toMatchObject({ spent: { elsewhere: 4 }, remaining: { credits: 496 } });
    await customer.host.send({ type: "keep-apart", account: id, other: mayShareWith[0] });
    expect(await customer.host.total()).toBe("22");
  });
});

test.each([0, 1])(
  "of two tracked keys of one organization, revoking key %i gives a notice about that key",
  async (index) => {
    const customer = await customerOf("serpex");
    const { host, account, call, read, card } = customer;
    const keys = [account.key, account.addKey()];
    await call();
    for (const key of keys) {
      await track(customer, key);
      await read(key);
    }
    await revoke(customer, keys[index]);
    const [revoked, working] = [keys[index], keys[1 - index]].map((key) => key.slice(-4));
    const headline = `Key …${revoked} no longer works`;
    const advice = `The key was refused. The balance is still read with key …${working}.`;
    expect((await card()).status).toMatchObject({ headline, advice });
    expect(host.alerts.map(({ message }) => message)).toEqual([`${headline}. ${advice}`]);
  },
);

describe("a rotated key", () => {
  test.each([
    ["was refused", true, MINUTE_MS],
    ["was simply dropped", false, 2 * HOUR_MS],
  ])("that %s gives way in check", async (_, isRefused, waitMs) => {
    const { host, account, call, check } = await customerOf("webscrape", { balance: 20 });
    await call();
    account.keys.clear();
    const key = account.addKey();
    if (isRefused) {
      await call();
      expect((await check(100)).status).toBe(1);
    }
    account.topUp(5_000);
    host.now += waitMs;
    await call(undefined, undefined, { key });
    expect(await check(100)).toEqual({ status: 0, words: `webscrape.ai …${key.slice(-4)}: 5,018 left` });
    expect((await check(100, account.key.slice(-4))).status).toBe(1);
  });

  test.each(["webscrape", "serpex"])(
    "of %s stops asking for a key once a new one is tracked, which takes its address",
    async (id) => {
      const customer = await customerOf(id);
      const { host, account, read, card } = customer;
      await callAddress(customer);
      await track(customer, account.key, (await host.reports())[0].id);
      await read();
      host.now += DAY_MS;
      await revoke(customer, account.key);
      expect((await card()).status.advice).toMatch(/Add a key that works/);

      host.now += MINUTE_MS;
      const key = account.addKey();
      await track(customer, key);
      await read(key);
      await callAddress(customer);
      expect((await host.reports()).map(({ status }) => status.level)).not.toContain("warning");
      expect((await card()).keys.map(({ trackingError }) => trackingError)).not.toContainEqual(expect.any(String));
      expect(await card(key)).toMatchObject({ calls: 2, remaining: { credits: account.balance } });
    },
  );

  test("hands its budget and stop to the new key, once", async () => {
    const { host, account, call, card } = await customerOf("scout");
    await call();
    const old = { provider: "scout", key: account.key };
    await host.edit(old, { dailyBudget: 2, stopAtBudget: true });
    account.keys.clear();
    await call();
    const key = account.addKey();
    for (const _ of [1, 2]) await call(undefined, undefined, { key });
    expect(await card(key)).toMatchObject({ dailyBudget: 2, status: { kind: "stopped" } });
    expect((await card()).status.advice).toMatch(/join them/);

    await host.edit({ provider: "scout", key }, { dailyBudget: null });
    await call(undefined, undefined, { key });
    expect(await card(key)).toMatchObject({ dailyBudget: null, stoppedUntil: null });
  });

  test("hands its budget to the key that its own site uses, though a stale tab still sends the old one", async () => {
    const host = await Host.open();
    const [stranger, next] = ["wsg_live_cccc", "wsg_live_dddd"].map((key) => ({ ...WEBSCRAPE, key }));
    await host.spend(WEBSCRAPE, 1, 499);
    await host.edit(WEBSCRAPE, { dailyBudget: 10, stopAtBudget: true });
    await host.tidy();
    await host.spend({ ...stranger, site: "blog.test" }, 1, 90_000);
    await host.spend(next, 1, 498);
    await host.call(WEBSCRAPE, { status: 401, json: {} });
    await host.spend({ ...stranger, site: "blog.test" }, 1, 89_999);
    await host.spend(next, 1, 497);
    expect([(await host.report(stranger)).dailyBudget, (await host.report(next)).dailyBudget]).toEqual([null, 10]);
    expect((await host.report(WEBSCRAPE)).replacedBy).toBe(keyId(next));
  });

  test("is not replaced by a key that was in use beside it", async () => {
    const customer = await customerOf("webscrape");
    const { host, api, account, call, read, card } = customer;
    const other = api.createAccount({ balance: 70_000 });
    await call(undefined, undefined, { key: other.key });
    for (const { key } of [account, other]) await track(customer, key);
    await read();
    host.now += HOUR_MS;
    await revoke(customer, account.key);
    await read(other.key);
    expect(await card()).toMatchObject({ replacedBy: null, status: { kind: "tracking-stopped" } });
  });
});
