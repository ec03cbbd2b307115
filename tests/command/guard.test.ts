import { mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { gate } from "../../sandbox/servers/exchange";
import { atOnce, send } from "./support/calls";
import { fetching, useCommand } from "./support/made-up-hosts";
import { startRelay } from "./support/relay-process";

const world = useCommand();
const start = (...args) => startRelay(world.sandbox.origins, { data: world.data, args, command: world.command });

test("a cap of 100 lets exactly 100 of 400 calls from 8 scripts through, and says so everywhere", async () => {
  const relay = await start("--cap", "scout=100/day");
  const account = world.sandbox.scout.createAccount({ latencyMs: 20 });
  expect(await atOnce(relay, account, 400)).toEqual({ 200: 100, 402: 300 });
  expect(account.books).toMatchObject({ calls: 100, spent: 100 });

  const { refused, text } = await send(relay, account, account.request());
  expect([refused, JSON.parse(text).detail]).toEqual([
    "cap",
    expect.stringMatching(/spent today, at the cap of 100\b/),
  ]);
  expect((await world.ask("status")).stdout).toMatch(/100 credits spent today, at the cap of 100\b/);
  expect((await world.ask("check", "scout")).status).toBe(1);
  const metrics = await fetch(`${relay.origin}/metrics`, { headers: { authorization: `Bearer ${relay.code}` } });
  expect(await metrics.text()).toMatch(/^quota_watch_cap_spent_credits\{.*\} 100$/m);
});

test("calls that fail at no cost give their room to those that wait", async () => {
  const relay = await start("--cap", "scout=10/month");
  const account = world.sandbox.scout.createAccount();
  world.sandbox.scout.script(...Array(20).fill({ status: 422, json: { detail: "Failed" } }));
  expect(await atOnce(relay, account, 50)).toEqual({ 200: 10, 402: 20, 422: 20 });
  expect(account.books.spent).toBe(10);
});

/** Sends a call that the provider holds until it is opened. */
async function sendHeld(relay, account, signal?) {
  const held = gate();
  const before = world.sandbox.scout.requests.length;
  world.sandbox.scout.script(async () => {
    await held.opened;
    return { status: 422, json: {} };
  });
  const reply = send(relay, account, account.request(), { signal }).catch(() => {});
  await expect.poll(() => world.sandbox.scout.requests.length).toBe(before + 1);
  return { open: held.open, reply };
}

test("a client that leaves while waiting holds nothing; one that leaves later is charged", async () => {
  const relay = await start("--cap", "scout=1/day");
  const account = world.sandbox.scout.createAccount();
  const first = await sendHeld(relay, account);
  await expect(send(relay, account, account.request(), { signal: AbortSignal.timeout(200) })).rejects.toThrow();
  await world.ask("status");
  first.open();
  await first.reply;

  const leaving = new AbortController();
  const second = await sendHeld(relay, account, leaving.signal);
  leaving.abort();
  expect(await send(relay, account, account.request())).toMatchObject({ status: 402 });
  expect(world.sandbox.scout.requests).toHaveLength(2);
  second.open();
});

test("a kill with a call in flight, a lost journal and a new key make the cap forget nothing", async () => {
  const killed = await start("--cap", "scout=5/day");
  const account = world.sandbox.scout.createAccount();
  await atOnce(killed, account, 2);
  const held = await sendHeld(killed, account);
  await killed.stop();
  held.open();
  rmSync(join(world.data, "journal"), { recursive: true });
  expect(await atOnce(await start(), world.sandbox.scout.createAccount(), 5)).toEqual({ 200: 2, 402: 3 });
});

test("a job's polls and its cancel pass a reached cap", async () => {
  const relay = await start("--cap", "scout=2/day");
  const account = world.sandbox.scout.createAccount({ jobSteps: 9 });
  const { task_id } = JSON.parse((await send(relay, account, account.request("/task", { task: "t" }))).text);
  const poll = () => send(relay, account, account.request(`/tasks/${task_id}`));
  for (let turn = 0; turn < 3; turn++) expect(await poll()).toMatchObject({ status: 200 });
  expect(await send(relay, account, account.request())).toMatchObject({ status: 402 });
  expect(await send(relay, account, account.request(`/tasks/${task_id}/cancel`, {}))).toMatchObject({ status: 200 });
});

test("an endpoint of unknown price passes a cap by at most one call", async () => {
  const relay = await start("--cap", "scout=20/day");
  const account = world.sandbox.scout.createAccount();
  world.sandbox.scout.script(...Array(50).fill({ json: { credits: 7 } }));
  expect(await atOnce(relay, account, 50, () => account.request("/company", {}))).toEqual({ 200: 3, 402: 47 });
});

test("no spelling of a path is cheaper than the plain one", async () => {
  const relay = await start("--cap", "scout=4/day");
  const account = world.sandbox.scout.createAccount();
  for (const path of ["/search", "//search", "/%73earch", "/search/", "/SEARCH"]) {
    const reply = await send(relay, account, account.request(path, { queries: [..."abcde"] }));
    expect([path, reply.status]).toEqual([path, 402]);
  }
});

test("a hold that cannot be written refuses its call, with the reason", async () => {
  const relay = await start("--cap", "scout=10/day");
  const account = world.sandbox.scout.createAccount();
  rmSync(join(world.data, "guard.jsonl"), { force: true });
  mkdirSync(join(world.data, "guard.jsonl"));
  expect(await send(relay, account, account.request())).toMatchObject({
    status: 402,
    text: expect.stringMatching(/written to disk/),
  });
  expect(account.books.calls).toBe(0);
  rmSync(join(world.data, "guard.jsonl"), { recursive: true });
  expect(await atOnce(relay, account, 12)).toEqual({ 200: 10, 402: 2 });
});

test("a run's own cap stops it, shows in its summary, and leaves the next run free", async () => {
  const account = world.sandbox.serpex.createAccount();
  const fiveCalls = () => fetching(...Array.from({ length: 5 }, () => account.request()));
  const { stderr } = await world.run(fiveCalls(), { options: ["--max-credits", "3"] });
  expect(stderr).toMatch(/refused 2 calls: 3 credits spent in this run, at its cap of 3\b/);
  await world.run(fiveCalls());
  expect(account.books.spent).toBe(8);
});

test("a bad cap shows a right one, and changes nothing", async () => {
  await (await start("--cap", "scout=10/day")).stop();
  const saved = () => readFileSync(join(world.data, "settings.json"), "utf8");
  const before = saved();
  for (const cap of ["scout=ten", "scot=5/day", "scout=5/week", "scout=-5/day"]) {
    const { status, stderr } = await world.ask("relay", "--port", "0", "--cap", "serpex=1/day", "--cap", cap);
    expect([status, stderr]).toEqual([1, expect.stringMatching(/scout=\d+\/day/)]);
  }
  expect(saved()).toBe(before);
});

test("8 paced scripts that share a key, some asking for page content, are never throttled", async () => {
  const relay = await start("--pace");
  const account = world.sandbox.serpex.createAccount({ perSecond: 25 });
  const request = (index) => account.request("/search", { q: `query ${index}`, include_content: index % 8 === 7 });
  expect(await atOnce(relay, account, 48, request)).toEqual({ 200: 48 });
  expect((await world.ask("status")).stdout).toMatch(/calls waited/);
});

test("an unpaced script's throttle points to --pace", async () => {
  const relay = await start();
  await atOnce(relay, world.sandbox.serpex.createAccount({ perSecond: 2 }), 6);
  expect((await world.status()).accounts[0].incidents[0].advice).toMatch(/--pace/);
});
