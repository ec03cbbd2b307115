import type { Engine } from "../../core/engine/engine";
import type { Call } from "../../core/records/call";
import type { Host } from "./host";

/** After this long, what a step waits for is taken to have been lost, as when the background was stopped. */
export const PATIENCE_MS = 2_000;

const STAGES = ["sent", "answered", "ended"] as const;

export interface Step {
  stage: (typeof STAGES)[number];
  /** Whether the steps before it have been recorded. */
  isReady(call: Call | undefined): boolean;
  record(engine: Engine, call: Call | undefined): unknown;
}

/**
 * Records each request's steps in their true order. Chrome does not deliver them so as it wakes the background: the events
 * that waited for the waking can come after newer ones, and a reply would then be recorded before its key is known.
 */
export class RequestSteps {
  readonly #waiting = new Map<string, Step[]>();

  constructor(private readonly host: Host) {}

  callIdOf = (requestId: string) => `${this.host.runId}:${requestId}`;

  add(requestId: string, step: Step): void {
    this.host.changeLater(async (engine) => {
      const steps = [...(this.#waiting.get(requestId) ?? []), step];
      steps.sort((a, b) => STAGES.indexOf(a.stage) - STAGES.indexOf(b.stage));
      await this.#record(engine, requestId, steps, false);
      if (!steps.includes(step)) return;
      const giveUp = (later: Engine) => this.#record(later, requestId, this.#waiting.get(requestId) ?? [], true);
      setTimeout(() => this.#waiting.has(requestId) && this.host.changeLater(giveUp), PATIENCE_MS);
    });
  }

  /** Something other than a step has made a waiting one ready. */
  retry(requestId: string): void {
    if (!this.#waiting.has(requestId)) return;
    this.host.changeLater((engine) => this.#record(engine, requestId, this.#waiting.get(requestId) ?? [], false));
  }

  /** Takes from `steps` each one that it records. */
  async #record(engine: Engine, requestId: string, steps: Step[], isOverdue: boolean): Promise<void> {
    this.#waiting.delete(requestId);
    while (steps[0]) {
      const call = await engine.call(this.callIdOf(requestId));
      if (!isOverdue && !steps[0].isReady(call)) return void this.#waiting.set(requestId, steps);
      await steps.shift()?.record(engine, call);
    }
  }
}
