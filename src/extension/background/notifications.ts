import browser from "webextension-polyfill";
import type { Alert } from "../../core/engine/report/alerts";
import { routeHash } from "../../core/formats/report";

export const dashboardUrl = (hash: string) =>
  browser.runtime.getURL(`${browser.runtime.getManifest().options_ui?.page}${hash}`);

export const openDashboard = (hash: string) => browser.tabs.create({ url: dashboardUrl(hash) });

/** Firefox has no such question, so there only a refusal tells. */
const isDenied = async () => (await chrome.notifications.getPermissionLevel?.()) === "denied";

export class Notifications {
  #wasRefused = false;

  constructor() {
    // The id carries where a click leads, since the background may have slept in between.
    browser.notifications.onClicked.addListener(async (id) => {
      const { windowId } = await openDashboard(id.slice(id.indexOf("#")));
      if (windowId !== undefined) await browser.windows.update(windowId, { focused: true });
      await browser.notifications.clear(id);
    });
  }

  areBlocked = async () => this.#wasRefused || isDenied();

  /** A click leads to its incident, or else to its account. Gives false if it was not shown. */
  async alert({ title, message, accountId, incidentId }: Alert): Promise<boolean> {
    const hash = incidentId
      ? routeHash("throttles", { incident: incidentId })
      : routeHash("overview", { account: accountId });
    return !(await isDenied()) && this.show(title, message, hash);
  }

  /** Gives false if the browser refused. */
  async show(title: string, message: string, hash: string): Promise<boolean> {
    const options = { type: "basic", iconUrl: browser.runtime.getURL("icons/icon-128.png"), title, message } as const;
    try {
      await browser.notifications.create(`${crypto.randomUUID()}${hash}`, options);
      this.#wasRefused = false;
    } catch {
      this.#wasRefused = true;
    }
    return !this.#wasRefused;
  }

  async clearAll(): Promise<void> {
    const ids = Object.keys(await browser.notifications.getAll());
    await Promise.all(ids.map((id) => browser.notifications.clear(id)));
  }
}
