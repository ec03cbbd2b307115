import type { Ledger } from "../core/ledger/ledger";
import type { Call } from "../core/records/call";

/** After this long, what a step waits for is taken to have been lost, as when the background was stopped. */
export const PATIENCE_MS = 2_000;

const STAGES = ["sent", "answered", "ended"] as const;

export interface Step {
  stage: (typeof STAGES)[number];
  /** Whether the steps before it have been booked. */
  isReady(call: Call | undefined): boolean;
  book(ledger: Ledger, call: Call | undefined): unknown;
}

export interface Desk {
  runId: string;
  changeLater(task: (ledger: Ledger) => unknown): void;
}

/**
 * Books each request's steps in their true order. Chrome does not deliver them so as it wakes the background: the events
 * that waited for the waking can come after newer ones, and a reply would then be booked before its key is known.
 */
export class RequestSteps {
  readonly #waiting = new Map<string, Step[]>();

  constructor(private readonly desk: Desk) {}

  callIdOf = (requestId: string) => `${this.desk.runId}:${requestId}`;

  add(requestId: string, step: Step): void {
    this.desk.changeLater(async (ledger) => {
      const steps = [...(this.#waiting.get(requestId) ?? []), step];
      steps.sort((a, b) => STAGES.indexOf(a.stage) - STAGES.indexOf(b.stage));
      await this.#book(ledger, requestId, steps, false);
      if (!steps.includes(step)) return;
      const giveUp = (later: Ledger) => this.#book(later, requestId, this.#waiting.get(requestId) ?? [], true);
      setTimeout(() => this.#waiting.has(requestId) && this.desk.changeLater(giveUp), PATIENCE_MS);
    });
  }

  /** Something other than a step has made a waiting one ready. */
  retry(requestId: string): void {
    if (!this.#waiting.has(requestId)) return;
    this.desk.changeLater((ledger) => this.#book(ledger, requestId, this.#waiting.get(requestId) ?? [], false));
  }

  /** Takes from `steps` each one that it books. */
  async #book(ledger: Ledger, requestId: string, steps: Step[], isOverdue: boolean): Promise<void> {
    this.#waiting.delete(requestId);
    while (steps[0]) {
      const call = await ledger.calls.get(this.callIdOf(requestId));
      if (!isOverdue && !steps[0].isReady(call)) return void this.#waiting.set(requestId, steps);
      await steps.shift()?.book(ledger, call);
    }
  }
}
