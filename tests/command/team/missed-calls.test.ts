import { expect, test } from "vitest";
import { sum } from "../../../src/core/utilities/lists";
import { DAY_MS, localDate } from "../../../src/core/utilities/time";
import { atOnce, PATIENT } from "../support/calls";
import { startTeam } from "../support/redis";
import { useTeam } from "../support/team-machines";

const { world, machine, machines } = useTeam();
const CALLS = "{quota-watch}:calls";
const MISSING = /Other machines' calls from .* to .* may be missing/;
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
