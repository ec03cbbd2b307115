import browser from "webextension-polyfill";
import { Engine } from "../../core/engine/engine";
import { routeHash } from "../../core/formats/report";
import { type EventMessage, eventOf } from "../../core/formats/user-events";
import { entryOf } from "../../core/providers/added";
import { define } from "../../core/providers/define";
import { SHIPPED } from "../../core/providers/shipped";
import { UserError } from "../../core/utilities/errors";
import { chromeKind, firefoxKind } from "../capture/browsers";
import { watchRequests } from "../capture/watch-requests";
import { DatabaseStorage } from "./database-storage";
import { EngineQueue } from "./engine-queue";
import { fileHandlers } from "./file-handlers";
import { type Handlers, listenForMessages } from "./messages";
import { Notifications, openDashboard } from "./notifications";
import { PageStops } from "./page-stops";
import { offerPairingOnLink } from "./pairing-offer";
import { Publisher } from "./publisher";
import { RelayLink } from "./relay-link";
import { findBrowserRun, startUp } from "./start-up";
import { Tracker } from "./tracker";
import { Vault } from "./vault";
import { keepingAwake } from "./wakeup";

// Builds the parts and hands each what it needs. Nothing is awaited: only listeners attached at once can wake the background.

const run = findBrowserRun();
const storage = new DatabaseStorage(() => engine.reload());
const vault = new Vault(storage.database);
const { version } = browser.runtime.getManifest();
const engine = new Engine({ storage, shipped: SHIPPED, version, now: Date.now, newId: () => crypto.randomUUID() });
const queue = new EngineQueue(engine, async () => {
  const [database, known] = await Promise.all([storage.database(), run]);
  await keepingAwake(
    startUp(database, known, { engine, providers: SHIPPED.builtIn, now: Date.now(), seal: vault.seal }),
  );
  return known.id;
});
const notifications = new Notifications();
const shipped = [...SHIPPED.builtIn, ...SHIPPED.presets.map((preset) => define(preset, "preset"))];
const keyOwners = shipped.map(({ id, name, keyPrefix, usage }) => ({ id, name, keyPrefix, givesBalance: !!usage }));
const stops = new PageStops(() => queue.checkBudgets());
const publisher = new Publisher(queue, notifications, stops, keyOwners, (report) => void relay.share(report));
const tracker = new Tracker(queue, vault, shipped);
const relay = new RelayLink(queue, vault);
const capture = watchRequests(
  queue,
  SHIPPED.builtIn,
  location.protocol === "moz-extension:" ? firefoxKind() : chromeKind(),
  tracker.keep,
  stops,
);

queue.onChange = publisher.soon;
queue.hurry = publisher.hurry;
queue.checkBudgets = publisher.checkBudgets;

async function applySettings(): Promise<void> {
  void tracker.readDue();
  await Promise.all([capture.applySettings(), relay.applySettings()]);
}

const apply = (message: EventMessage) => queue.change(() => engine.apply(eventOf(message, Date.now())));
const changeSettings = (message: EventMessage) => apply(message).then(applySettings);

const handlers: Handlers = {
  ...fileHandlers(queue, SHIPPED.builtIn, () => relay.catchUp(), applySettings, storage.database),
  report: () => publisher.publish(),
  "set-plan": apply,
  "set-balance": apply,
  "remove-balance": apply,
  "update-account": apply,
  merge: apply,
  "undo-merge": apply,
  "keep-apart": apply,
  "delete-account": apply,
  "dismiss-set-aside": apply,
  "update-settings": changeSettings,
  "ignore-site": changeSettings,
  "enable-provider": changeSettings,
  "add-provider": changeSettings,
  "edit-provider": changeSettings,
  "remove-provider": changeSettings,
  "add-address": changeSettings,
  "remove-address": changeSettings,
  async definition({ provider }) {
    const { addition } = entryOf((await queue.read(() => engine.watching())).added, provider) ?? {};
    if (typeof addition !== "object") throw new UserError("There is no such definition.");
    return { definition: addition };
  },
  async erase(message) {
    await relay.unpair();
    await changeSettings(message);
    await notifications.clearAll();
  },
  track: ({ provider, key, account }) => tracker.track(provider, key, account),
  async "add-key"({ provider, key }) {
    const added = await tracker.addKey(provider, key);
    await applySettings();
    return added;
  },
  untrack: ({ keyId }) => tracker.untrack(keyId),
  async refresh({ automatic }) {
    // Scripts' calls come first, so that a new balance does not show them as spent elsewhere even for a moment.
    await relay.catchUp();
    await (automatic ? tracker.readDue({ early: true }) : tracker.readStale());
  },
  pair: ({ link }) => relay.pair(link),
  unpair: () => relay.unpair(),
  async "test-notification"() {
    const message = "Notifications work. A throttle will look like this.";
    if (await notifications.show("Quota Watch", message, routeHash("status"))) return;
    throw new UserError("The browser refused the notification. Allow notifications in its settings.");
  },
};

listenForMessages(handlers, capture, async () => {
  await relay.share(await publisher.publish());
  await queue.save();
});
offerPairingOnLink();
browser.permissions.onAdded.addListener(publisher.soon);
browser.permissions.onRemoved.addListener(publisher.soon);
browser.runtime.onStartup.addListener(publisher.soon);
browser.runtime.onInstalled.addListener(({ reason }) => reason === "install" && openDashboard(routeHash("welcome")));

// Alarms and registered scripts may not have outlasted a restart or an update. A failure shows in the report.
run.then(({ isNew }) => (isNew ? applySettings() : tracker.readDue())).catch(() => {});
stops.checkStoredRules().catch(() => {});
publisher.soon();
