import { describe, expect, test } from "vitest";
import { MAX_KEYS } from "../../src/core/engine/changes/intake";
import { UserError } from "../../src/core/utilities/errors";
import { MINUTE_MS } from "../../src/core/utilities/time";
import { Host, keyId, SCOUT, SERPEX, WEBSCRAPE } from "./support/host";

const SECOND = { ...WEBSCRAPE, key: "wsg_live_2222" };
const BAD_KEY = { status: 401, json: { error: "Invalid key" } };

const total = (reports, source) => reports.reduce((sum, { spent }) => sum + spent[source], 0);

async function takingTurns() {
  const host = await Host.open();
  let left = 100;
  for (const request of [WEBSCRAPE, SECOND, WEBSCRAPE, SECOND]) {
    await host.spend(request, 1, --left);
    await host.reports();
  }
  return host;
}

test("keys of one organization are one account, and the balance is not doubled", async () => {
  const host = await Host.open();
  await host.read(SERPEX, 500, "org_1");
  await host.read({ ...SERPEX, key: "sk_serpex_2222" }, 500, "org_1");
  await host.read({ ...SERPEX, key: "sk_serpex_3333" }, 500, "org_2");
  expect(await (await host.restart()).reports()).toMatchObject([
    { keyHints: ["cccc", "2222"], remaining: { credits: 500 }, spent: { elsewhere: 0 } },
    { keyHints: ["3333"] },
  ]);
});

test("an account that names a second organization does not join the two", async () => {
  const host = await Host.open();
  await host.read(SERPEX, 500, "org_1");
  await host.read({ ...SERPEX, key: "sk_serpex_2222" }, 70, "org_2");
  await host.read(SERPEX, undefined, "org_2");
  expect(await host.reports()).toHaveLength(2);
});

test("a merge across providers, or of an account with itself, is refused", async () => {
  const host = await takingTurns();
  await host.spend(SCOUT, 1);
  await expect(host.merge(SCOUT, WEBSCRAPE)).rejects.toThrow(UserError);
  await expect(host.merge(SCOUT, SCOUT)).rejects.toThrow(UserError);
  expect(await host.reports()).toHaveLength(3);
});

test.each([WEBSCRAPE, SECOND])("deleting $key leaves nothing of it, and the other whole", async (request) => {
  const host = await takingTurns();
  await host.call(request, { status: 500, json: {} });
  await host.read(request, 96);
  await host.apply({
    type: "tracking",
    keyId: keyId(request),
    tracking: { secret: request.key, triedAt: 0, failures: 0 },
  });
  await host.send({ type: "delete-account", account: keyId(request) });
  expect(await (await host.restart()).reports()).toMatchObject([{ calls: 2, mayShareWith: [] }]);
  expect(JSON.stringify(await host.stored())).not.toContain(keyId(request));
});

describe("accounts stay few", () => {
  test("300 refused keys are one account and one notice", async () => {
    const host = await Host.open();
    for (let count = 0; count < 300; count++) await host.call({ ...SERPEX, key: `sk_made_up_${count}` }, BAD_KEY);
    expect(await host.reports()).toMatchObject([
      { kind: "rejected", calls: 300, keyHints: [], remaining: null, incidents: [{ cause: "bad-key", count: 300 }] },
    ]);
    expect(host.alerts).toHaveLength(1);
    // The first hundred are kept apart, since one may yet turn out to work.
    expect((await host.stored()).days).toHaveLength(101);
  });

  test("a key that once worked keeps its account", async () => {
    const host = await Host.open();
    await host.spend(SERPEX, 1);
    await host.call(SERPEX, BAD_KEY);
    expect(await host.reports()).toMatchObject([{ kind: "key", calls: 2, status: { level: "blocked" } }]);
  });

  test("keys past the limit share an account that shows no balance", async () => {
    const host = await Host.open();
    for (let count = 0; count < MAX_KEYS + 3; count++) {
      await host.spend({ ...WEBSCRAPE, key: `wsg_live_${count}` }, 1, 50);
    }
    const reports = await host.reports();
    expect(reports).toHaveLength(MAX_KEYS + 1);
    expect(reports.at(-1)).toMatchObject({ kind: "other", calls: 3, remaining: null });
  });

  test("a call that was never sent leaves no account", async () => {
    const host = await Host.open();
    const call = await host.begin(SCOUT);
    await host.apply({ type: "never-sent", callId: call.id });
    expect(await (await host.restart()).reports()).toEqual([]);
  });
});

