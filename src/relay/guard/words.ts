import { codeOf } from "../../basics/errors";
import { formatCredits, formatWait, plural } from "../../basics/words";
import { REFUSED_WORDS } from "../../protocol/relay";
import type { CapReport, Guarded, Waits } from "../base/control";
import type { Refusal } from "./guard";

const NAMES = {
  day: "the daily cap",
  month: "the monthly cap",
  run: "this run's cap",
  budget: "the account's daily budget",
};
const LIFTS = { day: "at midnight", month: "on the 1st, UTC", run: "with the next run", budget: "at midnight" };

export const isReached = ({ credits, spent }: CapReport) => spent >= credits;

export function describeCap(cap: CapReport): string {
  const held = cap.held > 0 ? `, and ${formatCredits(cap.held)} held` : "";
  const state = `${NAMES[cap.per]} of ${plural(cap.credits, "credit")} has ${formatCredits(cap.spent)} spent${held}`;
  return isReached(cap) ? `${state}, and stops paid calls. It lifts ${LIFTS[cap.per]}` : state;
}

function whyRefused(refusal: Refusal): string {
  if (refusal.reason === "unwritable")
    return `under a cap a call is first written to disk, and that failed (${codeOf(refusal.error)})`;
  if (refusal.reason === "pace")
    return `the wait for the provider's limit is too long. Retry in ${formatWait(refusal.retryInMs)}`;
  const { cap, price, isFull } = refusal;
  if (isReached(cap)) return describeCap(cap);
  if (!isFull) return `${describeCap(cap)}, and the calls or jobs under way did not end within a minute`;
  return `${describeCap(cap)}, and the call may cost ${formatCredits(price)}. It lifts ${LIFTS[cap.per]}`;
}

export const describeRefusal = (refusal: Refusal) => `${REFUSED_WORDS}: ${whyRefused(refusal)}.`;

function describeWaits({ calls, totalMs, longestMs }: Waits): string {
  const seconds = (ms: number) => `${(ms / 1_000).toFixed(1)} s`;
  return `${plural(calls, "call")} waited, ${seconds(totalMs / calls)} on average and ${seconds(longestMs)} at most`;
}

/** Less than this is only the guard's own work. */
const LEAST_WAIT_MS = 2;

/** Adds one answer of the guard to what it has done. */
export function noteAnswer(all: Guarded[], provider: string, refusal: Refusal | undefined, waitedMs: number): void {
  if (!refusal && waitedMs < LEAST_WAIT_MS) return;
  const own: Guarded = all.find((each) => each.provider === provider) ?? { provider, refused: { cap: 0, pace: 0 } };
  if (!all.includes(own)) all.push(own);
  if (refusal) {
    own.refused[refusal.reason === "pace" ? "pace" : "cap"]++;
    own.why = whyRefused(refusal);
    return;
  }
  const { calls = 0, totalMs = 0, longestMs = 0 } = own.waits ?? {};
  own.waits = { calls: calls + 1, totalMs: totalMs + waitedMs, longestMs: Math.max(longestMs, waitedMs) };
}

export function guardedLines(all: readonly Guarded[], nameOf: (provider: string) => string | undefined): string[] {
  return all.flatMap(({ provider, refused: { cap, pace }, waits, why }) =>
    [waits && describeWaits(waits), why && `Quota Watch refused ${plural(cap + pace, "call")}: ${why}`].flatMap(
      (line) => (line ? `${nameOf(provider)}: ${line}.` : []),
    ),
  );
}
