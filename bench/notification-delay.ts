import { setTimeout as sleep } from "node:timers/promises";
import type { Session } from "../sandbox/browser/launch";
import { call } from "../sandbox/browser/page-calls";
import type { Sandbox } from "../sandbox/sandbox";
import { APIS, type ApiRequest } from "../sandbox/simulators/apis";
import { cleanUp, startRelay } from "../tests/command/support/relay-process";
import { interleave, median, type Row, spread } from "./rows";

const SETTLE_MS = 1_000;

const WAIT_FOR_NOTIFICATION = `(async () => {
  while (Object.keys(await chrome.notifications.getAll()).length === 0) await new Promise((go) => setTimeout(go, 5));
  return Date.now();
})()`;

const rowsOf = (ms: Record<string, number[]>, targetMs: number): Row[] =>
  Object.entries(ms).map(([state, delaysMs]) => ({
    measure: `refusal to notification, ${state}`,
    ours: spread(delaysMs),
    beside: "",
    target: `under ${targetMs.toLocaleString("en")} ms`,
    met: median(delaysMs) < targetMs,
  }));

/** From the provider's refusal until the browser lists the notification. */
export async function notificationDelay(session: Session, sandbox: Sandbox): Promise<Row[]> {
  const { extension } = session;
  const [page, blank] = [await session.openSite(await sandbox.localSite()), await extension.blankPage()];
  const time =
    (send: (request: ApiRequest) => Promise<unknown>, { cors = true, isAsleep = false } = {}) =>
    async () => {
      await extension.forgetNotifications();
      await sleep(SETTLE_MS);
      if (isAsleep) await extension.stopBackground();
      await blank.bringToFront();
      const shownAt = blank.evaluate(WAIT_FOR_NOTIFICATION) as Promise<number>;
      sandbox.serpex.script({ status: 429, json: { error: "Slow down", limit: 5, retryAfterMs: 500 }, cors });
      await send(sandbox.serpex.createAccount().request());
      return (await shownAt) - (sandbox.serpex.requests.at(-1)?.at ?? Number.NaN);
    };

  const fromPage = (request: ApiRequest) => call(page, request);
  const pagesMs = await interleave(9, {
    "background awake": time(fromPage),
    "background asleep": time(fromPage, { isAsleep: true }),
    "body unreadable": time(fromPage, { cors: false }),
  });
  try {
    const { link, origin } = await startRelay(sandbox.origins);
    await extension.send({ type: "pair", link });
    const fromScript = (request: ApiRequest) =>
      fetch(request.url.replace(APIS.serpex.origin, `${origin}/serpex`), request);
    return [
      ...rowsOf(pagesMs, 500),
      ...rowsOf(await interleave(9, { "by relay, calls flowing": time(fromScript) }), 2_000),
      ...rowsOf(await interleave(2, { "by relay, from idle": time(fromScript, { isAsleep: true }) }), 35_000),
    ];
  } finally {
    await cleanUp();
  }
}
