import { expect, test } from "vitest";
import { callingAtOnce, isAlive, PATIENT } from "./support/calls";
import { curl, useCommand } from "./support/made-up-hosts";

const world = useCommand();
const serpex = (options?) => world.sandbox.serpex.createAccount({ balance: 100_000, latencyMs: 10, ...options });

async function job(account, count, ...options) {
  const { stdout, stderr } = await world.run(callingAtOnce(account, count), { options });
  return { counts: JSON.parse(stdout), stderr };
}
const statuses = async (...args) => (await job(...args)).counts;

async function killRelay() {
  const pid = world.relayPid();
  process.kill(pid, "SIGKILL");
  await expect.poll(() => isAlive(pid), PATIENT).toBe(false);
}

/** Runs the commands of `quota-watch` within a run, after its calls, with no `--data`. */
const within = (account, count, questions) => [
  "sh",
  "-c",
  `"$@" > /dev/null; ${questions.map((words) => `"${process.execPath}" "${world.command}" ${words}; echo "exit $?"`).join("; ")}`,
  "sh",
  ...callingAtOnce(account, count),
];

test("run --cap binds that run alone, by what all scripts have spent, and changes no saved cap", async () => {
  const account = serpex();
  await job(account, 4);
  const { counts, stderr } = await job(account, 20, "--cap", "serpex=10/day");
  expect(counts).toEqual({ 200: 6, 402: 14 });
  expect(stderr).toContain("10 credits spent today, at this run's cap of 10");
  expect([await statuses(account, 5), (await world.status()).caps]).toEqual([{ 200: 5 }, []]);

  await world.ask("set", "--cap", "serpex=25/day");
  expect(await statuses(account, 20, "--cap", "serpex=100000/day")).toEqual({ 200: 10, 402: 10 });
  expect(await job(account, 1, "--cap", "serpex=none")).toEqual({
    counts: { 402: 1 },
    stderr: expect.stringContaining("A run lifts no saved cap"),
  });
  expect([(await world.status()).caps, account.books.spent]).toMatchObject([[{ credits: 25, spent: 25 }], 25]);
});

test.each(["day", "month"])(
  "--max-credits N/%s is for all runs of that name, in parallel and after a kill",
  async (per) => {
    const account = serpex();
    const agent = ["--name", "助手 🤖", "--max-credits", `30 / ${per.toUpperCase()}`];
    await job(account, 5, "--name", "助手 🤖");
    await job(account, 7, "--name", "other");
    expect(await statuses(account, 5, ...agent)).toEqual({ 200: 5 });
    await killRelay();
    const together = await Promise.all([1, 2, 3].map(() => job(account, 25, ...agent)));
    expect([together.reduce((sum, { counts }) => sum + (counts[200] ?? 0), 0), account.books.spent]).toEqual([20, 37]);
    expect(together[0].stderr).toMatch(/30 credits spent .* by 助手 🤖, at its cap of 30.*Raise it with --max-credits/);

    await killRelay();
    expect(await statuses(account, 3, ...agent)).toEqual({ 402: 3 });
    expect(await statuses(account, 3, "--name", "other", "--max-credits", `9/${per}`)).toEqual({ 200: 2, 402: 1 });
  },
);

test("a job's cap counts the runs that the job starts", async () => {
  const account = serpex();
  const inner = [process.execPath, world.command, "run", "--data", world.data, "--name", "inner", "--"];
  const options = ["--name", "agent", "--max-credits", "8/day"];
  await world.run([...inner, ...callingAtOnce(account, 5)], { options });
  await world.run([...inner, ...callingAtOnce(account, 5)], { options });
  const { rows } = JSON.parse((await world.ask("report", "--by", "run", "--json")).stdout);
  expect([account.books.spent, rows.map(({ name, calls, refused }) => [name, calls, refused])]).toEqual([
    8,
    [
      ["inner", 3, 2],
      ["agent", 0, 0],
      ["inner", 5, 0],
      ["agent", 0, 0],
    ],
  ]);
});

