import type { Engine } from "../../core/engine/engine";
import type { Provider } from "../../core/providers/provider";
import type { Call } from "../../core/records/call";

export type Task<Result> = (engine: Engine) => Result | Promise<Result>;

/** What capture needs of the background. Tasks run one at a time, in the order given. */
export interface Host {
  /** Request ids are unique only within one run of the browser. Known by the time that a task runs. */
  readonly runId: string;
  read<Result>(task: Task<Result>): Promise<Result>;
  change<Result>(task: Task<Result>): Promise<Result>;
  /** For a change that nobody waits for. */
  changeLater(task: Task<unknown>): void;
  /** A refusal has come, so the next report should not wait. Its body may be still to come, or may never. */
  hurry(isCauseKnown: boolean): void;
}

/** Follows what calls cost between reports, for the budgets at which they stop. */
export interface Spending {
  /** A request has been sent, and waits for its turn in the engine. `read` is called only if a budget may need it. */
  seen(requestId: string, read: (providers: readonly Provider[]) => Call | undefined): void;
  /** Its turn has come. */
  forget(requestId: string): void;
  /** The engine has replaced one version of a call with another. Either may be absent. */
  recorded(before: Call | undefined, after: Call | undefined): void;
}
