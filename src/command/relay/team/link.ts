import type { TeamState } from "../data-folder/data-folder";
import type { Client } from "./connection";

/** What a relay tells the others of, so that none has to keep asking. */
export type News = "settings" | "calls" | "polls" | "alerts";

/** What each thing that a team shares is given to do that with. */
export interface Link {
  /** The id of this relay process. */
  readonly relay: string;
  readonly state: TeamState;
  /** Stands for the server's epoch and settings, as this relay last saw them. */
  readonly mark: string;
  /** What is wrong with the server, while something is. */
  readonly fault: string | undefined;
  /** On the connection that caps use. Rejects soon if the server is away. */
  ask<Result>(question: (client: Client) => Promise<Result>): Promise<Result>;
  announce(news: News): Promise<unknown>;
  /** Resolves once settings and counts have gone each way, or have failed to. */
  sync(): Promise<void>;
  syncSoon(): void;
  save(): void;
  saveIfPossible(): void;
}

/** Gives a function that has the task run after a while, and only once however often it is called meanwhile. */
export function gathering(waitMs: number, task: () => unknown): () => void {
  let isWaiting = false;
  return () => {
    if (isWaiting) return;
    isWaiting = true;
    setTimeout(() => {
      isWaiting = false;
      task();
    }, waitMs).unref();
  };
}
