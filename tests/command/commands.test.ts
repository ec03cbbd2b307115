import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { PATIENT, startReceiver } from "./support/calls";
import { fetching, useCommand } from "./support/made-up-hosts";

const world = useCommand();
const calls = (account, count) => fetching(...Array.from({ length: count }, () => account.request()));
const rowsBy = async (by) => JSON.parse((await world.ask("report", "--by", by, "--json")).stdout).rows;
const allKept = () =>
  readdirSync(world.data, { recursive: true })
    .map((name) => join(world.data, name))
    .filter((path) => statSync(path).isFile())
    .map((path) => readFileSync(path, "latin1"))
    .join();

test("report gives the same spend by script, run, endpoint and day, with or without a relay", async () => {
  const [scout, serpex] = [world.sandbox.scout.createAccount(), world.sandbox.serpex.createAccount()];
  await world.run(calls(scout, 2), { options: ["--name", "=cheap()"] });
  world.sandbox.scout.script(
    { status: 429 },
    { json: { task_id: "T", status: "running" } },
    { json: { task_id: "T", status: "completed", credits: 6 } },
  );
  const job = fetching(scout.request(), scout.request("/task", {}), scout.request("/tasks/T"), serpex.request());
  await world.run(["sh", "-c", '"$@"; exit 4', "sh", ...job], { options: ["--name", "nightly"] });

  expect((await world.ask("report")).stdout).toMatch(
    /Scout: 8 credits in 5 calls\nScript .*\nnightly +3 +1 +6 +75% +█{15}\n=cheap\(\) +2 +0 +2 +25% +█{5}\n\nSerpex: 1 credit/,
  );
  expect((await world.ask("status")).stdout).toMatch(/Last throttles\n.*Scout/);
  await world.ask("stop");
  expect(await rowsBy("script")).toMatchObject([
    { name: "nightly", provider: "scout", calls: 3, credits: 6, throttles: 1 },
    { name: "=cheap()", provider: "scout", calls: 2, credits: 2 },
    { name: "nightly", provider: "serpex", calls: 1, credits: 1 },
  ]);
  expect(await rowsBy("run")).toMatchObject([
    { name: "nightly", provider: "scout", credits: 6, throttles: 1, exitStatus: 4, seconds: expect.any(Number) },
    { name: "nightly", provider: "serpex", credits: 1 },
    { name: "=cheap()", credits: 2, exitStatus: 0 },
  ]);
  expect((await rowsBy("endpoint")).map(({ name, credits }) => `${name} ${credits}`)).toEqual([
    "POST /task 6",
    "POST /search 2",
    "POST /search 1",
    "GET /tasks/{id} 0",
  ]);
  expect((await rowsBy("day")).reduce((total, { credits }) => total + credits, 0)).toBe(9);
  expect((await world.ask("report", "--csv", "--since", "24h")).stdout).toContain("\r\n'=cheap(),scout,2,2,0,0,0,\r\n");
});

test("set saves, lists and lifts settings with or without a relay, and a webhook is listed by its host alone", async () => {
  const receiver = await startReceiver();
  const listed = async (...args) => (await world.ask("set", ...args)).stdout.replace(/ +/g, " ");
  expect(await listed()).toContain("Nothing is set");
  expect(
    await listed(
      "--cap",
      "tavily=5/month",
      "--provider",
      "tavily",
      "--plan",
      "scout=Builder",
      "--pace",
      "--webhook",
      receiver.url,
    ),
  ).toBe("--cap tavily=5/month\n--plan scout=builder\n--pace on\n--webhook at 127.0.0.1\n");
  expect([(await world.status()).running, statSync(join(world.data, "secrets.json")).mode & 0o077]).toEqual([false, 0]);

  await world.run(
    fetching(
      world.sandbox.serpex.createAccount({ balance: 0 }).request(),
      world.sandbox.scout.createAccount().request(),
    ),
  );
  await expect.poll(() => receiver.posts, PATIENT).toHaveLength(1);
  expect(await world.status()).toMatchObject({ pacing: true, accounts: [{}, { plan: "builder" }] });
  expect(
    await listed(
      "--cap",
      "tavily=none",
      "--provider",
      "tavily=none",
      "--plan",
      "scout=none",
      "--no-pace",
      "--webhook",
      "none",
    ),
  ).toBe("--provider tavily=none\n");
  expect(await world.status()).toMatchObject({ pacing: false, caps: [], accounts: [{}, { plan: null }] });
  expect(allKept()).not.toContain("hush");
});

test("a job that brings a webhook to a relay with none runs, and that webhook is not saved", async () => {
  const receiver = await startReceiver();
  await world.run(["true"]);
  const empty = world.sandbox.serpex.createAccount({ balance: 0 });
  const { stderr } = await world.run(calls(empty, 1), { env: { QUOTA_WATCH_WEBHOOK: receiver.url } });
  expect(stderr).toContain("0 throttled, 1 refused for want of credits");
  await expect.poll(() => receiver.posts, PATIENT).toHaveLength(1);
  expect(allKept()).not.toContain("hush");
});

