import { type GuardRefusal, LONGEST_CAP_WAIT_MS } from "../../../core/figures/caps";
import type { Provider } from "../../../core/providers/provider";
import type { Call } from "../../../core/records/call";
import { getOrMake } from "../../../core/utilities/lists";
import { MINUTE_MS, SECOND_MS } from "../../../core/utilities/time";
import type { Run } from "./cap";
import type { Caps, Verdict } from "./caps";
import { firstCallsCount } from "./entry";
import type { Guardable } from "./holds";
import { type Clocks, LONGEST_MARGIN_MS, Pace, type Turn } from "./pace";
import type { Tally } from "./tally";

export const LONGEST_PACE_WAIT_MS = MINUTE_MS;
/** After a burst, a call waits out a whole window of a minute, and its margin. */
const LONGEST_TURN_MS = LONGEST_PACE_WAIT_MS + LONGEST_MARGIN_MS;
export const MAX_WAITING = 2_000;
/** A cap can lift with no event, as at midnight. */
const LOOK_AGAIN_MS = SECOND_MS;
/** Another machine's call can end at any moment. */
const ASK_TEAM_AGAIN_MS = 20;
const MAX_IDLE_LINES = 1_000;

type Outcome = "goes" | "waits" | GuardRefusal;

export interface Asking extends Guardable {
  provider: Provider;
  /** Called once, unless the asking is taken back. */
  answer(refusal: GuardRefusal | undefined, waitedMs: number): void;
}

/** The machines that share this one's caps and pace. */
export interface Team {
  /** Why it cannot be asked just now. */
  readonly problem: string | undefined;
  /**
   * In one step, tells them this machine's counts, learns theirs by these names, and takes a turn in a shared window.
   * Gives how long that turn must wait, which is 0 if it was taken.
   */
  exchange(counts: string[], turn?: Turn): Promise<number>;
  /** Dates a turn anew, since its call has only now gone out. */
  sent(callId: string): void;
}

interface Waiting extends Asking {
  since: number;
  queue: string;
  isTakenBack?: boolean;
}

/** One account's waiting calls. The queue that is first in the map has the next turn. */
interface Line {
  pace: Pace;
  queues: Map<string, Waiting[]>;
  /** When the pace last kept its calls waiting. That time is no part of a wait for a cap. */
  pacedAt: number;
  /** When a cap or the pace last did. */
  heldUpAt: number;
  isAskingTeam?: boolean;
  /** How many of its calls await the team's word. */
  confirming: number;
}

const FREE_QUEUE = "";

/** Each script has a turn. No poll waits behind paid calls, and no call with a bound behind an endpoint's first call. */
function queueOf({ call, run }: Asking): string {
  if (call.listPrice === "free") return FREE_QUEUE;
  return `${run?.id} ${call.site} ${(call.listPrice ?? call.limitedTo) === undefined ? call.endpoint : ""}`;
}

/**
 * Lets a call go once both its caps and its account's pace allow it.
 *
 * - A waiting call holds nothing, so taking it back or a kill leaves no trace of it.
 * - A call that went is ended exactly once, by `settle` or by `release`.
 * - In a team a call holds first, and is then judged again by counts that are no older than its hold. Of two machines'
 *   calls, the later therefore always sees the earlier.
 */
export class Guard {
  isPacing = false;
  team: Team | undefined;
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

  isOnFor = ({ id }: Provider, run: Run | undefined) => this.isPacing || this.caps.applyTo(id, run);

  /** Gives the function that takes the asking back. */
  ask(asking: Asking): () => void {
    const waiting: Waiting = { ...asking, since: this.clocks.steadyNow(), queue: queueOf(asking) };
    const line = this.#lineOf(asking);
    this.#queueIn(line, waiting).push(waiting);
    this.advance();
    if (this.#waiting > MAX_WAITING) {
      const wasStillWaiting = this.#takeOut(line, waiting);
      if (wasStillWaiting) asking.answer({ reason: "pace", retryInMs: LONGEST_PACE_WAIT_MS }, 0);
    }
    return () => {
      waiting.isTakenBack = true;
      const wasStillWaiting = this.#takeOut(line, waiting);
      if (wasStillWaiting) this.advance();
    };
  }

