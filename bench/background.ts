import { setTimeout as sleep } from "node:timers/promises";
import type { BrowserName } from "../sandbox/browser/find-browser";
import type { Session } from "../sandbox/browser/launch";
import { callInTurn } from "../sandbox/browser/page-calls";
import { sampleAccounts } from "../sandbox/sample-history";
import type { Sandbox } from "../sandbox/sandbox";
import { ACME_DEFINITION } from "../sandbox/simulators/acme";
import type { Message } from "../src/core/formats/messages";
import { restoreByFile } from "./dashboard-timers";
import { notificationDelay } from "./notification-delay";
import { interleave, median, type Row, spread } from "./rows";
import { backgroundProcess, fullBackup, onStage } from "./stage";

/** One round varies by more than the target allows. */
const ROUNDS = 25;
const CALLS_PER_ROUND = 200;
const SETTLE_MS = 1_000;

async function unrelatedSite(session: Session): Promise<Row> {
  const { extension } = session;
  for (const { id } of (await extension.report()).presets)
    await extension.send({ type: "enable-provider", provider: id });
  await extension.send({ type: "add-provider", definition: ACME_DEFINITION });
  const blank = await extension.blankPage();
  // Firefox's background starts once more after such a change.
  for (const _ of [1, 2]) {
    await extension.report();
    await sleep(SETTLE_MS);
    await extension.stopBackground();
  }
  let [scripts, wakeUps] = [0, 0];
  for (let visit = 0; visit < 10; visit++) {
    const page = await session.openSite(`https://news-${visit}.test/`);
    await page.evaluate("Promise.all(Array.from({ length: 20 }, (_, story) => fetch('/' + story))).then(() => {})");
    if (await page.evaluate('Symbol.for("quota-watch:bodies") in window')) scripts++;
    await page.close();
    wakeUps += (await blank.evaluate(
      'chrome.runtime.getContexts({ contextTypes: ["BACKGROUND"] }).then(({ length }) => length)',
    )) as number;
  }
  const ours = `${scripts} scripts, ${wakeUps} wake-ups`;
  return {
    measure: "10 sites that call no API, with presets and a definition on",
    ours,
    beside: "",
    target: "none",
    met: scripts + wakeUps === 0,
  };
}

/** CPU time of the extension's process, for calls on an account that the history belongs to. */
async function timePerCall(sessions: Record<"empty" | "full", Session>, sandbox: Sandbox): Promise<Row> {
  const { key } = sampleAccounts(Date.now())[1];
  async function timerFor(session: Session) {
    const page = await session.openSite(await sandbox.localSite());
    const { cpuMs } = backgroundProcess(session);
    let balance = 1_000_000;
    return async () => {
      const account = sandbox.webscrape.createAccount({ key, balance });
      const before = cpuMs();
      await callInTurn(page, Array(CALLS_PER_ROUND).fill(account.request()));
      await sleep(SETTLE_MS);
      balance = account.balance;
      return (cpuMs() - before) / CALLS_PER_ROUND;
    };
  }
  const timers = { empty: await timerFor(sessions.empty), full: await timerFor(sessions.full) };
  // The first rounds are the compiler's, and the collector's after the restore.
  await interleave(2, timers);
  const ms = await interleave(ROUNDS, timers);
  const ratio = median(ms.full) / median(ms.empty);
  return {
    measure: "background time per call, full history",
    ours: `${spread(ms.full)}, ${ratio.toFixed(2)} times`,
    beside: `empty history: ${spread(ms.empty)}`,
    target: "1.2 times",
    met: ratio <= 1.2,
  };
}

/** Each from its message until the reply, by when the report is made and all is written. */
async function corrections({ extension }: Session, sandbox: Sandbox): Promise<Row[]> {
  const [scout, webscrape] = await Promise.all(
    sampleAccounts(Date.now()).map((account) => extension.accountOf(account)),
  );
  const { key } = sandbox.webscrape.createAccount({ balance: webscrape.remaining.credits });
  const { account: newAccount } = await extension.send({ type: "track", provider: "webscrape", key });
  const ms: Record<string, number[]> = {};
  async function time(measure: string, message: Message) {
    const start = performance.now();
    await extension.send(message);
    ms[measure] = [...(ms[measure] ?? []), performance.now() - start];
  }
  for (let round = 0; round < 7; round++) {
    await time("type a balance", { type: "set-balance", account: scout.id, credits: 100 });
    const [{ id: balance }] = (await extension.report()).accounts.flatMap(({ typedBalances }) => typedBalances);
    await time("remove it", { type: "remove-balance", account: scout.id, balance });
    await time("merge", { type: "merge", account: webscrape.id, into: newAccount });
    await time("undo the merge", { type: "undo-merge", keyId: webscrape.id });
  }
  return Object.entries(ms).map(([name, each]) => ({
    measure: `${name}, full history`,
    ours: spread(each),
    beside: "",
    target: "under 1 s",
    met: median(each) < 1_000,
  }));
}

export const benchBackground = (name: BrowserName) =>
  onStage(async ({ sandbox, withExtension }) => {
    const sessions = { empty: await withExtension(name), full: await withExtension(name) };
    await restoreByFile(sessions.full.extension, await fullBackup());
    return [
      await timePerCall(sessions, sandbox),
      ...(await corrections(sessions.full, sandbox)),
      ...(await notificationDelay(sessions.full, sandbox)),
      await unrelatedSite(sessions.empty),
    ];
  });
