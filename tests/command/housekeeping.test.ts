import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, test } from "vitest";
import { gate } from "../../sandbox/servers/exchange";
import { DEFAULT_RELAY_PORT } from "../../src/core/formats/relay";
import { callingUntilTold, endOf, isAlive, PATIENT } from "./support/calls";
import { fetching, useCommand } from "./support/made-up-hosts";
import { cleanUps, temporaryFolder } from "./support/relay-process";

const world = useCommand();
const HELLO = [process.execPath, "-p", "'hello'"];

async function afterMoreCalls(account, count = 20) {
  const upTo = account.books.calls + count;
  await expect.poll(() => account.books.calls, PATIENT).toBeGreaterThanOrEqual(upTo);
}

test.each([
  ["one connection", { lanes: 1 }, []],
  ["a new connection for each call, under a cap", { lanes: 8, keepsAlive: false }, ["--cap", "scout=100000/day"]],
  ["calls that wait their turn", { lanes: 30 }, ["--pace", "--webhook", "http://127.0.0.1:1/"]],
])("stop in the middle of a job with %s fails no call, and its next call starts a relay", async (_, how, options) => {
  const account = world.sandbox.scout.createAccount({ plan: "scale", latencyMs: 10 });
  const job = world.startRun(callingUntilTold(account, how), { options });
  const pids = new Set();
  for (const _ of [1, 2, 3]) {
    await afterMoreCalls(account, 40);
    pids.add(world.relayPid());
    expect((await world.ask("stop")).status).toBe(0);
  }
  await afterMoreCalls(account, 40);
  const { counts, stderr } = await endOf(job);
  expect([counts, pids.size]).toEqual([{ 200: account.books.calls }, 3]);
  expect(stderr).toContain(`Scout: ${account.books.calls.toLocaleString("en")} calls`);
  await world.expectBooks(account);
  await expect.poll(() => [...pids].filter(isAlive), PATIENT).toEqual([]);
});

test("a call that outlasts a stop finishes, and is counted at its reported cost", async () => {
  const [account, slow] = [world.sandbox.scout.createAccount(), gate()];
  world.sandbox.scout.script(async (request) => ({
    ...(await world.sandbox.scout.simulate(request)),
    hold: slow.opened,
  }));
  const job = world.startRun(fetching(account.request()));
  await afterMoreCalls(account, 1);
  const pid = world.relayPid();
  await world.ask("stop");
  slow.open();
  expect((await job.ended).status).toBe(0);
  await expect.poll(() => isAlive(pid), PATIENT).toBe(false);
  await world.expectBooks(account);
  expect((await world.status()).running).toBe(false);
});

test("a provider that is removed during its job has its calls pass, uncounted", async () => {
  const account = world.sandbox.tavily.createAccount({ balance: 100_000 });
  const upstreams = { tavily: world.sandbox.originOf("tavily") };
  const job = world.startRun(callingUntilTold(account), { options: ["--provider", "tavily"], upstreams });
  await afterMoreCalls(account);
  await world.ask("set", "--provider", "tavily=none");
  await afterMoreCalls(account);
  const [{ calls }] = (await world.status()).accounts;
  await afterMoreCalls(account);
  expect((await endOf(job)).counts).toEqual({ 200: account.books.calls });
  expect((await world.status()).accounts[0].calls).toBe(calls);
});

test("when the data folder is deleted the relay ends, and the next run starts afresh", async () => {
  const [before, after] = [1, 2].map(() => world.sandbox.scout.createAccount());
  for (const isNextRunAtOnce of [false, true]) {
    await world.run(fetching(before.request()));
    const pid = world.relayPid();
    rmSync(world.data, { recursive: true });
    if (isNextRunAtOnce) expect((await world.run(fetching(after.request()))).stderr).toContain("1 call, 1 credit");
    await expect.poll(() => isAlive(pid), PATIENT).toBe(false);
    expect(existsSync(world.data)).toBe(isNextRunAtOnce);
  }
  expect((await world.status()).accounts).toMatchObject([{ keyHints: [after.key.slice(-4)], calls: 1 }]);
});

test("a journal that is deleted under a live relay is begun again", async () => {
  const account = world.sandbox.scout.createAccount();
  await world.run(fetching(account.request()));
  rmSync(join(world.data, "journal"), { recursive: true });
  await world.run(fetching(account.request()));
  await world.ask("stop");
  await world.expectBooks(account);
});

