import type { Mark } from "../records/balance";
import { MINUTE_MS, QUARTER_MS } from "../time";
import { roundCredits } from "../totals/columns";
import { UNBOUNDED } from "./sweep";

/** A reply reopens the balance from its call's start, so recent marks lie close, to keep that short. */
const CLOSE_FOR_MS = 5 * MINUTE_MS;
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

/** Leaves one mark for each quarter hour, and more near `now`. A mark that needs no change stays the same object. */
export function thinMarks(marks: readonly Mark[], now: number): Mark[] {
  const stepOf = ({ at }: Mark) =>
    now - at < CLOSE_FOR_MS ? Math.floor(at / CLOSE_STEP_MS) : Math.floor(at / QUARTER_MS);
  const thinned: Mark[] = [];
  for (const mark of marks) {
    const last = thinned.at(-1);
    if (last && stepOf(last) === stepOf(mark)) thinned[thinned.length - 1] = join(last, mark);
    else thinned.push(mark);
  }
  return thinned;
}
