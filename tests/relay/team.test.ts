import { createServer } from "node:net";
import { join } from "node:path";
import { generate } from "selfsigned";
import { expect, test } from "vitest";
import { gate } from "../../sandbox/servers/exchange";
import { listen } from "../../sandbox/servers/listen";
import { atOnce, PATIENT, send, startReceiver } from "./calls";
import { fetching, useCommand } from "./made-up-hosts";
import { freePort, startCable, startRedis } from "./redis";
import { cleanUps, runCommand, startRelay, temporaryFolder } from "./relay-process";

const world = useCommand();

/** A relay with a folder and a host name of its own, and a clock that may be wrong. */
async function machine(url, { name = "machine", aheadMs = 0, args = [], data = join(temporaryFolder(), "data") } = {}) {
  const changes = `const os = require("os"), { now } = Date; os.hostname = () => "${name}"; Date.now = () => now() + ${aheadMs};
    require("module").syncBuiltinESMExports();`;
  const env = { NODE_OPTIONS: `--require ${world.file("machine.cjs", changes)}` };
  const relay = await startRelay(world.sandbox.origins, {
    data,
    env,
    command: world.command,
    args: ["--team", url, ...args],
  });
  const ask = (command, ...rest) => runCommand([command, "--data", data, ...rest], env, world.command).ended;
  return { ...relay, ask, status: async () => JSON.parse((await ask("status", "--json")).stdout) };
}
const machines = async (url, count, options?) => {
  const all = [];
  while (all.length < count) all.push(await machine(url, { name: `machine-${all.length}`, ...options }));
  return all;
};

/** As in CI: a new folder, one job, and then nothing. */
async function oneJob(url, command, options = []) {
  world.data = join(temporaryFolder(), "data");
  const ended = await world.run(command, { options, env: { QUOTA_WATCH_TEAM: url } });
  if (ended.status === 0) process.kill(world.relayPid(), "SIGKILL");
  return ended;
}
const calls = (account, count) => fetching(...Array.from({ length: count }, () => account.request()));

test("a cap that one machine sets is exact on four, which all show the team's spend, and nothing secret is shared", async () => {
  const [redis, receiver] = [await startRedis(), await startReceiver()];
  const team = await machines(redis.url, 4, { args: ["--webhook", receiver.url] });
  const account = world.sandbox.scout.createAccount({ latencyMs: 20 });
  const { stdout } = await team[0].ask("set", "--cap", "scout=100/day", "--plan", "scout=builder");
  await expect.poll(async () => (await team[3].page()).guard.caps, PATIENT).toHaveLength(1);
  expect([await atOnce(team, account, 400), account.books.spent]).toEqual([{ 200: 100, 402: 300 }, 100]);

  for (const each of team) {
    await expect
      .poll(each.status, PATIENT)
      .toMatchObject({ caps: [{ spent: 100, held: 0 }], accounts: [{ calls: 100, plan: "builder" }], problems: [] });
  }
  const { rows } = JSON.parse((await team[1].ask("report", "--by", "machine", "--json")).stdout);
  const ownCredits = team.map(async ({ origin, code }, index) => {
    const metrics = await (await fetch(`${origin}/metrics`, { headers: { authorization: `Bearer ${code}` } })).text();
    return [`machine-${index}`, Number(/credits_total\{provider="scout"\} (\d+)/.exec(metrics)[1])];
  });
  expect(Object.fromEntries(rows.map(({ name, credits }) => [name, credits]))).toEqual(
    Object.fromEntries((await Promise.all(ownCredits)).filter(([, credits]) => credits > 0)),
  );
  expect(new Set((await team[2].calls()).map(({ id }) => id)).size, "What a paired extension gets").toBe(100);
  expect(receiver.posts.map(({ kind }) => kind)).toEqual(["cap"]);

  const shared = [];
  for (const key of await redis.ask("KEYS", "*")) {
    const reading = { hash: ["HGETALL", key], stream: ["XRANGE", key, "-", "+"], string: ["GET", key] }[
      await redis.ask("TYPE", key)
    ];
    shared.push(key, reading && (await redis.ask(...reading)));
  }
  const printed = [stdout, ...team.map(({ output }) => output.stdout + output.stderr)].join();
  expect(JSON.stringify(shared)).toContain("POST /search");
  expect(JSON.stringify(shared)).not.toMatch(
    new RegExp([account.key, "query \\d", "hush", ...team.map(({ code }) => code)].join("|")),
  );
  expect(printed).not.toContain("hush");
});

