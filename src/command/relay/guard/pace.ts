import type { Provider } from "../../../core/providers/provider";
import type { Call } from "../../../core/records/call";
import { isCuredByWaiting, isSuccess } from "../../../core/records/outcome";
import { MINUTE_MS, SECOND_MS } from "../../../core/utilities/time";
import { liveCount } from "./entry";
import type { Tally } from "./tally";

/** Calls take different times to reach the provider, whose window is exact. */
const MARGIN_SHARE = 0.03;
export const LONGEST_MARGIN_MS = 250;
/** A limit that only refusals name is tried with one call more after this long, in case it has been raised. */
const RETRY_LIMIT_AFTER_MS = 10 * MINUTE_MS;
/** Several machines' ways to the provider differ more than one machine's do. */
const TEAM_MARGIN_MS = 40;
const PAUSE_MS = SECOND_MS;

type Limit = "rate" | "in flight";

/** A longer window is no pace that a waiting call could keep. */
const LONGEST_WINDOW_MS = MINUTE_MS;

export interface Clocks {
  now(): number;
  /** For waits, since it never steps. */
  steadyNow(): number;
}

/** A call's place in the window of an account that several machines share. */
export interface Turn {
  account: string;
  callId: string;
  slots: number;
  /** Undefined while no limit is known. The call still takes its place, for when one is. */
  rate: number | undefined;
  windowMs: number;
}

/** The limits of one account, as its replies have taught them, and the calls that count against them. */
export class Pace {
  /** The name under which the tally has the calls in flight. */
  readonly inFlightCount: string;
  /** A call that is still connecting has no time yet. */
  readonly #window: { id: string; slots: number; sentAt?: number }[] = [];
  #slotsInWindow = 0;
  /** Each with the limits that it tries to go past. */
  readonly #inFlight = new Map<string, Partial<Record<Limit, number>>>();
  #pausedUntil = 0;
  /** Until then, other machines' calls fill the window. */
  #teamFullUntil = 0;
  /** While no limit is known, one more call may be in flight for each that has been answered. */
  #answered = 0;
  /** For a limit whose window is not named: the slots that its last reply left, less those taken since, until its reset. */
  #room: { slots: number; resetAt: number } | undefined;
  /** The slots of all calls so far, and of those that had ended as each one in flight began. */
  #begun = 0;
  #ended = 0;
  readonly #endedBefore = new Map<string, { before: number; slots: number }>();

  constructor(
    private readonly account: string,
    private readonly provider: Provider,
    private readonly tally: Tally,
    private readonly clocks: Clocks,
  ) {
    this.inFlightCount = liveCount(`in flight ${account}`);
  }

  get isIdle(): boolean {
    return this.#inFlight.size === 0 && this.#recent().length === 0 && this.pauseMs === 0;
  }