describe("jobs", () => {
  const poll = (path) => ({ ...SCOUT, method: "GET", path });

  test("a job counts once, by either of its ids, whatever the order of the polls", async () => {
    const host = await Host.open();
    await host.call({ ...SCOUT, path: "/task" }, { json: { task_id: "T", credits: 1 } });
    await host.call(poll("/tasks/T"), { json: { run_id: "R", credits: 3 } });
    await host.restart();
    for (const credits of [6, 3, 6])
      await host.call(poll("/tasks/runs/R"), { json: { credits, status: credits < 6 ? "running" : "completed" } });
    expect(await host.report(SCOUT)).toMatchObject({ calls: 5, unpricedCalls: 0, spent: { reported: 6 } });
  });

  test("a poll of another account's job, or of one never seen, is no spend", async () => {
    const host = await Host.open();
    await host.call({ ...SCOUT, key: "sk_other_2222", path: "/task" }, { json: { task_id: "T", credits: 1 } });
    await host.call(poll("/tasks/T"), { json: { credits: 9 } });
    expect(total(await host.reports(), "reported")).toBe(1);
  });

  test("a job that was only seen queued at no cost is unpriced, not free", async () => {
    const host = await Host.open();
    await host.call({ ...SCOUT, path: "/task" }, { json: { task_id: "T", status: "queued", credits: 0 } });
    expect((await host.report(SCOUT)).unpricedCalls).toBe(1);
    await host.call(poll("/tasks/T"), { json: { status: "cancelled", credits: 0 } });
    expect((await host.report(SCOUT)).unpricedCalls).toBe(0);
  });

  test("runs left come from a usage reply, and count down", async () => {
    const host = await Host.open();
    const usage = { json: { data: { runs_used_30d: 7, runs_per_month_cap: 20, pages_per_run_cap: 15 } } };
    await host.call({ ...WEBSCRAPE, method: "GET", path: "/smartbrowse/usage" }, usage);
    await host.call({ ...WEBSCRAPE, path: "/smartbrowse/recipes/1/run" }, { status: 202, json: {} });
    expect((await host.report(WEBSCRAPE)).runs).toMatchObject({ left: 12, limit: 20, pagesPerRun: 15 });
  });
});

describe("pressure", () => {
  test("weighs calls, follows the latest cap, and passes", async () => {
    const host = await Host.open();
    const heavy = { ...SERPEX, options: { include_content: true, content_results: 10 } };
    await host.call(SERPEX, { headers: { "x-ratelimit-limit": "25" } });
    await host.call(SERPEX, { status: 429, headers: { "x-ratelimit-limit": "5" } });
    await host.begin(heavy);
    expect(await (await host.restart()).report(SERPEX)).toMatchObject({
      pressure: { second: { used: 4, cap: 5 }, minute: { used: 4, cap: null }, inFlight: { used: 1 } },
    });
    host.now += 1_000;
    expect((await host.report(SERPEX)).pressure).toMatchObject({ second: { used: 0 }, minute: { used: 4 } });
    host.now += MINUTE_MS;
    expect((await host.report(SERPEX)).pressure.minute.used).toBe(0);
    await Promise.all([host.begin(SERPEX), host.begin(heavy)]);
    expect((await host.report(SERPEX)).status.headline).toBe("Near the limit: 4 of 5 this second");
  });

  test("a full second by the provider's count is no incident and no balance", async () => {
    const host = await Host.open();
    await host.call(SERPEX, { headers: { "x-ratelimit-limit": "5", "x-ratelimit-remaining": "0" } });
    expect(await host.report(SERPEX)).toMatchObject({
      pressure: { second: { used: 5 } },
      incidents: [],
      remaining: null,
    });
  });

  test("a relay's backlog has its own peak, and leaves the present alone", async () => {
    const host = await Host.open();
    await host.spend(WEBSCRAPE, 1);
    for (const second of [1, 2, 3]) await host.relay(WEBSCRAPE, {}, host.now - 60 * MINUTE_MS + second * 1_000);
    expect((await host.report(WEBSCRAPE)).pressure.minute.used).toBe(1);
    const backlog = (await host.stored()).days.find(({ source }) => source === "journal");
    expect(backlog.lines[0].cells.at(-1)).toBe(3);
  });
});
