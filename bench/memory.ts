import { setTimeout as sleep } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { DAY_MS } from "../src/core/utilities/time";
import { Host, WEBSCRAPE } from "../tests/core/support/host";
import type { Row } from "./rows";

const CALLS_PER_DAY = 300;

setFlagsFromString("--expose-gc");
const collectGarbage = runInNewContext("gc");

/** What the heap loses when the engine is let go, which leaves out its storage. */
async function engineMb(host: Host): Promise<number> {
  const heapMb = () => {
    collectGarbage();
    return process.memoryUsage().heapUsed / 1e6;
  };
  await host.engine.save();
  // A real storage shares no row with the engine. In a call of its own, so that this frame keeps no hold on the originals.
  await sleep(0).then(() => {
    host.storage.tables = structuredClone(host.storage.tables);
  });
  await sleep(0);
  const before = heapMb();
  await host.restart();
  await sleep(0);
  return before - heapMb();
}

/** The same steady use for so many days, by one engine that is never restarted. */
async function memoryAfter(days: number): Promise<number> {
  const host = await Host.open();
  let left = 1_000_000;
  for (let call = 0; call < days * CALLS_PER_DAY; call++) {
    host.now += DAY_MS / CALLS_PER_DAY - 20;
    await host.spend(WEBSCRAPE, 1, --left);
    if (call % 100 === 0)
      await host
        .tidy()
        .then(() => host.reports())
        .then(() => host.engine.save());
  }
  return engineMb(host);
}

export async function benchMemory(): Promise<Row[]> {
  const [early, late] = [await memoryAfter(40), await memoryAfter(365)];
  const memory = {
    measure: `The engine's memory after a year of ${CALLS_PER_DAY} calls a day`,
    ours: `${late.toFixed(2)} MB`,
    beside: `after 40 days: ${early.toFixed(2)} MB`,
    target: "flat",
    met: late < early * 1.2,
  };
  return [memory];
}
