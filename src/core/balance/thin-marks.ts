import type { Mark } from "../records/balance";
import { MINUTE_MS, QUARTER_MS, quarterStart } from "../time";
import { roundCredits } from "../totals/columns";
import { UNBOUNDED } from "./moves";

/** A reply reopens the balance from the last mark before its call, so recent marks lie close, to keep that short. */
const CLOSEST_FOR_MS = 5_000;
const CLOSEST_STEP_MS = 100;
const CLOSE_FOR_MS = 3 * MINUTE_MS;
const CLOSE_STEP_MS = 2_000;

const sum = (a = 0, b = 0) => roundCredits(a + b) || undefined;

function join(earlier: Mark, later: Mark): Mark {
  const joined = { ...later, since: earlier.since };
  if (earlier.elsewhere) {
    joined.elsewhere = sum(earlier.elsewhere, later.elsewhere);
    joined.elsewhereFrom = earlier.elsewhereFrom;
    joined.elsewhereTo ??= earlier.elsewhereTo;
  }
  if (earlier.topUp) joined.topUp = sum(earlier.topUp, later.topUp);
  if (earlier.fell) joined.fell = Math.min(UNBOUNDED, earlier.fell + (later.fell ?? 0));
  if (earlier.takenBy) joined.takenBy = Math.max(earlier.takenBy, later.takenBy ?? 0);
  return joined;
}

/** Joined to a fall that is spread over a long absence, a fresh one would be dated back with it. */
const wouldMisdate = (earlier: Mark, later: Mark) =>
  later.elsewhere && earlier.at - (earlier.elsewhereFrom ?? earlier.at) > 2 * QUARTER_MS;

function stepOf({ at }: Mark, now: number): number {
  if (now - at >= CLOSE_FOR_MS) return Math.floor(at / QUARTER_MS);
  return Math.floor(at / (now - at < CLOSEST_FOR_MS ? CLOSEST_STEP_MS : CLOSE_STEP_MS));
}

/** Leaves about one mark for each quarter hour, and more near `now`. A mark that needs no change stays the same object. */
export function appendThinned(kept: readonly Mark[], added: readonly Mark[], now: number): Mark[] {
  // Marks that were not close the last time can be thinned no further.
  const doneBefore = quarterStart((kept.at(-1)?.at ?? 0) - CLOSE_FOR_MS);
  const thinned = kept.slice(0, kept.findLastIndex(({ at }) => at < doneBefore) + 1);
  for (const mark of kept.slice(thinned.length).concat(added)) {
    const last = thinned.at(-1);
    if (!last || stepOf(last, now) !== stepOf(mark, now) || wouldMisdate(last, mark)) thinned.push(mark);
    else thinned[thinned.length - 1] = join(last, mark);
  }
  return thinned;
}