test("machines that live for one job share a daily cap, providers and their calls", async () => {
  const redis = await startRedis();
  const account = world.sandbox.scout.createAccount();
  await oneJob(redis.url, calls(account, 7), ["--cap", "scout=10/day", "--provider", "tavily"]);
  expect((await oneJob(redis.url, calls(account, 7))).stderr).toMatch(/3 calls, 3 credits.*refused 4 calls/s);
  const last = await machine(redis.url);
  expect(await last.status()).toMatchObject({
    accounts: [{ calls: 10 }],
    providers: expect.arrayContaining([expect.objectContaining({ id: "tavily" })]),
  });
  expect(JSON.parse((await last.ask("report", "--by", "run", "--json")).stdout).rows).toMatchObject([
    { credits: 3 },
    { credits: 7 },
  ]);
  expect(account.books.spent).toBe(10);
});

test("what a machine held when it died stays counted, and is not counted twice when it comes back", async () => {
  const redis = await startRedis();
  const [dying, other] = await machines(redis.url, 2, { args: ["--cap", "scout=10/day"] });
  const [account, held] = [world.sandbox.scout.createAccount(), gate()];
  const hold = async (request) => ({ ...(await world.sandbox.scout.simulate(request)), hold: held.opened });
  world.sandbox.scout.script(...Array(4).fill(hold));
  atOnce(dying, account, 4).catch(() => {});
  await expect.poll(() => account.books.spent, PATIENT).toBe(4);
  await dying.stop("SIGKILL");
  held.open();
  expect([await atOnce(other, account, 10), account.books.spent]).toEqual([{ 200: 6, 402: 4 }, 10]);
  expect((await (await machine(redis.url, { data: dying.data })).status()).caps).toMatchObject([
    { spent: 10, held: 0 },
  ]);
});

test("four machines keep to one pace", async () => {
  const team = await machines((await startRedis()).url, 4, { args: ["--pace"] });
  const account = world.sandbox.serpex.createAccount({ perSecond: 25 });
  // In lanes, since the simulator shares this process and would be slow to note a burst's arrival.
  const lanes = team
    .flatMap((each) => [each, each])
    .map(async (each) => {
      for (let calls = 0; calls < 16; calls++) await send(each, account, account.request());
    });
  await Promise.all(lanes);
  expect(account.books).toMatchObject({ spent: 128, refused: 0 });
});

test("clocks five minutes apart invent no top-up and no spend, and an alert is posted once", async () => {
  const [redis, receiver] = [await startRedis(), await startReceiver()];
  const args = ["--webhook", receiver.url];
  const team = [
    await machine(redis.url, { args, aheadMs: -150_000 }),
    await machine(redis.url, { args, aheadMs: 150_000 }),
  ];
  const account = world.sandbox.webscrape.createAccount({ balance: 20, latencyMs: 30 });
  for (let turn = 0; turn < 22; turn++) await send(team[turn % 2], account, account.request());
  for (const each of team) {
    await expect
      .poll(each.status, PATIENT)
      .toMatchObject({ accounts: [{ calls: 22, spent: { reported: 20, elsewhere: 0 }, remaining: { credits: 0 } }] });
  }
  const late = await machine(redis.url, { args });
  await late.status();
  for (const each of [...team, late]) await each.stop("SIGINT");
  // Whether the falling balance is told of first depends on when each machine makes its reports.
  const refusals = receiver.posts.filter(({ kind }) => kind === "throttle");
  expect(refusals).toMatchObject([{ text: expect.stringContaining("Out of credits") }]);
  expect(new Set(receiver.posts.map(({ kind, text }) => kind + text)).size).toBe(receiver.posts.length);
});

test("with the connection cut, a call under a cap is refused with that reason, and others are shared later", async () => {
  const redis = await startRedis();
  const cable = await startCable(redis.port);
  const [cut, other] = [
    await machine(redis.urlAt(cable.port), { args: ["--cap", "scout=10/day", "--pace"] }),
    await machine(redis.url),
  ];
  const [scout, serpex] = [world.sandbox.scout.createAccount(), world.sandbox.serpex.createAccount()];
  cable.isCut = true;
  expect(await send(cut, scout, scout.request())).toMatchObject({
    status: 402,
    text: expect.stringMatching(/team, and its server did not answer in time/),
  });
  expect([await atOnce(cut, serpex, 5), scout.books.calls]).toEqual([{ 200: 5 }, 0]);
  expect((await cut.ask("set", "--cap", "scout=4/day")).stderr).toContain("The team's server did not answer");
  cable.isCut = false;
  await expect
    .poll(other.status, PATIENT)
    .toMatchObject({ accounts: [{ calls: 5 }], caps: [{ credits: 4, spent: 0, held: 0 }] });
  expect(await atOnce([cut, other], scout, 10)).toEqual({ 200: 4, 402: 6 });
});

