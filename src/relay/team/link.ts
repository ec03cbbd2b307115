import type { TeamState } from "../data-folder/data-folder";
import type { Client } from "./connection";

/** What each thing that a team shares is given to do that with. */
export interface Link {
  /** The id of this machine's data folder. */
  readonly machine: string;
  readonly state: TeamState;
  /** What is wrong with the server, while something is. */
  readonly fault: string | undefined;
  /** The server has just been emptied, and other machines may have yet to put their counts back. */
  readonly isRestoring: boolean;
  /** Rejects soon if the server is away. */
  ask<Result>(question: (client: Client) => Promise<Result>): Promise<Result>;
  /** Resolves once the counts on the server can be trusted again, after it has been emptied. */
  restored(): Promise<void>;
  /** After a change of the settings or the calls. */
  countWrite(): Promise<void>;
  save(): void;
}

/** Runs a task once at a time. Each caller waits for a run that began after it asked. */
export function oneAtATime(task: () => Promise<void>): () => Promise<void> {
  let current: Promise<unknown> = Promise.resolve();
  let next: Promise<void> | undefined;
  return () => {
    next ??= current.then(() => {
      next = undefined;
      return task();
    });
    current = next.catch(() => {});
    return next;
  };
}
