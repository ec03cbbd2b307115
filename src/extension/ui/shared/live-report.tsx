import { type ComponentType, render } from "preact";
import { type Report, SAVED_REPORT_KEY } from "../../../core/formats/report";
import { messageOf } from "../../../core/utilities/errors";
import { DAY_MS, quarterOf, SECOND_MS } from "../../../core/utilities/time";
import { formatCredits, formatDay } from "../../../core/words/units";
import { Providers } from "./providers";
import { send } from "./send";

export interface Live {
  report: Report | undefined;
  /** Why the report could not be brought up to date. */
  failure: string | undefined;
  now: number;
}

/** Of `storage.local`, with the saved report among its keys. */
type Reading = Promise<Record<string, unknown>>;

/** Waking the background is heavy, and would hold up the drawing of the saved report. */
const HEAD_START_MS = 400;

let report: Report | undefined;
let failure: string | undefined;
let redraw = () => {};
let askedAt = 0;

/**
 * The background saves a new report after each change, so a page asks only for what time alone alters: pressure, and
 * days and months, which turn on a quarter hour. Otherwise an open page would keep the background awake.
 */
function mayBeOutdated(): boolean {
  const isUnderPressure = report?.accounts.some(({ pressure }) => Object.values(pressure).some(({ used }) => used > 0));
  return isUnderPressure || failure !== undefined || quarterOf(askedAt) !== quarterOf(Date.now());
}

export async function refreshReport(): Promise<void> {
  askedAt = Date.now();
  try {
    report = await send({ type: "report" });
    failure = undefined;
  } catch (error) {
    failure = messageOf(error);
  }
  redraw();
}

/** Draws the saved report first, which does not wait for the background to wake; then each newer one, and each second. */
async function followReport(draw: (live: Live) => void, pollEverySeconds: number, reading: Reading): Promise<void> {
  redraw = () => draw({ report, failure, now: Date.now() });
  const showSaved = (saved: unknown) => {
    if (!saved) return;
    report = saved as Report;
    redraw();
  };
  try {
    // The first use loads the locale's data, which can be done while the report is on its way.
    formatCredits(1);
    formatDay(Date.now() + 2 * DAY_MS, Date.now());
    showSaved((await reading)[SAVED_REPORT_KEY]);
  } catch {
    // An unreadable copy is of no use, and the background's own report comes next.
    report = undefined;
  }
  chrome.storage.local.onChanged.addListener((changes) => showSaved(changes[SAVED_REPORT_KEY]?.newValue));

  let asking: Promise<void> | undefined;
  const poll = () => {
    asking ??= refreshReport().finally(() => {
      asking = undefined;
    });
  };
  let seconds = 0;
  setInterval(() => {
    if (document.hidden) return;
    seconds++;
    if (seconds % pollEverySeconds === 0 && mayBeOutdated()) poll();
    redraw();
  }, SECOND_MS);
  document.addEventListener("visibilitychange", () => document.hidden || poll());
  if (report) await new Promise((resolve) => setTimeout(resolve, HEAD_START_MS));
  poll();
  await asking;
}

/** Draws a page, and again with each new report. */
export const renderLive = (
  Page: ComponentType<Live>,
  pollEverySeconds: number,
  reading: Reading = chrome.storage.local.get(SAVED_REPORT_KEY),
) =>
  followReport(
    (live) =>
      render(
        <Providers.Provider value={live.report?.providers ?? []}>
          <Page {...live} />
        </Providers.Provider>,
        document.body,
      ),
    pollEverySeconds,
    reading,
  );
