import type { Engine } from "../engine/engine";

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
  /** A call may have reached a budget at which calls stop, so no report should wait. */
  checkBudgets(): void;
}
