import { Ledger } from "../core/ledger/ledger";
import { Store } from "../core/ledger/store";
import { type BrowserRun, closeLastRun } from "./browser-run";
import type { DatabaseStorage } from "./database-storage";

type Task<Result> = (ledger: Ledger) => Result | Promise<Result>;

/** Keeps the booking of a reply out of the way of passing it on to the page, and lets steps close together share a write. */
const GATHER_MS = 15;

/** The one way to the ledger. Tasks run in the order given, each after the ledger has loaded; a failed load is tried again. */
export class Books {
  runId = "";
  onChange = () => {};
  /** Why a change that nobody was waiting for failed, until one succeeds. */
  lostChange: unknown;
  readonly store: Store;
  readonly #ledger: Ledger;
  readonly #run: Promise<BrowserRun>;
  readonly #gathered: Task<unknown>[] = [];
  #isLoaded = false;

  constructor(storage: DatabaseStorage, run: Promise<BrowserRun>) {
    this.store = new Store(storage);
    this.store.onFailureChange = () => this.onChange();
    this.#ledger = new Ledger(this.store, { now: Date.now, newId: () => crypto.randomUUID() });
    this.#run = run;
    storage.onClosed = () => {
      this.#isLoaded = false;
    };
  }

  set onNewIncident(listener: () => void) {
    this.#ledger.onNewIncident = listener;
  }

  /** For a listener that cannot wait. Until the ledger has loaded, these are the defaults. */
  get settings() {
    return this.#ledger.profile.settings;
  }

  get settingsKnown(): Promise<unknown> | undefined {
    return this.#isLoaded ? undefined : this.read(() => {}).catch(() => {});
  }

  read<Result>(task: Task<Result>): Promise<Result> {
    this.#runGathered();
    return this.store.run(async () => {
      if (!this.#isLoaded) await this.#load();
      return task(this.#ledger);
    });
  }

  change<Result>(task: Task<Result>): Promise<Result> {
    return this.read(task).finally(this.onChange);
  }

  /** For a change that nobody waits for. */
  changeLater(task: Task<unknown>): void {
    if (this.#gathered.push(task) === 1) setTimeout(() => this.#runGathered(), GATHER_MS);
  }

  #runGathered(): void {
    const tasks = this.#gathered.splice(0);
    if (tasks.length === 0) return;
    const noteLoss = (error: unknown) => {
      this.lostChange = error;
    };
    this.change(async (ledger) => {
      this.lostChange = undefined;
      for (const task of tasks) await (async () => task(ledger))().catch(noteLoss);
    }).catch(noteLoss);
  }

  async #load(): Promise<void> {
    const [run] = await Promise.all([this.#run, this.#ledger.load()]);
    if (run.isNew && !this.runId) await closeLastRun(this.#ledger);
    this.runId = run.id;
    this.#isLoaded = true;
  }
}
