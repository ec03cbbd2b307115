import { setTimeout as sleep } from "node:timers/promises";
import type { BrowserName } from "../sandbox/browser/find-browser";
import type { Session } from "../sandbox/browser/launch";
import { restoreByFile, timeChange, timeOpening, timeScrolling, waitForText } from "./dashboard-timers";
import { interleave, median, type Row, spread } from "./rows";
import { fullBackup, onStage } from "./stage";

const OPENINGS = 21;
const CHANGE_ROUNDS = 5;
const CHANGE_TARGET_MS = 100;
/** A frame at 60 Hz that was not dropped. */
const SMOOTH_FRAME_MS = 25;
const SETTLE_MS = 500;

/** Alternates the page with an empty one, with the background asleep before each. */
async function opening({ extension }: Session, measure: string, path: string, figures: string, times: number) {
  const time = async (path: string, selector: string) => {
    await extension.report();
    await extension.stopBackground();
    await sleep(SETTLE_MS);
    return timeOpening(await extension.blankPage(), path, selector);
  };
  const { emptyMs, oursMs } = await interleave(OPENINGS, {
    emptyMs: () => time("blank.html", "body"),
    oursMs: () => time(path, figures),
  });
  const ratio = median(oursMs) / median(emptyMs);
  const ours = `${spread(oursMs)}, ${ratio.toFixed(2)} times`;
  return { measure, ours, beside: `empty page: ${spread(emptyMs)}`, target: `${times} times`, met: ratio <= times };
}

const WHOLE_LOG = /^[\d,]+ calls?[,:] .+ credits?$/;

/** Each view's changes go round in a circle. `shows` holds figures that each of them alters. */
const VIEWS = [
  {
    view: "overview",
    shows: ".totals",
    ready: /credits/i,
    changes: ["range=7d", "range=year", "range=yesterday", "range=last-month", "range=30d"],
  },
  {
    view: "throttles",
    shows: ".incidents",
    ready: /refused/,
    changes: ["range=yesterday", "range=7d", "range=30d"],
  },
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
      measure: `dashboard, slowest change of range or filter in ${view}`,
      ours: `${spread(slowestMs)} for ${slowest}`,
      beside: `all changes: ${spread([...timesMs.values()].flat())}`,
      target: `under ${CHANGE_TARGET_MS} ms`,
      met: median(slowestMs) < CHANGE_TARGET_MS,
    });
  }
  const [stillMs, scrollingMs] = [await timeScrolling(page, 0), await timeScrolling(page, 120)];
  const smoothShare = scrollingMs.filter((ms) => ms < SMOOTH_FRAME_MS).length / scrollingMs.length;
  rows.push({
    measure: "dashboard, a frame while the log scrolls 120 px in each",
    ours: `${spread(scrollingMs)}, ${(100 * smoothShare).toFixed(0)}% on time`,
    beside: `at rest: ${spread(stillMs)}`,
    target: "95% on time at 60 Hz",
    met: smoothShare >= 0.95,
  });
  await page.close();
  return rows;
}

/** With 100,000 calls and 400 days of totals. */
export const benchDashboard = (name: BrowserName) =>
  onStage(async ({ withExtension }) => {
    const session = await withExtension(name);
    await restoreByFile(session.extension, await fullBackup());
    const { action, options_ui } = session.extension.manifest;
    return [
      await opening(session, "popup, open to figures", action.default_popup, ".figure", 1.5),
      await opening(session, "dashboard, open to the totals and charts", options_ui.page, ".totals", 2.5),
      ...(await interaction(session)),
    ];
  });
