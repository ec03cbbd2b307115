import type { Figures } from "../figures/figures";
import { type Added, providersOf } from "../providers/added";
import { infoOf } from "../providers/provider";
import type { Context, Surroundings } from "../records/context";
import { cursorOf, pausesOf } from "../records/profile";
import { EVERY_ROW, type Range } from "../records/storage";
import { Store } from "../records/store";
import type { Facts } from "../records/tables";
import { memoized } from "../utilities/lists";
import { ID_WAIT_MS } from "./changes/addresses";
import { retrySetAside } from "./changes/aside";
import { applyEvent, type Event } from "./changes/events";
import { hasRoomForKey } from "./changes/intake";
import { gatherFacts, type Restored, restoreFacts } from "./changes/restore";
import { derive, loadRecent, tidy } from "./changes/upkeep";
import { accountsOf } from "./derive/accounts";
import { gapsOf, reportOnAccounts } from "./report/account-report";
import { type Alerts, alertsOf } from "./report/alerts";
import { changesOf } from "./report/changes";

/**
 * Events go in, and a report comes out.
 *
 * - It stores facts, each tied to a key, and derives every figure from them, in whatever order they came.
 * - An event applies whole or not at all. Nothing is written until `save`.
 * - Making a report changes no call, reading or word of the user's. It only brings what is derived from them up to date.
 */
export class Engine {
  readonly #surroundings: Surroundings;
  readonly #store: Store;
  readonly #providersWith = memoized(
    (added: Added) => new Map(providersOf(this.#surroundings.shipped, added).map((each) => [each.id, each])),
  );
  #mustReload = false;

  constructor(surroundings: Surroundings) {
    this.#surroundings = surroundings;
    this.#store = new Store(surroundings.storage);
  }

  apply = (event: Event): Promise<void> => this.#run((context) => applyEvent(context, event));

  report(): Promise<{ figures: Figures; alerts: Alerts }> {
    return this.#run(async (context) => {
      await derive(context);
      const accounts = reportOnAccounts(context);
      const setAside = await this.#store.count("aside");
      const { settings, setAsideSeen, source, revision, callChanges } = this.#store.profile;
      const lastPause = pausesOf(this.#store.profile).at(-1) ?? null;
      const figures = {
        accounts: accounts.map(({ report }) => report),
        providers: [...context.providers.values()].map(infoOf),
        presets: context.shipped.presets.map(({ id, name }) => ({ id, name })),
        settings,
        changes: changesOf(context),
        setAside: { count: setAside, unseen: Math.max(0, setAside - setAsideSeen) },
        history: { source, revision, callChanges, gaps: gapsOf(context), lastPause },
      };
      const alerts = alertsOf(context, accounts);
      // Only a later tidying settles the calls that wait for their request ids.
      if (this.#store.profile.unmatched) alerts.nextAt = Math.min(alerts.nextAt, context.now + ID_WAIT_MS);
      return { figures, alerts };
    });
  }

  /** Resolves once every event so far is stored, and rejects with a `StorageError` if it cannot be. */
  save = () => this.#store.save();

  /** For when the storage may no longer hold what was written to it. */
  reload(): void {
    this.#mustReload = true;
  }

  facts = (): Promise<Facts> => this.#run(gatherFacts);

  /** Unless told, it takes the settings only where there are no accounts. */
  restore(facts: Facts, withSettings?: boolean): Promise<Restored> {
    return this.#run(async (context) => {
      const restored = await restoreFacts(context, facts, withSettings ?? accountsOf(context).length === 0);
      if (facts.aside.length > 0 || facts.added) await retrySetAside(context);
      await derive(context);
      if (restored.added.days + restored.added.calls + restored.added.balances === 0) return restored;
      await tidy(context, true);
      return restored;
    });
  }

  /** The totals and balances from a UTC day on. */
  history(firstDay?: number) {
    const range: Range = firstDay === undefined ? EVERY_ROW : { by: "time", from: firstDay, to: Number.MAX_VALUE };
    return this.#run(async (context) => {
      await derive(context);
      return { days: await this.#store.read("days", range), balances: await this.#store.read("balances", range) };
    });
  }

  call = (id: string) => this.#run(({ store }) => store.get("calls", id));

  /** What a host needs to watch calls and read balances. */
  watching() {
    return this.#run(({ store, providers }) => {
      const { settings, salt, host, source, journalCursors } = store.profile;
      return {
        settings,
        salt,
        host,
        source,
        added: store.added,
        providers: [...providers.values()],
        cursorOf: (journal: string | undefined) => cursorOf({ journalCursors }, journal),
        unwrittenCalls: store.unwrittenCount("calls"),
        recentCalls: () => store.inMemory("calls"),
        tracking: () => store.inMemory("tracking"),
        hasWorked: (keyId: string) => store.peek("keys", keyId)?.worked === true,
        hintOf: (keyId: string) => store.peek("keys", keyId)?.hint,
        hasRoomForKey: () => hasRoomForKey(store),
        hasStops: () => store.inMemory("keys").some(({ said }) => said.stopAtBudget),
        wantsKey: (keyId: string) => store.peek("keys", keyId)?.said.keepNextKey === true,
      };
    });
  }

  #run<Result>(task: (context: Context) => Result | Promise<Result>): Promise<Result> {
    const store = this.#store;
    const providersWith = this.#providersWith;
    return store.run(async () => {
      const { shipped, version, newId, maxCalls, missingUntil, now } = this.#surroundings;
      const context = {
        store,
        shipped,
        version,
        newId,
        maxCalls,
        missingUntil,
        now: now(),
        get providers() {
          return providersWith(store.added);
        },
      };
      if (this.#mustReload) store.forget();
      this.#mustReload = false;
      await loadRecent(context);
      return task(context);
    });
  }
}
