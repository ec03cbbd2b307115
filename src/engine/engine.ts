import { type Added, providersOf, type Shipped } from "../providers/added";
import { infoOf, type Provider } from "../providers/provider";
import { groupBy } from "./basics/lists";
import type { Settings } from "./basics/settings";
import { MINUTE_MS, minuteOf } from "./basics/time";
import { type AddingEvent, changeAdded, learnProviders } from "./changes/adding";
import { countAddressCallsOnce } from "./changes/addresses";
import { ageOut, closeLastRun, MAX_CALLS, noteRunning } from "./changes/ageing";
import { retrySetAside, sortOutUnreadable } from "./changes/aside";
import { keepFactsInThePast } from "./changes/clock";
import * as intake from "./changes/intake";
import { gatherFacts, type Restored, restoreFacts } from "./changes/restore";
import * as user from "./changes/user";
import { daysOf } from "./derive/balances";
import { Caches, noteRevision } from "./derive/caches";
import { judgeSharing } from "./derive/sharing";
import type { Call } from "./records/call";
import { type Context, firstRecentDay, knownKeys, noteStale, recentDaysStart } from "./records/context";
import type { Note, Said } from "./records/key";
import { cursorOf, newProfile, PROFILE_ID, type Profile } from "./records/profile";
import { EVERY_ROW, type Range, type Storage, TABLES, TIME_FIELDS } from "./records/storage";
import { Store } from "./records/store";
import type { Facts } from "./records/tables";
import { gapsOf, reportOnAccounts } from "./report/account-report";
import { type Alerts, alertsOf } from "./report/alerts";
import type { Figures } from "./report/report";

export interface Surroundings {
  storage: Storage;
  shipped: Shipped;
  /** Of the host. Another release makes the caches again, and retries what was set aside. */
  version: string;
  now(): number;
  newId(): string;
  maxCalls?: number;
}

export type Event =
  /** A page's call: new, or further on than before. */
  | { type: "call"; call: Call }
  /** It turned out never to have reached the provider. */
  | { type: "never-sent"; callId: string }
  | { type: "journal-page"; page: intake.JournalEntries }
  | { type: "reading"; reply: intake.UsageReply }
  | ({ type: "tracking" } & user.TrackingChange)
  | { type: "set-plan"; account: string; plan: string; yearly?: boolean }
  | { type: "set-balance"; account: string; credits: number }
  | { type: "remove-balance"; account: string; balance: string }
  | { type: "update-account"; account: string; changes: Said }
  | { type: "merge"; account: string; into: string }
  | { type: "undo-merge"; keyId: string }
  | { type: "keep-separate" | "delete-account"; account: string }
  | { type: "update-settings"; changes: Partial<Omit<Settings, "ignoredSites">> }
  | { type: "ignore-site"; site: string; ignored: boolean }
  | AddingEvent
  | { type: "update-host"; changes: Partial<Profile["host"]> }
  | { type: "told"; notes: Note[] }
  /** `started` is for a host that has been off, and `tidy` for any quiet moment. */
  | { type: "started" | "tidy" | "dismiss-set-aside" | "erase" };

/** Enough for the last two minutes to be summed up again, each with the rate window before it. */
const RECENT_MINUTES = 3;

/**
 * Events go in, and a report comes out.
 *
 * - It stores facts, each tied to a key, and derives every figure from them, in whatever order they came.
 * - An event applies whole or not at all. Nothing is written until `save`.
 * - Making a report changes no fact.
 */
export class Engine {
  readonly #surroundings: Surroundings;
  #known: { added?: Added; providers: ReadonlyMap<string, Provider> } = { providers: new Map() };
  readonly #store: Store;
  readonly #caches = new Caches();
  #mustReload = false;

  constructor(surroundings: Surroundings) {
    this.#surroundings = surroundings;
    this.#store = new Store(surroundings.storage);
  }

  apply = (event: Event): Promise<void> => this.#run((context) => this.#apply(context, event));

