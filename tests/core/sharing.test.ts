import { describe, expect, test } from "vitest";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../src/core/utilities/time";
import { Host, keyId, SCOUT, SERPEX, WEBSCRAPE } from "./support/host";

const SECOND = { ...WEBSCRAPE, key: "wsg_live_2222" };
const THIRD = { ...WEBSCRAPE, key: "wsg_live_3333" };

const questionsOf = async (host) => (await host.reports()).map(({ mayShareWith }) => mayShareWith.length);
const keepApart = (host, request, other) =>
  host.send({ type: "keep-apart", account: keyId(request), other: keyId(other) });

/** Each step is a key's call of 1 credit, and the balance that its reply gave. */
async function seeing(steps, apartMs = MINUTE_MS) {
  const host = await Host.open();
  for (const [request, left] of steps) {
    host.now += apartMs;
    await host.spend(request, 1, left);
    await host.reports();
  }
  return host;
}

const takingTurns = (requests = [WEBSCRAPE, SECOND]) =>
  seeing([...requests, ...requests].map((request, turn) => [request, 99 - turn]));

describe("keys whose replies continue one balance", () => {
  test("are asked about, each card is true by itself, and their sum is a lower bound", async () => {
    const host = await (await takingTurns()).restart();
    expect(await host.reports()).toMatchObject([
      { mayShareWith: [keyId(SECOND)], remaining: { credits: 97 }, spent: { reported: 2, elsewhere: 1 } },
      { mayShareWith: [keyId(WEBSCRAPE)], remaining: { credits: 96 }, spent: { reported: 2, elsewhere: 1 } },
    ]);
    expect(await host.total()).toBe("at least 4");
  });

  test("one of them alone is summed up whole", async () => {
    const host = await takingTurns();
    expect((await host.views()).over([await host.report(SECOND)]).tile).toBe("3");
  });

  test("are asked about pair by pair when there are three, until all is said", async () => {
    const host = await takingTurns([WEBSCRAPE, SECOND, THIRD]);
    expect([await questionsOf(host), await host.total()]).toEqual([[2, 2, 2], "at least 6"]);
    await host.merge(SECOND, WEBSCRAPE);
    expect([await questionsOf(host), await host.total()]).toEqual([[1, 1], "at least 6"]);
    await host.merge(THIRD, WEBSCRAPE);
    expect([await questionsOf(host), await host.total()]).toEqual([[0], "6"]);
  });

  test("once merged, are one account with nothing elsewhere", async () => {
    const host = await takingTurns();
    await host.edit(WEBSCRAPE, { name: "Shop" });
    await host.merge(WEBSCRAPE, SECOND);
    await (await host.restart()).spend(WEBSCRAPE, 1, 95);
    expect(await host.reports()).toMatchObject([
      { name: "Shop", keyHints: ["2222", "bbbb"], calls: 5, spent: { elsewhere: 0 }, remaining: { credits: 95 } },
    ]);
  });

  test("kept apart, are not asked about again, after a restore or a merge with a third", async () => {
    const host = await takingTurns();
    await keepApart(host, SECOND, WEBSCRAPE);
    await (await host.restart()).spend(WEBSCRAPE, 1, 95);
    expect([await questionsOf(host), await host.total()]).toEqual([[0, 0], "8"]);
    await host.spend(THIRD, 1, 94);
    await host.merge(SECOND, THIRD);
    const other = await Host.open(host.now);
    await other.restore(await host.backup());
    for (const each of [host, other]) expect(await questionsOf(each)).toEqual([0, 0]);
  });

  test("the last answer holds, however quickly it follows, and an undone merge asks again", async () => {
    const host = await takingTurns();
    await keepApart(host, WEBSCRAPE, SECOND);
    await host.merge(SECOND, WEBSCRAPE);
    expect(await questionsOf(host)).toEqual([0]);
    await keepApart(host, WEBSCRAPE, SECOND);
    expect(await questionsOf(host)).toEqual([0, 0]);

    const other = await takingTurns();
    await other.merge(SECOND, WEBSCRAPE);
    await other.send({ type: "undo-merge", keyId: keyId(SECOND) });
    expect(await questionsOf(other)).toEqual([1, 1]);
  });

  test("are still asked about after a script has taken the balance far down, or a top-up far up", async () => {
    const host = await seeing([
      [WEBSCRAPE, 5_000],
      [SECOND, 2_000],
      [WEBSCRAPE, 1_990],
      [SECOND, 490],
    ]);
    expect(await host.total()).toBe("at least 4");
    await host.spend(WEBSCRAPE, 1, 20_489);
    expect(await host.total()).toBe("at least 5");
  });

  test("are still asked about when one has not been used for months", async () => {
    const host = await takingTurns();
    for (let week = 1; week <= 12; week++) {
      host.now += 7 * DAY_MS;
      await host.spend(WEBSCRAPE, 1, 9_000 - week);
      await host.tidy();
    }
    expect([await questionsOf(await host.restart()), await host.total()]).toEqual([[1, 1], "at least 16"]);
  });
});

