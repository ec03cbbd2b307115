import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { loggedRuns } from "../../src/command/relay/data-folder/run-log";
import { callingUntilTold, endOf } from "./support/calls";
import { useCommand } from "./support/made-up-hosts";
import { asRelease } from "./support/releases";

const world = useCommand();
const STEPS = ["start a job", "start a job", "end a job", "raise the cap", "stop", "kill", "upgrade", "ask"];
const CAP_STEP = 60;

test.each([1, 2, 3, 4])(
  "runs, set, stop, kills and upgrades in the order of seed %i keep the books and the cap",
  async (seed) => {
    const account = world.sandbox.scout.createAccount({ plan: "scale", latencyMs: 5 });
    const steps = fc.sample(fc.tuple(fc.constantFrom(...STEPS), fc.nat(200)), { seed, numRuns: 20, unbiased: true });
    const [jobs, ended] = [[], []];
    let [cap, release, kills] = [CAP_STEP, 0, 0];
    const expectSuccess = async (asked) => expect(await asked).toMatchObject({ status: 0 });
    const actions = {
      async "start a job"() {
        const job = world.startRun(callingUntilTold(account, { lanes: 2, restMs: 20 }));
        jobs.push(job);
        // So that no job of an older release is still starting when the next upgrade comes.
        await expect.poll(() => loggedRuns(world.data, 0).length, { timeout: 30_000 }).toBe(jobs.length + ended.length);
      },
      "end a job": async () => jobs.length > 0 && ended.push(await endOf(jobs.shift())),
      "raise the cap"() {
        cap += CAP_STEP;
        return expectSuccess(world.ask("set", "--cap", `scout=${cap}/month`));
      },
      stop: () => expectSuccess(world.ask("stop")),
      async kill() {
        if (!(await world.status()).running) return;
        process.kill(world.relayPid(), "SIGKILL");
        kills++;
      },
      upgrade() {
        world.command = asRelease(`1.${++release}.0`);
        return expectSuccess(world.ask("status"));
      },
      ask: () => expectSuccess(world.ask("report", "--by", "run")),
    };
    await expectSuccess(world.ask("set", "--cap", `scout=${cap}/month`));
    for (const [step, restMs] of [["start a job", 0], ...steps]) {
      await actions[step]();
      await sleep(restMs);
      expect(account.books.spent, step).toBeLessThanOrEqual(cap);
    }
    for (const job of jobs) ended.push(await endOf(job));

    const failures = ended.flatMap(({ counts }) =>
      Object.keys(counts).filter((outcome) => !["200", "402"].includes(outcome)),
    );
    if (kills === 0) expect(failures).toEqual([]);
    expect(ended.map(({ status }) => status)).toEqual(ended.map(() => 0));
    const [{ calls, unpricedCalls, spent }] = (await world.status()).accounts;
    // A call is recorded just before it is sent, so a kill can leave one unpriced that the provider never had.
    expect(spent.reported + unpricedCalls).toBe(calls);
    expect([spent.reported <= account.books.spent, account.books.spent <= calls]).toEqual([true, true]);
    expect(unpricedCalls).toBeLessThanOrEqual(kills * 2 * ended.length);
    expect(account.books.spent).toBeGreaterThan(0);
  },
  120_000,
);
