import { describe, expect, test } from "vitest";
import { ACME_DEFINITION as ACME } from "../../sandbox/simulators/acme";
import { withBody, withHead } from "../../src/core/metering/finish-call";
import { readFields } from "../../src/core/providers/fields";
import { apiBase } from "../../src/core/providers/requests";
import { creditsOf } from "../../src/core/utilities/lists";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../src/core/utilities/time";
import { finished, Host, keyId, paid, SCOUT, sentAs, WEBSCRAPE } from "./support/host";

const ON_ACME = { provider: "acme", key: "acme_key_dddd", path: "/search" };

async function describing(definition, at?) {
  const host = await Host.open(at);
  await host.send({ type: "add-provider", definition });
  return host;
}

/** A page's call to the described API on that base, under whatever id this host has for it. */
async function search(host, { base = ACME.base, key = ON_ACME.key, cost, left }) {
  const provider = (await host.engine.watching()).providers.find((each) => apiBase(each) === base);
  const request = { url: `${base}/search`, method: "POST", headers: { "x-acme-key": key }, body: "{}" };
  const head = { ...request, status: 200, headers: [["x-credits-left", String(left)]], at: host.now + 10 };
  const call = withHead(provider, sentAs(request, host.now, "shop.test", provider), head);
  await host.record(withBody(provider, call, readFields(JSON.stringify({ meta: { cost } }), provider.fields)));
}

const cardsOf = async (host) =>
  (await host.reports()).map(({ providerName, spent, calls }) => [providerName, calls, creditsOf(spent)]).sort();

const providerOf = async (host, id) => (await host.figures()).providers.find((each) => each.id === id);

describe("an API is known by its base", () => {
  test.each([0, 40])("under two names on two computers it is one card, after %i days too", async (days) => {
    const [here, there] = [await describing(ACME), await describing({ ...ACME, id: "short", name: "Acme" })];
    await there.send({ type: "add-address", provider: "short", base: "https://app.test/acme" });
    for (let turn = 1; turn <= 6; turn++) {
      here.now = there.now += MINUTE_MS;
      await search(turn % 2 ? here : there, { cost: 10, left: 1_000 - 10 * turn });
    }
    for (let day = 0; day < days; day += 10) {
      here.now = there.now += 10 * DAY_MS;
      for (const host of [here, there]) await host.tidy();
    }
    for (const _ of ["once", "again"]) await here.restore(await there.backup(), true);
    await there.restore(await here.backup());

    for (const host of [here, there]) {
      const [card, ...others] = await host.reports();
      expect(others).toEqual([]);
      expect(card.remaining.credits).toBe(940);
      expect((await host.views()).of(card).csv.ever).toMatchObject({ calls: 6, reported: 60, elsewhere: 0 });
    }
    expect(await providerOf(here, "acme")).toMatchObject({ name: "Acme Search", addresses: ["https://app.test/acme"] });
  });

  test.each([
    [ACME.base, "https://api.acme.test"],
    ["https://api.acme.test", ACME.base],
  ])("as %s here and %s there it is one card", async (ours, theirs) => {
    const here = await describing({ ...ACME, base: ours });
    const there = await describing({ ...ACME, id: "short", name: "Acme", base: theirs });
    for (let turn = 1; turn <= 4; turn++) {
      here.now = there.now += MINUTE_MS;
      const [host, base] = turn % 2 ? [here, ours] : [there, theirs];
      await search(host, { base, cost: 4, left: 1_000 - 4 * turn });
    }
    for (const _ of ["once", "again"]) await here.restore(await there.backup());
    expect(await cardsOf(here)).toEqual([["Acme Search", 4, 16]]);
  });

  test("two APIs with one id stay two, however often they are restored", async () => {
    const base = "https://api.other.test/v1";
    const [here, there] = [await describing(ACME), await describing({ ...ACME, name: "Other", base })];
    await search(here, { cost: 3, left: 97 });
    await search(there, { base, key: "other_key_eeee", cost: 5, left: 45 });
    for (const _ of ["once", "again"]) await here.restore(await there.backup());
    await search(here, { base, key: "other_key_eeee", cost: 5, left: 40 });
    expect(await cardsOf(here)).toEqual([
      ["Acme Search", 1, 3],
      ["Other", 2, 10],
    ]);
  });

  test("an API whose base was edited since the backup is still one", async () => {
    const host = await describing(ACME);
    await search(host, { cost: 3, left: 97 });
    const backup = await host.backup();
    await host.send({ type: "edit-provider", definition: { ...ACME, base: "https://api.acme.test/v3" } });
    expect((await host.restore(backup)).filled).toEqual([]);
    expect(await cardsOf(host)).toEqual([["Acme Search", 1, 3]]);
  });

  test("another API cannot take over the history of one that was removed", async () => {
    const host = await describing(ACME);
    await search(host, { cost: 3, left: 97 });
    await host.send({ type: "remove-provider", provider: "acme" });
    const definition = { ...ACME, name: "Other", base: "https://api.other.test" };
    expect((await host.attempt({ type: "add-provider", definition })).error).toMatch(/Acme Search is already added/);
  });
});

