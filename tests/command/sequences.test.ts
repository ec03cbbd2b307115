import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { digestOf } from "../../src/command/relay/figures/run-digest";
import { runTotals } from "../../src/command/relay/figures/run-totals";
import { HOUR_MS } from "../../src/core/utilities/time";
import { many } from "../core/support/customer";
import { finished, SCOUT, START } from "../core/support/host";
import { atOnce, PATIENT, send } from "./support/calls";
import { fetching, useCommand } from "./support/made-up-hosts";
import { startRelay } from "./support/relay-process";

const world = useCommand();

function relayWith(options, env = {}) {
  const args = [...options, "--upstream", `firecrawl=${world.sandbox.originOf("firecrawl")}`];
  return startRelay(world.sandbox.origins, { data: world.data, command: world.command, args, env });
}

test("a cap that is set while calls are in flight counts them", async () => {
  const relay = await relayWith([]);
  const account = world.sandbox.webscrape.createAccount({ latencyMs: 3_000, inFlight: 100 });
  const earlier = atOnce(relay, account, 15);
  await expect.poll(() => account.counts.inFlight, PATIENT).toBe(15);
  await world.ask("set", "--cap", "webscrape=20/day");
  expect([await atOnce(relay, account, 20), await earlier]).toEqual([{ 200: 5, 402: 15 }, { 200: 15 }]);
  expect([account.books.spent, (await world.status()).caps]).toMatchObject([20, [{ spent: 20, held: 0 }]]);
});

test("a cap that is raised from another time zone keeps its spend and its jobs' holds, each once", async () => {
  const relay = await relayWith(["--provider", "firecrawl", "--cap", "firecrawl=100/day"], { TZ: "UTC" });
  const account = world.sandbox.firecrawl.createAccount({ jobSteps: 500 });
  const crawl = account.request("/v2/crawl", { url: "https://example.com", limit: 60 });
  for (const request of [crawl, account.request("/v2/batch/scrape", { urls: many(20) }), account.request()]) {
    expect((await send(relay, account, request)).status).toBe(200);
  }
  await world.start(["set", "--cap", "firecrawl=110/day"], { TZ: "Asia/Kathmandu" }).ended;
  expect((await world.status()).caps).toMatchObject([{ credits: 110, spent: 1, held: 80 }]);
  expect((await send(relay, account, crawl)).refused).toBe("cap");
});

test("what a run adds to another's batch counts toward its own cap and summary", async () => {
  const relay = await relayWith(["--provider", "firecrawl", "--cap", "firecrawl=100/day"]);
  const account = world.sandbox.firecrawl.createAccount();
  const { id } = JSON.parse((await send(relay, account, account.request("/v2/batch/scrape", { urls: many(5) }))).text);
  const append = account.request("/v2/batch/scrape", { urls: many(8), appendToId: id });
  const options = ["--name", "adder", "--max-credits", "10", "--fail-on-cap"];
  const { status, stderr } = await world.run(fetching(append, append, append), { options });
  account.finishJobs();
  expect([status, account.books.spent, stderr]).toEqual([75, 13, expect.stringContaining("1 call, 8 credits")]);
  const [{ spent, held }] = (await world.status()).caps;
  const { rows } = JSON.parse((await world.ask("report", "--by", "run", "--json")).stdout);
  expect([spent + held, rows.map(({ name, credits }) => `${name} ${credits}`)]).toEqual([
    13,
    ["adder 8", "Outside any run 5"],
  ]);
});

test("a run from before the span keeps what its job has cost within it", async () => {
  const says = (credits, status) => ({ json: { task_id: "task-1", status, credits } });
  const start = finished({ ...SCOUT, path: "/task" }, { ...says(1, "running"), status: 202 }, START);
  const poll = finished(
    { ...SCOUT, path: "/tasks/task-1", method: "GET" },
    says(21, "completed"),
    START + 20 * HOUR_MS,
  );
  const journal = [
    { ...start, runIds: ["submit"] },
    { ...poll, runIds: ["collect"] },
  ];
  const within = (from, to) => runTotals([digestOf(journal)], { runsOf: (runIds) => runIds, span: { from, to } });
  expect(await within(START + 6 * HOUR_MS, START + 30 * HOUR_MS)).toMatchObject([
    { runId: "collect", calls: 1, credits: 0 },
    { runId: "submit", calls: 0, credits: 20 },
  ]);
  expect(await within(START, START + 6 * HOUR_MS)).toMatchObject([{ runId: "submit", calls: 1, credits: 1 }]);
});

test("a typed balance asks whose it is when the variable names a new key", async () => {
  const [known, other] = [world.sandbox.scout.createAccount(), world.sandbox.scout.createAccount()];
  await world.run(fetching(known.request()));
  const type = (...args) =>
    world.start(["balance", "scout", "900", ...args], { SCOUT_API_KEY: `"${other.key}"` }).ended;
  const endings = [known, other].map(({ key }) => key.slice(-4));
  expect((await type()).stderr).toContain(`one of: ${endings.join(", ")}.`);
  expect((await type("--key", `${endings[1]}\r`)).stdout).toContain(`…${endings[1]}: 900 left`);
  const { accounts } = await world.status();
  expect(accounts.map(({ remaining }) => remaining?.credits).sort()).toEqual([900, undefined]);
});

test("check finds a key's ending as people type it, and says when it matches none", async () => {
  const account = world.sandbox.serpex.createAccount({ balance: 0, key: "sk_sandbox_1234567_8f3a" });
  await world.run(fetching(account.request()));
  for (const ending of ["8F3A", "…8f3a", "8f3a \r"]) {
    expect((await world.ask("check", "serpex", "--key", ending)).status).toBe(1);
  }
  expect((await world.ask("check", "serpex", "--key", "8f3b")).stdout).toContain("The known keys end in: 8f3a");
});

test("status names the zone of its day, if the relay was started in another", async () => {
  await world.run(fetching(world.sandbox.serpex.createAccount().request()), { env: { TZ: "UTC" } });
  const statusIn = async (TZ) => (await world.start(["status"], { TZ }).ended).stdout;
  expect(await statusIn("America/Los_Angeles")).toMatch(/Today in UTC +Spent/);
  expect(await statusIn("UTC")).toMatch(/Today +Spent/);
});

test("a secret that is typed in the wrong place is neither printed nor kept", async () => {
  await world.run(["true"]);
  const key = "sk_hush1234567890abcd";
  for (const args of [
    ["run", "--", `SERPEX_API_KEY=${key}`, "true"],
    ["balance", "serpex", key],
    ["set", "https://hooks.example.test/hush"],
    ["set", "--team=", "redis://:hush@127.0.0.1:1"],
  ]) {
    const { status, stdout, stderr } = await world.ask(...args);
    expect([status, stdout + stderr]).toEqual([1, expect.not.stringContaining("hush")]);
  }
  const paths = readdirSync(world.data, { recursive: true }).map((name) => join(world.data, name));
  expect(paths.filter((path) => statSync(path).isFile() && readFileSync(path).includes("hush"))).toEqual([]);
});
