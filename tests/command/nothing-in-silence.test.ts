import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { hostname } from "node:os";
import { expect, test } from "vitest";
import { journalIn } from "../../src/command/relay/data-folder/journal";
import { callingAtOnce, callingUntilTold, endOf, PATIENT, startReceiver } from "./support/calls";
import { fetching, useCommand } from "./support/made-up-hosts";

const world = useCommand();
const serpex = (options?) => world.sandbox.serpex.createAccount({ balance: 100_000, ...options });
const calls = (account, count) => fetching(...Array.from({ length: count }, () => account.request()));
const runRows = async () => JSON.parse((await world.ask("report", "--by", "run", "--json")).stdout).rows;

test("a quiet run tells of refusals, and every run has a row", async () => {
  const account = serpex();
  const quietly = (name, command) => world.run(command, { options: ["--quiet", "--name", name] });
  await world.ask("set", "--cap", "serpex=3/day");
  expect((await quietly("good", calls(account, 3))).stderr).toBe("");
  expect((await quietly("refused", calls(account, 5))).stderr).toMatch(
    /^quota-watch: Serpex: 0 calls.*refused 5 calls.*\n$/,
  );
  await quietly("crashed", ["sh", "-c", "exit 3"]);
  await quietly("missing", ["no-such-program"]);

  await world.ask("stop");
  expect(await runRows()).toMatchObject([
    { name: "missing", provider: null, calls: 0, refused: 0, exitStatus: 127 },
    { name: "crashed", provider: null, calls: 0, refused: 0, exitStatus: 3 },
    { name: "refused", provider: "serpex", calls: 0, refused: 5, exitStatus: 0 },
    { name: "good", provider: "serpex", calls: account.books.calls, refused: 0, exitStatus: 0 },
  ]);
  const { stdout } = await world.ask("report", "--by", "run");
  expect(stdout).toMatch(/Calls +Refused .*\nrefused .* 0 +0 +5 +0 +0 +0%\ngood /);
  expect(stdout).toMatch(/No call was seen in these runs\nRun .*\nmissing .* 127\ncrashed .* 3\n/);
});

test("a quiet run tells of the provider's refusals too", async () => {
  const { stderr } = await world.run(calls(serpex({ balance: 1 }), 3), { options: ["--quiet"] });
  expect(stderr).toContain("2 refused for want of credits");
});

test("a run whose first calls have made way for later ones says so, and a report has them all", async () => {
  const summary = world.file("summary.json", "");
  const waiting = ["sh", "-c", '"$@"; echo called; read line', "sh", ...calls(serpex(), 3)];
  const job = world.startRun(waiting, { options: ["--quiet", "--summary", summary] });
  await expect.poll(() => job.output.stdout, PATIENT).toContain("called");
  await expect.poll(world.status, PATIENT).toMatchObject({ accounts: [{ calls: 3 }] });
  // These take the room of more calls than a journal holds.
  const journal = journalIn(world.data);
  for (let file = 0; file < 10; file++) {
    journal.append({ id: String(file), filler: "x".repeat(16_000_000) });
    journal.close();
  }
  job.child.stdin.end("go\n");

  const { stderr } = await job.ended;
  expect(stderr).toContain("may lack the run's first calls");
  expect(stderr).not.toContain("No call");
  expect(JSON.parse(readFileSync(summary, "utf8"))).toMatchObject({ incomplete: true });
  expect(JSON.parse((await world.ask("report", "--json")).stdout).rows).toMatchObject([{ calls: 3 }]);
  expect(await runRows()).toMatchObject([{ name: "Runs no longer kept", calls: 3, credits: 3 }]);
});

test("a run that is killed keeps its count of refusals", async () => {
  const killingItsRun = ["sh", "-c", '"$@"; kill -KILL $PPID', "sh", ...calls(serpex(), 9)];
  await world.run(killingItsRun, { options: ["--max-credits", "2"] });
  expect(await runRows()).toMatchObject([{ calls: 2, refused: 7, exitStatus: null }]);
});

test.runIf(process.platform === "linux")(
  "on a full disk the summary has the true count, and says what is not saved",
  async () => {
    const account = world.sandbox.webscrape.createAccount({ balance: 100_000 });
    const file = world.file("summary.json", "");
    const limitFileSize = (bytes) => execFileSync("prlimit", ["--pid", String(world.relayPid()), `--fsize=${bytes}:`]);
    const job = world.startRun(callingUntilTold(account, { restMs: 5 }), { options: ["--quiet", "--summary", file] });
    await expect.poll(() => account.books.calls, PATIENT).toBeGreaterThan(28);
    limitFileSize(0);
    const savedAtMost = account.books.calls;
    await expect.poll(() => account.books.calls, PATIENT).toBeGreaterThan(savedAtMost + 70);
    const { stderr } = await endOf(job);

    const { providers, unsavedCalls } = JSON.parse(readFileSync(file, "utf8"));
    expect(providers).toMatchObject([{ calls: account.books.calls, credits: account.books.spent }]);
    expect(unsavedCalls).toBeGreaterThanOrEqual(account.books.calls - savedAtMost);
    expect(stderr).toContain(`includes ${unsavedCalls} calls that could not be saved`);
    limitFileSize("unlimited");
    expect(await runRows()).toMatchObject([{ calls: account.books.calls }]);
  },
);

