import type { Page } from "puppeteer-core";
import type { Failure, Message, ReplyTo } from "../../src/core/formats/messages";
import type { Report } from "../../src/core/formats/report";
import type { Driver } from "./driver";
import type { Manifest } from "./manifest";
import { waitFor } from "./wait-for";

/** Chrome tells only the id of a notification that is shown; Firefox tells its words too. */
export interface ShownNotification {
  id: string;
  title?: string;
  message?: string;
}

const POPUP_VIEWPORT = { width: 380, height: 600 };

/** `getAll` lists only those still open, so the page also notes each one that comes or goes. */
const WATCH_NOTIFICATIONS = `
  window.shown = new Map();
  window.forgotten = new Set();
  window.noteShown = async (id) => {
    if (id && !shown.has(id)) shown.set(id, {});
    for (const [id, { title, message }] of Object.entries(await chrome.notifications.getAll())) {
      shown.set(id, { title, message });
    }
    return [...shown].filter(([id]) => !forgotten.has(id)).map(([id, words]) => ({ id, ...words }));
  };
  chrome.notifications.onShown?.addListener(noteShown);
  chrome.notifications.onClosed.addListener(noteShown);`;

const FORGET_NOTIFICATIONS = `noteShown().then((all) =>
  Promise.all(all.map(({ id }) => (forgotten.add(id), chrome.notifications.clear(id)))))`;

/** The installed extension, driven as its own pages would drive it. */
export class Extension {
  #blankPage: Promise<Page> | undefined;

  constructor(
    private readonly driver: Driver,
    readonly origin: string,
    readonly manifest: Manifest,
  ) {}

  /** An empty page of the extension, with its APIs. Unlike the popup, it asks the background for nothing. */
  async blankPage(): Promise<Page> {
    if ((await this.#blankPage)?.isClosed()) this.#blankPage = undefined;
    this.#blankPage ??= this.openPage("blank.html").then(async (page) => {
      await page.evaluate(WATCH_NOTIFICATIONS);
      return page;
    });
    return this.#blankPage;
  }

  async openPage(path: string, viewport?: { width: number; height: number }): Promise<Page> {
    const page = await this.driver.newPage();
    if (viewport) await page.setViewport(viewport);
    await this.driver.gotoExtensionPage(page, new URL(path, `${this.origin}/`).href);
    return page;
  }

  openPopup(): Promise<Page> {
    return this.openPage(this.manifest.action.default_popup, POPUP_VIEWPORT);
  }

  /** `suffix` is a query or a fragment. */
  openDashboard(suffix = ""): Promise<Page> {
    return this.openPage(this.manifest.options_ui.page + suffix);
  }

  /** Sends anything, and gives the reply as it came, `{ error }` included. */
  async sendRaw(message: unknown): Promise<unknown> {
    const page = await this.blankPage();
    // As text, since WebDriver BiDi is slow with a large object and drops one that occurs twice.
    const reply = await page.evaluate(
      async (text) => JSON.stringify((await chrome.runtime.sendMessage(JSON.parse(text))) ?? null),
      JSON.stringify(message),
    );
    return JSON.parse(reply);
  }

  /** Throws if the reply is `{ error }`. */
  async send<Sent extends Message>(message: Sent): Promise<ReplyTo<Sent["type"]>> {
    const reply = await this.sendRaw(message);
    const { error } = (reply ?? { error: "no reply" }) as Partial<Failure>;
    if (error) throw new Error(`The extension refused "${message.type}": ${error}`);
    return reply as ReplyTo<Sent["type"]>;
  }

  report(): Promise<Report> {
    return this.send({ type: "report" });
  }

  /** The report's entry for a key, once there is one. */
  accountOf({ key }: { key: string }) {
    const hint = key.slice(-4);
    return waitFor(`the account of …${hint}`, async () =>
      (await this.report()).accounts.find(({ keyHints }) => keyHints.includes(hint)),
    );
  }

  async badge(): Promise<{ text: string; title: string; color: number[] }> {
    return (await this.blankPage()).evaluate(async () => ({
      text: await chrome.action.getBadgeText({}),
      title: await chrome.action.getTitle({}),
      color: await chrome.action.getBadgeBackgroundColor({}),
    }));
  }

  /** All that were shown since the start or `forgetNotifications`, closed ones too. */
  async notifications(): Promise<ShownNotification[]> {
    return (await (await this.blankPage()).evaluate("noteShown()")) as ShownNotification[];
  }

  async forgetNotifications(): Promise<void> {
    await (await this.blankPage()).evaluate(FORGET_NOTIFICATIONS);
  }

  /** As the browser does when it is idle. The next event or message wakes it. */
  stopBackground(): Promise<void> {
    return this.driver.stopBackground();
  }

  setSiteAccess(granted: boolean): Promise<void> {
    return this.driver.setSiteAccess(granted);
  }

  /** Resolves once the background answers, and so has its listeners attached. */
  async ready(): Promise<void> {
    await waitFor("the extension to start", () =>
      this.sendRaw({ type: "report" }).then(Boolean, () => {
        // An extension that is being replaced closes its pages.
        this.#blankPage = undefined;
        return false;
      }),
    );
  }
}
