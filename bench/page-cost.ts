import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { build, type Rolldown } from "vite";
import type { BrowserName } from "../sandbox/browser/find-browser";
import type { PlainSession } from "../sandbox/browser/launch";
import { SIZES, scriptReplies } from "./replies";
import { added, interleave, median, type Row, spread } from "./rows";
import { mainThreadOf, onStage } from "./stage";

const ROUNDS = 9;
const CALLS_PER_ROUND = { "2 kB": 100, "200 kB": 50, "5 MB": 5 };
/** Long enough for the last body to be read and passed on. */
const SETTLE_MS = 300;
/** Of large replies that overlap, about one in 300 breaks off between the sandbox and Firefox, with or without the extension. */
const MOST_BROKEN = 3;

/** It gets no script, so its page pays only for the browser's own `webRequest`. */
const IGNORED_SITE = "ignored.test";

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

/** The share of the peer's cost that ours may be. */
function targetOf(reader: string, size: string): { share: number; peer: "msw" | "clone" | "better" } | undefined {
  if (size === "2 kB") return reader === "json()" ? { share: 1 / 2, peer: "msw" } : undefined;
  return { share: size === "200 kB" ? 1 / 4 : 1 / 20, peer: reader === "json()" ? "better" : "clone" };
}

/** The CPU time of a page's main thread for each call, less that of a page with no interceptor and no extension. */
export const benchPageCost = (name: BrowserName) =>
  onStage(async ({ sandbox, plain, withExtension }) => {
    const [bare, extended, bundle] = [await plain(name), await withExtension(name), await bundleInterceptors()];
    const account = sandbox.webscrape.createAccount();
    let sent = 0;

    async function openPage(session: PlainSession, site: string, interceptor?: string) {
      // A site of its own gives it a process of its own.
      const page = await session.openSite(`https://${site}/`);
      if (interceptor) await page.evaluate(`${bundle}; interceptors.${interceptor}()`);
      // A site gets the tap with its first call, which a reply with no delay can outrun. That call is another account's.
      const first = JSON.stringify(sandbox.webscrape.createAccount().request());
      await page.evaluate(`(async (request) => { ${READERS["json()"]} })(${first})`);
      const busyMs = await mainThreadOf(session, page);

      return async (reading: string, size: keyof typeof SIZES) => {
        const count = CALLS_PER_ROUND[size];
        scriptReplies(sandbox.webscrape, SIZES[size], count);
        await page.bringToFront();
        await sleep(SETTLE_MS);
        const before = busyMs();
        const loop = `for (let call = 0; call < ${count}; call++) ${reading}`;
        await page.evaluate(`(async (request) => { ${loop} })(${JSON.stringify(account.request())})`);
        await sleep(SETTLE_MS);
        if (session === extended && site !== IGNORED_SITE) sent += count;
        return (busyMs() - before) / count;
      };
    }

    await extended.extension.send({ type: "ignore-site", site: IGNORED_SITE, ignored: true });
    const [none, ours] = [await openPage(bare, "shop.test"), await openPage(extended, "shop.test")];
    const [clone, msw] = [await openPage(bare, "clone.test", "cloneAndParse"), await openPage(bare, "msw.test", "msw")];
    const floor = await openPage(extended, IGNORED_SITE);
    const rows: Row[] = [];
    for (const [reader, reading] of Object.entries(READERS)) {
      for (const size of Object.keys(SIZES) as (keyof typeof SIZES)[]) {
        const target = targetOf(reader, size);
        if (!target) continue;
        const withMsw = reader === "json()";
        const withFloor = size === "2 kB";
        const ms = await interleave(ROUNDS, {
          none: () => none(reading, size),
          ours: () => ours(reading, size),
          clone: () => clone(reading, size),
          msw: async () => (withMsw ? msw(reading, size) : Number.NaN),
          floor: async () => (withFloor ? floor(reading, size) : Number.NaN),
        });
        const [oursMs, cloneMs, mswMs] = [added(ms.ours, ms.none), added(ms.clone, ms.none), added(ms.msw, ms.none)];
        const peers = { clone: median(cloneMs), msw: median(mswMs), better: Math.min(median(cloneMs), median(mswMs)) };
        rows.push({
          measure: `page time added, ${reader}, ${size}`,
          ours: spread(oursMs),
          beside: `clone and parse: ${spread(cloneMs)}${withMsw ? `; msw: ${spread(mswMs)}` : ""}${withFloor ? `; webRequest alone: ${spread(added(ms.floor, ms.none))}` : ""}; no extension: ${spread(ms.none)}`,
          target: `1/${1 / target.share} of ${target.peer}`,
          met: median(oursMs) <= peers[target.peer] * target.share,
        });
      }
    }
    // A tap that read nothing would be fast too.
    const { spent } = await extended.extension.accountOf(account);
    if (spent.reported < sent - MOST_BROKEN) throw new Error(`Only ${spent.reported} of ${sent} replies were read.`);
    return rows;
  });
