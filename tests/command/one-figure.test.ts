import { expect, test } from "vitest";
import { send } from "./support/calls";
import { fetching, useCommand } from "./support/made-up-hosts";
import { startRelay } from "./support/relay-process";

const world = useCommand();

const rowsBy = async (by) => JSON.parse((await world.ask("report", "--by", by, "--json")).stdout).rows;
const creditsBy = async (by) => (await rowsBy(by)).reduce((total, { credits }) => total + credits, 0);

test("five replies report 3 credits and twenty name no cost: every figure says 75, after a restart too", async () => {
  const account = world.sandbox.webscrape.createAccount();
  const reporting = Array(5).fill({ json: { credits_used: 3 } });
  world.sandbox.webscrape.script(...reporting, ...Array(21).fill({ json: { status: "completed" } }));
  await world.ask("set", "--cap", "webscrape=1000/day");
  const { stderr } = await world.run(fetching(...Array.from({ length: 25 }, () => account.request())));
  expect(stderr).toContain("25 calls, 75 credits");
  async function figures() {
    const { accounts, caps } = await world.status();
    return [await creditsBy("run"), await creditsBy("script"), accounts[0].spentToday, caps[0].spent];
  }
  expect(await figures()).toEqual([75, 75, 75, 75]);
  await world.ask("stop");
  await world.run(fetching(account.request()));
  expect(await figures()).toEqual([78, 78, 78, 78]);
});

test("two keys on one balance: the command asks, counts no credit twice, and takes either answer", async () => {
  const relay = await startRelay(world.sandbox.origins, { data: world.data, command: world.command });
  const account = world.sandbox.webscrape.createAccount({ balance: 1_000, latencyMs: 5 });
  const keys = [account.key, account.addKey()];
  for (const key of [...keys, ...keys]) {
    await send(relay, account, account.request(undefined, undefined, key));
    account.spendElsewhere(10);
    await world.status();
  }
  async function balances() {
    const metrics = await fetch(`${relay.origin}/metrics`, { headers: { authorization: `Bearer ${relay.code}` } });
    return [...(await metrics.text()).matchAll(/^quota_watch_balance_(?:credits|may_be_shared)\S+ (\d+)/gm)].map(
      ([, value]) => Number(value),
    );
  }
  const { stdout } = await world.ask("report");
  expect(stdout).toContain("webscrape.ai: at least 4 credits in 4 calls");
  expect([await creditsBy("day"), await creditsBy("machine"), await balances()]).toEqual([4, 4, [966, 1]]);

  const [merge, keepApart] = [...stdout.matchAll(/quota-watch (.*)/g)].map(([, words]) => words.split(" "));
  expect((await world.ask("status")).stdout).toContain(merge.join(" "));
  expect(await world.ask(...merge)).toMatchObject({ status: 0, stdout: expect.stringMatching(/\+1: 966 left/) });
  expect([await creditsBy("script"), await balances()]).toEqual([34, [966, 0]]);
  expect((await world.ask(...keepApart)).stdout).toMatch(/977 left.*966 left/s);
  expect((await world.ask("status")).stdout).not.toContain("share one balance");

  const unknown = await world.ask("merge", "webscrape", "…zzzz", merge[3]);
  expect(unknown).toMatchObject({ status: 1, stderr: expect.stringContaining("No key ends in zzzz") });
  expect((await world.ask("merge", "webscrape", merge[3])).stderr).toContain("each of the two keys");
});

test("status says that a full cap is stopping an account's calls", async () => {
  const account = world.sandbox.serpex.createAccount();
  await world.ask("set", "--cap", "serpex=1/day");
  await world.run(fetching(account.request(), account.request()));
  expect((await world.status()).accounts).toMatchObject([{ status: { level: "blocked", kind: "stopped" } }]);
  expect((await world.ask("status")).stdout).toMatch(/Serpex …\w+ .*Stopped by a cap/);
});
