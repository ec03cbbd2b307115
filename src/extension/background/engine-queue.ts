import type { Engine } from "../../core/engine/engine";
import { Queue } from "../../core/utilities/queue";
import type { Host, Task } from "../capture/host";

/** Keeps the recording of a reply out of the way of passing it on to the page, and lets steps close together share a turn. */
const GATHER_MS = 15;
export const STORAGE_RETRY_MS = 5_000;

/** The one way to the engine. Tasks run in the order given, each after `prepare` has succeeded; a failed one is tried again. */
export class EngineQueue implements Host {
  runId = "";
  onChange = () => {};
  hurry: Host["hurry"] = () => {};
  /** A budget at which calls stop may be reached, so no report should wait. */
  checkBudgets = () => {};
  /** Why a change that nobody was waiting for failed, until one succeeds. */
  lostChange: unknown;
  /** Why the last write failed, until one succeeds. */
  failedWrite: unknown;
  #failedAt = 0;
  readonly #gathered: Task<unknown>[] = [];
  readonly #tasks = new Queue();

  constructor(
    private readonly engine: Engine,
    /** Gives the id of this run of the browser. */
    private readonly prepare: Task<string>,
  ) {}

  read<Result>(task: Task<Result>): Promise<Result> {
    this.#runGathered();
    return this.#tasks.add(async () => {
      this.runId ||= await this.prepare(this.engine);
      return task(this.engine);
    });
  }

  change = <Result>(task: Task<Result>) => this.read(task).finally(this.onChange);

  changeLater(task: Task<unknown>): void {
    this.#gathered.push(task);
    if (this.#gathered.length === 1) setTimeout(() => this.#runGathered(), GATHER_MS);
  }

  /** Tasks go on meanwhile. */
  async save(): Promise<void> {
    try {
      await this.engine.save();
      this.failedWrite = undefined;
    } catch (error) {
      this.failedWrite = error;
      this.#failedAt = Date.now();
      throw error;
    }
  }

  /** Storage that has failed is given a rest. The failure is in `failedWrite`. */
  async saveIfDue(): Promise<void> {
    if (!this.failedWrite || Math.abs(Date.now() - this.#failedAt) >= STORAGE_RETRY_MS) {
      await this.save().catch(() => {});
    }
  }

  #runGathered(): void {
    const tasks = this.#gathered.splice(0);
    if (tasks.length === 0) return;
    const noteLoss = (error: unknown) => {
      this.lostChange = error;
    };
    this.change(async (engine) => {
      this.lostChange = undefined;
      for (const task of tasks) await (async () => task(engine))().catch(noteLoss);
    })
      .catch(noteLoss)
      // At once, since the browser can stop the background at any time.
      .then(() => this.saveIfDue());
  }
}