test("runs with other temporary folders, started together on a long path, share one relay and one cap", async () => {
  const account = world.sandbox.scout.createAccount();
  world.data = join(world.data, "long ".repeat(30));
  const job = fetching(...Array.from({ length: 10 }, () => account.request()));
  const start = () => world.run(job, { options: ["--cap", "scout=25/day"], env: { TMPDIR: temporaryFolder() } });
  const ends = await Promise.all(Array.from({ length: 6 }, start));
  expect([ends.map(({ status }) => status), account.books.spent]).toEqual([Array(6).fill(0), 25]);
});

test.runIf(process.platform === "linux")(
  "a second container that cannot reach the first's relay says so, and starts none",
  async () => {
    await world.run(["true"]);
    const pid = world.relayPid();
    function inContainer(...args) {
      const command = [process.execPath, world.command, "run", "--data", world.data, ...args, "--", ...HELLO];
      return spawnSync(join(import.meta.dirname, "../../sandbox/own-network.sh"), command, { encoding: "utf8" });
    }
    const words = "cannot be reached from here";
    expect(inContainer()).toMatchObject({
      status: 0,
      stdout: "hello\n",
      stderr: expect.stringMatching(`^quota-watch: The job runs unwatched.*${words}.*\n$`),
    });
    expect(inContainer("--max-credits", "5")).toMatchObject({
      status: 1,
      stdout: "",
      stderr: expect.stringContaining(words),
    });
    expect([world.relayPid(), (await world.status()).running]).toEqual([pid, true]);
  },
);

test("a default port that is taken gives way to a free one, which is kept", async () => {
  // If something else has it already, that serves as well.
  const squatter = createServer()
    .on("error", () => {})
    .listen(DEFAULT_RELAY_PORT, "127.0.0.1");
  cleanUps.push(() => squatter.close());
  const links = [];
  for (const _ of [1, 2]) {
    expect(await world.ask("run", "--quiet", "--", ...HELLO)).toEqual({ status: 0, stdout: "hello\n", stderr: "" });
    links.push((await world.ask("link")).stdout);
    await world.ask("stop");
  }
  expect([links[0] === links[1], links[0].includes(DEFAULT_RELAY_PORT)]).toEqual([true, false]);
});

test("a suspended relay is named by its process id. A job with no cap runs without it, and one under a cap does not", async () => {
  await world.run(["true"]);
  const pid = world.relayPid();
  process.kill(pid, "SIGSTOP");
  cleanUps.push(() => process.kill(pid, "SIGCONT"));
  const stderr = expect.stringContaining(`(process ${pid}) does not answer`);
  const asked = [
    world.ask("status"),
    world.ask("stop"),
    world.run(HELLO),
    world.run(HELLO, { options: ["--max-credits", "5"] }),
  ];
  const refusal = { status: 1, stdout: "", stderr };
  expect(await Promise.all(asked)).toEqual([refusal, refusal, { status: 0, stdout: "hello\n", stderr }, refusal]);
});

test("a job runs unwatched if its data folder cannot be made", async () => {
  world.data = join(world.file("file", ""), "data");
  expect(await world.run(HELLO)).toEqual({
    status: 0,
    stdout: "hello\n",
    stderr: expect.stringMatching(/^quota-watch: The job runs unwatched. Cannot use the data folder.*\n$/),
  });
});

test("what a killed run left is cleared by the next", async () => {
  const TMPDIR = join(temporaryFolder(), "tmp");
  mkdirSync(TMPDIR);
  const killed = world.startRun(["sh", "-c", "echo $$; read line"], { env: { TMPDIR } });
  await expect.poll(() => killed.output.stdout, PATIENT).not.toBe("");
  const [left] = readdirSync(join(world.data, "runs"));
  killed.child.kill("SIGKILL");
  killed.child.stdin.end();
  await killed.ended;
  await world.run(["true"], { env: { TMPDIR } });
  expect([readdirSync(join(world.data, "runs")).includes(left), readdirSync(TMPDIR)]).toEqual([false, []]);
});

test.runIf(process.platform === "linux")("a read-only data folder is named as the cause", async () => {
  await world.run(["true"]);
  await world.ask("stop");
  execFileSync("chmod", ["-R", "a-w", world.data]);
  cleanUps.push(() => execFileSync("chmod", ["-R", "u+w", world.data]));
  // In a namespace of its own, not even root may write there.
  const command = [process.execPath, world.command, "run", "--data", world.data, "--max-credits", "5", "true"];
  expect(spawnSync("unshare", ["--user", ...command], { encoding: "utf8" })).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/Cannot use the data folder .*may not be written to/),
  });
});
