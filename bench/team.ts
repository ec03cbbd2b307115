import { randomUUID } from "node:crypto";
import { Agent } from "undici";
import { startSandbox } from "../sandbox/sandbox";
import { keyIdOf } from "../src/core/metering/key-id";
import { sum } from "../src/core/utilities/lists";
import { send } from "../tests/command/support/calls";
import { fetching, pausing, withMadeUpHosts } from "../tests/command/support/made-up-hosts";
import { addHistory, startCable, startRedis } from "../tests/command/support/redis";
import {
  cleanUp,
  cleanUps,
  runCommand,
  startRelay,
  startServer,
  temporaryFolder,
} from "../tests/command/support/relay-process";
import { added, interleave, median, type Row, spread } from "./rows";

const WIDE_CAP = ["--cap", "serpex=100000000/day"];
const REPLY = JSON.stringify({ metadata: { credits_used: 1 }, results: [{ content: "x".repeat(1_900) }] });
const ONE_WAY_MS = 10;
const LOAD_MS = 10_000;
const WARM_UP_CALLS = 2_000;
const LANES = 32;
const PER_SECOND = 25;
const PACED_MS = 20_000;
const HISTORY_CALLS = 250_000;
const JOB_CALLS = 20;
const JOB_ROUNDS = 5;
const JOB_PAUSE_MS = 1_000;

type Relay = Awaited<ReturnType<typeof startRelay>>;

async function startRelays(
  count: number,
  upstream: Parameters<typeof startRelay>[0],
  args: string[],
): Promise<Relay[]> {
  const relays: Relay[] = [];
  while (relays.length < count) relays.push(await startRelay(upstream, { args }));
  return relays;
}

async function startLoad() {
  const { origin } = await startServer((request, response) => request.resume() && response.end(REPLY));
  const agent = new Agent();
  cleanUps.push(() => agent.destroy());
  async function timeCall(relay: Relay): Promise<number> {
    const start = performance.now();
    const call = {
      origin: relay.origin,
      path: "/serpex/api/search?q=shoes",
      headers: { authorization: "Bearer sk_bench" },
    };
    const { statusCode, body } = await agent.request({ ...call, method: "GET" });
    const text = await body.text();
    if (statusCode !== 200) throw new Error(`The relay answered ${statusCode}: ${text}`);
    return performance.now() - start;
  }
  return { origin, timeCall };
}

async function delayOfSharing(): Promise<Row[]> {
  const { origin, timeCall } = await startLoad();
  const [near, far] = [await startRedis(), await startRedis()];
  const cable = await startCable(far.port, ONE_WAY_MS);
  const start = (...args: string[]) => startRelay(origin, { args: [...WIDE_CAP, ...args] });
  const [alone, shared, distant] = [
    await start(),
    await start("--team", near.url),
    await start("--team", far.urlAt(cable.port)),
  ];
  const nearby = { alone: () => timeCall(alone), shared: () => timeCall(shared) };
  // Node's compiler needs many calls to warm up.
  await interleave(3_000, nearby);
  const ms = await interleave(3_000, nearby);
  const farMs = await interleave(200, { alone: nearby.alone, distant: () => timeCall(distant) });
  const roundTrips = median(added(farMs.distant, farMs.alone)) / (2 * ONE_WAY_MS);
  return [
    {
      measure: "Team: delay added to a capped call, with Redis on the same machine",
      ours: spread(added(ms.shared, ms.alone)),
      beside: `the whole call with no team: ${spread(ms.alone)}`,
      target: "",
      met: true,
    },
    {
      measure: `… with Redis ${2 * ONE_WAY_MS} ms away and back`,
      ours: spread(added(farMs.distant, farMs.alone)),
      beside: "",
      target: "one round trip",
      met: Math.round(roundTrips) <= 1,
    },
  ];
}

async function callsPerSecond(count: number): Promise<Row[]> {
  const { origin, timeCall } = await startLoad();
  const relays = await startRelays(count, origin, [...WIDE_CAP, "--team", (await startRedis()).url]);
  async function callsIn(ms: number): Promise<number> {
    let calls = 0;
    const until = performance.now() + ms;
    const lanes = Array.from({ length: LANES }, async (_, lane) => {
      for (; performance.now() < until; calls++) await timeCall(relays[lane % count] as Relay);
    });
    await Promise.all(lanes);
    return calls;
  }
  // Each relay compiles its own code, which would otherwise take both cores while many are timed.
  for (let calls = 0; calls < WARM_UP_CALLS * count; ) calls += await callsIn(LOAD_MS / 2);
  const ours = ((await callsIn(LOAD_MS)) / (LOAD_MS / 1_000)).toFixed(0);
  return [{ measure: `Team: calls a second under one cap, relays: ${count}`, ours, beside: "", target: "", met: true }];
}

async function sharedPace(): Promise<Row[]> {
  const sandbox = await startSandbox();
  cleanUps.push(sandbox.close);
  const relays = await startRelays(4, sandbox.origins, ["--pace", "--team", (await startRedis()).url]);
  const account = sandbox.serpex.createAccount({ perSecond: PER_SECOND, balance: 100_000 });
  const until = Date.now() + PACED_MS + 2_000;
  const lanes = relays
    .flatMap((relay) => Array(4).fill(relay))
    .map(async (relay) => {
      while (Date.now() < until) await send(relay, account, account.request());
    });
  await Promise.all(lanes);
  const inTime = sandbox.serpex.requests.filter(({ at }) => at >= until - PACED_MS && at < until).length;
  const share = inTime / ((PER_SECOND * PACED_MS) / 1_000);
  const { refused } = account.books;
  const ours = `${refused} refused, at ${(100 * share).toFixed(0)}% of the rate`;
  return [
    {
      measure: `Team: 4 machines paced to ${PER_SECOND} a second`,
      ours,
      beside: "",
      target: "none, at 90%",
      met: refused === 0 && share >= 0.9,
    },
  ];
}

