import { expect, test } from "vitest";
import { sum } from "../../../src/core/utilities/lists";
import { DAY_MS, localDate } from "../../../src/core/utilities/time";
import { atOnce, PATIENT } from "../support/calls";
import { startCable, startTeam } from "../support/redis";
import { useTeam } from "../support/team-machines";

const { world, machine, machines } = useTeam();
const CALLS = "{quota-watch}:calls";
const MISSING = /Other machines' calls from .* to .* may be missing/;
const IN_DOUBT = /Calls that the relay could not count may have lowered the balance/;
const WHOLE = [];
const NOT_WHOLE = [{ message: expect.stringMatching(MISSING) }];

async function twoMachines() {
  const redis = await startTeam();
  const [laptop, server] = await machines(redis.url, 2);
  const account = world.sandbox.scout.createAccount();
  async function spend(spender, count) {
    const before = await redis.ask("XLEN", CALLS);
    await atOnce(spender, account, count);
    await expect.poll(() => redis.ask("XLEN", CALLS), PATIENT).toBe(before + count);
  }
  return { redis, laptop, server, spend };
}

async function reportOn(each, ...options) {
  const { rows, problems } = JSON.parse((await each.ask("report", "--json", ...options)).stdout);
  return { calls: sum(rows, ({ calls }) => calls), problems };
}

test("a machine that looks again after the history was evicted says what it may lack, also after a restart", async () => {
  const { redis, laptop, server, spend } = await twoMachines();
  await spend(server, 1);
  expect(await reportOn(laptop)).toEqual({ calls: 1, problems: WHOLE });
  await spend(server, 10);
  await redis.ask("DEL", CALLS);
  expect(await reportOn(laptop)).toEqual({ calls: 1, problems: NOT_WHOLE });
  await spend(server, 2);
  expect(await reportOn(laptop)).toEqual({ calls: 3, problems: NOT_WHOLE });

  await laptop.stop("SIGINT");
  const restarted = await machine(redis.url, { data: laptop.data });
  expect(await reportOn(restarted)).toEqual({ calls: 3, problems: NOT_WHOLE });
  expect((await restarted.ask("status")).stdout).toMatch(MISSING);
  const threeDaysAgo = localDate(Date.now() - 3 * DAY_MS);
  expect((await reportOn(restarted, "--until", threeDaysAgo)).problems).toEqual(WHOLE);
});

test("so does one that spends, and first looks after the oldest calls were dropped, but not one that kept up", async () => {
  const { redis, laptop, server, spend } = await twoMachines();
  await spend(laptop, 1);
  await spend(server, 10);
  expect(await reportOn(server)).toEqual({ calls: 11, problems: WHOLE });
  await redis.ask("XTRIM", CALLS, "MAXLEN", "4");
  expect(await reportOn(laptop)).toEqual({ calls: 5, problems: NOT_WHOLE });
  expect(await reportOn(server)).toEqual({ calls: 11, problems: WHOLE });
});

test("check vouches for no balance that missed calls may have lowered, until it has a newer one", async () => {
  const { redis, laptop, server, spend } = await twoMachines();
  const check = () => laptop.ask("check", "scout", "--need", "95");
  await spend(laptop, 1);
  await laptop.ask("balance", "scout", "100");
  expect(await check()).toMatchObject({ status: 0 });
  await spend(server, 10);
  await redis.ask("DEL", CALLS);
  expect(await check()).toMatchObject({ status: 3, stdout: expect.stringMatching(IN_DOUBT) });
  expect(await laptop.ask("check", "scout")).toMatchObject({ status: 0, stdout: expect.stringMatching(IN_DOUBT) });
  expect(await laptop.ask("check", "scout", "--need", "500")).toMatchObject({ status: 1 });

  await laptop.ask("balance", "scout", "1000");
  expect(await check()).toMatchObject({ status: 0, stdout: expect.not.stringMatching(IN_DOUBT) });
  await spend(laptop, 1);
  expect(await check()).toMatchObject({ status: 0 });
  expect((await reportOn(laptop)).problems).toEqual(NOT_WHOLE);
  await spend(server, 1);
  await redis.ask("DEL", CALLS);
  expect(await check()).toMatchObject({ status: 3 });
});

test("nor for any while the server is away, since the others may be spending", async () => {
  const redis = await startTeam();
  const cable = await startCable(redis.port);
  const laptop = await machine(redis.urlAt(cable.port));
  const check = () => laptop.ask("check", "scout", "--need", "95");
  await atOnce(laptop, world.sandbox.scout.createAccount(), 1);
  await laptop.ask("balance", "scout", "100");
  cable.isCut = true;
  expect(await check()).toMatchObject({ status: 3, stdout: expect.stringMatching(IN_DOUBT) });
  cable.isCut = false;
  await expect.poll(check, PATIENT).toMatchObject({ status: 0 });
});
