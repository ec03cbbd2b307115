import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Page } from "puppeteer-core";
import type { BrowserName } from "../sandbox/browser/find-browser";
import { launch, launchPlain, type PlainSession, type Session } from "../sandbox/browser/launch";
import { FULL_HISTORY, sampleBackup } from "../sandbox/sample-history";
import { type Sandbox, startSandbox } from "../sandbox/sandbox";

const FULL_BACKUP = join(import.meta.dirname, "../out/full-backup.json");
const FRESH_MS = 2 * 3_600_000;

/** Making one takes a while, so it is kept for the next runs. */
export async function fullBackup(): Promise<string> {
  if (Date.now() - (statSync(FULL_BACKUP, { throwIfNoEntry: false })?.mtimeMs ?? 0) > FRESH_MS) {
    mkdirSync(dirname(FULL_BACKUP), { recursive: true });
    writeFileSync(FULL_BACKUP, await sampleBackup(Date.now(), FULL_HISTORY));
  }
  return readFileSync(FULL_BACKUP, "utf8");
}

export interface Stage {
  sandbox: Sandbox;
  withExtension(name: BrowserName): Promise<Session>;
  plain(name: BrowserName): Promise<PlainSession>;
}

/** Closes the sandbox and every browser afterwards. */
export async function onStage<Result>(play: (stage: Stage) => Promise<Result>): Promise<Result> {
  const sandbox = await startSandbox();
  const sessions: PlainSession[] = [];
  try {
    return await play({
      sandbox,
      async withExtension(name) {
        const session = await launch(name, sandbox);
        sessions.push(session);
        // The welcome page would keep waking the background.
        await session.extension.send({ type: "refresh" });
        const kept = await session.extension.blankPage();
        for (const page of await session.browser.pages()) if (page !== kept) await page.close();
        return session;
      },
      async plain(name) {
        const session = await launchPlain(name, sandbox);
        sessions.push(session);
        return session;
      },
    });
  } finally {
    for (const session of sessions) await session.close();
    await sandbox.close();
  }
}

/** The CPU time of a page's main thread, which is found as the one that a busy loop in the page occupies. Linux only. */
export async function mainThreadOf({ browser }: PlainSession, page: Page): Promise<() => number> {
  const pids =
    execFileSync("ps", ["-o", "pid=", "-g", String(browser.process()?.pid)])
      .toString()
      .match(/\d+/g) ?? [];
  const cpuMsOf = (pid: string) => Number.parseInt(readFileSync(`/proc/${pid}/schedstat`, "utf8"), 10) / 1e6;
  const whileRunning = (pid: string) => (existsSync(`/proc/${pid}`) ? cpuMsOf(pid) : 0);
  const before = pids.map(whileRunning);
  await page.evaluate("for (const end = Date.now() + 1500; Date.now() < end; );");
  const rises = pids.map((pid, index) => whileRunning(pid) - (before[index] ?? 0));
  const pid = pids[rises.indexOf(Math.max(...rises))] ?? "";
  return () => cpuMsOf(pid);
}

/** The operating system's account of the process that runs the background. Linux only. */
export function backgroundProcess({ browser }: Session) {
  const listing = execFileSync("ps", ["-ww", "-o", "pid,comm,args", "-g", String(browser.process()?.pid)]);
  const pid = /^\s*(\d+) .*(?:WebExtensions|--extension-process)/m.exec(listing.toString())?.[1];
  const read = (file: string) => readFileSync(`/proc/${pid}/${file}`, "utf8");
  return {
    cpuMs() {
      const [user = 0, system = 0] = read("stat").split(") ")[1]?.split(" ").slice(11, 13).map(Number) ?? [];
      return (user + system) * 10;
    },
    peakMemoryMb: () => Number(/VmHWM:\s*(\d+)/.exec(read("status"))?.[1]) / 1024,
  };
}