describe("after a backup and an erasing", () => {
  async function startedOver(order) {
    const host = await describing(ACME);
    await host.send({ type: "enable-provider", provider: "tavily" });
    await host.send({ type: "add-address", provider: "acme", base: "localhost:3000/api" });
    const calls = [];
    const scriptCalls = (request, reply) => {
      calls.push(finished({ site: "nightly", ...request }, reply, host.now + 1_000));
      host.now += MINUTE_MS;
    };
    const pair = () =>
      host.takeJournal({ journal: "journal", cursor: calls.length, calls, providers: [ACME, "tavily"] });

    scriptCalls(ON_ACME, { json: { meta: { cost: 2 } } });
    scriptCalls({ ...ON_ACME, site: "other.py" }, { json: { meta: { cost: 4 } } });
    await pair();
    await host.tidy();
    host.now += 50 * HOUR_MS;
    await host.apply({ type: "started" });
    await host.send({ type: "ignore-site", site: "./other.py", ignored: true });
    scriptCalls({ ...ON_ACME, site: "other.py" }, { json: { meta: { cost: 100 } } });
    await host.send({ type: "update-settings", paused: true });
    scriptCalls(SCOUT, paid(SCOUT, 1_000));
    const backup = await host.backup();
    host.now += MINUTE_MS;
    scriptCalls(ON_ACME, { json: { meta: { cost: 8 } } });

    await host.send({ type: "erase" });
    for (const act of order) {
      await (act === "pair" ? pair() : host.restore(backup, true));
      await host.tidy();
    }
    return host;
  }

  test.each([
    ["pair", "restore", ["Acme Search", 4, 114]],
    ["restore", "pair", ["Acme Search", 3, 14]],
  ])("%s and then %s gives back what was there, and what the relay tells again", async (first, second, acme) => {
    const host = await startedOver([first, second]);
    expect(await cardsOf(host)).toEqual([acme, ["Scout", 1, 1_000]]);
    expect(await providerOf(host, "acme")).toMatchObject({ isOff: false, addresses: ["http://localhost:3000/api"] });
    expect(await providerOf(host, "tavily")).toMatchObject({ isOff: false });
    const { history, settings } = await host.figures();
    expect(history.gaps.filter(({ from, to }) => to - from === 50 * HOUR_MS)).toHaveLength(1);
    expect(settings).toMatchObject({ paused: false, ignoredSites: ["other.py"] });
  });

  test("restore and then pair brings back no deleted account, nor an aged-out pause", async () => {
    const host = await Host.open();
    const calls = [];
    function scriptCalls(request, credits) {
      calls.push(finished({ site: "nightly", ...request }, paid(request, credits), host.now + 1_000));
      host.now += MINUTE_MS;
    }
    const pair = () => host.takeJournal({ journal: "journal", cursor: calls.length, calls });
    scriptCalls(SCOUT, 1);
    await host.send({ type: "update-settings", paused: true });
    scriptCalls(SCOUT, 10);
    await host.send({ type: "update-settings", paused: false });
    await pair();
    for (let day = 0; day <= 30; day++) {
      host.now += DAY_MS;
      await host.tidy();
    }
    scriptCalls(WEBSCRAPE, 100);
    await pair();
    await host.send({ type: "delete-account", account: keyId(WEBSCRAPE) });
    scriptCalls(SCOUT, 2);
    const backup = await host.backup();
    await host.send({ type: "erase" });

    for (const act of ["restore", "pair", "restore"]) await (act === "pair" ? pair() : host.restore(backup));
    const [card, ...others] = await host.reports();
    expect(others).toEqual([]);
    expect((await host.views()).of(card).csv.ever).toMatchObject({ calls: 2, reported: 3 });
  });

  test("a throttle that was told is not told again, and a new one is", async () => {
    const host = await Host.open();
    const refusal = { status: 429, headers: { "retry-after": "3600" }, json: {} };
    await host.call(WEBSCRAPE, refusal);
    expect(await host.alertKinds()).toEqual(["throttle"]);
    const backup = await host.backup();
    await host.send({ type: "erase" });
    host.now += 5 * MINUTE_MS;
    await host.restore(backup);
    expect(await host.alertKinds()).toEqual(["throttle"]);
    host.now += DAY_MS;
    await host.call(WEBSCRAPE, refusal);
    expect(await host.alertKinds()).toEqual(["throttle", "throttle"]);
  });
});

