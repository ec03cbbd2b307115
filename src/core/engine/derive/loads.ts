import type { Cause, ProviderInfo } from "../../providers/provider";
import type { Call } from "../../records/call";
import type { Load } from "../../records/day";
import { countWhile, highest } from "../../utilities/lists";
import { spendCurve } from "./charges";

// How full a limit was, for an incident's figures and its chart alike. A call takes its slots of a rate limit for one window
// from its start, and one place of a concurrency limit until its end, which is the same with a window of 0.

/** So that a call which begins just as another gives up its place does not count beside it. */
const JUST_BEFORE_MS = 0.001;

export type Sent = Pick<Call, "startedAt" | "endedAt" | "slots" | "status" | "refusal">;

/** The window of the limit behind a refusal. Undefined if it is not known, or the cause is no such limit. */
export function windowOf(provider: ProviderInfo, refusal: { cause: Cause; windowMs?: number }): number | undefined {
  if (refusal.cause === "rate") return refusal.windowMs ?? provider.limitWindowMs;
  return refusal.cause === "concurrency" || refusal.cause === "overloaded" ? 0 : undefined;
}

/** A call that fails in any other way has been let in. */
export const wasTurnedAway = ({ status, refusal }: Sent) => status === 429 || refusal?.cause === "overloaded";

const endOf = ({ endedAt }: Sent) => endedAt ?? Number.POSITIVE_INFINITY;

const weightOf = ({ slots }: Sent, windowMs: number) => (windowMs > 0 ? slots : Math.min(1, slots));

/** The last instant at which a call counts toward the limit. */
export const countsUntil = (call: Sent, windowMs: number) =>
  Math.max(call.startedAt, (windowMs > 0 ? call.startedAt + windowMs : endOf(call)) - JUST_BEFORE_MS);

/** Gives how much these calls took of the limit at any time between two instants, or at one. */
export function levelOf(calls: readonly Sent[], windowMs: number, until = countsUntil) {
  const spans = calls.map((call) => ({
    from: call.startedAt,
    to: until(call, windowMs),
    credits: weightOf(call, windowMs),
    open: 0,
  }));
  const { begunBy, endedBefore } = spendCurve(spans);
  return (from: number, to = from) => begunBy(to) - endedBefore(from);
}

/** For each call, the load of the window that it ended, if one of the `refused` was in that. All are oldest first. */
export function* loadsOf<Each extends Sent>(calls: readonly Each[], refused: readonly Each[], windowMs: number) {
  const sent = levelOf(calls, windowMs);
  const letIn = calls.filter((call) => !wasTurnedAway(call));
  // The provider counted each at some time between its start and its reply.
  const mayCount = levelOf(letIn, windowMs, (call) => endOf(call) + windowMs);
  const answered = letIn.filter(({ status }) => status !== undefined);
  const passed = levelOf(answered, windowMs);
  const weights = [...new Set(calls.map((call) => weightOf(call, windowMs)))];
  const byWeight = weights.map((weight) => {
    const alike = calls.filter((call) => weightOf(call, windowMs) === weight);
    return { weight, level: levelOf(alike, windowMs) };
  });

  const isRefused = new Set(refused);
  for (const call of calls) {
    const at = call.startedAt;
    const refusal = isRefused.has(call) ? call : refused[countWhile(refused, ({ startedAt }) => startedAt <= at) - 1];
    if (!refusal || countsUntil(refusal, windowMs) < at) continue;
    const heaviest = highest(byWeight, ({ weight, level }) => (level(at) > 0 ? weight : 0));
    const load: Load = { peak: sent(at), asked: 0, passed: 0, heaviest };
    if (refusal === call) {
      load.asked = mayCount(at, endOf(call)) + weightOf(call, windowMs);
      // Only those that counted from before it was sent until after its reply were surely there together.
      load.passed = Math.max(0, passed(endOf(call), at));
    }
    yield { call, refusal, load };
  }
}

export function joinLoads(a: Load | undefined, b: Load | undefined): Load | undefined {
  if (!a || !b) return a ?? b;
  return {
    peak: Math.max(a.peak, b.peak),
    asked: Math.max(a.asked, b.asked),
    passed: Math.max(a.passed, b.passed),
    heaviest: Math.max(a.heaviest, b.heaviest),
  };
}