  sent(callId: string): void {
    this.#paces.get(callId)?.sent(callId);
    this.team?.sent(callId);
    this.advance();
  }

  /** Any call that has ended, guarded or not. */
  settle(guardable: Guardable): void {
    this.#paces.get(guardable.call.id)?.end(guardable.call);
    this.#paces.delete(guardable.call.id);
    this.caps.holds.settle(guardable);
    this.advance();
  }

  /** For a call that was let go, but never sent. */
  release(callId: string): void {
    this.#undo(callId);
    this.advance();
  }

  /** Answers every call that can be answered now. */
  advance(): void {
    if (this.#busy.size === 0) return;
    const answers: (() => void)[] = [];
    let waitMs = LOOK_AGAIN_MS;
    for (const line of this.#busy) waitMs = Math.min(waitMs, this.#advanceLine(line, answers));
    if (this.#busy.size > 0) this.wakeIn(waitMs);
    // Last, since an answer may ask or end a call in turn.
    for (const answer of answers) answer();
  }

  /** Gives how soon the line is to be looked at again. */
  #advanceLine(line: Line, answers: (() => void)[]): number {
    const { pace, queues } = line;
    let turnWaitMs = 0;
    // A queue that has been answered goes to the end of the map, where this loop comes to it again.
    for (const [name, queue] of queues) {
      const [first] = queue;
      if (!first) {
        queues.delete(name);
        continue;
      }
      // While machines vie for turns, asking for many at once would only have most of them sent back.
      if (line.confirming > 0 && pace.isContested) break;
      const now = this.clocks.steadyNow();
      const isOverdue = now - Math.max(first.since, line.pacedAt) >= LONGEST_CAP_WAIT_MS;
      const verdict = this.caps.judge(first, isOverdue);
      const ownWaitMs = this.isPacing ? pace.waitMs(first.call) : 0;
      // A light call must not keep overtaking a heavy one whose turn it is.
      const waitMs = name === FREE_QUEUE ? ownWaitMs : Math.max(ownWaitMs, turnWaitMs);

      let outcome = this.#underCaps(line, first, verdict, isOverdue, now);
      if (outcome === "goes" && waitMs > 0) {
        turnWaitMs ||= waitMs;
        outcome = this.#waitForTurn(line, first, waitMs, now);
      }
      if (outcome === "waits") continue;
      const refusal = outcome === "goes" ? this.#begin(first, pace, verdict) : outcome;

      queue.shift();
      this.#waiting--;
      queues.delete(name);
      queues.set(name, queue);
      const { team } = this;
      if (team && !refusal && (verdict || this.isPacing)) {
        line.confirming++;
        answers.push(() => this.#confirm(team, line, first, isOverdue));
      } else {
        answers.push(() => this.#answer(line, first, refusal));
      }
    }
    if (queues.size === 0) this.#busy.delete(line);
    return turnWaitMs || Number.POSITIVE_INFINITY;
  }

  #underCaps(line: Line, waiting: Waiting, verdict: Verdict | undefined, isOverdue: boolean, now: number): Outcome {
    if (!verdict) return "goes";
    if (this.team?.problem) return { reason: "team", problem: this.team.problem };
    if (verdict.outcome === "fits") return "goes";
    const isFull = verdict.outcome === "full";
    if (isFull || isOverdue) return { reason: "cap", cap: verdict.cap, bound: verdict.price.bound, isFull };
    line.heldUpAt = now;
    this.#askTeamAgain(line, waiting);
    return "waits";
  }

  /** For a call that fits its caps, and that the pace does not allow for another `waitMs`. */
  #waitForTurn(line: Line, waiting: Waiting, waitMs: number, now: number): Outcome {
    const { pauseMs } = line.pace;
    line.pacedAt = now;
    line.heldUpAt = now;
    if (!Number.isFinite(waitMs)) this.#askTeamAgain(line, waiting);
    if (now - waiting.since + pauseMs < LONGEST_TURN_MS) return "waits";
    return { reason: "pace", retryInMs: Math.max(pauseMs, Math.min(waitMs, LONGEST_PACE_WAIT_MS)) };
  }

  /** The guard's own work is no wait. */
  #answer({ heldUpAt }: Line, { answer, since }: Waiting, refusal: GuardRefusal | undefined): void {
    answer(refusal, heldUpAt >= since ? this.clocks.steadyNow() - since : 0);
  }

  #begin(waiting: Waiting, pace: Pace, verdict: Verdict | undefined): GuardRefusal | undefined {
    const error = verdict && this.caps.holds.hold(waiting, verdict.price);
    if (error) return { reason: "unwritable", error };
    if (!this.isPacing) return undefined;
    pace.begin(waiting.call);
    this.#paces.set(waiting.call.id, pace);
    return undefined;
  }