test("balance types Scout's, reads another's with a key that is not kept, and says which variable to set", async () => {
  const [scout, serpex] = [world.sandbox.scout.createAccount(), world.sandbox.serpex.createAccount({ balance: 4_200 })];
  await world.run(["true"]);
  function balance(args, input = "", env = {}) {
    const { child, ended } = world.start(["balance", ...args.split(" ")], env);
    child.stdin.end(input);
    return ended.then(({ stdout, stderr }) => stdout || stderr);
  }
  expect(await balance("serpex")).toContain("Set SERPEX_API_KEY");
  expect(await balance("scout")).toContain("quota-watch balance scout 4400");
  expect(await balance("scout 4,400")).toContain("Run a job first, or set SCOUT_API_KEY");
  expect(await balance("serpex", "sk_wrong_key")).toContain("refused this key");
  expect(await balance("serpex", `export SERPEX_API_KEY="${serpex.key}"\r\n`)).toContain("4,200 left");
  expect(await balance("scout 1,400", "", { SCOUT_API_KEY: scout.key })).toContain("1,400 left");
  await world.run(fetching(scout.request(), world.sandbox.scout.createAccount().request()));
  expect(await balance("scout 900")).toMatch(/with --key and one of: \w{4}, \w{4}/);
  expect(await balance(`scout 900 --key ${scout.key.slice(-4)}`)).toContain("900 left");
  await world.ask("stop");
  expect((await world.ask("check", "serpex", "--need", "4200")).status).toBe(0);
  expect([scout.key, serpex.key].filter((key) => allKept().includes(key))).toEqual([]);
});

test("for CI, a run can be quiet, write its summary, and fail on a cap", async () => {
  const account = world.sandbox.scout.createAccount();
  const file = world.file("summary.json", "");
  const options = ["--quiet", "--fail-on-cap", "--summary", file, "--name", "ci", "--max-credits", "2"];
  expect(await world.run(calls(account, 3), { options })).toEqual({
    status: 75,
    stdout: "",
    stderr: expect.stringContaining("Quota Watch refused 1 call"),
  });
  expect(JSON.parse(readFileSync(file, "utf8"))).toMatchObject({
    name: "ci",
    providers: [{ provider: "scout", calls: 2, credits: 2, throttled: 0, stopped: 1 }],
  });
  expect((await world.run(["sh", "-c", '"$@"; exit 4', "sh", ...calls(account, 3)], { options })).status).toBe(4);
  expect(await world.run(calls(account, 2), { options })).toEqual({ status: 0, stdout: "", stderr: "" });
});

test("a balance that is typed or read just after a typed one replaces it", async () => {
  const { key } = world.sandbox.serpex.createAccount({ balance: 5_000 });
  await world.run(["true"], { env: { HTTPS_PROXY: "http://127.0.0.1:1" } });
  const balance = async (...figure) =>
    (await world.start(["balance", "serpex", ...figure], { SERPEX_API_KEY: key }).ended).stdout;
  await balance("50000");
  expect(await balance()).toMatch(/replaces the 50,000 that you just typed.*: 5,000 left/s);
  await balance("4500");
  expect(await balance("5000")).toMatch(/replaces the 4,500 that you just typed.*: 5,000 left/s);
  expect((await world.status()).accounts).toMatchObject([{ spentToday: 0 }]);
  expect((await world.ask("check", "serpex", "--key", key.slice(-2), "--need", "6000")).status).toBe(1);
});

test.each([
  ["", "UTC"],
  ["JST-9", "Etc/GMT-9"],
])("a cap that is set under TZ=%s has the zone %s", async (TZ, zone) => {
  await world.start(["set", "--cap", "scout=5/day"], { TZ }).ended;
  expect((await world.status()).caps).toMatchObject([{ credits: 5, zone }]);
});

test("a cap is said to be in force only while its provider is watched, and the last --cap holds", async () => {
  await world.ask("set", "--provider", "tavily=none");
  const job = world.startRun(["sh", "-c", "echo up; read line"]);
  await expect.poll(() => job.output.stdout, PATIENT).toContain("up");
  const added = await world.ask("set", "--provider", "tavily", "--cap", "tavily=2/day");
  expect(added.stderr).toContain("Tavily are neither counted nor capped in the jobs that are running already");
  job.child.stdin.end();
  await job.ended;

  expect((await world.ask("set", "--provider", "tavily=none")).stdout).toContain("not in force");
  expect((await world.ask("status")).stdout).toContain("Tavily: its cap is not in force");
  expect((await world.ask("set", "--cap", "tavily=3/day")).stdout).toMatch(
    /^--cap +tavily=3\/day, by the day in \S+\n$/,
  );
  expect((await world.ask("set", "--cap", "tavily=9/day", "--cap", "tavily=none")).stdout).not.toContain("--cap");
});
