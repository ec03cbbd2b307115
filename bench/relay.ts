import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Agent, request } from "undici";
import { COMMAND, cleanUp, startRelay, startServer } from "../tests/command/support/relay-process";
import { added, interleave, median, type Row, spread } from "./rows";

type Relay = Awaited<ReturnType<typeof startRelay>>;

const SMALL_BYTES = 2_000;
const LARGE_BYTES = 5_000_000;
const LARGE_AT_ONCE = 200;
const CALLS_PER_SECOND = 1_000;
const LOAD_SECONDS = 60;

const replyOf = (bytes: number) =>
  Buffer.from(JSON.stringify({ data: { html: "x".repeat(bytes) }, credits_used: 1, credits_remaining: 500 }));

async function timeCall(dispatcher: Agent, base: string, bytes: number) {
  const start = performance.now();
  const options = { method: "POST", headers: { "x-api-key": "wsg_live_bench" }, body: "{}", dispatcher };
  const { statusCode, body } = await request(`${base}/v1/scrape?bytes=${bytes}`, options);
  if (statusCode !== 200) throw new Error(`The call got ${statusCode}.`);
  let firstByteMs = 0;
  for await (const _ of body) firstByteMs ||= performance.now() - start;
  return { firstByteMs, totalMs: performance.now() - start };
}

async function compare(rounds: number, direct: () => Promise<number>, relayed: () => Promise<number>) {
  // Node's compiler needs many calls to warm up.
  await interleave(rounds / 5, { direct, relayed });
  const ms = await interleave(rounds, { direct, relayed });
  const addedMs = added(ms.relayed, ms.direct);
  return { ours: `+${spread(addedMs)}`, beside: `direct: ${spread(ms.direct)}`, addedMs: median(addedMs) };
}

const memoryMb = ({ child }: Relay) => Number(execFileSync("ps", ["-o", "rss=", "-p", String(child.pid)])) / 1024;

/** Calls are sent by the clock, not as replies come, so a relay that falls behind shows in the delay. */
async function underLoad(relay: Relay, call: () => Promise<number>): Promise<Row[]> {
  const total = CALLS_PER_SECOND * LOAD_SECONDS;
  const calls: Promise<number>[] = [];
  const memory: number[] = [];
  const start = performance.now();
  while (calls.length < total) {
    await sleep(1);
    const seconds = (performance.now() - start) / 1000;
    while (calls.length < Math.min(total, seconds * CALLS_PER_SECOND)) calls.push(call());
    if (seconds >= (memory.length + 1) * (LOAD_SECONDS / 4)) memory.push(memoryMb(relay));
  }
  const delays = await Promise.all(calls);
  const rate = total / ((performance.now() - start) / 1000);
  memory[3] ??= memoryMb(relay);

  const readStart = performance.now();
  const journalled = (await relay.calls()).length;
  const readMs = performance.now() - readStart;
  return [
    {
      measure: "Relay: calls a second, for a minute",
      ours: `${rate.toFixed(0)}, each in ${spread(delays)}`,
      beside: "",
      target: "1,000",
      met: rate >= CALLS_PER_SECOND * 0.99,
    },
    {
      measure: "Relay: memory after each quarter of that minute",
      ours: `${memory.map((mb) => mb.toFixed(0)).join(", ")} MB`,
      beside: "",
      target: "under 200 MB, and within 10% over the second half",
      met: Math.max(...memory) < 200 && memory[3] <= (memory[1] ?? 0) * 1.1,
    },
    {
      measure: "Relay: reading that minute's journal",
      ours: `${journalled} calls in ${readMs.toFixed(0)} ms`,
      beside: "",
      target: "every call",
      met: journalled === total,
    },
  ];
}

/** All the replies are on their way before any is read. */
async function manyLargeReplies(origin: string): Promise<Row> {
  const relay = await startRelay(origin);
  const agent = new Agent();
  await Promise.all(
    Array.from({ length: LARGE_AT_ONCE }, () => timeCall(agent, `${relay.origin}/webscrape`, LARGE_BYTES)),
  );
  await agent.destroy();
  const read = (await relay.calls()).filter(({ costBasis }) => costBasis === "reported").length;
  const peakMb = Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${relay.child.pid}/status`, "utf8"))?.[1]) / 1024;
  return {
    measure: `Relay: peak memory with ${LARGE_AT_ONCE} replies of 5 MB at once`,
    ours: `${peakMb.toFixed(0)} MB, ${read} costs read`,
    beside: "",
    target: "under 300 MB, and every cost",
    met: peakMb < 300 && read === LARGE_AT_ONCE,
  };
}

/** Each command's whole time. It stops the relay. */
async function commands({ data }: Relay, when: string): Promise<Row[]> {
  const timed =
    (...args: string[]) =>
    async () => {
      const start = performance.now();
      execFileSync(process.execPath, args, { stdio: "ignore" });
      return performance.now() - start;
    };
  const command = (name: string, ...args: string[]) => timed(COMMAND, name, "--data", data, ...args);
  const { node, ...up } = await interleave(9, {
    node: timed("-e", "0"),
    "run -- true": command("run", "--", "true"),
    status: command("status"),
    check: command("check", "webscrape"),
    set: command("set", "--no-pace"),
    report: command("report"),
  });
  await command("stop")();
  const down = await interleave(9, { "status, relay stopped": command("status") });
  const mostTimes = (measure: string) => (measure.startsWith("run") ? 3 : 4);
  return Object.entries({ ...up, ...down }).map(([measure, ms]) => ({
    measure: `${measure}, ${when}`,
    ours: `${spread(ms)}, ${(median(ms) / median(node)).toFixed(1)} times`,
    beside: `node -e 0: ${spread(node)}`,
    target: `${mostTimes(measure)} times`,
    met: median(ms) <= mostTimes(measure) * median(node),
  }));
}

/** Times are medians, with the middle half in brackets. */
export async function benchRelay(): Promise<Row[]> {
  const replies = new Map([SMALL_BYTES, LARGE_BYTES].map((bytes) => [`/v1/scrape?bytes=${bytes}`, replyOf(bytes)]));
  const agent = new Agent({ connections: 64 });
  try {
    const upstream = await startServer((incoming, response) => response.end(replies.get(incoming.url ?? "")));
    const [relay, loaded] = [await startRelay(upstream.origin), await startRelay(upstream.origin)];
    const baseOf = ({ origin }: Relay) => `${origin}/webscrape`;
    const whole = (base: string) => async () => (await timeCall(agent, base, SMALL_BYTES)).totalMs;
    const firstByte = (base: string) => async () => (await timeCall(agent, base, LARGE_BYTES)).firstByteMs;
    const { addedMs: largeMs, ...large } = await compare(50, firstByte(upstream.origin), async () => {
      const ms = await firstByte(baseOf(relay))();
      // Waits for this reply to be parsed, which would otherwise be timed as part of the next call.
      await relay.page();
      return ms;
    });
    return [
      { measure: "Relay: delay added to the first byte of 5 MB", ...large, target: "under 5 ms", met: largeMs < 5 },
      ...(await commands(relay, "after 50 calls")),
      await manyLargeReplies(upstream.origin),
      ...(await underLoad(loaded, whole(baseOf(loaded)))),
      ...(await commands(loaded, "after that minute")),
    ];
  } finally {
    await agent.destroy();
    await cleanUp();
  }
}
