import { EventEmitter } from "node:events";
import type { CapReport, OwnRefusals } from "../../../core/records/relay-guard";
import { MINUTE_MS } from "../../../core/utilities/time";
import { withHowToChange } from "../../../core/words/refusal";
import type { Guarded } from "../control/control";
import { type Answer, noteAnswer, reasonOf } from "../guard/guarded";

const MAX_GROUPS = 20;
/** A cap that still has room for cheaper calls counts as refusing for this long after it has refused one. */
const REFUSING_MS = 10 * MINUTE_MS;

const nameOf = ({ id, credits }: CapReport) => `${id} ${credits}`;

/** What the guard has done since the relay started. */
export class RefusalLog extends EventEmitter<{ refusal: [] }> {
  readonly guarded: Guarded[] = [];
  /** Newest first. */
  groups: OwnRefusals[] = [];
  readonly #refusedAt = new Map<string, number>();

  note(answer: Answer): void {
    noteAnswer(this.guarded, answer);
    const { provider, script, refused } = answer;
    if (!refused) return;
    const { refusal, why } = refused;
    const now = Date.now();
    const reason = reasonOf(refusal);
    const isSame = (group: OwnRefusals) =>
      group.provider === provider &&
      group.script === script &&
      group.reason === reason &&
      now - group.lastAt <= MINUTE_MS;
    const { count = 0, firstAt = now } = this.groups.find(isSame) ?? {};
    const group = {
      provider,
      script,
      reason,
      count: count + 1,
      firstAt,
      lastAt: now,
      why: withHowToChange(refusal, why),
    } as const;
    this.groups = [group, ...this.groups.filter((other) => !isSame(other))].slice(0, MAX_GROUPS);
    if (refusal.reason === "cap" && refusal.isFull && !refusal.cap.isOfRun) {
      this.#refusedAt.set(nameOf(refusal.cap), now);
    }
    this.emit("refusal");
  }

  isRefusing = (cap: CapReport) => cap.room === 0 || Date.now() - (this.#refusedAt.get(nameOf(cap)) ?? 0) < REFUSING_MS;
}
