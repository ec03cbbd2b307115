import { setTimeout as sleep } from "node:timers/promises";
import Bottleneck from "bottleneck";
import { type Sandbox, startSandbox } from "../sandbox/sandbox";
import type { AccountOptions } from "../sandbox/simulators/account";
import { APIS, type ProviderId } from "../sandbox/simulators/apis";
import { cleanUp, startRelay } from "../tests/command/support/relay-process";
import type { Row } from "./rows";

const CALLS_AT_ONCE = 16;
const RETRY_MS = 200;
const LATENCY_MS = 200;

interface Limit {
  name: string;
  provider: ProviderId;
  terms: AccountOptions;
  byHand: Bottleneck.ConstructorOptions;
  perSecond: number;
  /** Left out of the figures, so that the limit is known. */
  learningMs: number;
  measuredMs: number;
}

const BRIEF = { learningMs: 3_000, measuredMs: 20_000 };
const inFlight = (name: string, provider: ProviderId, most: number): Limit => ({
  name,
  provider,
  terms: { inFlight: most, latencyMs: LATENCY_MS },
  byHand: { maxConcurrent: most },
  perSecond: (most * 1_000) / LATENCY_MS,
  ...BRIEF,
});

const LIMITS: Limit[] = [
  {
    name: "Serpex, 25 a second",
    provider: "serpex",
    terms: { perSecond: 25 },
    byHand: { minTime: 40 },
    perSecond: 25,
    ...BRIEF,
  },
  inFlight("webscrape.ai, 5 in flight", "webscrape", 5),
  inFlight("Scout, 5 in flight", "scout", 5),
  {
    name: "webscrape.ai, 60 a minute",
    provider: "webscrape",
    terms: { perMinute: 60 },
    byHand: { minTime: 1_000 },
    perSecond: 1,
    learningMs: 30_000,
    measuredMs: 60_000,
  },
];

/** Each script keeps its share of the calls going, and has a limiter of its own, as separate processes would. */
async function play(sandbox: Sandbox, limit: Limit, scripts: number, base: string, isByHand = false) {
  const account = sandbox[limit.provider].createAccount({ ...limit.terms, balance: 100_000 });
  const from = performance.now() + limit.learningMs;
  const signal = AbortSignal.timeout(limit.learningMs + limit.measuredMs);
  const limiters = Array.from({ length: scripts }, () => (isByHand ? new Bottleneck(limit.byHand) : undefined));
  let [passed, throttled] = [0, 0];
  async function loop(script: number) {
    async function call() {
      const request = account.request();
      const headers = { ...request.headers, "x-quota-watch-name": `script ${script}` };
      const url = request.url.replace(APIS[limit.provider].origin, base);
      const reply = await fetch(url, { ...request, headers, signal: AbortSignal.any([signal]) });
      await reply.text();
      return reply.ok;
    }
    while (!signal.aborted) {
      const isOk = await (limiters[script]?.schedule(call) ?? call()).catch(() => undefined);
      if (performance.now() > from && isOk !== undefined) isOk ? passed++ : throttled++;
      if (!isOk) await sleep(RETRY_MS);
    }
  }
  await Promise.all(Array.from({ length: CALLS_AT_ONCE }, (_, index) => loop(index % scripts)));
  const share = passed / ((limit.perSecond * limit.measuredMs) / 1_000);
  return { isMet: throttled === 0 && share >= 0.95, text: `${throttled} refused, ${(100 * share).toFixed(0)}%` };
}

export async function benchPace(): Promise<Row[]> {
  const sandbox = await startSandbox();
  const { origin } = await startRelay(sandbox.origins, { args: ["--pace"] });
  const rows: Row[] = [];
  async function compare(limit: Limit, scripts: number): Promise<Row> {
    const direct = sandbox.origins[limit.provider];
    const [paced, unpaced, byHand] = await Promise.all([
      play(sandbox, limit, scripts, `${origin}/${limit.provider}`),
      play(sandbox, limit, scripts, direct),
      play(sandbox, limit, scripts, direct, true),
    ]);
    const beside = `no pacing: ${unpaced.text}; Bottleneck: ${byHand.text}`;
    const measure = `${limit.name}, scripts: ${scripts}`;
    return { measure, ours: paced.text, beside, target: "0 refused, 95%", met: paced.isMet };
  }
  for (const limit of LIMITS) rows.push(...(await Promise.all([1, 8].map((scripts) => compare(limit, scripts)))));
  await cleanUp();
  await sandbox.close();
  return rows;
}
