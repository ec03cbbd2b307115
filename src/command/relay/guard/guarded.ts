import type { GuardRefusal } from "../../../core/figures/caps";
import { groupBy, highest, sum } from "../../../core/utilities/lists";
import { withHowToChange } from "../../../core/words/refusal";
import { plural } from "../../../core/words/units";
import type { Guarded } from "../control/control";

type Cause = NonNullable<Guarded["causes"]>[number];

/** What became of one call that the guard was asked about. */
export interface Answer {
  provider: string;
  script: string;
  /** Absent if the call went. */
  refused?: { refusal: GuardRefusal; why: string };
  waitedMs: number;
}

export const reasonOf = ({ reason }: GuardRefusal): "cap" | "pace" => (reason === "pace" ? "pace" : "cap");
export const isWorthNoting = ({ refused, waitedMs }: Answer) => refused !== undefined || waitedMs > 0;

function causeOf(refusal: GuardRefusal): Pick<Cause, "reason" | "capId"> {
  if (refusal.reason !== "cap") return { reason: refusal.reason };
  const { cap, isFull } = refusal;
  return { reason: isFull ? `cap of ${cap.credits}` : "calls in flight", capId: cap.id };
}

const nameOfCause = ({ reason, capId }: Pick<Cause, "reason" | "capId">) => `${reason} ${capId}`;

/** Each keeps the words of its latest refusal. */
const mergedCauses = (causes: Cause[]): Cause[] =>
  [...groupBy(causes, nameOfCause).values()].map((alike) => ({
    ...(alike.at(-1) ?? alike[0]),
    calls: sum(alike, ({ calls }) => calls),
  }));

/** Adds one answer of the guard to what it has done, and gives that provider's record. */
export function noteAnswer(all: Guarded[], { provider, refused, waitedMs }: Answer): Guarded {
  const own: Guarded = all.find((each) => each.provider === provider) ?? { provider, refused: { cap: 0, pace: 0 } };
  if (!all.includes(own)) all.push(own);
  if (refused) {
    own.refused[reasonOf(refused.refusal)]++;
    return own;
  }
  const { calls = 0, totalMs = 0, longestMs = 0 } = own.waits ?? {};
  own.waits = { calls: calls + 1, totalMs: totalMs + waitedMs, longestMs: Math.max(longestMs, waitedMs) };
  return own;
}

/** Only for a run. Each period and each capped run is another cause, so a relay's list would grow without end. */
export function noteCause(own: Guarded, { refusal, why }: NonNullable<Answer["refused"]>): void {
  const cause = { ...causeOf(refusal), calls: 1, why: withHowToChange(refusal, why) };
  own.causes = mergedCauses([...(own.causes ?? []), cause]);
}

export const refusedCalls = (all: readonly Guarded[]) => sum(all, ({ refused }) => refused.cap + refused.pace);

function describeWaits(all: readonly Guarded[]): string[] {
  const waits = all.flatMap((guarded) => guarded.waits ?? []);
  const calls = sum(waits, (each) => each.calls);
  if (calls === 0) return [];
  const seconds = (ms: number) => `${(ms / 1_000).toFixed(1)} s`;
  const average = seconds(sum(waits, ({ totalMs }) => totalMs) / calls);
  const longest = seconds(highest(waits, ({ longestMs }) => longestMs));
  return [`${plural(calls, "call")} waited, ${average} on average and ${longest} at most`];
}

function describeRefused(all: readonly Guarded[]): string[] {
  const causes = mergedCauses(all.flatMap((guarded) => guarded.causes ?? []));
  const unexplained = refusedCalls(all) - sum(causes, ({ calls }) => calls);
  return [
    ...causes.map(({ calls, why }) => `Quota Watch refused ${plural(calls, "call")}: ${why}`),
    ...(unexplained > 0 ? [`Quota Watch refused ${plural(unexplained, "call")}`] : []),
  ];
}

/** Sentences on one provider's calls, which more than one relay may have served. */
export const describeGuarded = (all: readonly Guarded[]) => [...describeWaits(all), ...describeRefused(all)];
