import type { Page } from "puppeteer-core";
import type { Extension } from "../sandbox/browser/extension";
import { waitFor } from "../sandbox/browser/wait-for";

// Each clock runs inside the browser, and stops once the frame that holds the result has been drawn.

const PATIENCE_MS = 240_000;
const PART_LENGTH = 2_000_000;

export const waitForText = (page: Page, selector: string, words: RegExp) =>
  waitFor(
    `${words} in ${selector}`,
    async () =>
      words.test(await page.evaluate((selector) => document.querySelector(selector)?.textContent ?? "", selector)),
    PATIENCE_MS,
  );

/** By the dashboard's own button, since a full history is too large for a message. */
export async function restoreByFile(extension: Extension, backup: string): Promise<void> {
  const page = await extension.openDashboard("#/settings?section=data");
  await waitForText(page, "#data", /Restore/);
  const parts = await page.evaluateHandle((): string[] => []);
  for (let start = 0; start < backup.length; start += PART_LENGTH) {
    await parts.evaluate((parts, part) => parts.push(part), backup.slice(start, start + PART_LENGTH));
  }
  await parts.evaluate((parts) => {
    const { items, files } = new DataTransfer();
    items.add(new File(parts, "backup.json"));
    Object.assign(document.querySelector("#data [type=file]") ?? {}, { files });
    document.querySelector("#data [type=file]")?.dispatchEvent(new Event("change"));
  });
  await waitForText(page, "#data :is(.notice, .failed)", /\w/);
  const failure = await page.evaluate(() => document.querySelector("#data .failed")?.textContent);
  if (failure) throw new Error(failure);
  await page.close();
}

/** From asking for a new tab until `selector` is in it. `opener` is another page of the extension. */
export const timeOpening = (opener: Page, path: string, selector: string) =>
  opener.evaluate(
    async (path, selector) => {
      // In a window of its own, or the opener would be hidden and its timers slowed.
      const frame = await chrome.windows.create({ url: "about:blank" });
      await new Promise((resolve) => setTimeout(resolve, 1_000));
      const url = chrome.runtime.getURL(`${path}?timed`);
      const start = performance.now();
      void chrome.tabs.create({ url, windowId: frame?.id });
      let view: Window | undefined;
      while (!view?.document.querySelector(selector)) {
        await new Promise((resolve) => setTimeout(resolve));
        view = chrome.extension.getViews().find(({ location }) => location.href === url);
      }
      await new Promise((resolve) => view.requestAnimationFrame(() => view.setTimeout(resolve)));
      const ms = performance.now() - start;
      await chrome.windows.remove(frame?.id ?? 0);
      return ms;
    },
    path,
    selector,
  );

/** From a new address until the text of `selector` is another. */
export const timeChange = (page: Page, hash: string, selector: string) =>
  page.evaluate(
    async (hash, selector) => {
      const before = document.querySelector(selector)?.textContent;
      const start = performance.now();
      location.replace(hash);
      do await new Promise(requestAnimationFrame);
      while ((document.querySelector(selector)?.textContent ?? before) === before);
      await new Promise((resolve) => setTimeout(resolve));
      return performance.now() - start;
    },
    hash,
    selector,
  );

/** The length of each of 300 frames. */
export const timeScrolling = (page: Page, stepPx: number) =>
  page.evaluate(async (stepPx) => {
    const framesMs: number[] = [];
    let last = await new Promise(requestAnimationFrame);
    while (framesMs.length < 300) {
      document.querySelector(".call-table")?.scrollBy(0, stepPx);
      const at = await new Promise(requestAnimationFrame);
      framesMs.push(at - last);
      last = at;
    }
    return framesMs;
  }, stepPx);
