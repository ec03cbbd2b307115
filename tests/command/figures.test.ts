import { execFileSync } from "node:child_process";
import { cpSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { APIS } from "../../sandbox/simulators/apis";
import { postOnAccount } from "../../src/command/relay/server/alert-posts";
import { startReceiver } from "./support/calls";
import { fetching, useCommand } from "./support/made-up-hosts";
import { startRelay } from "./support/relay-process";

const world = useCommand();
const SLOW = { timeout: 30_000 };

async function start(...args) {
  const relay = await startRelay(world.sandbox.origins, { data: world.data, args });
  const send = ({ provider }, { url, ...request }) =>
    fetch(url.replace(APIS[provider].origin, `${relay.origin}/${provider}`), request).then((reply) => reply.text());
  const metrics = async () =>
    (await fetch(`${relay.origin}/metrics`, { headers: { authorization: `Bearer ${relay.code}` } })).text();
  return { ...relay, send, metrics, call: (account) => send(account, account.request()) };
}

test("status gives the same table whether or not the relay is running", async () => {
  expect((await world.ask("status")).stdout).toContain("No call has been seen");
  const relay = await start("--plan", "scout=builder");
  const [scout, webscrape] = [
    world.sandbox.scout.createAccount(),
    world.sandbox.webscrape.createAccount({ balance: 1 }),
  ];
  for (const account of [scout, webscrape, webscrape]) await relay.call(account);
  const { stdout } = await world.ask("status");
  expect(stdout).toMatch(
    /webscrape\.ai …\w+ +0 left +Reported just now +1 +1 since [^\n]* +2 +Out of credits\nScout …\w+ +at most 5,499 left/,
  );
  await world.ask("stop");
  expect([(await relay.ended).status, (await world.ask("status")).stdout]).toEqual([
    0,
    stdout.replace("is running", "is not running"),
  ]);
  expect((await start()).output.stdout).toContain("--plan scout=builder");
});

test("check says go, stop or unknown", async () => {
  const check = async (line) => (await world.ask("check", ...line.split(" "))).status;
  expect([
    await check("serpex"),
    await check("serpex --need 1"),
    await check("bing"),
    await check("serpex --need ten"),
  ]).toEqual([0, 3, 2, 2]);
  const relay = await start("--plan", "scout=free");
  const [rich, poor] = [1_501, 0].map((balance) => world.sandbox.webscrape.createAccount({ balance }));
  await relay.call(rich);
  await relay.call(world.sandbox.scout.createAccount());
  const answers = {
    "webscrape --need 1.5k": 0,
    "webscrape.ai --need 1,501": 1,
    "scout --need 10": 3,
    "scout --need 1500": 1,
    scout: 0,
  };
  for (const [line, status] of Object.entries(answers)) expect(await check(line), line).toBe(status);
  await relay.call(poor);
  expect([await check("webscrape"), await check(`webscrape --key ${rich.key.slice(-4)}`)]).toEqual([1, 0]);
});

test("after kills under load, every call that reached the provider is counted, once", async () => {
  const account = world.sandbox.webscrape.createAccount({ balance: 100_000, latencyMs: 20 });
  for (const upTo of [300, 700, 1_200]) {
    const relay = await start();
    const lanes = Array.from({ length: 20 }, async () => {
      while (await relay.call(account).catch(() => false));
    });
    await expect.poll(() => account.books.calls, { ...SLOW, interval: 5 }).toBeGreaterThan(upTo);
    await relay.stop("SIGKILL");
    await Promise.all(lanes);
  }
  const { accounts, problems, setAside } = await world.status();
  const [{ calls, unpricedCalls, spent }] = accounts;
  expect([problems, setAside.count, unpricedCalls > 0]).toEqual([[], 0, true]);
  // A call is recorded just before it is sent, and a kill can come between the two.
  expect([0, 1, 2, 3]).toContain(calls - account.books.calls);
  expect(spent.reported + unpricedCalls).toBe(calls);
  expect(spent.reported + spent.elsewhere).toBeLessThanOrEqual(account.books.spent);
});

test("damaged settings get a clear error, and damaged figures are made again, with each file kept", async () => {
  const relay = await start();
  const account = world.sandbox.serpex.createAccount();
  await relay.call(account);
  await relay.stop("SIGINT");
  const [settings, figures] = ["settings.json", "figures.sqlite"].map((name) => join(world.data, name));
  const torn = "torn".repeat(500);
  writeFileSync(settings, torn);
  expect(await world.ask("status")).toEqual({
    status: 1,
    stdout: "",
    stderr: expect.stringMatching(`^quota-watch: ${settings} .*\n$`),
  });
  expect(readFileSync(settings, "utf8")).toBe(torn);
  renameSync(settings, `${settings}.damaged`);

  const tornLater = (bytes) => Buffer.concat([bytes.subarray(0, 4096), Buffer.alloc(bytes.length - 4096, "torn")]);
  for (const damage of [() => Buffer.from(torn), tornLater]) {
    const damaged = damage(readFileSync(figures));
    writeFileSync(figures, damaged);
    const { stderr } = await world.run(fetching(account.request()));
    expect(readFileSync(/The damaged file is (.*)\.$/m.exec(stderr)[1]).equals(damaged)).toBe(true);
    await world.expectBooks(account);
    await world.ask("stop");
  }
});

test.runIf(process.platform === "linux")("a full disk fails no call, is told of, and loses none", async () => {
  const relay = await start();
  const account = world.sandbox.serpex.createAccount();
  const limitFileSize = (bytes) => execFileSync("prlimit", ["--pid", String(relay.child.pid), `--fsize=${bytes}:`]);
  await relay.call(account);
  await world.ask("balance", "serpex", "100");
  limitFileSize(10);
  for (let calls = 0; calls < 500; calls++) expect(await relay.call(account)).toContain("credits_used");
  expect((await world.ask("status")).stdout).toMatch(/Calls still pass, but cannot be recorded/);
  expect(await world.ask("check", "serpex", "--need", "1")).toMatchObject({
    status: 3,
    stdout: expect.stringContaining("Calls that the relay could not count"),
  });
  limitFileSize("unlimited");
  await world.ask("stop");
  expect(await world.status()).toMatchObject({ problems: [], accounts: [{ spent: { reported: 501 } }] });
});

test("a folder of format 1 gives its calls, and keeps its pairing code", async () => {
  cpSync(new URL("../fixtures/format-1/long-use/relay", import.meta.url), world.data, { recursive: true });
  expect((await world.status()).accounts).toMatchObject([{ keyHints: ["dddd"], remaining: { credits: 1_949 } }]);
  expect((await world.ask("link")).stdout).toContain(
    JSON.parse(readFileSync(join(world.data, "relay.json"), "utf8")).code,
  );
});

test("30 refusals in a burst are one post that names the limit, also across a restart", async () => {
  const receiver = await startReceiver();
  const account = world.sandbox.serpex.createAccount();
  for (const _ of [1, 2]) {
    const relay = await start("--webhook", receiver.url);
    world.sandbox.serpex.script(
      ...Array(30).fill({ status: 429, json: { error: `No more for ${account.key}`, limit: 5 } }),
    );
    await Promise.all(Array.from({ length: 30 }, () => relay.call(account)));
    await expect.poll(() => receiver.posts, SLOW).toHaveLength(1);
    expect(JSON.stringify([await relay.stop("SIGINT"), await world.status()])).not.toContain("hush");
  }
  const ending = `…${account.key.slice(-4)}`;
  expect(receiver.posts).toMatchObject([
    {
      kind: "throttle",
      provider: "serpex",
      account: ending,
      text: expect.stringMatching(`Serpex ${ending}: .*allows 5 a second`),
    },
  ]);
  expect(JSON.stringify(receiver.posts)).not.toContain(account.key);
});

test("a post's text stays text in Slack and in Discord", () => {
  const { text, content, allowed_mentions } = postOnAccount(
    { title: "Serpex <!channel>", message: "a & <https://a.test|b>" },
    { incidents: [] },
    [],
  );
  expect(text).toBe("Serpex &lt;!channel&gt;: a &amp; &lt;https://a.test|b&gt;");
  expect([content, allowed_mentions]).toEqual([
    String.raw`Serpex \<!channel\>: a & \<https://a.test\|b\>`,
    { parse: [] },
  ]);
});

test("a receiver that hangs holds up no call, and one that fails is tried again and then reported", async () => {
  const held = [];
  const receiver = await startReceiver((response, count) =>
    count === 1 ? held.push(response) : response.writeHead(500).end(),
  );
  const relay = await start("--webhook", receiver.url);
  await relay.call(world.sandbox.serpex.createAccount({ balance: 0 }));
  await expect.poll(() => receiver.posts, SLOW).toHaveLength(1);
  expect(await relay.call(world.sandbox.webscrape.createAccount())).toContain("credits_used");
  held[0].destroy();
  await expect
    .poll(() => relay.output.stderr, SLOW)
    .toMatch(/^The webhook did not take an alert \(status 500\): Serpex .*Out of credits/);
  expect([receiver.posts.length, (await world.status()).problems]).toEqual([
    4,
    [{ message: relay.output.stderr.trim() }],
  ]);
  expect(relay.output.stderr).not.toContain("hush");
});

test("the metrics hold the figures and no key, with a shared balance once, and begin again at 0", async () => {
  const relay = await start();
  const account = world.sandbox.webscrape.createAccount({ balance: 12 });
  const keys = [account.key, account.addKey()];
  for (const key of [...keys, ...keys, ...keys])
    await relay.send(account, account.request("/scrape", { stealth: true }, key));
  const text = await relay.metrics();
  for (const line of [
    'calls_total{provider="webscrape"} 6',
    'credits_total{provider="webscrape"} 12',
    'refusals_total{provider="webscrape",cause="out-of-credits"} 2',
  ]) {
    expect(text).toContain(`\nquota_watch_${line}\n`);
  }
  expect(text.match(/^quota_watch_balance_credits.*/gm)).toEqual([expect.stringMatching(/account="[\da-f]{12}"} 0$/)]);
  expect([await relay.metrics(), keys.some((key) => text.includes(key))]).toEqual([text, false]);
  await relay.stop("SIGINT");
  expect(await (await start()).metrics()).toContain('calls_total{provider="webscrape"} 0');
});