  /** What is left of a wait that the provider asked for. */
  get pauseMs(): number {
    return Math.max(0, this.#pausedUntil - this.clocks.steadyNow());
  }

  /** How long until a call fits. Infinity until another has been sent, or has ended. */
  waitMs(call: Call): number {
    const { slots } = call;
    const rate = this.#allowed("rate");
    if (!this.#isLimited(call)) return 0;
    if (this.#isAboveInFlightLimit(1)) return Number.POSITIVE_INFINITY;

    const recent = this.#recent();
    let excess = rate === undefined ? 0 : this.#slotsInWindow + slots - rate;
    const room = rate === undefined && this.#room && this.#room.slots < slots ? this.#room : undefined;
    // After the reset one call goes alone, to learn the new count.
    if (room && this.#inFlight.size > 0) return Number.POSITIVE_INFINITY;
    let fitsAt = Math.max(room?.resetAt ?? 0, this.#teamFullUntil);
    for (const { slots: taken, sentAt = Number.POSITIVE_INFINITY } of recent) {
      if (excess <= 0) break;
      excess -= taken;
      fitsAt = Math.max(fitsAt, sentAt + this.#windowMs);
    }
    return Math.max(this.pauseMs, fitsAt - this.clocks.steadyNow());
  }

  /** For a call that has begun, once the other machines' calls are known. */
  isOverInFlight = (call: Call) => this.#isLimited(call) && this.#isAboveInFlightLimit(0);

  turnOf(call: Call): Turn | undefined {
    const { id: callId, slots } = call;
    if (slots === 0) return undefined;
    return {
      account: this.account,
      callId,
      slots,
      rate: this.#allowed("rate"),
      windowMs: this.#windowMs + TEAM_MARGIN_MS,
    };
  }

  get isContested(): boolean {
    return this.#teamFullUntil > 0 && this.clocks.steadyNow() - this.#teamFullUntil < this.#windowMs;
  }

  waitForTeam(waitMs: number): void {
    this.#teamFullUntil = this.clocks.steadyNow() + waitMs;
  }

  begin({ id, slots, listPrice }: Call): void {
    if (slots === 0) return;
    this.#recent().push({ id, slots });
    this.#slotsInWindow += slots;
    this.#begun += slots;
    this.#endedBefore.set(id, { before: this.#ended, slots });
    if (this.#room) this.#room.slots -= slots;
    if (listPrice === "free" && !this.#headersGiveRate) return;
    const used = { rate: this.#slotsInWindow, "in flight": this.#inFlight.size + 1 };
    const tried = Object.entries(used).filter(
      ([limit, value]) => value > (this.#known(limit as Limit)?.value ?? value),
    );
    this.#inFlight.set(id, Object.fromEntries(tried));
    this.tally.addHeld(this.inFlightCount, 1);
  }

  sent(id: string): void {
    const taken = this.#window.findLast((each) => each.id === id);
    if (taken) taken.sentAt = this.clocks.steadyNow();
  }

  /** For a call that the provider never had, or did not count. */
  forget(id: string): void {
    const index = this.#window.findLastIndex((each) => each.id === id);
    if (index >= 0) this.#slotsInWindow -= this.#window.splice(index, 1)[0]?.slots ?? 0;
    this.#leaveFlight(id);
    this.#endOverlap(id);
  }

  end(call: Call): void {
    const { id, status, inFlightLimit } = call;
    this.#noteRoom(call, this.#endOverlap(id));
    if (inFlightLimit?.limit) this.#learn("in flight", inFlightLimit.limit);
    const tried = this.#inFlight.get(id) ?? {};
    this.#leaveFlight(id);
    if (status === 429) this.forget(id);
    this.#pauseIfAsked(call);
    this.#learnLimits(call, tried);
  }

  #noteRoom({ status, rateLimit, endedAt = 0 }: Call, overlappingSlots: number): void {
    const { remaining, resetAt = Number.POSITIVE_INFINITY } = rateLimit ?? {};
    const resetInMs = resetAt - endedAt;
    if (remaining !== undefined && resetInMs <= LONGEST_WINDOW_MS + SECOND_MS) {
      this.#room = { slots: remaining - overlappingSlots, resetAt: this.clocks.steadyNow() + resetInMs };
    } else if (status !== undefined) {
      this.#room = undefined;
    }
  }

  #pauseIfAsked({ status, refusal, retryAt, endedAt = 0 }: Call): void {
    if (!isCuredByWaiting(refusal?.cause)) {
      if (status !== undefined) this.#answered++;
      return;
    }
    // The end of another call is what cures that.
    if (refusal?.cause === "concurrency" && retryAt === undefined) return;
    const pauseMs = retryAt === undefined ? PAUSE_MS : retryAt - endedAt;
    this.#pausedUntil = Math.max(this.#pausedUntil, this.clocks.steadyNow() + pauseMs);
  }

  /** `tried` has the limits that the call went past, in case they had been raised. */
  #learnLimits({ status, refusal, rateLimit }: Call, tried: Partial<Record<Limit, number>>): void {
    const { cause, limit = this.#rateNamedIn(refusal) } = refusal ?? {};
    const windowMs = rateLimit?.windowMs ?? Number.POSITIVE_INFINITY;
    if (rateLimit?.limit && windowMs <= LONGEST_WINDOW_MS) {
      this.#learn("window", windowMs);
      this.#learn("rate", cause === "rate" && limit ? limit : rateLimit.limit);
    } else if (cause === "rate" && limit && !refusal?.windowMs) {
      this.#learn("rate", limit);
    }

    if (cause === "concurrency") {
      // With no limit named, the other calls in flight are the most that can have been let in.
      this.#learn("in flight", limit || Math.max(1, this.#inFlight.size));
    } else if (cause === "overloaded" && this.provider.inFlightAdvice) {
      this.#learn("in flight", this.provider.inFlightAdvice.least);
    } else if (isSuccess(status)) {
      // It keeps its age, so the next call tries one more again.
      for (const [name, value] of Object.entries(tried)) {
        this.#learn(name as Limit, value, this.#known(name as Limit)?.at);
      }
    }
  }

  /** Polls and cancels wait only where they take from a known rate. */
  #isLimited({ slots, listPrice }: Call): boolean {
    return slots > 0 && (listPrice !== "free" || this.#allowed("rate") !== undefined || this.#headersGiveRate);
  }

  #isAboveInFlightLimit(more: number): boolean {
    const ofAllMachines = this.tally.countOf(this.inFlightCount) + more;
    const known = this.#allowed("in flight");
    const advised = this.provider.inFlightAdvice?.most;
    if (ofAllMachines > Math.min(known ?? ofAllMachines, advised ?? ofAllMachines)) return true;
    const isLimitKnown = known !== undefined || (this.#headersGiveRate && this.#allowed("rate") !== undefined);
    return !isLimitKnown && this.#inFlight.size + more > this.#answered + 1;
  }

  #leaveFlight(id: string): void {
    const wasInFlight = this.#inFlight.delete(id);
    if (wasInFlight) this.tally.addHeld(this.inFlightCount, -1);
  }

  /** Refused calls add to the count that an error names, so the lowest of one window is nearest the limit. */
  #rateNamedIn(refusal: Call["refusal"]): number | undefined {
    const named = refusal?.cause === "rate" ? this.provider.rateOfEndpointIn?.(refusal.message ?? "") : undefined;
    const known = this.#known("rate");
    const isSameWindow = known && this.clocks.now() - known.at < this.#windowMs;
    return named && isSameWindow ? Math.min(named, known.value) : named;
  }

  /** Gives the slots of the other calls that were under way at some time with it, which its reply may not have counted. */
  #endOverlap(id: string): number {
    const { before = this.#ended, slots = 0 } = this.#endedBefore.get(id) ?? {};
    this.#endedBefore.delete(id);
    this.#ended += slots;
    return this.#begun - before - slots;
  }

  get #headersGiveRate(): boolean {
    return this.provider.headersGiveRate ?? this.#known("window") !== undefined;
  }

  get #windowMs(): number {
    const rateWindowMs = this.#known("window")?.value ?? this.provider.rateWindowMs;
    return rateWindowMs + Math.min(rateWindowMs * MARGIN_SHARE, LONGEST_MARGIN_MS);
  }

  #recent() {
    const from = this.clocks.steadyNow() - this.#windowMs;
    while ((this.#window[0]?.sentAt ?? Number.POSITIVE_INFINITY) <= from) {
      this.#slotsInWindow -= this.#window.shift()?.slots ?? 0;
    }
    return this.#window;
  }

  #known = (limit: Limit | "window") => this.tally.note(`${this.account} ${limit}`);

  #allowed(limit: Limit): number | undefined {
    const known = this.#known(limit);
    const isDue = known && Math.abs(this.clocks.now() - known.at) > RETRY_LIMIT_AFTER_MS;
    const isNamedInEachReply = limit === "rate" && this.#headersGiveRate;
    return known && known.value + (isDue && !isNamedInEachReply ? 1 : 0);
  }

  #learn(limit: Limit | "window", value: number, at = this.clocks.now()): void {
    const known = this.#known(limit);
    if (known?.value !== value || Math.abs(at - known.at) > MINUTE_MS) {
      this.tally.setNote(`${this.account} ${limit}`, value, at);
    }
  }
}
