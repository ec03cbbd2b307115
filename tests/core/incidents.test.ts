import { expect, test } from "vitest";
import { statusTable } from "../../src/command/cli/status";
import { totalOf } from "../../src/core/engine/derive/totals";
import { DAY_MS, MINUTE_MS, toIso } from "../../src/core/utilities/time";
import { describeSpent } from "../../src/core/words/account";
import { supportText } from "../../src/extension/ui/dashboard/throttles/support-text";
import { customerOf } from "./support/customer";
import { Host, SCOUT, SERPEX, START, WEBSCRAPE } from "./support/host";

const throttled = (details) => ({ status: 429, json: { error: { code: "rate_limited", details } } });
const AT_60 = throttled({ reason: "rate_limit_per_min", limit_per_min: 60 });

async function repeat(count, send) {
  for (let index = 0; index < count; index++) await send(index);
}

const statusOf = async (host) =>
  statusTable({ ...(await host.figures()), caps: [], guarded: [], problems: [], generatedAt: toIso(host.now) });

test("an incident names each endpoint with its count, and clears within a minute", async () => {
  const { host, call, card } = await customerOf("webscrape", { perMinute: 5 });
  await repeat(14, () => call("/scrape", {}));
  await call("/smartscraper", {});
  const [incident] = (await card()).incidents;
  expect(incident).toMatchObject({
    count: 10,
    peak: 15,
    endpoints: ["POST /scrape", "POST /smartscraper"],
    fitsEveryMs: 12_000,
    retryAt: null,
    clearsBy: toIso(host.now + MINUTE_MS),
  });
  expect(host.alerts.map(({ message }) => message)).toEqual([
    "You sent 15 calls in a minute. Your plan allows 5. Clears within 60 s. Leave 12 s between calls.",
  ]);
  expect(supportText(incident, { providerName: "", keyHints: [], requestIds: [] })).toContain(
    "Endpoints: POST /scrape (9), POST /smartscraper (1)\n",
  );
  host.now += 15_000;
  expect(await statusOf(host)).toMatch(
    /Clears within 45 s.*shop\.test POST \/scrape \(9\), shop\.test POST \/smartscraper \(1\)\.\nLeave 12 s/s,
  );
});

test.each([0, 55_000, 14 * MINUTE_MS + 55_000])(
  "83 calls against 60, begun %i ms into a quarter hour, are told as that",
  async (ms) => {
    const { host, call, card } = await customerOf("webscrape", { perMinute: 60 }, START + ms);
    await repeat(83, async () => {
      host.now += 100;
      await call();
    });
    const [incident] = (await card()).incidents;
    expect(incident).toMatchObject({ count: 23, headline: "You sent 83 calls in a minute. Your plan allows 60" });
    expect(supportText(incident, { providerName: "", keyHints: [], requestIds: [] })).toMatch(/\(3 more not listed\)$/);

    // Its figures outlast its calls.
    for (const _ of [1, 2, 3]) {
      host.now += 11 * DAY_MS;
      await host.tidy();
    }
    expect([(await host.stored()).calls, (await card()).incidents]).toEqual([[], [incident]]);
  },
);

test.each([
  [11, 1, "Your plan allows 60 a minute. You sent 12, and other programs are using the limit too"],
  [20, 45, "Your plan allows 60 a minute. You sent 65, and other programs are using the limit too"],
])(
  "%i calls pass and %i are refused at a limit of 60: others use it too, and no pace is advised",
  async (passed, refused, headline) => {
    const host = await Host.open();
    await repeat(passed, () => host.spend(WEBSCRAPE, 1));
    await repeat(refused, () => host.call(WEBSCRAPE, AT_60));
    const advice = "Slow the other programs down, or upgrade.";
    expect((await host.report(WEBSCRAPE)).incidents).toMatchObject([{ headline, advice, fitsEveryMs: null }]);
  },
);

test("calls that a relay has under way, and has not told of, are not taken for other programs'", async () => {
  const host = await Host.open();
  const pairAt = (underWaySince) =>
    host.apply({ type: "update-host", changes: { relay: { origin: "", code: "", underWaySince } } });
  const script = { ...WEBSCRAPE, site: "nightly" };
  await pairAt(START);
  host.now += 200;
  await host.relay(script, throttled({ reason: "max_concurrent_requests", max_concurrent: 2 }), START + 50);
  await host.reports();
  expect(host.alerts.map(({ message }) => message)).toEqual([
    "Too many at once: your plan allows 2. Keep at most 2 calls going at once, or let Quota Watch pace your scripts: quota-watch set --pace",
  ]);
  await pairAt(undefined);
  await repeat(2, () => host.relay(script, {}, START));
  expect((await host.report(WEBSCRAPE)).incidents[0].headline).toBe(
    "You had 3 calls going at once. Your plan allows 2",
  );
});

test("a merge, and its undoing, change whose calls an incident counts", async () => {
  const { host, account, call, card } = await customerOf("webscrape", { perMinute: 5 });
  const key = account.addKey();
  await repeat(4, () => call(undefined, undefined, { key }));
  await repeat(2, () => call());
  const figures = async () => (await card()).incidents.map(({ peak, isShared }) => [peak, isShared]);
  expect(await figures()).toEqual([[2, true]]);
  host.now += DAY_MS;
  await host.merge({ provider: "webscrape", key }, { provider: "webscrape", key: account.key });
  expect(await figures()).toEqual([[6, false]]);
  await host.send({ type: "undo-merge", keyId: (await card()).keys[1].id });
  expect(await figures()).toEqual([[2, true]]);
});

test("a call that counts for more than the limit gets no pace", async () => {
  const { call, card } = await customerOf("serpex", { perSecond: 2 });
  await call("/search", { q: "a", include_content: true, content_results: 10 });
  expect((await card()).incidents).toMatchObject([
    { fitsEveryMs: null, advice: expect.stringMatching(/^Ask for less/) },
  ]);
});

test("only limits on rate, concurrency and runs count as throttles", async () => {
  const host = await Host.open();
  await host.call(WEBSCRAPE, AT_60);
  await host.call(SERPEX, { status: 402, json: { error: "Empty", remainingCredits: 0 } });
  await host.call(SCOUT, { status: 503, json: { detail: "The pool is full" } });
  expect(totalOf((await host.engine.history()).days)).toMatchObject({ failures: 3, throttles: 1 });
});

test("a total claims no more time than was watched, and no spend that cannot be seen", async () => {
  const host = await Host.open();
  const spentBy = async (request) => describeSpent(await host.report(request), host.now).replace(/\s/g, " ");
  await host.spend(WEBSCRAPE, 8, 992);
  await host.spend(SCOUT, 12);
  await host.choosePlan(SCOUT, "free");
  expect([await spentBy(WEBSCRAPE), await spentBy(SCOUT)]).toEqual([
    "8 since 9:00 AM today",
    "12 seen since 9:00 AM today",
  ]);
  expect(await statusOf(host)).not.toMatch(/blocking/);
  await host.type(SCOUT, 88);
  host.now += DAY_MS;
  expect([await spentBy(WEBSCRAPE), await spentBy(SCOUT)]).toEqual(["8 since Jan 12", "1,412 this month"]);
  host.now += 30 * DAY_MS;
  await host.spend(WEBSCRAPE, 2, 990);
  await host.spend(SCOUT, 3);
  expect([await spentBy(WEBSCRAPE), await spentBy(SCOUT)]).toEqual(["2 in 30 days", "3 seen this month"]);
});
