import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { build, type Rolldown } from "vite";
import type { PlainSession } from "../sandbox/browser/launch";
import { SIZES, scriptReplies } from "./replies";
import { added, interleave, median, type Row, spread } from "./rows";
import { onStage } from "./stage";

const ROUNDS = 9;
const CALLS_PER_ROUND = { "2 kB": 100, "200 kB": 30, "5 MB": 4 };
/** Long enough for the last body to be read and passed on. */
const SETTLE_MS = 300;

const READERS = {
  "json()": "await (await fetch(request.url, request)).json()",
  "text()": "await (await fetch(request.url, request)).text()",
  XHR: `await new Promise((done) => {
    const xhr = new XMLHttpRequest();
    xhr.open("POST", request.url);
    xhr.setRequestHeader("x-api-key", request.headers["x-api-key"]);
    xhr.onload = () => done(xhr.responseText);
    xhr.send(request.body);
  })`,
  unread: "await fetch(request.url, request)",
};

async function bundleInterceptors(): Promise<string> {
  const lib = { entry: join(import.meta.dirname, "interceptors.ts"), name: "interceptors", formats: ["iife" as const] };
  const built = await build({ configFile: false, publicDir: false, logLevel: "warn", build: { write: false, lib } });
  return (built as Rolldown.RolldownOutput[])[0]?.output[0].code ?? "";
}

function judge(reader: string, size: string, oursMs: number, cloneMs: number, mswMs: number) {
  if (reader !== "json()") {
    return { target: "within 0.5 ms or 10%", met: oursMs <= cloneMs + Math.max(0.5, cloneMs / 10) };
  }
  if (size === "2 kB") return { target: "no more than msw", met: oursMs <= mswMs };
  const [target, share] = size === "200 kB" ? ["half the better", 1 / 2] : ["a quarter of the better", 1 / 4];
  return { target, met: oursMs <= Math.min(cloneMs, mswMs) * share };
}

/** The CPU time of a Chrome page's main thread for each call, less that of a page with no interceptor and no extension. */
export const benchPageCost = () =>
  onStage(async ({ sandbox, plain, withExtension }) => {
    const [bare, extended, bundle] = [await plain("chrome"), await withExtension("chrome"), await bundleInterceptors()];
    const account = sandbox.webscrape.createAccount();
    let sent = 0;

    async function openPage(session: PlainSession, interceptor?: string) {
      const page = await session.openSite(await sandbox.localSite());
      if (interceptor) await page.evaluate(`${bundle}; interceptors.${interceptor}()`);
      const devtools = await page.createCDPSession();
      await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
      const busyMs = async () =>
        1000 *
        ((await devtools.send("Performance.getMetrics")).metrics.find(({ name }) => name === "ThreadTime")?.value ?? 0);

      return async (reading: string, size: keyof typeof SIZES) => {
        const count = CALLS_PER_ROUND[size];
        scriptReplies(sandbox.webscrape, SIZES[size], count);
        await page.bringToFront();
        await devtools.send("HeapProfiler.collectGarbage");
        const before = await busyMs();
        const loop = `for (let call = 0; call < ${count}; call++) ${reading}`;
        await page.evaluate(`(async (request) => { ${loop} })(${JSON.stringify(account.request())})`);
        await sleep(SETTLE_MS);
        if (session === extended) sent += count;
        return ((await busyMs()) - before) / count;
      };
    }

    const [none, ours] = [await openPage(bare), await openPage(extended)];
    const [clone, msw] = [await openPage(bare, "cloneAndParse"), await openPage(bare, "msw")];
    const rows: Row[] = [];
    for (const [reader, reading] of Object.entries(READERS)) {
      for (const size of Object.keys(SIZES) as (keyof typeof SIZES)[]) {
        const withMsw = reader === "json()";
        const ms = await interleave(ROUNDS, {
          none: () => none(reading, size),
          ours: () => ours(reading, size),
          clone: () => clone(reading, size),
          msw: async () => (withMsw ? msw(reading, size) : Number.NaN),
        });
        const [oursMs, cloneMs, mswMs] = [added(ms.ours, ms.none), added(ms.clone, ms.none), added(ms.msw, ms.none)];
        rows.push({
          measure: `Chrome: page time added, ${reader}, ${size}`,
          ours: spread(oursMs),
          beside: `clone and parse: ${spread(cloneMs)}${withMsw ? `; msw: ${spread(mswMs)}` : ""}`,
          ...judge(reader, size, median(oursMs), median(cloneMs), median(mswMs)),
        });
      }
    }
    // A tap that read nothing would be fast too.
    const { spent } = await extended.extension.accountOf(account);
    if (spent.reported !== sent) throw new Error(`Only ${spent.reported} of ${sent} replies were read.`);
    return rows;
  });
