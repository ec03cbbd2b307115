import { Agent } from "undici";
import { startSandbox } from "../sandbox/sandbox";
import { send } from "../tests/relay/calls";
import { startCable, startRedis } from "../tests/relay/redis";
import { cleanUp, cleanUps, startRelay, startServer } from "../tests/relay/relay-process";
import { added, interleave, median, type Row, spread } from "./rows";

const WIDE_CAP = ["--cap", "serpex=100000000/day"];
const REPLY = JSON.stringify({ metadata: { credits_used: 1 }, results: [{ content: "x".repeat(1_900) }] });
const ONE_WAY_MS = 10;
const LOAD_MS = 10_000;
const LANES = 32;
const PER_SECOND = 25;
const PACED_MS = 20_000;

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
  await callsIn(LOAD_MS / 2);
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

/** Relays as separate processes, with Debian's redis-server. */
export async function benchTeam(): Promise<Row[]> {
  const rows: Row[] = [];
  for (const part of [delayOfSharing, ...[1, 4, 16].map((count) => () => callsPerSecond(count)), sharedPace]) {
    rows.push(...(await part().finally(cleanUp)));
  }
  return rows;
}