test.each(["flushed", "started again"])(
  "a server that is %s gets back the settings, the spend and the calls",
  async (how) => {
    let redis = await startRedis();
    const team = await machines(redis.url, 3);
    await team[0].ask("set", "--cap", "scout=30/day");
    const account = world.sandbox.scout.createAccount();
    await atOnce(team, account, 24);
    await expect.poll(team[0].status, PATIENT).toMatchObject({ accounts: [{ calls: 24 }] });
    if (how === "flushed") await redis.ask("FLUSHALL");
    else {
      await redis.stop();
      redis = await startRedis(redis.port);
      // A capped call is refused until its machine has connected again.
      await team[0].status();
      await expect.poll(team[0].status, PATIENT).toMatchObject({ problems: [] });
    }
    expect([await atOnce(team[0], account, 20), account.books.spent]).toEqual([{ 200: 6, 402: 14 }, 30]);
    for (const each of [team[1], await machine(redis.url)]) {
      await expect
        .poll(each.status, PATIENT)
        .toMatchObject({ accounts: [{ calls: 30 }], caps: [{ credits: 30, spent: 30 }] });
      expect(await each.calls()).toHaveLength(30);
    }
  },
);

test("a server that comes back from an older snapshot gets back the later cap and calls", async () => {
  const folder = temporaryFolder();
  const redis = await startRedis(undefined, "--dir", folder);
  const team = await machines(redis.url, 2);
  const account = world.sandbox.scout.createAccount();
  const expectShown = (each, calls, credits) =>
    expect.poll(each.status, PATIENT).toMatchObject({ accounts: [{ calls }], caps: [{ credits }], problems: [] });
  await team[0].ask("set", "--cap", "scout=100/day");
  await atOnce(team[0], account, 2);
  await expectShown(team[1], 2, 100);
  await redis.ask("SAVE");
  await team[0].ask("set", "--cap", "scout=10/day");
  await atOnce(team[0], account, 5);
  await expectShown(team[1], 7, 10);

  await redis.stop();
  await startRedis(redis.port, "--dir", folder);
  for (const each of team) await expectShown(each, 7, 10);
  expect([await atOnce(team[1], account, 12), account.books.spent]).toEqual([{ 200: 3, 402: 9 }, 10]);
  await expectShown(await machine(redis.url), 10, 10);
});

test("a job keeps its team through a change of relay, and one job's --team none frees no other", async () => {
  const { url } = await startRedis();
  const account = world.sandbox.scout.createAccount();
  const gated = ["sh", "-c", 'echo up; read line; "$@"', "sh", ...calls(account, 3)];
  const job = world.startRun(gated, { options: ["--cap", "scout=2/day"], env: { QUOTA_WATCH_TEAM: url } });
  await expect.poll(() => job.output.stdout, PATIENT).toContain("up");
  await atOnce(await machine(url), account, 2);
  await world.ask("stop");
  await world.run(["true"]);
  job.child.stdin.end("go\n");
  await job.ended;
  expect(account.books.spent).toBe(2);

  await world.ask("set", "--team", url);
  await world.run(["true"], { options: ["--team", "none"] });
  await world.run(calls(account, 3));
  expect(account.books.spent).toBe(2);
});

test("what is read from the server is checked, and another format says which side to update", async () => {
  const redis = await startRedis();
  const relay = await machine(redis.url, { args: ["--cap", "scout=1/day"] });
  await redis.ask(
    "HSET",
    "{quota-watch}:settings",
    "cap serpex day",
    '{"cap":{"provider":"serpex","per":"day","credits":-1}}',
    "x",
    "{",
  );
  await redis.ask("XADD", "{quota-watch}:calls", "*", "name", "a", "number", "1", "call", '{"id":"x"}');
  expect(await relay.status()).toMatchObject({
    accounts: [],
    caps: [{ provider: "scout" }],
    problems: [{ message: expect.stringMatching(/^3 records/) }],
  });
  await redis.ask("SET", "{quota-watch}:format", "2");
  expect((await world.ask("set", "--team", redis.url)).stderr).toContain(
    "newer release of quota-watch. Update this machine",
  );
});

