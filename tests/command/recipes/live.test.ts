import { execFile } from "node:child_process";
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { startSandbox } from "../../../sandbox/sandbox";
import { ASSUMPTIONS } from "../../../scripts/live/assumptions";
import { providerById } from "../../core/support/host";

const world = { sandbox: undefined };
beforeAll(async () => {
  world.sandbox = await startSandbox();
});
beforeEach(() => world.sandbox.reset());
afterAll(() => world.sandbox.close());

const accountAt = (provider, terms = {}) =>
  world.sandbox[provider].createAccount({ renewsAt: "2030-01-01T09:00:00.000Z", perSecond: 5, ...terms });

/** Every provider is sent to its simulator, and no key is inherited, so that nothing can reach a real one. */
function runLive(accounts, ...args) {
  const upstreams = ASSUMPTIONS.flatMap(({ provider }) => [
    "--upstream",
    `${provider}=${world.sandbox.originOf(provider)}`,
  ]);
  const keys = accounts.map(({ provider, key }) => [
    ASSUMPTIONS.find((each) => each.provider === provider).keyVariable,
    key,
  ]);
  const env = { PATH: process.env.PATH, HOME: process.env.HOME, ...Object.fromEntries(keys) };
  return new Promise((resolve) =>
    execFile("npm", ["run", "--silent", "test:live", "--", ...upstreams, ...args], { env }, (error, stdout, stderr) =>
      resolve({ status: error?.code ?? 0, stdout, stderr }),
    ),
  );
}

test("it says what it will spend, spends that, and finds each simulator as assumed", async () => {
  const accounts = ASSUMPTIONS.map(({ provider }) => accountAt(provider));
  // Scout's simulator leaves out the request id that its docs promise.
  const { scout } = world.sandbox;
  scout.script(async (request) => ({ ...(await scout.simulate(request)), headers: { "x-request-id": "req_1" } }));
  const { status, stdout } = await runLive(accounts);
  const lines = stdout.trim().split("\n");
  expect(lines.slice(0, 7)).toEqual(Array(7).fill(expect.stringMatching(/will spend 1 credit on/)));
  expect([status, lines.slice(7)]).toEqual([0, Array(7).fill(expect.stringMatching(/all is as assumed/))]);
  for (const { provider, books, key } of accounts) {
    expect(books).toMatchObject({ spent: 1, usageReads: provider === "scout" ? 0 : 1 });
    expect(stdout).not.toContain(key);
  }
});

test("it names each field of a provider that has drifted, and leaves alone those with no key", async () => {
  const accounts = [accountAt("firecrawl", { priceFactor: 3 }), accountAt("webscrape")];
  const { firecrawl, webscrape } = world.sandbox;
  firecrawl.script((request) => firecrawl.simulate(request), {
    json: { data: { remaining: 9, planCredits: 3_000, billingPeriodEnd: "soon" } },
  });
  webscrape.script({ status: 401, json: { error: "Unknown key" } });
  const { status, stdout } = await runLive(accounts);
  expect([status, stdout.trim().split("\n").slice(2)]).toEqual([
    1,
    [
      'webscrape.ai: in the call, the status is 401, not 200, which is read as "bad-key".',
      "Firecrawl: in the call, the cost is 3, not 1.",
      "Firecrawl: in the reading, data.remainingCredits is missing.",
      "Firecrawl: in the reading, data.billingPeriodEnd is not a readable date.",
    ],
  ]);
  expect(world.sandbox.scout.requests).toEqual([]);
});

test("with no key, a mistyped option or --dry-run, it sends nothing", async () => {
  const account = accountAt("serpex");
  expect(await runLive([])).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/Set at least one of: SCOUT_API_KEY/),
  });
  expect((await runLive([account], "--upstream", "serpx=http://127.0.0.1:1")).status).toBe(2);
  expect(await runLive([account], "--dry-run")).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/will spend 1/),
  });
  expect(account.books.calls).toBe(0);
});

test.each(ASSUMPTIONS)(
  "each field that it looks for at $provider is one that the product reads",
  ({ provider, call, reading }) => {
    const paths = Object.keys({ ...call.fields, ...reading }).filter((name) => !name.startsWith("header "));
    expect(providerById(provider).fields).toEqual(expect.arrayContaining(paths));
  },
);