describe("two balances that an unseen script drains evenly", () => {
  const evenly = Array.from({ length: 8 }, (_, turn) => [
    turn % 2 ? SECOND : WEBSCRAPE,
    4_999 - 23 * turn - (turn % 2) * 2,
  ]);

  test("when one falls to 9, the other keeps its own figure and no warning", async () => {
    const host = await seeing([...evenly, [WEBSCRAPE, 9]], HOUR_MS);
    expect(await host.report(SECOND)).toMatchObject({ remaining: { credits: 4_836 }, status: { kind: "ok" } });
    expect((await host.report(WEBSCRAPE)).status.headline).toBe("Low on credits: 9 left");
    expect(host.alerts.map(({ accountId }) => accountId)).toEqual([keyId(WEBSCRAPE)]);
  });

  test("are asked about until one stays where it was, and then cannot be merged", async () => {
    const host = await seeing([...evenly, [WEBSCRAPE, 9]], HOUR_MS);
    expect(await questionsOf(host)).toEqual([1, 1]);
    await host.spend(SECOND, 1, 4_835);
    expect(await questionsOf(host)).toEqual([0, 0]);
    await expect(host.merge(SECOND, WEBSCRAPE)).rejects.toThrow(/…2222 had 4,835 credits left and …bbbb had 9/);
  });
});

test.each([MINUTE_MS, 50 * DAY_MS])(
  "balances that are far apart, seen %i ms apart, are no question and no merge",
  async (ms) => {
    const host = await seeing(
      [
        [WEBSCRAPE, 5_000],
        [SECOND, 300],
        [WEBSCRAPE, 1_000],
        [SECOND, 200],
      ],
      ms,
    );
    expect([await questionsOf(host), await host.total()]).toEqual([[0, 0], expect.stringMatching(/^(about )?4102$/)]);
    await expect(host.merge(SECOND, WEBSCRAPE)).rejects.toThrow(/their balances differ/);
  },
);

test("a refused merge goes through once each key has shown the one balance", async () => {
  const host = await seeing([
    [WEBSCRAPE, 5_000],
    [SECOND, 300],
  ]);
  await expect(host.merge(SECOND, WEBSCRAPE)).rejects.toThrow(/check it with each key/);
  await host.spend(WEBSCRAPE, 1, 299);
  await host.merge(SECOND, WEBSCRAPE);
  expect(await host.total()).toBe("4702");
});

test("a revoked key can be merged with its successor across a top-up", async () => {
  const host = await seeing([[WEBSCRAPE, 300]]);
  await host.call(WEBSCRAPE, { status: 401, json: {} });
  await host.spend(SECOND, 1, 5_299);
  await host.merge(SECOND, WEBSCRAPE);
  expect(await host.reports()).toMatchObject([{ remaining: { credits: 5_299 }, spent: { elsewhere: 0 } }]);
});

test.each([
  [SERPEX, (host, left) => host.read(SERPEX, left)],
  [SCOUT, (host, left) => host.type(SCOUT, left)],
])("keys of $provider are asked about only once one has a balance", async (request, learn) => {
  const [host, other] = [await Host.open(), { ...request, key: "sk_other_2222" }];
  for (const each of [request, other]) await host.spend(each, 1);
  expect(await questionsOf(host)).toEqual([0, 0]);
  host.now += HOUR_MS;
  await learn(host, 500);
  await host.spend(other, 20);
  host.now += HOUR_MS;
  await learn(host, 480);
  expect([await questionsOf(host), await host.total()]).toEqual([[1, 1], "at least 22"]);
  await host.merge(other, request);
  expect(await host.total()).toBe("22");
});

test("Scout keys on one plan are asked about however far apart their typed balances are", async () => {
  const [host, other] = [await Host.open(), { ...SCOUT, key: "sk_other_2222" }];
  for (const [request, left] of [
    [SCOUT, 5_000],
    [other, 1_000],
  ]) {
    await host.spend(request, 1);
    await host.choosePlan(request, "builder");
    await host.type(request, left);
    host.now += DAY_MS;
  }
  expect(await host.total()).toBe("at least 2");
});

test("keys of two organizations are no question, and keys of one cannot be kept apart", async () => {
  const host = await Host.open();
  const [same, other] = ["sk_serpex_2222", "sk_serpex_3333"].map((key) => ({ ...SERPEX, key }));
  for (const [request, organization] of [
    [SERPEX, "org_1"],
    [same, "org_1"],
    [other, "org_2"],
  ])
    await host.read(request, 500, organization);
  expect(await questionsOf(host)).toEqual([0, 0]);
  await expect(keepApart(host, SERPEX, same)).rejects.toThrow(/one organization/);
  await expect(keepApart(host, SERPEX, SERPEX)).rejects.toThrow(/one key/);
});
