import browser from "webextension-polyfill";
import type { BrowserKind, RequestEvent } from "./request-events";

export function chromeKind(): BrowserKind {
  const seesPrivateWindows = browser.extension.isAllowedIncognitoAccess();
  return {
    // Without `extraHeaders`, a refusal that has no CORS headers is never seen.
    headerOptions: ["responseHeaders", "extraHeaders"],
    originOf: ({ initiator }) => initiator,
    frameOf: ({ documentId }) => (documentId ? { documentIds: [documentId] } : undefined),
    // Chrome's events do not say whether a window is private, so where one could be, the tab is asked.
    async callerOf({ initiator, tabId, frameId }) {
      const url = URL.parse(initiator ?? "") ?? undefined;
      const mayBePrivate = await seesPrivateWindows;
      const tab = (mayBePrivate || !url) && tabId >= 0 ? await browser.tabs.get(tabId).catch(() => {}) : undefined;
      return {
        // A sandboxed frame has no origin of its own.
        url: url ?? (tab?.url?.startsWith("http") ? new URL(tab.url) : undefined),
        // Chrome hides the address of a tab that shows no site.
        isLocalFile: initiator === "null" && frameId === 0 && tab !== undefined && !tab.url?.startsWith("http"),
        isPrivate: tab?.incognito ?? mayBePrivate,
        cookieStore: tab?.incognito ? "private" : "default",
      };
    },
  };
}

/**
 * Firefox wakes the background only for the listeners that it had as it last started. So after a change, the background
 * is started once more as soon as it has been put to sleep.
 */
function firefoxBases(): BrowserKind["basesAtStart"] {
  const RESTART_MS = 30;
  let hasChanged = false;
  browser.runtime.onSuspend.addListener(() => {
    if (hasChanged) browser.alarms.create("restart", { when: Date.now() + RESTART_MS });
  });
  return {
    read: () => localStorage.getItem("bases")?.match(/\S+/g) ?? [],
    write(bases) {
      hasChanged = true;
      localStorage.setItem("bases", bases.join(" "));
    },
  };
}

export function firefoxKind(): BrowserKind {
  // By way of the origin, which also finds the site behind a `blob:` URL. A sandboxed frame's request names none.
  const originOf = ({ originUrl }: RequestEvent) => URL.parse(originUrl ?? "")?.origin ?? "null";
  return {
    headerOptions: ["responseHeaders"],
    basesAtStart: firefoxBases(),
    originOf,
    frameOf: ({ frameId }) => ({ frameIds: [frameId] }),
    callerOf: (event) => ({
      url: URL.parse(originOf(event)) ?? undefined,
      isPrivate: false,
      cookieStore: (event.cookieStoreId ?? "default").replace("firefox-", ""),
    }),
  };
}