test.each([
  ["pair", "restore"],
  ["restore", "pair"],
])("another computer's pause costs no call of a relay here, on %s and then %s", async (...order) => {
  const there = await Host.open();
  await there.spend(WEBSCRAPE, 1);
  await there.send({ type: "update-settings", paused: true });
  const calls = Array.from({ length: 10 }, () =>
    finished({ ...SCOUT, site: "nightly" }, paid(SCOUT, 1), there.now + MINUTE_MS),
  );
  there.now += HOUR_MS;
  await there.send({ type: "update-settings", paused: false });
  const here = await Host.open(there.now + HOUR_MS);
  const backup = await there.backup();
  for (const act of order)
    await (act === "pair" ? here.takeJournal({ journal: "journal", cursor: 10, calls }) : here.restore(backup));
  expect(await cardsOf(here)).toEqual([
    ["Scout", 10, 10],
    ["webscrape.ai", 1, 1],
  ]);
});

test("a browser that was paired later takes away no call that the relay had let go of by then", async () => {
  const [here, there] = [await Host.open(), await Host.open()];
  const callAt = (at, credits) => finished({ ...SCOUT, site: "nightly" }, paid(SCOUT, credits), at);
  await here.takeJournal({ journal: "journal", cursor: 1, calls: [callAt(here.now - HOUR_MS, 7)] });
  here.now = there.now += DAY_MS;
  await there.takeJournal({ journal: "journal", cursor: 2, calls: [callAt(there.now - HOUR_MS, 5)] });
  await here.restore(await there.backup());
  expect(await cardsOf(here)).toEqual([["Scout", 2, 12]]);
});

describe("a backup's settings", () => {
  async function backupWithSettings() {
    const there = await Host.open();
    await there.spend(SCOUT, 1);
    await there.edit(SCOUT, { name: "Theirs", dailyBudget: 1, stopAtBudget: true });
    await there.send({ type: "ignore-site", site: "shop.test", ignored: true });
    await there.send({ type: "update-settings", alertsOff: ["throttle"], readEveryMinutes: 60 });
    await there.send({ type: "enable-provider", provider: "tavily" });
    await there.send({ type: "add-address", provider: "serpex", base: "https://app.test/serpex" });
    return there.backup();
  }
  async function setUpOf(host) {
    const { settings, providers } = await host.figures();
    const { name, dailyBudget } = await host.report(SCOUT);
    const watched = providers.filter(({ isOff }) => !isOff).flatMap(({ id, addresses }) => [id, ...addresses]);
    return { ...settings, name, dailyBudget, watched };
  }
  const THEIRS = {
    name: "Theirs",
    dailyBudget: 1,
    ignoredSites: ["shop.test"],
    alertsOff: ["throttle"],
    readEveryMinutes: 60,
    watched: ["scout", "webscrape", "serpex", "https://app.test/serpex", "tavily"],
  };

  test("come into a profile with no accounts, and do not come back once they are changed", async () => {
    const [host, backup] = [await Host.open(), await backupWithSettings()];
    await host.restore(backup);
    expect(await setUpOf(host)).toMatchObject(THEIRS);
    await host.send({ type: "ignore-site", site: "shop.test", ignored: false });
    await host.send({ type: "update-settings", alertsOff: [] });
    await host.edit(SCOUT, { dailyBudget: null });
    const changed = await setUpOf(host);
    expect([(await host.restore(backup)).filled, await setUpOf(host)]).toEqual([[], changed]);
  });

  test("come into a profile with accounts only when asked for", async () => {
    const [host, backup] = [await Host.open(), await backupWithSettings()];
    await host.spend(SCOUT, 2);
    const ours = await setUpOf(host);
    await host.restore(backup);
    await host.relay(SCOUT, paid(SCOUT, 4));
    expect([await setUpOf(host), await cardsOf(host)]).toEqual([ours, [["Scout", 3, 7]]]);
    await host.restore(backup, true);
    expect(await setUpOf(host)).toMatchObject(THEIRS);
  });
});

