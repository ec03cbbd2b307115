import browser from "webextension-polyfill";
import { PAIRING_PAGE_HEADER } from "../../core/formats/relay";
import { routeHash } from "../../core/formats/report";
import { dashboardUrl, openDashboard } from "./notifications";

/** The relay's own page, on any port. Firefox matches a pattern against the fragment too, and Chrome does not. */
const HOME_PAGES = ["http://127.0.0.1/", "http://localhost/"].flatMap((page) => [page, `${page}#*`]);

/**
 * Leads a tab that opens a relay's link to the extension's own page, which asks. Nothing is sent or stored until the user
 * agrees there, so a page that imitates the relay gains nothing.
 */
export function offerPairingOnLink(): void {
  browser.webRequest.onCompleted.addListener(
    ({ url, tabId, responseHeaders = [] }) => {
      const isRelays = responseHeaders.some(({ name }) => name.toLowerCase() === PAIRING_PAGE_HEADER);
      if (!isRelays || !new URL(url).hash) return;
      const hash = routeHash("welcome", { pair: url });
      // A private window may show no page of the extension.
      browser.tabs.update(tabId, { url: dashboardUrl(hash) }).catch(() => openDashboard(hash));
    },
    { urls: HOME_PAGES, types: ["main_frame"] },
    ["responseHeaders"],
  );
}