test("a summary is one line for a provider, with each reason and its count, and no cap twice", async () => {
  const [first, second] = [serpex(), serpex()];
  await world.ask("set", "--cap", `serpex:${first.key.slice(-4)}=2/day`);
  const requests = [first, second].flatMap((account) => Array.from({ length: 7 }, () => account.request()));
  const { stderr } = await world.run(fetching(...requests), { options: ["--max-credits", "6"] });
  expect(stderr).toMatch(/^quota-watch: Serpex: 6 calls, 6 credits, 0 throttled\. [^\n]*\n$/);
  expect(stderr).toMatch(
    /refused 5 calls: 2 credits spent today with key.*refused 3 calls: 6 credits spent in this run/,
  );
  expect([stderr.match(/cap of/g).length, /unknown/.test(stderr)]).toEqual([2, false]);

  const scout = world.sandbox.scout.createAccount();
  world.sandbox.scout.script({ json: { task_id: "T", status: "completed", credits: 25 } });
  const passing = fetching(scout.request("/task", {}), scout.request());
  const passed = await world.run(passing, { options: ["--max-credits", "10"] });
  expect(passed.stderr.match(/15 over its cap of 10/g)).toHaveLength(1);
});

test("a cap has one alert at 80% and one as it refuses, and each names the job and the machine", async () => {
  const [account, receiver] = [serpex(), await startReceiver()];
  await world.ask("set", "--cap", "serpex=10/day", "--webhook", receiver.url);
  const nightly = (count) => world.run(calls(account, count), { options: ["--name", "nightly"] });
  await nightly(7);
  expect(receiver.posts).toEqual([]);
  await nightly(1);
  expect(receiver.posts).toMatchObject([
    { kind: "cap-near", text: expect.stringMatching(/80% .*: 8 credits spent today/) },
  ]);
  await world.ask("stop");
  await nightly(5);
  expect(receiver.posts.map(({ kind }) => kind)).toEqual(["cap-near", "cap"]);
  for (const post of receiver.posts) {
    expect(post).toMatchObject({ job: "nightly", machine: hostname() });
    expect(post.text).toContain(`(nightly on ${hostname()})`);
  }
});

test("an alert is posted before its run ends, and names the job that was refused", async () => {
  const [account, receiver] = [serpex({ balance: 0 }), await startReceiver()];
  await world.run(calls(account, 1), { options: ["--webhook", receiver.url, "--name", "nightly"] });
  process.kill(world.relayPid(), "SIGKILL");
  expect(receiver.posts).toMatchObject([{ job: "nightly", text: expect.stringContaining(`nightly on ${hostname()}`) }]);
});

test("a run ends though its webhook never answers", async () => {
  const open = [];
  const receiver = await startReceiver((response) => open.push(response));
  const options = ["--webhook", receiver.url, "--max-credits", "0"];
  expect((await world.run(callingAtOnce(serpex(), 1), { options })).status).toBe(0);
  // The relay has yet to give up on its first try.
  expect(open.map(({ destroyed }) => destroyed)).toEqual([false]);
  open[0].end();
});

test("a webhook that asks for a wait is given it, for each post", async () => {
  const times = [];
  const receiver = await startReceiver((response, count) => {
    times.push(Date.now());
    response.writeHead(count === 1 ? 429 : 200, { "retry-after": "5" }).end();
  });
  const options = ["--webhook", receiver.url, "--max-credits", "0"];
  await world.run(calls(serpex(), 1), { options });
  await world.run(calls(serpex(), 1), { options });
  await expect.poll(() => times, PATIENT).toHaveLength(3);
  expect(times[1] - times[0]).toBeGreaterThanOrEqual(4_990);
  expect((await world.status()).problems).toEqual([]);
});

test("set says how to send a test post, and whether the webhook took it", async () => {
  const receiver = await startReceiver((response, count) => response.writeHead(count === 1 ? 200 : 404).end());
  expect(await world.ask("set", "--test-webhook")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("no webhook"),
  });
  const [, ...advised] = /quota-watch (set) (--\S+)/.exec((await world.ask("set", "--webhook", receiver.url)).stderr);
  expect(receiver.posts).toEqual([]);
  expect(await world.ask(...advised)).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("took the test post"),
  });
  expect(receiver.posts).toMatchObject([{ kind: "test", text: expect.stringContaining(hostname()) }]);
  const { status, stdout, stderr } = await world.ask(...advised);
  expect([status, stderr, (stdout + stderr).includes("hush")]).toEqual([
    1,
    expect.stringContaining("status 404"),
    false,
  ]);
});