test("a plan that was only taken from the relay yields to the backup's", async () => {
  const [before, host] = [await Host.open(), await Host.open()];
  for (const each of [before, host]) await each.spend(SCOUT, 1);
  await before.choosePlan(SCOUT, "free");
  await host.apply({ type: "set-plan", account: keyId(SCOUT), plan: "builder", isFromRelay: true });
  await host.restore(await before.backup());
  expect((await host.report(SCOUT)).plan).toBe("free");
});

test("a provider that the user has switched off stays off through a restore", async () => {
  const host = await describing(ACME);
  await search(host, { cost: 3, left: 97 });
  const backup = await host.backup();
  await host.send({ type: "remove-provider", provider: "acme" });
  await host.takeJournal({ journal: "journal", cursor: 1, calls: [], providers: [{ ...ACME, name: "The relay's" }] });
  await host.restore(backup);
  expect(await providerOf(host, "acme")).toMatchObject({ isOff: true });
});

describe("a preset that is switched off and on", () => {
  const [FIRST, SECOND] = ["https://app.test/search", "https://app.test/extract"];
  async function switchedOff() {
    const host = await Host.open();
    await host.send({ type: "enable-provider", provider: "tavily" });
    for (const base of [FIRST, SECOND]) await host.send({ type: "add-address", provider: "tavily", base });
    await host.send({ type: "remove-provider", provider: "tavily" });
    return host;
  }

  test("has its addresses again, after a restore too", async () => {
    const [host, other] = [await switchedOff(), await Host.open()];
    await other.restore(await host.backup());
    for (const each of [host, other]) {
      await each.send({ type: "enable-provider", provider: "tavily" });
      expect((await providerOf(each, "tavily")).addresses).toEqual([FIRST, SECOND]);
    }
  });

  test("leaves an address to the provider that was given it meanwhile", async () => {
    const host = await switchedOff();
    await host.send({ type: "add-address", provider: "serpex", base: FIRST });
    await host.send({ type: "enable-provider", provider: "tavily" });
    expect((await providerOf(host, "tavily")).addresses).toEqual([SECOND]);
    expect((await providerOf(host, "serpex")).addresses).toEqual([FIRST]);
  });
});

describe("ignoring", () => {
  async function isCountedAfterIgnoring(typed, site) {
    const host = await Host.open();
    await host.send({ type: "ignore-site", site: typed, ignored: true });
    await host.relay({ ...SCOUT, site }, paid(SCOUT, 1));
    const isCounted = (await host.reports()).length > 0;
    const [listed] = (await host.figures()).settings.ignoredSites;
    await host.send({ type: "ignore-site", site: listed, ignored: false });
    expect((await host.figures()).settings.ignoredSites).toEqual([]);
    return isCounted;
  }

  test.each([
    ["résumé.py", "résumé.py"],
    ["Résumé.py", "résumé.py".normalize("NFD")],
    ["./other.py", "other.py"],
    ["../jobs/other.py", "other.py"],
    ["scripts/nightly.py", "nightly.py"],
    ["scripts/nightly.py", "scripts/nightly.py"],
    ["C:\\jobs\\Nightly.py", "nightly.py"],
    ["shop/main.py", "shop/main.py"],
    ["my.shop/main.py", "my.shop/main.py"],
    ["/home/someone/shop/src/main.py", "shop/main.py"],
    ["./main.py", "shop/main.py"],
    ["./bin/sync", "bin/sync"],
    ["./sync", "sync"],
    ["pkg.module", "pkg.module"],
    ["données.nightly", "données.nightly"],
    ["shop:nightly", "shop:nightly"],
    ["@acme/shop:build.all", "@acme/shop:build.all"],
    ["夜间.py", "夜间.py"],
    ["shop.test/index.php", "www.shop.test"],
    ["żółw.pl", "xn--w-uga1v8h.pl"],
  ])("%j covers %j", async (typed, site) => expect(await isCountedAfterIgnoring(typed, site)).toBe(false));

  test.each([
    ["blog/main.py", "shop/main.py"],
    ["scripts/nightly.py", "scripts"],
    ["./other.py", "another.py"],
    ["shop:nightly", "shop:weekly"],
    ["shop:nightly", "shop"],
  ])("%j leaves %j alone", async (typed, site) => expect(await isCountedAfterIgnoring(typed, site)).toBe(true));
});