/** Each call is of another key and machine than the last, and its reply says more than its cost. */
function variedFields(index: number, startedAt: number) {
  const key = (index * 7) % 20;
  const provider = ["serpex", "scout", "webscrape"][key % 3] as string;
  const journal = `folder-${key % 5}`;
  const isRefused = index % 101 === 0;
  return {
    provider,
    keyId: keyIdOf(provider, `sk_history_${key}`),
    journal,
    runIds: [`${journal}-run-${Math.floor(index / 500)}`],
    requestId: randomUUID(),
    balance: provider === "webscrape" ? HISTORY_CALLS - Math.floor(index / 20) : undefined,
    rateLimit: provider === "scout" ? { limit: 60, remaining: index % 60, resetAt: startedAt + 30_000 } : undefined,
    ...(isRefused && { status: 429, refusal: { cause: "rate" }, credits: 0, costBasis: "failed" }),
  };
}

async function longHistory(): Promise<Row[]> {
  const sandbox = await startSandbox();
  cleanUps.push(sandbox.close);
  const command = withMadeUpHosts();
  const account = sandbox.serpex.createAccount({ perSecond: 1_000, balance: 100_000 });
  const job = fetching(...Array.from({ length: JOB_CALLS }, () => account.request()));

  /** In a new folder, as in CI. */
  async function perform(url: string, name: string, ...args: string[]) {
    const data = temporaryFolder();
    const start = performance.now();
    const all = [name, "--data", data, ...args];
    const { status, stdout, stderr } = await runCommand(all, { QUOTA_WATCH_TEAM: url }, command).ended;
    const ms = performance.now() - start;
    await runCommand(["stop", "--data", data], {}, command).ended;
    if (status !== 0) throw new Error(`${name} failed: ${stderr}`);
    return { ms, stdout };
  }
  async function teamWith(calls: number, fieldsOf?: typeof variedFields) {
    const redis = await startRedis();
    await perform(redis.url, "set", ...WIDE_CAP);
    await addHistory(redis, calls, fieldsOf);
    const cable = await startCable(redis.port);
    const bytes: number[] = [];
    async function timeJob(timed = job): Promise<number> {
      cable.bytes = 0;
      const options = ["--port", "0", "--upstream", `serpex=${sandbox.origins.serpex}`];
      const { ms } = await perform(redis.urlAt(cable.port), "run", ...options, "--", ...timed);
      bytes.push(cable.bytes);
      return ms;
    }
    async function timeFirstReport(): Promise<number> {
      const { ms, stdout } = await perform(redis.url, "report", "--since", "31d", "--json");
      const reported = sum(JSON.parse(stdout).rows, (row: { calls: number }) => row.calls);
      const kept = Number(await redis.ask("XLEN", "{quota-watch}:calls"));
      if (reported !== kept) throw new Error(`The report has ${reported} of ${kept} calls.`);
      return ms;
    }
    return { redis, timeJob, timeFirstReport, kB: () => Math.max(...bytes) / 1_000 };
  }

  const [empty, full] = [await teamWith(0), await teamWith(HISTORY_CALLS)];
  const ms = await interleave(JOB_ROUNDS, { empty: () => empty.timeJob(), full: () => full.timeJob() });
  const kBWithoutPauses = full.kB();
  await full.timeJob(pausing(job, JOB_PAUSE_MS));
  const varied = await teamWith(HISTORY_CALLS, variedFields);
  const reportMs = await interleave(JOB_ROUNDS, { alike: full.timeFirstReport, varied: varied.timeFirstReport });
  const usedBytes = Number(/used_memory:(\d+)/.exec(String(await full.redis.ask("INFO", "memory")))?.[1]);
  return [
    {
      measure: `Team: a CI job of ${JOB_CALLS} calls, with 250,000 calls of history`,
      ours: spread(ms.full),
      beside: `with none: ${spread(ms.empty)}`,
      target: "the same, within 10%",
      met: median(ms.full) <= 1.1 * median(ms.empty),
    },
    {
      measure: "… its traffic with Redis, both ways",
      ours: `${kBWithoutPauses.toFixed(0)} kB`,
      beside: `with none: ${empty.kB().toFixed(0)} kB`,
      target: "under 100 kB",
      met: kBWithoutPauses < 100,
    },
    {
      measure: "… and with a pause of a second after each call",
      ours: `${full.kB().toFixed(0)} kB`,
      beside: "",
      target: "under 100 kB",
      met: full.kB() < 100,
    },
    {
      measure: "… a first report on that history",
      ours: spread(reportMs.alike),
      beside: `Redis uses ${(usedBytes / 1e6).toFixed(0)} MB`,
      target: "under 10 s",
      met: median(reportMs.alike) < 10_000,
    },
    {
      measure: "… and on as many calls of 3 providers, 20 keys and 5 machines, all at once",
      ours: spread(reportMs.varied),
      beside: "",
      target: "under 10 s",
      met: median(reportMs.varied) < 10_000,
    },
  ];
}

export const benchTeamHistory = () => longHistory().finally(cleanUp);

/** Relays as separate processes, with Debian's redis-server. */
export async function benchTeam(): Promise<Row[]> {
  const rows: Row[] = [];
  for (const part of [delayOfSharing, ...[1, 4, 16].map((count) => () => callsPerSecond(count)), sharedPace]) {
    rows.push(...(await part().finally(cleanUp)));
  }
  return rows;
}