test("a wrong URL, password or certificate, and an old server, each get their cause, and nothing is saved", async () => {
  const extensions = [{ name: "subjectAltName", altNames: [{ type: 7, ip: "127.0.0.1" }] }];
  const pems = await generate([{ name: "commonName", value: "Redis" }], {
    keyType: "ec",
    algorithm: "sha256",
    extensions,
  });
  const [certificate, key, tlsPort] = [
    world.file("cert.pem", pems.cert),
    world.file("key.pem", pems.private),
    await freePort(),
  ];
  const redis = await startRedis(
    undefined,
    "--tls-port",
    tlsPort,
    "--tls-cert-file",
    certificate,
    "--tls-key-file",
    key,
    "--tls-auth-clients",
    "no",
  );
  const old = await listen(
    createServer((socket) =>
      socket.on("error", () => {}).on("data", () => socket.write("-ERR unknown command `HELLO`\r\n")),
    ),
  );
  cleanUps.push(old.close);
  const secure = redis.urlAt(tlsPort).replace("redis:", "rediss:");
  for (const [url, cause] of [
    [redis.urlAt(await freePort()), "refused the connection"],
    [redis.url.replace("hush%2F", ""), "refused the password"],
    [redis.url.replace(/:hush.*@/, ""), "needs a password"],
    [secure, "certificate that is not trusted"],
    [redis.urlAt(tlsPort), "needs rediss://"],
    [redis.urlAt(old.port), "too old"],
  ]) {
    expect(await world.ask("set", "--team", url)).toEqual({
      status: 1,
      stdout: "",
      stderr: expect.stringMatching(`^(?!.*hush).*${cause}`),
    });
  }
  expect(await oneJob(secure, ["true"])).toMatchObject({ status: 1, stderr: expect.stringContaining("not trusted") });
  expect((await world.ask("set")).stdout).toContain("Nothing is set");
  expect((await world.start(["set", "--team", secure], { NODE_EXTRA_CA_CERTS: certificate }).ended).stdout).toBe(
    "--team  at 127.0.0.1\n",
  );
});

test("a cap that is given another time zone still counts the spend of a machine that is gone", async () => {
  const redis = await startRedis();
  const account = world.sandbox.serpex.createAccount();
  await oneJob(redis.url, calls(account, 25), ["--cap", "serpex=20/day"]);
  const laptop = await machine(redis.url);
  const raise = ["set", "--data", laptop.data, "--cap", "serpex=25/day"];
  await runCommand(raise, { TZ: "Asia/Kathmandu" }, world.command).ended;
  expect([await atOnce(laptop, account, 10), account.books.spent]).toEqual([{ 200: 5, 402: 5 }, 25]);
});

test("a job that one machine starts settles by another's polls, and counts once", async () => {
  const redis = await startRedis();
  const args = ["--provider", "firecrawl", "--upstream", `firecrawl=${world.sandbox.originOf("firecrawl")}`];
  const [starter, poller] = await machines(redis.url, 2, { args });
  await starter.ask("set", "--cap", "firecrawl=100/day");
  const account = world.sandbox.firecrawl.createAccount();
  const batch = (urls, appendToId?) => account.request("/v2/batch/scrape", { urls, appendToId });
  const idOf = async (request) => JSON.parse((await send(starter, account, request)).text).id;
  const crawlId = await idOf(account.request("/v2/crawl", { url: "https://example.com", limit: 80 }));
  const batchId = await idOf(batch(["https://example.com/1", "https://example.com/2"]));
  const poll = account.request(`/v2/crawl/${crawlId}`);
  const append = batch(["https://example.com/3"], batchId);
  for (const request of [poll, { ...poll, method: "DELETE" }, poll, append]) await send(poller, account, request);
  account.finishJobs();
  await send(poller, account, account.request(`/v2/batch/scrape/${batchId}`));
  const settled = { caps: [{ spent: account.books.spent, held: 0 }] };
  expect(account.books.spent).toBe(4);
  await expect.poll(poller.status, PATIENT).toMatchObject(settled);
  // A change of a cap has each machine check its counts against its figures.
  await poller.ask("set", "--cap", "firecrawl=110/day");
  for (const each of [poller, starter]) expect(await each.status()).toMatchObject(settled);
});