  #undo(callId: string): void {
    this.#paces.get(callId)?.forget(callId);
    this.#paces.delete(callId);
    this.caps.holds.release(callId);
  }

  #countsFor(line: Line, waiting: Waiting): string[] {
    const { endpoint, isFirst } = this.caps.holds.priceOf(waiting);
    const counts = this.caps.countsFor(waiting.call.provider, waiting.run);
    if (isFirst) counts.push(firstCallsCount(endpoint));
    if (this.isPacing) counts.push(line.pace.inFlightCount);
    return counts;
  }

  /** Sends a call on if the team's counts bear out this machine's verdict, and else puts it back at the head of its queue. */
  async #confirm(team: Team, line: Line, waiting: Waiting, isOverdue: boolean): Promise<void> {
    const { call } = waiting;
    const turn = this.isPacing ? line.pace.turnOf(call) : undefined;
    // Without the team, a call that is only paced keeps to this machine's own window.
    const turnWaitMs = await team.exchange(this.#countsFor(line, waiting), turn).catch(() => undefined);
    line.confirming--;
    const verdict = this.caps.judge(waiting, isOverdue);
    const isWithinCaps = !verdict || (verdict.outcome === "fits" && turnWaitMs !== undefined);
    const hasTurn = !turnWaitMs && !(this.isPacing && line.pace.isOverInFlight(call));
    if (isWithinCaps && hasTurn && !waiting.isTakenBack) return this.#answer(line, waiting, undefined);

    this.#undo(call.id);
    if (turnWaitMs) line.pace.waitForTeam(turnWaitMs);
    if (!waiting.isTakenBack) {
      const queue = this.#queueIn(line, waiting);
      const later = queue.findIndex(({ since }) => since > waiting.since);
      queue.splice(later < 0 ? queue.length : later, 0, waiting);
    }
    this.advance();
  }

  /** Only asking tells when another machine's call has ended. Machines ask at odd moments, so as not to keep meeting. */
  #askTeamAgain(line: Line, waiting: Waiting): void {
    if (!this.team || line.isAskingTeam) return;
    line.isAskingTeam = true;
    setTimeout(
      async () => {
        await this.team?.exchange(this.#countsFor(line, waiting)).catch(() => {});
        line.isAskingTeam = false;
        this.advance();
      },
      ASK_TEAM_AGAIN_MS * (0.5 + Math.random()),
    );
  }

  /** Gives the queue that a call is about to be put in. */
  #queueIn(line: Line, { queue: name }: Waiting): Waiting[] {
    this.#busy.add(line);
    this.#waiting++;
    return getOrMake(line.queues, name, () => []);
  }

  #takeOut(line: Line, waiting: Waiting): boolean {
    const queue = line.queues.get(waiting.queue) ?? [];
    const index = queue.lastIndexOf(waiting);
    if (index < 0) return false;
    queue.splice(index, 1);
    this.#waiting--;
    return true;
  }

  #lineOf({ call, provider }: Asking): Line {
    const name = this.#lineName(call, provider);
    if (this.#lines.size > MAX_IDLE_LINES) {
      for (const [id, line] of this.#lines) if (!this.#busy.has(line) && line.pace.isIdle) this.#lines.delete(id);
    }
    const line = this.#lines.get(name) ?? {
      pace: new Pace(name, provider, this.tally, this.clocks),
      queues: new Map(),
      confirming: 0,
      heldUpAt: Number.NEGATIVE_INFINITY,
      pacedAt: Number.NEGATIVE_INFINITY,
    };
    this.#lines.set(name, line);
    return line;
  }

  #lineName({ keyId, endpoint }: Call, { rateOfEndpointIn }: Provider): string {
    const account = this.accountOf.get(keyId) ?? keyId;
    return rateOfEndpointIn ? `${account} ${endpoint}` : account;
  }
}
