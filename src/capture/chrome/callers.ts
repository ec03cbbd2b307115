import browser from "webextension-polyfill";
import type { Caller, RequestEvent } from "../browser-capture";

/** Chrome's events do not say whether a window is private, so where one could be, the tab is asked. */
export function callerFinder(): (event: RequestEvent) => Promise<Caller> {
  const seesPrivateWindows = browser.extension.isAllowedIncognitoAccess();
  return async ({ initiator, tabId }) => {
    const url = URL.parse(initiator ?? "") ?? undefined;
    const mayBePrivate = await seesPrivateWindows;
    const tab = (mayBePrivate || !url) && tabId >= 0 ? await browser.tabs.get(tabId).catch(() => {}) : undefined;
    return {
      // A sandboxed frame has no origin of its own.
      url: url ?? (tab?.url?.startsWith("http") ? new URL(tab.url) : undefined),
      isPrivate: tab?.incognito ?? mayBePrivate,
      cookieStore: tab?.incognito ? "private" : "default",
    };
  };
}
