import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import { afterEach, expect, test, vi } from "vitest";
import { RelayFigures } from "../../../src/command/relay/figures/relay-figures";
import { Team } from "../../../src/command/relay/team/team";
import { SHIPPED } from "../../../src/core/providers/shipped";
import { atOnce, PATIENT, send } from "../support/calls";
import { pausing } from "../support/made-up-hosts";
import { addHistory, startCable, startRedis, startTeam } from "../support/redis";
import { cleanUps, temporaryFolder } from "../support/relay-process";
import { calls, useTeam } from "../support/team-machines";

const { world, machine, oneJob, setForTeam } = useTeam();
afterEach(() => vi.useRealTimers());

/** Each command that the server has run, also within a script, with how often. */
async function commandsRun(redis) {
  const counts = [...(await redis.ask("INFO", "commandstats")).matchAll(/cmdstat_(\S+):calls=(\d+)/g)];
  const ofTeam = counts.filter(([, name]) => !/^(info|config|auth|hello|client)/.test(name));
  return Object.fromEntries(ofTeam.map(([, name, count]) => [name, Number(count)]));
}

/** A relay's part in a team, in this process. */
async function joinHere(url) {
  const figures = await RelayFigures.open(temporaryFolder(), SHIPPED);
  const team = await Team.join(url, figures, {
    role: "joins",
    mustAnswer: true,
    wantsCalls: () => false,
    onCalls() {},
  });
  const leave = () => {
    team.leave();
    return figures.close();
  };
  cleanUps.push(leave);
  const spend = async (name) => {
    const caller = { provider: "any", keyId: "", keyEnding: "", scripts: [], cappedRunIds: [] };
    figures.tally.put({ id: "call", at: Date.now(), caller, totals: [name], endpoint: "any", spent: 1, held: 0 });
    await team.counts.swap([name]);
    return figures.tally.countOf(name);
  };
  return { team, spend, leave };
}

test("a CI job fetches no history, and hands in its own calls", async () => {
  const redis = await startRedis();
  await setForTeam(redis.url, "--cap", "scout=100/day");
  await addHistory(redis, 5_000);
  const cable = await startCable(redis.port);
  // Long enough for each call to be handed in by itself, which takes the most bytes.
  const job = pausing(calls(world.sandbox.scout.createAccount(), 20), 600);
  const { stderr } = await oneJob(redis.urlAt(cable.port), job);
  expect(stderr).toContain("20 calls, 20 credits");
  expect(stderr).not.toContain("handed in");
  expect(cable.bytes).toBeLessThan(100_000);
  expect(await redis.ask("XLEN", "{quota-watch}:calls")).toBe(5_020);
});

test("a job that could not hand in its calls says so, with --quiet too, and in its summary", async () => {
  const redis = await startTeam();
  const summary = world.file("summary.json", "");
  const gated = ["sh", "-c", 'echo up; read line; "$@"', "sh", ...calls(world.sandbox.scout.createAccount(), 3)];
  const job = world.startRun(gated, { options: ["--quiet", "--summary", summary, "--team", redis.url] });
  await expect.poll(() => job.output.stdout, PATIENT).toContain("up");
  await redis.stop();
  job.child.stdin.end("go\n");
  expect(await job.ended).toMatchObject({ status: 0, stderr: expect.stringContaining("could not all be handed in") });
  expect(JSON.parse(readFileSync(summary, "utf8"))).toMatchObject({ providers: [{ calls: 3 }], notHandedIn: true });
});