  report(): Promise<{ figures: Figures; alerts: Alerts }> {
    return this.#run(async (context) => {
      await this.#derive(context);
      const accounts = reportOnAccounts(context);
      const setAside = await this.#store.count("aside");
      const { settings, setAsideSeen, source, revision, callChanges } = this.#store.profile;
      const figures = {
        accounts: accounts.map(({ report }) => report),
        providers: [...context.providers.values()].map(infoOf),
        presets: context.shipped.presets.map(({ id, name }) => ({ id, name })),
        settings,
        setAside: { count: setAside, unseen: Math.max(0, setAside - setAsideSeen) },
        history: { source, revision, callChanges, gaps: gapsOf(context) },
      };
      return { figures, alerts: alertsOf(accounts, settings) };
    });
  }

  /** Resolves once every event so far is stored, and rejects with a `StorageError` if it cannot be. */
  save = () => this.#store.save();

  /** For when the storage may no longer hold what was written to it. */
  reload(): void {
    this.#mustReload = true;
  }

  facts = (): Promise<Facts> => this.#run(gatherFacts);

  restore(facts: Facts): Promise<Restored> {
    return this.#run(async (context) => {
      const restored = await restoreFacts(context, facts);
      if (facts.aside.length > 0 || facts.added) await retrySetAside(context);
      await this.#derive(context);
      if (restored.added.days + restored.added.calls + restored.added.balances === 0) return restored;
      // Two computers' balances may have taken turns longer ago than the recent days reach.
      for (const [provider, keys] of groupBy(knownKeys(context), (key) => key.provider)) {
        if (keys.length < 2 || context.providers.get(provider)?.plans) continue;
        judgeSharing(context, keys, await daysOf(context, keys, 0), recentDaysStart(context.now));
      }
      this.#caches.forget();
      await this.#tidy(context, true);
      return restored;
    });
  }

  /** The totals and balances from a UTC day on. */
  history(firstDay?: number) {
    const range: Range = firstDay === undefined ? EVERY_ROW : { by: "time", from: firstDay, to: Number.MAX_VALUE };
    return this.#run(async (context) => {
      await this.#derive(context);
      return {
        days: await this.#store.read("days", range),
        balances: await this.#store.read("balances", range),
      };
    });
  }

  call = (id: string) => this.#run(({ store }) => store.get("calls", id));

  /** What a host needs to watch calls and read balances. */
  watching() {
    return this.#run((context) => {
      const { store } = context;
      const { settings, salt, host, source, journalCursors } = store.profile;
      return {
        ...{ settings, salt, host, source },
        added: store.added,
        providers: [...context.providers.values()],
        cursorOf: (journal: string | undefined) => cursorOf({ journalCursors }, journal),
        unwrittenCalls: store.unwrittenCount("calls"),
        recentCalls: () => store.inMemory("calls"),
        tracking: () => store.inMemory("tracking"),
        hasWorked: (keyId: string) => store.peek("keys", keyId)?.worked === true,
        hasRoomForKey: () => intake.hasRoomForKey(store),
        hasStops: () => store.inMemory("keys").some(({ said }) => said.stopAtBudget),
        wantsKey: (keyId: string) => store.peek("keys", keyId)?.said.keepNextKey === true,
      };
    });
  }

  async #apply(context: Context, event: Event): Promise<void> {
    const { store, now } = context;
    const account = (id: string) => user.requireAccount(context, id);
    switch (event.type) {
      case "call": {
        const before = await store.get("calls", event.call.id);
        const lateMs = before ? 0 : await keepFactsInThePast(context);
        const { startedAt, endedAt } = event.call;
        const dated = lateMs
          ? { ...event.call, startedAt: startedAt + lateMs, endedAt: endedAt && endedAt + lateMs }
          : event.call;
        return intake.takeCall(context, dated, before);
      }
      case "never-sent":
        return intake.replaceFact(context, "calls", await store.get("calls", event.callId), undefined);
      case "journal-page":
        await learnProviders(context, event.page.providers ?? []);
        return intake.takeJournalPage(context, event.page);
      case "reading": {
        const lateMs = await keepFactsInThePast(context);
        return intake.takeReading(context, {
          ...event.reply,
          from: event.reply.from + lateMs,
          to: event.reply.to + lateMs,
        });
      }
      case "tracking":
        return user.setTracking(context, event);
      case "set-plan":
        return user.setPlan(context, account(event.account), event.plan, event.yearly);
      case "set-balance": {
        const lateMs = await keepFactsInThePast(context);
        return user.typeBalance(context, account(event.account), event.credits, now + lateMs);
      }
      case "remove-balance":
        return user.removeBalance(context, account(event.account), event.balance);
      case "update-account":
        return user.updateAccount(context, account(event.account), event.changes);
      case "merge":
        await this.#derive(context);
        return user.merge(context, account(event.account), account(event.into));
      case "undo-merge":
        return user.undoMerge(context, event.keyId);
      case "keep-separate":
        await this.#derive(context);
        return user.keepSeparate(context, account(event.account));
      case "delete-account":
        await this.#derive(context);
        await user.deleteAccount(context, account(event.account));
        return noteRevision(context, 0);
      case "update-settings":
        return user.updateSettings(context, event.changes);
      case "ignore-site":
        return user.ignoreSite(context, event.site, event.ignored);
      case "update-host":
        return store.changeProfile({ host: { ...store.profile.host, ...event.changes } });
      case "told":
        return user.noteTold(context, event.notes);
      case "dismiss-set-aside":
        return store.changeProfile({ setAsideSeen: await store.count("aside") });
      case "started":
        await this.#derive(context);
        return closeLastRun(context);
      case "tidy":
        return this.#tidy(context, false);
      case "erase":
        await store.clear();
        this.#caches.forget();
        return this.#load(context);
      default:
        return changeAdded(context, event);
    }
  }

  async #tidy(context: Context, isDue: boolean): Promise<void> {
    await keepFactsInThePast(context);
    noteRunning(context);
    await this.#derive(context);
    if (await ageOut(context, this.#surroundings.maxCalls ?? MAX_CALLS, isDue)) noteRevision(context, 0);
  }

  async #derive(context: Context): Promise<void> {
    const { store } = context;
    const derivedBy = [this.#surroundings.version, ...context.shipped.builtIn.map(({ id }) => id)].join(" ");
    do {
      sortOutUnreadable(context);
      if (store.profile.derivedBy !== derivedBy) {
        await retrySetAside(context);
        await this.#caches.discard(context);
        sortOutUnreadable(context);
        store.changeProfile({ derivedBy });
      }
      const undecided = await countAddressCallsOnce(context);
      await this.#caches.update(context);
      for (const call of undecided) noteStale(store, call, call.startedAt);
    } while (store.unreadable.length > 0);
  }

  async #load(context: Context): Promise<void> {
    const { store, now, newId } = context;
    const recentFrom = (minuteOf(now) - RECENT_MINUTES + 1) * MINUTE_MS;
    await Promise.all([
      ...TABLES.filter((table) => !TIME_FIELDS[table]).map((table) => store.hold(table)),
      ...(["calls", "readings"] as const).map((table) => store.hold(table, recentFrom)),
      ...(["days", "balances"] as const).map((table) => store.hold(table, firstRecentDay(now))),
    ]);
    if (!store.peek("profile", PROFILE_ID)) store.put("profile", newProfile(newId, now));
  }

  #providers(): ReadonlyMap<string, Provider> {
    const { added } = this.#store;
    if (added !== this.#known.added) {
      const providers = providersOf(this.#surroundings.shipped, added);
      this.#known = { added, providers: new Map(providers.map((provider) => [provider.id, provider])) };
    }
    return this.#known.providers;
  }

  #run<Result>(task: (context: Context) => Result | Promise<Result>): Promise<Result> {
    const store = this.#store;
    return store.run(async () => {
      const { shipped, now, newId } = this.#surroundings;
      const providers = () => this.#providers();
      const context = {
        ...{ store, shipped, newId },
        now: now(),
        get providers() {
          return providers();
        },
      };
      if (this.#mustReload) {
        store.forget();
        this.#caches.forget();
        this.#mustReload = false;
      }
      try {
        await this.#load(context);
        sortOutUnreadable(context);
        return await task(context);
      } catch (error) {
        this.#caches.forget();
        throw error;
      }
    });
  }
}
