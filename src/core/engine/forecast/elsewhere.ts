import { highest, sum } from "../../utilities/lists";
import { DAY_MS, QUARTER_MS, quarterOf, type Span } from "../../utilities/time";
import type { SpendHistory } from "./history";

// Spend elsewhere shows only between two balances. At other times it is taken to have gone on as it did then.

/** Less says little of a habit. */
const SHORTEST_MEASURE_MS = DAY_MS;
const LATELY_MS = 7 * DAY_MS;

type Fall = Span & { credits: number };

export interface Elsewhere {
  creditsPerMs: number;
  /** It was measured over long enough to be expected of an account that shows no other sign of use. */
  isHabit: boolean;
}

const overlapMs = (a: Span, b: Span) => Math.max(0, Math.min(a.to, b.to) - Math.max(a.from, b.from));

function creditsWithin(fall: Fall, span: Span): number {
  const lengthMs = fall.to - fall.from;
  if (lengthMs > 0) return (fall.credits * overlapMs(fall, span)) / lengthMs;
  return fall.to >= span.from ? fall.credits : 0;
}

/** `measured` are the times between the first and the last balance of each cycle, oldest first. */
export function withLikelyElsewhere(history: SpendHistory, falls: readonly Fall[], measured: readonly Span[]) {
  const { startAt } = history;
  const lastSeenAt = highest(measured, ({ to }) => to);
  if (falls.length === 0 || lastSeenAt < startAt) return { history, elsewhere: { creditsPerMs: 0, isHabit: false } };

  const measuredMs = (span: Span) => sum(measured, (each) => overlapMs(each, span));
  const paceWithin = (span: Span, lengthMs: number) =>
    sum(falls, (fall) => creditsWithin(fall, span)) / Math.max(SHORTEST_MEASURE_MS, lengthMs);
  const whole = { from: startAt, to: lastSeenAt };
  const lately = { from: Math.max(startAt, lastSeenAt - LATELY_MS), to: lastSeenAt };
  const isHabit = measuredMs(whole) >= SHORTEST_MEASURE_MS;
  const usualPace = paceWithin(whole, isHabit ? measuredMs(whole) : lastSeenAt - startAt);
  // A script that has only just begun is not thinned out by the weeks before it.
  const creditsPerMs = isHabit ? Math.max(usualPace, paceWithin(lately, measuredMs(lately))) : usualPace;

  const indexOf = (at: number) => Math.max(0, quarterOf(at) - quarterOf(startAt));
  const likely = new Float64Array(history.quarters.length).fill(isHabit ? usualPace * QUARTER_MS : 0);
  for (const { from, to } of measured) if (to >= startAt) likely.fill(0, indexOf(from), indexOf(to) + 1);
  likely.fill(creditsPerMs * QUARTER_MS, indexOf(lastSeenAt) + 1);
  // Outside the measured times, a fall is a part of the likely spend.
  for (const fall of falls.filter((each) => measuredMs(each) === 0)) {
    const first = indexOf(fall.from);
    const end = Math.min(indexOf(fall.to) + 1, likely.length);
    for (let index = first; index < end; index++) {
      likely[index] = Math.max(0, (likely[index] ?? 0) - fall.credits / (end - first));
    }
  }

  const quarters = new Float64Array(likely.length);
  let measuredCredits = 0;
  let allCredits = 0;
  for (let index = 0; index < quarters.length; index++) {
    const credits = history.quarters[index] ?? 0;
    quarters[index] = credits + (likely[index] ?? 0);
    measuredCredits += credits;
    allCredits += quarters[index] ?? 0;
  }
  const measuredShare = measuredCredits / allCredits || 1;
  return { history: { startAt, quarters, measuredShare }, elsewhere: { creditsPerMs, isHabit } };
}
