import { cpSync, existsSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { atOnce, PATIENT } from "../support/calls";
import { startRedis } from "../support/redis";
import { release03 } from "../support/releases";
import { calls, newFolder, useTeam } from "../support/team-machines";

const { world, machine, machines, oneJob } = useTeam();

/** As an image has it. */
function copyOf(folder) {
  const copy = newFolder();
  const isKept = (path) => !statSync(path, { throwIfNoEntry: false })?.isSocket() && !path.endsWith(".new");
  cpSync(folder, copy, { recursive: true, filter: isKept });
  return copy;
}
const savedCaps = ({ data }) => JSON.parse(readFileSync(join(data, "settings.json"), "utf8")).caps;

test("a job that finds no team does not start, and looking founds none", async () => {
  const redis = await startRedis();
  const account = world.sandbox.scout.createAccount();
  const noTeam = { stdout: "", stderr: expect.stringMatching(/has no team.*quota-watch set --team/) };
  expect(await oneJob(redis.url, calls(account, 3))).toEqual({ ...noTeam, status: 1 });
  expect(await oneJob(redis.url, calls(account, 3), ["--cap", "scout=9/day"])).toEqual({ ...noTeam, status: 1 });
  await world.ask("set", "--cap", "scout=5/day");
  for (const command of [["status"], ["report"], ["check", "scout"]]) {
    expect(await world.start(command, { QUOTA_WATCH_TEAM: redis.url }).ended).toMatchObject(noTeam);
  }
  expect([account.books.calls, await redis.ask("DBSIZE")]).toEqual([0, 0]);

  await world.ask("set", "--team", redis.url);
  await world.ask("stop");
  await oneJob(redis.url, calls(account, 7));
  expect(account.books.spent).toBe(5);
});

test("a job that has a setting to give founds a team", async () => {
  const { url } = await startRedis();
  expect(await oneJob(url, ["true"], ["--pace"])).toMatchObject({ status: 0 });
  expect(await (await machine(url)).status()).toMatchObject({ pacing: true });
});

test("a job that finds the server emptied has an idle machine put the team back", async () => {
  const redis = await startRedis();
  const account = world.sandbox.scout.createAccount();
  await atOnce(await machine(redis.url, { args: ["--cap", "scout=5/day"] }), account, 3);
  await redis.ask("FLUSHALL");
  expect(await oneJob(redis.url, calls(account, 7))).toMatchObject({ status: 0 });
  expect(account.books.spent).toBe(5);
});

test("status, report and check show a team, and leave the folder out of it", async () => {
  const redis = await startRedis();
  const [ofTeam, own] = [world.sandbox.scout.createAccount(), world.sandbox.serpex.createAccount()];
  const member = await machine(redis.url, { name: "server", args: ["--cap", "scout=3/day"] });
  await atOnce(member, ofTeam, 3);
  await world.run(calls(own, 2), { options: ["--pace"] });
  const look = (...args) => world.start(args, { QUOTA_WATCH_TEAM: redis.url }).ended;
  await expect
    .poll(async () => JSON.parse((await look("report", "--by", "machine", "--json")).stdout).rows, PATIENT)
    .toMatchObject([{ name: "server", credits: 3 }]);
  expect(JSON.parse((await look("report", "--by", "run", "--json")).stdout).rows).toMatchObject([{ credits: 3 }]);
  expect(JSON.parse((await look("status", "--json")).stdout).caps).toMatchObject([{ credits: 3, spent: 3 }]);
  expect((await look("check", "scout")).status).toBe(1);

  expect(await world.status()).toMatchObject({ caps: [], pacing: true, accounts: [{ provider: "serpex" }] });
  expect(await member.status()).toMatchObject({ pacing: false, accounts: [{ provider: "scout" }] });
  expect(existsSync(join(world.data, "team.json"))).toBe(false);
});

test("the newest setting wins, a removal too, whichever machine returns first to a blank server", async () => {
  const redis = await startRedis();
  const first = await machine(redis.url, { args: ["--cap", "scout=1000/day", "--cap", "serpex=5/day"] });
  await first.stop("SIGINT");
  const second = await machine(redis.url, { args: ["--cap", "scout=20/day", "--cap", "serpex=none"] });
  await second.stop("SIGINT");
  await redis.ask("FLUSHALL");
  const team = [await machine(redis.url, { data: first.data }), await machine(redis.url, { data: second.data })];
  for (const each of team) await expect.poll(() => savedCaps(each), PATIENT).toMatchObject([{ credits: 20 }]);

  await team[0].stop("SIGINT");
  rmSync(join(first.data, "settings.json"));
  expect(savedCaps(await machine(redis.url, { data: first.data }))).toMatchObject([{ credits: 20 }]);
});

test("three containers from one image keep to the cap, and each shows every call once", async () => {
  const redis = await startRedis();
  const account = world.sandbox.scout.createAccount();
  await world.run(calls(account, 5));
  await world.ask("set", "--team", redis.url, "--cap", "scout=50/day");
  process.kill(world.relayPid(), "SIGKILL");
  const containers = [];
  for (const name of ["a", "b", "c"]) containers.push(await machine(redis.url, { name, data: copyOf(world.data) }));
  expect([await atOnce(containers, account, 150), account.books.spent]).toEqual([{ 200: 45, 402: 105 }, 50]);
  for (const each of containers) {
    await expect.poll(each.status, PATIENT).toMatchObject({ caps: [{ spent: 50 }], accounts: [{ calls: 50 }] });
    await each.ask("set", "--cap", "scout=60/day");
    expect([(await each.calls()).length, (await each.status()).caps[0].spent]).toEqual([50, 50]);
  }
});

test("losing any one file of a folder, or giving the server another name, doubles no spend and loses none", async () => {
  const redis = await startRedis();
  const account = world.sandbox.scout.createAccount();
  let relay = await machine(redis.url, { args: ["--cap", "scout=20/day"] });
  await atOnce(relay, account, 8);
  const ledger = readdirSync(relay.data).find((name) => name.startsWith("team-"));
  for (const [lost, url = redis.url] of [
    ["team.json"],
    [ledger],
    ["guard.jsonl"],
    ["relay.json"],
    ["none", `${redis.url}/0`],
  ]) {
    await relay.stop("SIGINT");
    rmSync(join(relay.data, lost), { force: true });
    relay = await machine(url, { data: relay.data });
    await atOnce(relay, account, 1);
    const { spent } = account.books;
    expect(await relay.status(), lost).toMatchObject({ caps: [{ spent }], accounts: [{ calls: spent }] });
  }
  expect([await atOnce(relay, account, 10), account.books.spent]).toEqual([{ 200: 7, 402: 3 }, 20]);
});

test("a machine of release 0.3 is told to update, and its settings, spend and calls are kept", async () => {
  const redis = await startRedis();
  const account = world.sandbox.scout.createAccount();
  const old = await machine(redis.url, { name: "old", command: release03(), args: ["--cap", "scout=20/day"] });
  await atOnce(old, account, 12);
  await expect.poll(() => redis.ask("XLEN", "{quota-watch}:calls"), PATIENT).toBe(12);

  const current = await machine(redis.url);
  const told = [{ message: expect.stringContaining("newer release of quota-watch. Update this machine") }];
  await expect.poll(async () => (await old.status()).problems, PATIENT).toMatchObject(told);
  expect([await atOnce(old, account, 3), await atOnce(current, account, 3)]).toEqual([{ 402: 3 }, { 200: 3 }]);

  await old.stop("SIGINT");
  const updated = await machine(redis.url, { name: "old", data: old.data });
  expect([await atOnce(updated, account, 10), account.books.spent]).toEqual([{ 200: 5, 402: 5 }, 20]);
  for (const each of [current, updated]) {
    await expect.poll(each.status, PATIENT).toMatchObject({ caps: [{ spent: 20 }], accounts: [{ calls: 20 }] });
  }
  expect(await redis.ask("XLEN", "{quota-watch}:calls")).toBe(20);
});

const STEPS = ["spend", "spend", "spend", "raise", "delete a key", "flush", "copy", "kill", "restart"];

test.each(process.env.SEED ? [Number(process.env.SEED)] : [1])(
  "through deleted keys, flushes, copies and kills, the books keep to the cap and no setting goes back: seed %i",
  async (seed) => {
    const redis = await startRedis();
    const account = world.sandbox.scout.createAccount();
    let cap = 25;
    // The first is never killed, and is made to know of all spend before each loss.
    const [witness, ...others] = await machines(redis.url, 3, { args: ["--cap", `scout=${cap}/day`] });
    const folders = others.map(({ data }) => copyOf(data));
    const steps = fc.sample(fc.tuple(fc.constantFrom(...STEPS), fc.noBias(fc.nat(999))), { seed, numRuns: 40 });
    for (const [index, [step, number]] of steps.entries()) {
      const pick = (list) => list[number % list.length];
      const all = [witness, ...others];
      const other = pick(others);
      if (step === "spend") await atOnce(all, account, 1 + (number % 12));
      if (step === "raise") {
        cap += 1 + (number % 9);
        await pick(all).ask("set", "--cap", `scout=${cap}/day`);
      }
      if (step === "delete a key" || step === "flush") {
        await witness.status();
        const loss = step === "flush" ? ["FLUSHALL"] : ["DEL", pick((await redis.ask("KEYS", "*")).sort()) ?? "none"];
        // The calls are under way as it happens, on the machine that knows of them.
        await Promise.all([atOnce(witness, account, 3), redis.ask(...loss)]);
      }
      if (step === "copy" && other) {
        await other.stop("SIGKILL");
        folders.push(copyOf(other.data), other.data);
        others.splice(others.indexOf(other), 1);
      }
      if (step === "kill" && other) await others.splice(others.indexOf(other), 1)[0].stop("SIGKILL");
      if (step === "copy" || step === "restart") others.push(await machine(redis.url, { data: copyOf(pick(folders)) }));
      expect(account.books.spent, `step ${index}: ${step}`).toBeLessThanOrEqual(cap);
    }
    await atOnce([witness, ...others], account, cap);
    expect(account.books.spent, "Nothing was counted twice").toBe(cap);
    for (const each of [witness, ...others]) {
      expect((await each.status()).caps).toMatchObject([{ credits: cap, spent: cap }]);
    }
  },
  180_000,
);
