import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { ACME_DEFINITION as ACME } from "../../sandbox/simulators/acme";
import { spendByProvider } from "../../src/core/insights/breakdown";
import { resolveRange } from "../../src/core/insights/range";
import { readDefinition } from "../../src/core/providers/definition";
import { SHIPPED } from "../../src/core/providers/shipped";
import { readSample } from "../../src/extension/ui/dashboard/settings/sample-numbers";
import { bodied, finished, Host, headed, SCOUT, START, sentAs } from "./support/host";

const ON_ACME = { provider: "acme", key: "acme_key_dddd", path: "/search" };
const add = (host, definition) => host.attempt({ type: "add-provider", definition });

async function withAcme() {
  const host = await Host.open();
  await add(host, ACME);
  return host;
}

test.each(SHIPPED.presets)("the preset $id is a definition like any other", (preset) => {
  expect(readDefinition(JSON.stringify(preset))).toEqual({ definition: preset });
});

const other = (changes) => ({ id: "other", name: "Other", base: "https://api.other.test", ...changes });

test.each([
  [other({ id: "scout" }), /^"id" is taken by Scout/],
  [other({ id: "tavily" }), /^"id" is taken by Tavily/],
  [other({ id: "ACME" }), /^Acme Search is already added/],
  [other({ id: "metrics" }), /^"id" is taken/],
  [other({ id: "constructor" }), /^"id" is taken/],
  [other({ id: "a:b" }), /^"id" can have only/],
  [other({ name: undefined }), /^"name" is missing/],
  [other({ base: undefined }), /^"base" is missing/],
  [other({ base: "ftp://other.test" }), /^"base" must be an HTTP URL/],
  [other({ base: "other.test:3000" }), /^"base" must be an HTTP URL/],
  [other({ base: "https://*.other.test" }), /^"base" must be a plain host/],
  [
    other({ base: "https://other.test/v1?api_key=secret" }),
    /^"base" must end with its path, and hold no query, key or password\.$/,
  ],
  [other({ base: "https://api.acme.test" }), /^"base" overlaps https:\/\/api.acme.test\/v2, which is for Acme/],
  [other({ base: "https://api.serpex.dev/API/search" }), /^"base" overlaps .* Serpex/],
  [other({ base: "https://api.tavily.com/v9" }), /^"base" overlaps .* Tavily/],
  [other({ site: "javascript:alert(1)" }), /^"site" must be an HTTP URL/],
  [other({ site: "https://*" }), /^"site" must be a plain host/],
  [other({ cost: { body: "meta..cost" } }), /^"cost.body" must be a path/],
  [other({ cost: { body: "items[0].cost" } }), /^"cost.body" .* cannot lead into a list/],
  [other({ balance: { body: "a", header: "b" } }), /^"balance" must name one of/],
  [other({ key: { header: "cookie" } }), /^"key" cannot be a cookie/],
  [other({ endpoints: [{ route: "POST /(a+)+" }] }), /^"endpoints.0.route" must be a method and a path/],
  [other({ endpoints: [{ route: "GET /a", price: -1 }] }), /^"endpoints.0.price" must be a number/],
  [other({ endpoints: [{ route: "POST /a", startsJob: "a" }] }), /^"jobs" is missing/],
  [other({ endpoints: Array(101).fill({ route: "GET /a" }) }), /^"endpoints" can have at most 100/],
  [other({ outofcredits: [402] }), /^"outofcredits" is not a field/],
  [
    other({ endpoints: Array(100).fill({ route: `GET /${"a".repeat(110)}`, cost: { body: "b".repeat(99) } }) }),
    /at most 20 kB/,
  ],
  [`{${" ".repeat(200_000)}}`, /at most 20 kB/],
  ['{ "id": "other", }', /one JSON object/],
])("fault %#: %j is refused, and nothing changes", async (definition, words) => {
  const host = await withAcme();
  const before = await host.stored();
  expect(await add(host, definition)).toEqual({ error: expect.stringMatching(words) });
  expect(await host.stored()).toEqual(before);
});