test("a cap on one key leaves the others their room, and the advice lifts that cap alone", async () => {
  const [development, production] = [serpex(), serpex()];
  const ending = development.key.slice(-4);
  await job(development, 4);
  const saved = await world.ask("set", "--cap", `serpex:…${ending}=10/day`, "--cap", "serpex=50/day");
  expect([saved.stdout, saved.stderr]).toEqual([expect.stringContaining(`serpex:${ending}=10/day`), ""]);
  const [limited, free] = await Promise.all([job(development, 30), job(production, 30)]);
  expect([limited.counts, free.counts]).toEqual([{ 200: 6, 402: 24 }, { 200: 30 }]);

  await killRelay();
  const checks = [development, production].map(({ key }) => world.ask("check", "serpex", "--key", key.slice(-4)));
  expect((await Promise.all(checks)).map(({ status }) => status)).toEqual([1, 0]);
  const stopped = (await world.status()).accounts.filter(({ status }) => status.kind === "stopped");
  expect(stopped.map(({ keyHints }) => keyHints)).toEqual([[ending]]);
  expect(await statuses(development, 2)).toEqual({ 402: 2 });

  await world.ask("set", "--cap", /lift it with --cap (\S+none)/.exec(limited.stderr)[1]);
  expect(await statuses(development, 30)).toEqual({ 200: 10, 402: 20 });
  expect(development.books.spent + production.books.spent).toBe(50);
});

test("a cap on a key that has made no call is accepted with a word, and holds from its first", async () => {
  const [known, fresh] = [serpex(), serpex()];
  await job(known, 1);
  await world.ask("stop");
  const { status, stdout, stderr } = await world.ask("set", "--cap", `serpex:${fresh.key}=3/month`);
  expect([status, stdout + stderr]).toEqual([0, expect.not.stringContaining(fresh.key)]);
  expect(stderr).toContain(`No known Serpex key ends in ${fresh.key.slice(-4)}`);
  expect(stderr).toContain(`The known keys end in: ${known.key.slice(-4)}`);
  expect([await statuses(fresh, 9), fresh.books.spent]).toEqual([{ 200: 3, 402: 6 }, 3]);
  expect((await job(known, 1, "--cap", "serpex:zzzz=1/day")).stderr).toContain("No known Serpex key ends in zzzz");
});

test("inside a run, check and status know its caps and their room", async () => {
  const account = serpex();
  const questions = ["check serpex", "check serpex --need 7", "status"];
  const { stdout: withRoom } = await world.run(within(account, 4, questions), { options: ["--max-credits", "10"] });
  expect(withRoom).toMatch(
    /Serpex: 4 credits spent in this run, under its cap of 10, with room for 6\.\nexit 0\n.*needs room for 7\.\nexit 1\n/,
  );
  expect(withRoom).toMatch(
    /Scout, webscrape.ai, .*: 0 credits spent in this run, under its cap of 10, with room for 10/,
  );

  const options = ["--name", "agent", "--max-credits", "3/day"];
  const { stdout: full } = await world.run(within(account, 4, questions), { options });
  const [checked, , status] = full.split(/exit \d\n/);
  expect(full).toMatch(/^Serpex: 3 credits spent today by agent, at its cap of 3.*\nexit 1\n/);
  expect([checked, status]).toEqual([
    expect.not.stringContaining("--"),
    expect.stringMatching(/Stopped by a cap.*--max-credits/s),
  ]);
  expect((await world.ask("check", "serpex")).status).toBe(0);
});

test.each([
  ["a saved cap", ["--cap", "serpex=0/day"], [], "quota-watch set --cap serpex=N/day"],
  ["a run's cap", [], ["--max-credits", "0"], "--max-credits"],
])("under %s, the client is told to stop, and only the user how to raise it", async (_, saved, options, advice) => {
  await world.ask("set", ...saved);
  const { stdout, stderr } = await world.run(curl(serpex().request()), { options });
  expect(stdout).toMatch(/Quota Watch refused this call: .*cap of 0\..* Stop, and tell the user\./);
  expect(stdout).not.toMatch(/quota-watch|--|raise/i);
  expect(stderr).toContain(advice);
  expect((await world.ask("status")).stdout.includes(advice)).toBe(saved.length > 0);
});
