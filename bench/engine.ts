import { randomUUID } from "node:crypto";
import { pathToFileURL } from "node:url";
import { FULL_HISTORY, sampleAccounts } from "../sandbox/sample-history";
import type { Engine } from "../src/core/engine/engine";
import { keyIdOf } from "../src/core/metering/key-id";
import { cleanUp } from "../tests/command/support/relay-process";
import { RELEASE_02_FOLDER, release02 } from "../tests/command/support/releases";
import { interleave, median, type Row, spread } from "./rows";

const ROUNDS = 31;
const CALLS_PER_ROUND = 200;
/** About how far one run's ratio lies from the next one's. */
const NOISE = 1.1;

const NOW = Date.now();
const [SCOUT, WEBSCRAPE] = sampleAccounts(NOW).map(({ provider, key }) => keyIdOf(provider, key));
const OTHER_KEY = keyIdOf("webscrape", "wsg_live_other");

/** As a page's call reaches the engine: when it is sent, with its headers, and with its body. */
async function recordCall(engine: Engine, balance: number): Promise<void> {
  const startedAt = NOW - 1_000;
  const sent = {
    id: randomUUID(),
    provider: "webscrape",
    keyId: WEBSCRAPE,
    keyHint: "c91e",
    site: "shop.test",
    endpoint: "POST /scrape",
    slots: 1,
    listPrice: 1,
    startedAt,
    credits: 0,
    costBasis: "unpriced",
  };
  const answered = { ...sent, status: 200, endedAt: startedAt + 300, credits: 1, costBasis: "price-list" };
  const read = { ...answered, costBasis: "reported", body: "read", balance };
  for (const call of [sent, answered, read]) await engine.apply({ type: "call", call });
  await engine.save();
}

/** Each is timed together with the report that follows it. */
const STEPS: Record<string, (engine: Engine, round: number) => Promise<unknown>> = {
  async "Type a balance"(engine, round) {
    await engine.apply({ type: "set-balance", account: SCOUT, credits: 1_000 - round });
  },
  async "Merge, and undo it"(engine) {
    await engine.apply({ type: "merge", account: WEBSCRAPE, into: OTHER_KEY });
    await engine.report();
    await engine.apply({ type: "undo-merge", keyId: WEBSCRAPE });
  },
  "One call": (engine, round) => recordCall(engine, 900_000 - round),
  async [`${CALLS_PER_ROUND} calls`](engine, round) {
    for (let call = 0; call < CALLS_PER_ROUND; call++)
      await recordCall(engine, 800_000 - round * CALLS_PER_ROUND - call);
  },
};

async function engineOf(folder: string): Promise<Engine> {
  const { sampleEngine } = await import(pathToFileURL(`${folder}/sandbox/sample-history.ts`).href);
  const engine: Engine = await sampleEngine(NOW, FULL_HISTORY);
  await engine.apply({ type: "tracking", keyId: OTHER_KEY, admit: { provider: "webscrape", keyHint: "ther" } });
  return engine;
}

/** In Node and with full history, beside the engine of release 0.2, built from its own commit. */
export async function benchEngine(): Promise<Row[]> {
  release02();
  await cleanUp();
  const engines = { ours: await engineOf("."), earlier: await engineOf(RELEASE_02_FOLDER) };
  const rows: Row[] = [];
  for (const [measure, step] of Object.entries(STEPS)) {
    function timerFor(engine: Engine) {
      let round = 0;
      return async () => {
        const start = performance.now();
        await step(engine, round++);
        await engine.report();
        await engine.save();
        return performance.now() - start;
      };
    }
    const ms = await interleave(ROUNDS, { ours: timerFor(engines.ours), earlier: timerFor(engines.earlier) });
    const ratio = median(ms.ours) / median(ms.earlier);
    const ours = `${spread(ms.ours)}, ${ratio.toFixed(2)} times`;
    rows.push({ measure, ours, beside: `0.2: ${spread(ms.earlier)}`, target: "no worse", met: ratio <= NOISE });
  }
  return rows;
}
