import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { BROWSER_NAMES, type BrowserName } from "../sandbox/browser/find-browser";
import { launch, type Session } from "../sandbox/browser/launch";
import { FULL_HISTORY, sampleBackup } from "../sandbox/sample-history";
import { startSandbox } from "../sandbox/sandbox";
import { restoreByFile, timeChange, timeOpening, timeScrolling, waitForText } from "./dashboard-timers";
import type { Row } from "./relay";

const OPENINGS = 11;
const CHANGE_ROUNDS = 5;
const CHANGE_TARGET_MS = 100;
/** A frame at 60 Hz that was not dropped. */
const SMOOTH_FRAME_MS = 25;
const SETTLE_MS = 500;

const quantile = (values: number[], share: number) =>
  values.toSorted((a, b) => a - b)[Math.floor(values.length * share)] ?? Number.NaN;
const median = (ms: number[]) => quantile(ms, 0.5);
const spread = (ms: number[]) =>
  `${median(ms).toFixed(0)} ms (${quantile(ms, 0.25).toFixed(0)} to ${quantile(ms, 0.75).toFixed(0)})`;

/** Alternates the page with an empty one, with the background asleep before each. The first round is not counted. */
async function opening({ extension }: Session, measure: string, path: string, figures: string, times: number) {
  const [emptyMs, oursMs]: [number[], number[]] = [[], []];
  const time = async (path: string, selector: string) => {
    await extension.report();
    await extension.stopBackground();
    await sleep(SETTLE_MS);
    return timeOpening(await extension.blankPage(), path, selector);
  };
  for (let round = -1; round < OPENINGS; round++) {
    const [empty, ours] = [await time("blank.html", "body"), await time(path, figures)];
    if (round < 0) continue;
    emptyMs.push(empty);
    oursMs.push(ours);
  }
  const ratio = median(oursMs) / median(emptyMs);
  const ours = `${spread(oursMs)}, ${ratio.toFixed(2)} times`;
  return { measure, ours, beside: `empty page: ${spread(emptyMs)}`, target: `${times} times`, met: ratio <= times };
}

const WHOLE_LOG = /^[\d,]+ calls?, [\d,.]+ credits?$/;

/** Each view's changes go round in a circle. `shows` holds figures that each of them alters. */
const VIEWS = [
  {
    view: "overview",
    shows: ".tiles",
    ready: /Credits/,
    changes: ["range=7d", "range=year", "range=yesterday", "range=last-month", "range=30d"],
  },
  { view: "throttles", shows: ".checks", ready: /retries/, changes: ["range=yesterday", "range=7d", "range=30d"] },
  {
    view: "calls",
    shows: ".panel h2",
    ready: WHOLE_LOG,
    changes: ["range=7d", "outcome=failed", "outcome=early", "q=shop+smart", "site=rank-check", "range=30d"],
  },
];

async function interaction({ extension }: Session): Promise<Row[]> {
  const rows: Row[] = [];
  const page = await extension.openDashboard("#/status");
  await page.bringToFront();
  for (const { view, shows, ready, changes } of VIEWS) {
    await page.evaluate((hash) => location.assign(hash), `#/${view}`);
    await waitForText(page, shows, ready);
    const timesMs = new Map(changes.map((change): [string, number[]] => [change, []]));
    for (let round = 0; round < CHANGE_ROUNDS; round++) {
      for (const [change, ms] of timesMs) {
        await sleep(SETTLE_MS);
        ms.push(await timeChange(page, `#/${view}?${change}`, shows));
      }
    }
    const [slowest = "", slowestMs = []] = [...timesMs].sort((a, b) => median(b[1]) - median(a[1]))[0] ?? [];
    rows.push({
      measure: `Dashboard: slowest change of range or filter in ${view}`,
      ours: `${spread(slowestMs)} for ${slowest}`,
      beside: `all changes: ${spread([...timesMs.values()].flat())}`,
      target: `under ${CHANGE_TARGET_MS} ms`,
      met: median(slowestMs) < CHANGE_TARGET_MS,
    });
  }
  const [stillMs, scrollingMs] = [await timeScrolling(page, 0), await timeScrolling(page, 120)];
  const smoothShare = scrollingMs.filter((ms) => ms < SMOOTH_FRAME_MS).length / scrollingMs.length;
  rows.push({
    measure: "Dashboard: a frame while the log scrolls 120 px in each",
    ours: `${spread(scrollingMs)}, ${(100 * smoothShare).toFixed(0)}% on time`,
    beside: `at rest: ${spread(stillMs)}`,
    target: "95% on time at 60 Hz",
    met: smoothShare >= 0.95,
  });
  await page.close();
  return rows;
}

export async function benchIn(session: Session): Promise<Row[]> {
  const { action, options_ui } = session.extension.manifest;
  // The welcome page would keep waking the background.
  const opener = await session.extension.blankPage();
  for (const page of await session.browser.pages()) if (page !== opener) await page.close();
  return [
    await opening(session, "Popup: open to figures", action.default_popup, ".figure", 1.5),
    await opening(session, "Dashboard: open to the accounts' figures", options_ui.page, ".figure", 3),
    await opening(session, "Dashboard: open to the totals and charts", options_ui.page, ".tiles", 3),
    ...(await interaction(session)),
  ];
}

/** With 100,000 calls and 400 days of totals. Times are medians, with the middle half in brackets. */
export async function benchDashboard(browsers: readonly BrowserName[] = BROWSER_NAMES): Promise<Row[]> {
  const backup = await sampleBackup(Date.now(), FULL_HISTORY);
  const sandbox = await startSandbox();
  const rows: Row[] = [];
  try {
    for (const name of browsers) {
      const session = await launch(name, sandbox);
      try {
        await restoreByFile(session.extension, backup);
        for (const row of await benchIn(session)) rows.push({ ...row, measure: `${row.measure} (${name})` });
      } finally {
        await session.close();
      }
    }
  } finally {
    await sandbox.close();
  }
  return rows;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) console.table(await benchDashboard());
