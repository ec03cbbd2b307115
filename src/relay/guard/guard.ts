import { MINUTE_MS, SECOND_MS } from "../../basics/time";
import type { Call } from "../../engine/records/call";
import type { Provider } from "../../providers/provider";
import type { CapReport } from "../base/control";
import type { Caps, Run } from "./caps";
import { type Clocks, LONGEST_MARGIN_MS, Pace } from "./pace";
import type { Tally } from "./tally";

export const LONGEST_WAIT_MS = MINUTE_MS;
/** After a burst, a call waits out a whole window of a minute, and its margin. */
const LONGEST_TURN_MS = LONGEST_WAIT_MS + LONGEST_MARGIN_MS;
export const MAX_WAITING = 2_000;
/** A cap can lift with no event, as at midnight. */
const LOOK_AGAIN_MS = SECOND_MS;
const MAX_IDLE_LINES = 1_000;

export type Refusal =
  /** `isFull` is false if only other calls' holds were in the way, for too long. */
  | { reason: "cap"; cap: CapReport; price: number; isFull: boolean }
  | { reason: "unwritable"; error: unknown }
  | { reason: "pace"; retryInMs: number };

export interface Asking {
  /** As it would be sent, with its listed price. */
  call: Call;
  provider: Provider;
  run: Run | undefined;
  /** Called once, unless the asking is taken back. */
  answer(refusal: Refusal | undefined, waitedMs: number): void;
}

interface Waiting extends Asking {
  since: number;
}

/** One account's waiting calls. The script that is first in the map has the next turn. */
interface Line {
  pace: Pace;
  scripts: Map<string, Waiting[]>;
}

/**
 * Lets a call go once both its caps and its account's pace allow it.
 *
 * - A waiting call holds nothing, so taking it back or a kill leaves no trace of it.
 * - A call that went is ended exactly once, by `settle` or by `release`.
 */
export class Guard {
  isPacing = false;
  /** The account of each key that shares one, and with it the provider's limits. */
  accountOf = new Map<string, string>();
  readonly #lines = new Map<string, Line>();
  readonly #busy = new Set<Line>();
  readonly #paces = new Map<string, Pace>();
  #waiting = 0;

  /** `wakeIn` is to call `advance` after that long, in place of any earlier request. */
  constructor(
    readonly caps: Caps,
    private readonly tally: Tally,
    private readonly clocks: Clocks,
    private readonly wakeIn: (ms: number) => void,
  ) {}

  isOnFor = ({ id }: Provider, run: Run | undefined) => this.isPacing || this.caps.list(id, run).length > 0;

  /** Gives the function that takes the asking back. */
  ask(asking: Asking): () => void {
    const { call, run } = asking;
    const waiting = { ...asking, since: this.clocks.steadyNow() };
    const line = this.#lineOf(asking);
    // Free calls have a turn of their own, so that no poll waits behind paid calls.
    const script = call.listPrice === "free" ? "" : `${run?.id} ${call.site}`;
    const queue = line.scripts.get(script) ?? [];
    const takeBack = () => {
      if (!queue.includes(waiting)) return false;
      queue.splice(queue.indexOf(waiting), 1);
      this.#waiting--;
      return true;
    };
    queue.push(waiting);
    line.scripts.set(script, queue);
    this.#busy.add(line);
    this.#waiting++;
    this.advance();
    if (this.#waiting > MAX_WAITING && takeBack()) asking.answer({ reason: "pace", retryInMs: LONGEST_WAIT_MS }, 0);
    return () => void (takeBack() && this.advance());
  }

  sent(callId: string): void {
    this.#paces.get(callId)?.sent(callId);
    this.advance();
  }

  /** Any call that has ended, guarded or not. */
  settle(call: Call, run: Run | undefined): void {
    this.#end(
      call.id,
      (pace) => pace.end(call),
      () => this.caps.settle(call, run),
    );
  }

  /** For a call that was let go, but never sent. */
  release(callId: string): void {
    this.#end(
      callId,
      (pace) => pace.forget(callId),
      () => this.caps.release(callId),
    );
  }

  /** Answers every call that can be answered now. */
  advance(): void {
    if (this.#busy.size === 0) return;
    const answers: (() => void)[] = [];
    let waitMs = Number.POSITIVE_INFINITY;
    for (const line of this.#busy) waitMs = Math.min(waitMs, this.#advanceLine(line, answers));
    if (this.#busy.size > 0) this.wakeIn(Math.min(waitMs, LOOK_AGAIN_MS));
    // Last, since an answer may ask or end a call in turn.
    for (const answer of answers) answer();
  }

  #advanceLine(line: Line, answers: (() => void)[]): number {
    const { pace, scripts } = line;
    let turnWaitMs = 0;
    // A script that has been answered goes to the end of the map, where this loop comes to it again.
    for (const [script, queue] of scripts) {
      const [first] = queue;
      if (!first) {
        scripts.delete(script);
        continue;
      }
      const { call, run, since, answer } = first;
      const waitedMs = this.clocks.steadyNow() - since;
      const verdict = this.caps.judge(call, run);
      const ownWaitMs = this.isPacing ? pace.waitMs(call) : 0;
      // A light call must not keep overtaking a heavy one whose turn it is.
      const waitMs = script === "" ? ownWaitMs : Math.max(ownWaitMs, turnWaitMs);
      let refusal: Refusal | undefined;
      if (verdict?.inTheWay) {
        if (!verdict.isFull && waitedMs < LONGEST_WAIT_MS) continue;
        refusal = { reason: "cap", cap: verdict.inTheWay, price: verdict.price, isFull: verdict.isFull };
      } else if (waitMs > 0) {
        turnWaitMs ||= waitMs;
        if (waitedMs + pace.pauseMs < LONGEST_TURN_MS) continue;
        refusal = { reason: "pace", retryInMs: Math.max(pace.pauseMs, Math.min(waitMs, LONGEST_WAIT_MS)) };
      } else refusal = this.#letGo(first, pace, verdict !== undefined);
      queue.shift();
      this.#waiting--;
      scripts.delete(script);
      scripts.set(script, queue);
      answers.push(() => answer(refusal, waitedMs));
    }
    if (scripts.size === 0) this.#busy.delete(line);
    return turnWaitMs || Number.POSITIVE_INFINITY;
  }

  #letGo({ call, run }: Waiting, pace: Pace, isCapped: boolean): Refusal | undefined {
    const error = isCapped && this.caps.hold(call, run);
    if (error) return { reason: "unwritable", error };
    if (!this.isPacing) return undefined;
    pace.begin(call);
    this.#paces.set(call.id, pace);
    return undefined;
  }

  #end(callId: string, endPace: (pace: Pace) => void, endHold: () => void): void {
    const pace = this.#paces.get(callId);
    this.#paces.delete(callId);
    if (pace) endPace(pace);
    endHold();
    this.advance();
  }

  #lineOf({ call: { keyId }, provider }: Asking): Line {
    const account = this.accountOf.get(keyId) ?? keyId;
    if (this.#lines.size > MAX_IDLE_LINES) {
      for (const [id, line] of this.#lines) if (!this.#busy.has(line) && line.pace.isIdle) this.#lines.delete(id);
    }
    const line = this.#lines.get(account) ?? {
      pace: new Pace(account, provider, this.tally, this.clocks),
      scripts: new Map(),
    };
    this.#lines.set(account, line);
    return line;
  }
}
