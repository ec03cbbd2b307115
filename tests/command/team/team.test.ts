import { expect, test } from "vitest";
import { gate } from "../../../sandbox/servers/exchange";
import { atOnce, PATIENT, send, startReceiver } from "../support/calls";
import { fetching } from "../support/made-up-hosts";
import { startCable, startRedis, startTeam } from "../support/redis";
import { runCommand, temporaryFolder } from "../support/relay-process";
import { calls, newFolder, useTeam } from "../support/team-machines";

const { world, machine, machines, oneJob, setForTeam } = useTeam();

test("a cap that one machine sets is exact on four, which all show the team's spend, and nothing secret is shared", async () => {
  const [redis, receiver] = [await startTeam(), await startReceiver()];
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
  // The next test has the warning at 80%, which a burst can leap over.
  expect([["cap"], ["cap", "cap-near"]]).toContainEqual(receiver.posts.map(({ kind }) => kind).sort());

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

test("four machines that all see a cap near, and then refuse, post one alert for each", async () => {
  const [redis, receiver] = [await startTeam(), await startReceiver()];
  const team = await machines(redis.url, 4, { args: ["--webhook", receiver.url] });
  const account = world.sandbox.scout.createAccount({ latencyMs: 20 });
  await team[0].ask("set", "--cap", "scout=100/day");
  await expect.poll(async () => (await team[3].page()).guard.caps, PATIENT).toHaveLength(1);
  // In steps, since within one burst a machine knows the others' calls only as under way, and the cap is full before it is near.
  await atOnce(team, account, 80);
  for (const each of team) await expect.poll(each.status, PATIENT).toMatchObject({ caps: [{ spent: 80, held: 0 }] });
  await atOnce(team, account, 4);
  await atOnce(team, account, 100);
  for (const each of team) await expect.poll(each.status, PATIENT).toMatchObject({ caps: [{ spent: 100, held: 0 }] });
  expect(receiver.posts.map(({ kind }) => kind).sort()).toEqual(["cap", "cap-near"]);
});

test("machines that live for one job share a daily cap, providers and their calls", async () => {
  const redis = await startRedis();
  const account = world.sandbox.scout.createAccount();
  await setForTeam(redis.url, "--cap", "scout=10/day");
  await oneJob(redis.url, calls(account, 7), ["--provider", "tavily"]);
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
  const [redis, receiver] = [await startTeam(), await startReceiver()];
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
    let redis = await startTeam();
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
  const redis = await startTeam("--dir", folder);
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
  await setForTeam(url, "--cap", "scout=2/day");
  const job = world.startRun(gated, { env: { QUOTA_WATCH_TEAM: url } });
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
  const stored = JSON.parse(await redis.ask("HGET", "{quota-watch}:team", "settings"));
  const damaged = {
    "cap serpex day": { at: 1, text: '{"cap":{"provider":"serpex","per":"day","credits":-1}}' },
    x: { at: 1, text: "{" },
  };
  await redis.ask("HSET", "{quota-watch}:team", "settings", JSON.stringify({ ...stored, ...damaged }));
  await redis.ask("XADD", "{quota-watch}:calls", "*", "name", "a", "number", "1", "call", '{"id":"x"}');
  expect(await relay.status()).toMatchObject({
    accounts: [],
    caps: [{ provider: "scout" }],
    problems: [{ message: expect.stringMatching(/^3 records/) }],
  });
  await redis.ask("SET", "{quota-watch}:format", "3");
  expect((await world.ask("set", "--team", redis.url)).stderr).toContain(
    "newer release of quota-watch. Update this machine",
  );
});

test("a cap that is given another time zone still counts the spend of a machine that is gone", async () => {
  const redis = await startRedis();
  const account = world.sandbox.serpex.createAccount();
  await setForTeam(redis.url, "--cap", "serpex=20/day");
  await oneJob(redis.url, calls(account, 25));
  const laptop = await machine(redis.url);
  const raise = ["set", "--data", laptop.data, "--cap", "serpex=25/day"];
  await runCommand(raise, { TZ: "Asia/Kathmandu" }, world.command).ended;
  expect([await atOnce(laptop, account, 10), account.books.spent]).toEqual([{ 200: 5, 402: 5 }, 25]);
});

test("a key's cap, a price and a job's daily cap hold on machines in different time zones", async () => {
  const redis = await startRedis();
  const [account, other] = [world.sandbox.serpex.createAccount(), world.sandbox.serpex.createAccount()];
  const keyCap = `serpex:${account.key.slice(-4)}=3/day`;
  await setForTeam(redis.url, "--cap", "serpex=100/day", "--cap", keyCap, "--price", "serpex=0.8");
  for (const TZ of ["Asia/Kathmandu", "America/Lima"]) {
    world.data = newFolder();
    const options = ["--name", "agent", "--max-credits", "9/day"];
    const job = fetching(...[account, account, other, other, other, other].map((each) => each.request()));
    await world.run(job, { options, env: { TZ, QUOTA_WATCH_TEAM: redis.url } });
    expect((await world.ask("set")).stdout).toMatch(/serpex=100\/day.*serpex:\w{4}=3\/day.*--price +serpex=0\.8/s);
    await world.ask("stop");
  }
  expect([account.books.spent, other.books.spent]).toEqual([3, 6]);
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