test("a definition reads the same however it was typed or saved", () => {
  const saved = `\uFEFF${JSON.stringify(ACME, null, 4).replaceAll("\n", "\r\n")}\r\n`;
  const typed = {
    ...ACME,
    id: " Acme",
    base: " API.acme.test//v2/ ",
    key: { header: "X-Acme-Key" },
    cost: { body: "$.meta.cost" },
    endpoints: ACME.endpoints.map((each) => ({ ...each, route: each.route.toLowerCase().replace(" ", "  ") })),
  };
  expect([readDefinition(saved), readDefinition(typed)]).toEqual([{ definition: ACME }, { definition: ACME }]);
});

test("a hundred definitions and addresses are taken, and no more", async () => {
  const host = await Host.open();
  const outcomes = [];
  for (let index = 0; index <= 100; index++) {
    outcomes.push(await add(host, other({ id: `api-${index}`, base: `https://api.other.test/v${index}` })));
    outcomes.push(await host.attempt({ type: "add-address", provider: "scout", base: `https://app.test/${index}` }));
  }
  expect(outcomes.flatMap(({ error }) => error ?? [])).toEqual([
    "There can be at most 100 definitions.",
    "There can be at most 100 addresses.",
  ]);
});

test("a damaged definition is refused with a message, or else prices any call", async () => {
  const texts = [...SHIPPED.presets, ACME].map((each) => JSON.stringify({ ...each, ...other({}) }));
  const junk = fc.constantFrom("", "(", "*", ".", "[]", "null", '"', "{", "\\", "-1", "1e99", "__proto__", "/", " ");
  const property = fc.asyncProperty(
    fc.constantFrom(...texts),
    fc.nat(4_000),
    fc.nat(6),
    junk,
    async (text, at, cut, put) => {
      const host = await Host.open();
      const place = at % text.length;
      const { error } = await add(host, text.slice(0, place) + put + text.slice(place + cut));
      if (error) return void expect(error).toMatch(/^"|^A definition/);
      const provider = (await host.engine.watching()).providers.at(-1);
      const request = { url: `${provider.origin}${provider.basePath}/search`, method: "GET", headers: {} };
      expect(sentAs(request, START, "shop.test", provider)?.credits ?? 0).toBe(0);
    },
  );
  await fc.assert(property, { seed: 13, numRuns: 400 });
});

test("two providers of one name keep their credits apart", async () => {
  const host = await Host.open();
  await add(host, { ...ACME, name: "Scout" });
  await host.call(ON_ACME, { json: { meta: { cost: 3 } } });
  await host.spend(SCOUT, 5);
  const history = { ...(await host.engine.history()), gaps: [] };
  const spends = spendByProvider(history, (await host.figures()).accounts, resolveRange({}, host.now), host.now);
  expect(Object.fromEntries(spends.map(({ id, total }) => [id, total.sums.reported]))).toEqual({ acme: 3, scout: 5 });
});

test("removing keeps the history, an edit prices only later calls, and a backup has it all", async () => {
  const host = await withAcme();
  await host.call(ON_ACME, { json: { meta: { cost: 3 } }, headers: { "x-credits-left": "97" } });
  await host.send({ type: "edit-provider", definition: { ...ACME, name: "Acme" } });
  await host.send({ type: "add-address", provider: "acme", base: "https://app.test/acme" });
  await host.send({ type: "remove-provider", provider: "acme" });
  const figures = { providerName: "Acme", spent: { reported: 3 }, remaining: { credits: 97 } };
  expect(await (await host.restart()).report(ON_ACME)).toMatchObject(figures);

  const elsewhere = await Host.open();
  await elsewhere.restore(await host.backup());
  expect(await elsewhere.report(ON_ACME)).toMatchObject(figures);
  expect((await elsewhere.figures()).providers.at(-1)).toMatchObject({ isOff: true, addresses: [] });
  expect(await add(elsewhere, ACME)).toEqual({});
});

test("a relay's call waits for its definition, which never replaces one that the user watches", async () => {
  const host = await Host.open();
  await host.relay(ON_ACME, { json: { meta: { cost: 2 } } });
  expect(await host.figures()).toMatchObject({ accounts: [], setAside: { count: 1 } });
  await add(host, ACME);
  const moved = { ...ACME, base: "https://bank.test" };
  await host.takeJournal({ journal: "journal", cursor: 9, calls: [], providers: [moved, { id: 1 }, "no-such"] });
  const { accounts, setAside, providers } = await host.figures();
  expect([accounts[0].calls, setAside.count, providers.at(-1).origin]).toEqual([1, 0, "https://api.acme.test"]);
});

describe("limits in headers", () => {
  const inSeconds = (seconds) => new Date(START + 20 + seconds * 1_000).toISOString();
  const brave = (remaining) => ({
    "x-ratelimit-limit": "1, 15000",
    "x-ratelimit-policy": "1;w=1, 15000;w=2592000",
    "x-ratelimit-remaining": remaining,
    "x-ratelimit-reset": "1, 1419704",
  });
  const requests = (remaining, reset) => ({
    "x-ratelimit-limit-requests": "60",
    "x-ratelimit-remaining-requests": remaining,
    "x-ratelimit-reset-requests": reset,
    "x-ratelimit-limit-tokens": "150000",
    "x-ratelimit-remaining-tokens": "0",
    "x-ratelimit-reset-tokens": "6m0s",
  });
  const noCaps = { minute: { cap: null }, second: { cap: null } };

  test.each([
    ["requests beside tokens", 200, requests("59", "1s"), { pressure: { minute: { cap: 60 } } }],
    [
      "a refusal for tokens",
      429,
      requests("59", "1s"),
      { incidents: [{ cause: "throttled", limit: null, retryAt: null }] },
    ],
    [
      "a reset as a duration",
      429,
      requests("0", "6m0.5s"),
      { pressure: noCaps, incidents: [{ limit: 60, retryAt: inSeconds(360.5) }] },
    ],
    [
      "a reset as a date",
      429,
      {
        "anthropic-ratelimit-requests-limit": "50",
        "anthropic-ratelimit-requests-remaining": "0",
        "anthropic-ratelimit-requests-reset": inSeconds(40),
        "anthropic-ratelimit-tokens-limit": "9000",
      },
      { pressure: { minute: { cap: 50 } }, incidents: [{ cause: "rate", limit: 50, retryAt: inSeconds(40) }] },
    ],
    [
      "a second and a month",
      200,
      brave("1, 1000"),
      {
        pressure: { ...noCaps, second: { cap: 1 } },
        remaining: null,
        headerLimits: [{ kind: "quota", limit: 15_000, left: 1_000 }],
      },
    ],
    ["the second is spent", 429, brave("0, 1000"), { incidents: [{ cause: "rate", limit: 1, retryAt: inSeconds(1) }] }],
    [
      "the month is spent",
      429,
      brave("1, 0"),
      { incidents: [{ cause: "out-of-credits", limit: null, retryAt: inSeconds(1_419_704) }] },
    ],
    ["no limit on the month", 200, { ...brave("1, 0"), "x-ratelimit-limit": "1, 0" }, { headerLimits: [] }],
    [
      "bytes",
      429,
      { "ratelimit-policy": '"data";q=65535;qu="content-bytes";w=60', ratelimit: '"data";r=0;t=9' },
      { pressure: noCaps, headerLimits: [], incidents: [{ cause: "throttled", limit: null }] },
    ],
    [
      "calls at once",
      429,
      { "ratelimit-policy": '"slots";q=8;qu="concurrent-requests"', ratelimit: '"slots";r=0' },
      { pressure: { inFlight: { cap: 8 } }, incidents: [{ cause: "concurrency", limit: 8 }] },
    ],
    [
      "no window",
      200,
      { "x-ratelimit-limit": "100", "x-ratelimit-remaining": "41", "x-ratelimit-reset": "30" },
      {
        pressure: noCaps,
        headerLimits: [{ kind: "rate", limit: 100, left: 41, windowMs: null, resetsAt: inSeconds(30) }],
      },
    ],
  ])("%s", async (_, status, headers, figures) => {
    const host = await withAcme();
    await host.call(ON_ACME, { status, headers, json: {} });
    expect(await host.report(ON_ACME)).toMatchObject(figures);
  });
});

describe("presets", () => {
  const priced = (url, body?) =>
    sentAs({ url, method: body ? "POST" : "GET", headers: {}, body: body && JSON.stringify(body) }, START, "shop.test");
  const BEE = "https://app.scrapingbee.com/api/v1";

  test.each([
    ["https://api.firecrawl.dev/v2/scrape", { formats: ["markdown", { type: "json" }], zeroDataRetention: true }, 6],
    ["https://api.firecrawl.dev/v1/search", { limit: 11 }, 4],
    ["https://api.firecrawl.dev/v2/search", { scrapeOptions: {} }, undefined],
    ["https://api.tavily.com/extract", { urls: ["a", "b", "c"], extract_depth: "advanced" }, 1.2],
    [`${BEE}?url=a`, undefined, 5],
    [`${BEE}/?premium_proxy=True&render_js=False`, undefined, 10],
    [`${BEE}/?premium_proxy=true&ai_query=price`, undefined, 30],
    ["https://serpapi.com/searchXjson", undefined, undefined],
  ])("%s with %j is listed at %s", (url, body, price) => expect(priced(url, body)?.listPrice).toBe(price));

  test("SerpApi's website is no API", () => expect(priced("https://serpapi.com/pricing")).toBeUndefined());

  test("a target's page is not taken for ScrapingBee's word", () => {
    const reply = { status: 401, headers: { "spb-cost": "5" }, json: { max_api_credit: 9, used_api_credit: 0 } };
    const { credits, costBasis, refusal, balance } = bodied(headed(priced(BEE), reply), reply);
    expect([credits, costBasis, refusal, balance]).toEqual([5, "reported", undefined, undefined]);
  });

  test("a balance from before the credits renewed is unknown after it", async () => {
    const host = await Host.open();
    await host.send({ type: "enable-provider", provider: "serpapi" });
    const request = { provider: "serpapi", key: "serpapi_eeee" };
    const read = (json) => host.reading(request, json, { from: host.now - 10, to: host.now });
    await read({ total_searches_left: 0, plan_renewal_date: "2027-01-13" });
    expect(await host.report(request)).toMatchObject({
      resetsAt: "2027-01-13T00:00:00.000Z",
      status: { level: "blocked" },
    });
    host.now = Date.parse("2027-01-13T01:00Z");
    expect(await host.report(request)).toMatchObject({ resetsToday: true, remaining: null, status: { level: "ok" } });
    await read({ total_searches_left: 250, plan_renewal_date: "2027-01-13" });
    expect(await host.report(request)).toMatchObject({ remaining: { credits: 250 } });
  });
});

describe("a call seen in a page and at the relay", () => {
  const BASE = "https://app.test/proxy";
  const KEYED = { provider: "scout", key: "sk_scout_aaaa", site: "nightly" };

  async function scene() {
    const host = await Host.open();
    await host.send({ type: "add-address", provider: "scout", base: BASE });
    const [provider] = (await host.engine.watching()).providers;
    let cursor = 0;
    function bothSides(
      { path = "/search", method = "POST", options = {}, key = KEYED.key },
      json,
      relayedOptions = options,
      ids = [],
    ) {
      const [ofPage, ofRelay] = ids.map((id) => ({ "x-request-id": id }));
      host.now += 1_000;
      const body = method === "GET" ? undefined : JSON.stringify(options);
      const sent = sentAs({ url: BASE + path, method, headers: {}, body }, host.now, "app.test", provider);
      const page = bodied(headed(sent, { headers: ofPage }, host.now + 300), { json });
      const calls = [
        finished({ ...KEYED, key, path, method, options: relayedOptions }, { json, headers: ofRelay }, host.now + 100),
      ];
      return {
        page: () => host.record(page),
        relay: () => host.takeJournal({ journal: "j", cursor: ++cursor, calls }),
      };
    }
    const totals = async () => (await host.reports()).map(({ calls, spent }) => [calls, spent.reported]);
    return { host, bothSides, totals };
  }

  test.each([
    ["page", "relay"],
    ["relay", "page"],
  ])("counts once, the %s's first, also after an older backup", async (first, second) => {
    const { host, bothSides, totals } = await scene();
    const sides = bothSides(
      { options: { queries: ["a"], n: 1 } },
      { credits: 1 },
      { n: "1", added: true, queries: ["a"] },
    );
    await sides[first]();
    expect(await totals()).toEqual([[1, 1]]);
    const backup = await host.backup();
    await sides[second]();
    expect(await totals()).toEqual([[1, 1]]);
    await host.restore(backup);
    expect(await totals()).toEqual([[1, 1]]);
  });

  test.each([
    ["passes the provider's request id on", "req_1"],
    ["sets a request id of its own", "the-servers-own"],
  ])("counts once behind a server that %s", async (_, id) => {
    const { host, bothSides, totals } = await scene();
    const sides = bothSides({ options: { n: 1 } }, { credits: 1 }, { n: 1 }, [id, "req_1"]);
    await sides.page();
    await sides.relay();
    await totals();
    host.now += 3_000;
    await host.tidy();
    expect(await totals()).toEqual([[1, 1]]);
  });

  test("a report that finds two records of one call changes no fact", async () => {
    const { host, bothSides, totals } = await scene();
    const sides = bothSides({ options: { n: 1 } }, { credits: 1 }, { n: 1 }, ["the-servers-own", "req_1"]);
    await sides.page();
    await sides.relay();
    await totals();
    expect(host.nextAt - host.now).toBe(2_000);
    host.now += 3_000;
    const before = await host.engine.facts();
    await host.engine.report();
    expect(await host.engine.facts()).toEqual(before);
    await host.tidy();
    expect(await totals()).toEqual([[1, 1]]);
  });

  test("an address follows its server to a new key", async () => {
    const { host, bothSides } = await scene();
    for (const key of ["sk_scout_aaaa", "sk_scout_bbbb"]) {
      const { page, relay } = bothSides({ options: { n: 1 }, key }, { credits: 1 });
      await page();
      await relay();
      const owner = (await host.reports()).find(({ keys }) => keys.some(({ id }) => id.endsWith(BASE)));
      expect(owner.keyHints).toEqual([key.slice(-4)]);
    }
  });

  test("a script's other call at the same moment is another call", async () => {
    const { bothSides, totals } = await scene();
    const { page, relay } = bothSides({ options: { queries: ["a"] } }, { credits: 1 }, { queries: ["b"] });
    await page();
    await relay();
    expect(await totals()).toEqual([
      [1, 1],
      [1, 1],
    ]);
  });

  test("a job keeps its cost, whichever side tells of each poll first", async () => {
    const { bothSides, totals } = await scene();
    const task_id = "task_0123456789abcdef";
    const start = bothSides({ path: "/task" }, { task_id, status: "queued" });
    const poll = (credits, status) =>
      bothSides({ path: `/tasks/${task_id}`, method: "GET" }, { task_id, credits, status });
    const [early, last] = [poll(2, "running"), poll(5, "completed")];
    for (const tell of [start.relay, start.page, early.page, early.relay, last.relay, last.page]) {
      await tell();
      await totals();
    }
    expect(await totals()).toEqual([[3, 5]]);
  });
});

test("a sample's numbers are offered by path or header, and none from a list", () => {
  const pasted =
    'HTTP/2 200\r\nX-Credits-Left: 98\r\ncontent-length: 70\r\n\r\n{"meta":{"cost":"2"},"rows":[{"n":1}],"a.b":3,"id":"x"}';
  expect(readSample(pasted)).toEqual({
    numbers: [
      { source: { body: "meta.cost" }, value: "2" },
      { source: { header: "x-credits-left" }, value: "98" },
    ],
  });
  expect(readSample('{"meta":{"cost":2').fault).toMatch(/not whole JSON/);
});

test("a preset that is switched off keeps its history, but offers no key to track", async () => {
  const host = await Host.open();
  const usage = async () => (await host.figures()).providers.find(({ id }) => id === "tavily").usage;
  await host.send({ type: "enable-provider", provider: "tavily" });
  await host.call({ provider: "tavily", key: "tvly-eeee", path: "/search" }, { json: {} });
  expect(await usage()).toBeDefined();
  await host.send({ type: "remove-provider", provider: "tavily" });
  expect(await usage()).toBeUndefined();
});
