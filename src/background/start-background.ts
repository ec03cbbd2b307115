import browser from "webextension-polyfill";
import type { BrowserCapture } from "../capture/browser-capture";
import { CallRecorder } from "../capture/call-recorder";
import { watchRequests } from "../capture/watch-requests";
import type { Ledger } from "../core/ledger/ledger";
import { ignoreSite, updateSettings } from "../core/ledger/user-changes";
import { UserError } from "../core/user-error";
import { discardFiles } from "../storage/database";
import { routeHash } from "../ui/shared/links";
import { Books } from "./books";
import { findBrowserRun } from "./browser-run";
import { DatabaseStorage } from "./database-storage";
import { accountHandlers } from "./messages/account-handlers";
import { fileHandlers } from "./messages/file-handlers";
import type { Handlers } from "./messages/handler";
import { listenForMessages } from "./messages/listen";
import { Notifications, openDashboard } from "./notifications";
import { Publisher } from "./publisher";
import { RelayLink } from "./relay/relay-link";
import { Tracker } from "./tracking/tracker";

/** Builds the parts and hands each what it needs. Nothing is awaited: only listeners attached at once can wake the background. */
export function startBackground(captureFor: (books: Books, recorder: CallRecorder) => BrowserCapture): void {
  const run = findBrowserRun();
  const storage = new DatabaseStorage();
  const books = new Books(storage, run);
  const recorder = new CallRecorder(books);
  const capture = captureFor(books, recorder);
  const notifications = new Notifications();
  const publisher = new Publisher(books, notifications);
  const tracker = new Tracker(books);
  const relay = new RelayLink(books);

  books.onChange = publisher.soon;
  books.onNewIncident = publisher.atOnce;
  recorder.onKeyWanted = (ledger, { keyId }, key) => tracker.keep(ledger, keyId, key);

  async function changeSettings(change: (ledger: Ledger) => unknown): Promise<void> {
    await books.change(change);
    void tracker.readDue();
    await Promise.all([capture.applySettings?.(), relay.applySettings()]);
  }

  const handlers: Handlers = {
    ...accountHandlers(books),
    ...fileHandlers(books, storage),
    report: () => publisher.publish(),
    track: ({ provider, key }) => tracker.track(provider, key),
    untrack: ({ keyId }) => tracker.untrack(keyId),
    async refresh({ automatic }) {
      // Scripts' calls come first, so that a new balance does not show them as spent elsewhere even for a moment.
      await relay.catchUp();
      await (automatic ? tracker.readDue({ early: true }) : tracker.readStale());
    },
    pair: ({ link }) => relay.pair(link),
    unpair: () => relay.unpair(),
    "update-settings": (message) => changeSettings((ledger) => updateSettings(ledger, message)),
    "ignore-site": (message) => changeSettings((ledger) => ignoreSite(ledger, message)),
    "dismiss-damage": () => books.change((ledger) => ledger.saveProfile({ damagedAt: undefined })),
    async erase() {
      await changeSettings((ledger) => ledger.store.clear().then(() => ledger.load()));
      await notifications.clearAll();
    },
    async "test-notification"() {
      const message = "Notifications work. A throttle will look like this.";
      if (await notifications.show("Quota Watch", message, routeHash("status"))) return;
      throw new UserError("The browser refused the notification. Allow notifications in its settings.");
    },
  };

  watchRequests(recorder, capture);
  listenForMessages(handlers, capture, async () => {
    await publisher.publish();
    await books.store.save();
  });
  browser.permissions.onAdded.addListener(publisher.soon);
  browser.permissions.onRemoved.addListener(publisher.soon);
  browser.runtime.onStartup.addListener(publisher.soon);
  browser.runtime.onInstalled.addListener(({ reason }) => reason === "install" && openDashboard(routeHash("welcome")));

  // Alarms and registered scripts may not have outlasted a restart or an update. A failure shows in the report.
  run
    .then(({ isNew }) =>
      isNew ? changeSettings(async () => discardFiles(await storage.database())) : tracker.readDue(),
    )
    .catch(() => {});
  publisher.soon();
}
