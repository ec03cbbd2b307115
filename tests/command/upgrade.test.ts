import { cpSync, rmSync } from "node:fs";
import { get } from "node:http";
import { dirname } from "node:path";
import { expect, test } from "vitest";
import { callingUntilTold, endOf, isAlive, PATIENT, startReceiver } from "./support/calls";
import { fetching, useCommand, withMadeUpHosts } from "./support/made-up-hosts";
import { asRelease, release02, release03 } from "./support/releases";

const world = useCommand();

/** In place, as npm does it. */
function install(command) {
  rmSync(dirname(world.command), { recursive: true });
  cpSync(dirname(command), dirname(world.command), { recursive: true });
}

test.each([
  ["release 0.3", release03, withMadeUpHosts, { lanes: 8, keepsAlive: false }],
  ["today's release", () => asRelease("1.9.0"), () => asRelease("1.10.0"), { lanes: 8, keepsAlive: false }],
])(
  "a relay of %s hands over in the middle of a job, and keeps its port, caps and webhook",
  async (_, older, newer, how) => {
    const [account, receiver] = [
      world.sandbox.scout.createAccount({ plan: "scale", latencyMs: 10 }),
      await startReceiver(),
    ];
    install(older());
    await world.ask("set", "--cap", "scout=20000/day");
    const options = ["--cap", "scout=20000/day", "--max-credits", "19000", "--webhook", receiver.url];
    const job = world.startRun(callingUntilTold(account, how), { options });
    await expect.poll(() => account.books.calls, PATIENT).toBeGreaterThan(10);
    const [pid, link] = [world.relayPid(), (await world.ask("link")).stdout];

    install(newer());
    const empty = world.sandbox.serpex.createAccount({ balance: 0 });
    expect((await world.ask("run", "--", ...fetching(empty.request()))).stderr).toContain("Serpex: 1 call");
    const callsSoFar = account.books.calls;
    await expect.poll(() => account.books.calls, PATIENT).toBeGreaterThan(callsSoFar + 10);
    expect(await endOf(job)).toMatchObject({ status: 0, counts: { 200: account.books.calls } });
    expect([world.relayPid() === pid, (await world.ask("link")).stdout]).toEqual([false, link]);
    await world.expectBooks(account);
    expect((await world.status()).caps).toMatchObject([{ credits: 20_000, spent: account.books.spent }]);
    await expect.poll(() => receiver.posts.map(({ provider }) => provider), PATIENT).toContain("serpex");
    await expect.poll(() => isAlive(pid), PATIENT).toBe(false);

    const upToDate = world.command;
    world.command = older();
    for (const asked of [world.ask("status"), world.run(["true"], { options: ["--max-credits", "1"] })]) {
      expect(await asked).toMatchObject({ status: 1, stderr: expect.stringContaining("Update this command") });
    }
    world.command = upToDate;
  },
);

test("a client that has the relay as its base URL loses no call to a hand-over", async () => {
  const account = world.sandbox.serpex.createAccount();
  world.command = asRelease("1.0.0");
  await world.run(["true"]);
  const url = `${new URL((await world.ask("link")).stdout).origin}/serpex/api/usage`;
  const outcomes = new Set();
  let goesOn = true;
  const lanes = [false, undefined].map(async (agent) => {
    for (let calls = 0; goesOn && calls < 20_000; calls++) {
      const outcome = await new Promise((resolve) => {
        const options = { agent, headers: account.request().headers };
        get(url, options, (reply) => reply.resume().on("end", () => resolve(reply.statusCode))).on("error", resolve);
      });
      outcomes.add(outcome);
    }
  });
  const pid = world.relayPid();
  world.command = asRelease("1.1.0");
  await world.status();
  await expect.poll(() => isAlive(pid), PATIENT).toBe(false);
  goesOn = false;
  await Promise.all(lanes);
  expect([...outcomes]).toEqual([200]);
  await world.expectBooks(account);
});

test("beside a relay of release 0.2, a command says how to stop it, and that works", async () => {
  const account = world.sandbox.scout.createAccount();
  const today = world.command;
  world.command = release02();
  await world.run(fetching(account.request()));
  const pid = world.relayPid();
  world.command = today;
  const line = `A relay of release 0.2 is using ${world.data}. Once its jobs have ended, stop it with: kill ${pid}`;
  for (const ask of [
    () => world.ask("status"),
    () => world.ask("stop"),
    () => world.run(["true"], { options: ["--max-credits", "1"] }),
  ]) {
    expect(await ask()).toMatchObject({ status: 1, stderr: expect.stringContaining(line) });
  }
  process.kill(pid);
  await expect.poll(() => isAlive(pid), PATIENT).toBe(false);
  await world.run(fetching(account.request()));
  await world.expectBooks(account);
});

test("a cap of release 0.2 knows what was spent and held under it", async () => {
  const account = world.sandbox.scout.createAccount();
  const today = world.command;
  world.command = release02();
  world.sandbox.scout.script({ status: 500 });
  await world.run(fetching(account.request(), account.request(), account.request("/task", {})), {
    options: ["--cap", "scout=5/day"],
  });
  await world.ask("stop");
  world.command = today;
  expect((await world.status()).caps).toMatchObject([{ credits: 5, spent: 3 }]);
});