test("on a link of 200 kB/s, no capped call is refused while history comes, and a terminal shows how far that is", async () => {
  const redis = await startTeam();
  const cable = await startCable(redis.port, 0, 200_000);
  const relay = await machine(redis.urlAt(cable.port), { args: ["--cap", "scout=100000/day"] });
  const account = world.sandbox.scout.createAccount();
  await atOnce(relay, account, 1);
  await addHistory(redis, 1_500);
  const report = `'${process.execPath}' '${world.command}' report --data '${relay.data}' --since 31d`;
  const inTerminal = spawn("script", ["--quiet", "--command", report, "/dev/null"]);
  cleanUps.push(() => inTerminal.kill());
  const shown = text(inTerminal.stdout);
  const statuses = new Set();
  while (inTerminal.exitCode === null) statuses.add((await send(relay, account, account.request())).status);
  expect([...statuses]).toEqual([200]);
  expect(await shown).toMatch(/Fetching the team's calls: \d.*Serpex: 1,500 credits in 1,500 calls/s);
});

test("a paired extension gets the team's calls as they come, with no other command", async () => {
  const redis = await startTeam();
  const [paired, other] = [await machine(redis.url), await machine(redis.url)];
  const { journal, cursor } = await paired.page();
  const waiting = paired.page({ journal, after: cursor, waitMs: 30_000 });
  await atOnce(other, world.sandbox.scout.createAccount(), 1);
  expect((await waiting).calls).toMatchObject([{ provider: "scout" }]);
});

test("an idle relay sends one command a minute, by which it also finds the server emptied", async () => {
  const redis = await startRedis();
  await setForTeam(redis.url, "--cap", "scout=100/day");
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "setInterval", "clearInterval"] });
  const { team, spend } = await joinHere(redis.url);
  // A reply to this comes after all that was sent before it, and must not be timed out.
  const pass = async (seconds) => {
    for (let second = 0; second < seconds; second++) {
      vi.advanceTimersByTime(1_000);
      await team.ask((client) => client.info("server"));
    }
  };
  await spend("a count");
  await team.handIn();
  await pass(20);
  await redis.ask("CONFIG", "RESETSTAT");
  await pass(600);
  expect(await commandsRun(redis)).toEqual({ hmget: 10 });

  await redis.ask("FLUSHALL");
  await pass(90);
  expect(await redis.ask("HKEYS", "{quota-watch}:team")).toEqual(expect.arrayContaining(["settings", "count a count"]));
});

test("a count stays small and exact after many jobs, also for a relay whose share the server has dropped", async () => {
  const redis = await startTeam();
  const stored = () => redis.ask("HGET", "{quota-watch}:team", "count any");
  const lasting = await joinHere(redis.url);
  await lasting.spend("any");
  for (let job = 0; job < 60; job++) {
    const { spend, leave } = await joinHere(redis.url);
    await spend("any");
    await leave();
  }
  // A share is dropped only once it has been still for a while, and when its count next changes.
  const other = await joinHere(redis.url);
  let spent = 61;
  const sizeAfterCall = async () => {
    spent++;
    await other.spend("any");
    return (await stored()).length;
  };
  await expect.poll(sizeAfterCall, { ...PATIENT, interval: 500 }).toBeLessThan(2_000);
  expect(await stored()).not.toContain(lasting.team.relay);
  expect(await lasting.spend("any")).toBe(spent + 1);
});

test("a first report has every call of a history that is larger than the journal", async () => {
  const redis = await startTeam();
  const long = "x".repeat(400);
  await addHistory(redis, 75_000, () => ({ requestId: long, fingerprint: long, digest: long, organizationId: long }));
  const { stdout } = await world.start(["report", "--since", "31d", "--by", "key", "--json"], {
    QUOTA_WATCH_TEAM: redis.url,
  }).ended;
  expect(JSON.parse(stdout).rows).toMatchObject([{ calls: 75_000, credits: 75_000 }]);
});

test("a report whose link breaks in the middle of the history says so, and the next has each call once", async () => {
  const redis = await startTeam();
  await addHistory(redis, 4_000);
  const cable = await startCable(redis.port, 0, 500_000);
  const report = () =>
    world.start(["report", "--since", "31d", "--by", "key", "--json"], { QUOTA_WATCH_TEAM: redis.urlAt(cable.port) })
      .ended;
  const broken = report();
  await expect.poll(() => cable.bytes, PATIENT).toBeGreaterThan(500_000);
  cable.isCut = true;
  const { stdout, stderr } = await broken;
  expect(stderr).toContain("Some calls of the other machines are missing");
  expect(JSON.parse(stdout).problems).toContainEqual({ message: expect.stringContaining("are missing") });
  cable.isCut = false;
  expect(JSON.parse((await report()).stdout)).toMatchObject({ rows: [{ calls: 4_000, credits: 4_000 }], problems: [] });
});
