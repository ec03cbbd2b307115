import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { CallRecorder } from "../../src/extension/capture/call-recorder";
import { PATIENCE_MS } from "../../src/extension/capture/request-steps";
import { Host, WEBSCRAPE } from "../core/support/host";

const CALLER = { url: new URL("https://shop.test"), isPrivate: false, cookieStore: "default" };
const BROWSER = { callerOf: () => CALLER, originOf: () => CALLER.url.origin };

const ordersOf = (names) =>
  names.length < 2
    ? [names]
    : names.flatMap((first) => ordersOf(names.filter((name) => name !== first)).map((rest) => [first, ...rest]));

/** The accounts after one stealth scrape's events have come in this order, each dealt with before the next. */
async function accountsAfter(names, waitMs = 0) {
  const host = await Host.open();
  let queue = Promise.resolve();
  const changeLater = (task) => (queue = queue.then(() => task(host.engine)));
  const noBudgets = { seen() {}, forget() {}, recorded() {} };
  const recorder = new CallRecorder({ runId: "run", changeLater }, BROWSER, undefined, noBudgets);
  const event = { requestId: "1", method: "POST", url: "https://api.webscrape.ai/v1/scrape", timeStamp: host.now };
  const events = {
    begun: () => recorder.begun(event, new TextEncoder().encode('{"stealth":true}')),
    sent: () => recorder.sent(event, [{ name: "x-api-key", value: WEBSCRAPE.key }]),
    answered: () => recorder.answered({ ...event, statusCode: 200 }),
    cached: () => recorder.servedFromCache(event),
    aborted: () => recorder.failed(event, "cancelled"),
    offline: () => recorder.failed(event, "never-sent"),
  };
  for (const name of names) {
    events[name]();
    await queue;
    await host.reports();
  }
  vi.advanceTimersByTime(waitMs);
  await queue;
  return (await host.reports()).filter(({ calls }) => calls > 0);
}

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

test.each([
  [["begun", "sent", "answered"], [{ keyHints: ["bbbb"], calls: 1, spent: { estimated: 3 } }]],
  [["begun", "sent", "answered", "aborted"], [{ keyHints: ["bbbb"], calls: 1, spent: { estimated: 3 } }]],
  [["begun", "sent", "aborted"], [{ unpricedCalls: 1, pressure: { inFlight: { used: 0 } } }]],
  [["begun", "sent", "answered", "cached"], []],
  [["begun", "sent", "offline"], []],
])("%j gives the same in any order", async (names, accounts) => {
  for (const order of ordersOf(names)) expect(await accountsAfter(order), order.join()).toMatchObject(accounts);
});

test.each([
  [["sent", "answered"], { kind: "key" }],
  [["answered"], { kind: "other" }],
])("%j alone still counts, after a wait", async (names, account) => {
  expect(await accountsAfter(names, PATIENCE_MS)).toMatchObject([{ ...account, calls: 1 }]);
});
