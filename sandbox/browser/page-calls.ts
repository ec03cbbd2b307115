import type { Frame, Page } from "puppeteer-core";
import type { ApiRequest } from "../simulators/apis";

type Caller = Page | Frame;
type Sent = ApiRequest & RequestInit;

/** Sends the requests with `fetch`, `lanes` at a time, and reads each reply. A status of 0 is a failed `fetch`. */
async function fetchAll(page: Caller, requests: Sent[], lanes: number) {
  const results = await page.evaluate(
    async (list, lanes) => {
      const queue = (JSON.parse(list) as Sent[]).entries();
      const results: { status: number; text: string }[] = [];
      const running = Array.from({ length: lanes }, async () => {
        for (const [index, request] of queue) {
          results[index] = await fetch(request.url, request)
            .then(async (response) => ({ status: response.status, text: await response.text() }))
            .catch((error) => ({ status: 0, text: String(error) }));
        }
      });
      await Promise.all(running);
      return JSON.stringify(results);
    },
    JSON.stringify(requests),
    lanes,
  );
  return (JSON.parse(results) as { status: number; text: string }[]).map(({ status, text }) => ({
    status,
    text,
    get json() {
      return JSON.parse(text);
    },
  }));
}

export async function call(page: Caller, request: Sent) {
  const [result] = await fetchAll(page, [request], 1);
  if (!result) throw new Error(`The page gave no result for ${request.url}.`);
  return result;
}

export const callInTurn = (page: Caller, requests: Sent[]) => fetchAll(page, requests, 1);

export const callAtOnce = (page: Caller, requests: Sent[], lanes = requests.length) => fetchAll(page, requests, lanes);

/** Sends a request without waiting for its reply. */
export const startCall = (page: Caller, request: Sent) =>
  page.evaluate((request) => {
    fetch(request.url, request)
      .then((response) => response.text())
      .catch(() => {});
  }, request);

/** Gives a list that grows with the page's console messages and uncaught errors. */
export function watchConsole(page: Page): string[] {
  const lines: string[] = [];
  page.on("console", (message) => lines.push(message.text()));
  page.on("pageerror", (error) => lines.push(String(error)));
  return lines;
}
