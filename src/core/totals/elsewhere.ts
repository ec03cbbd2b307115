import type { Mark } from "../records/balance";
import { DAY_MS, QUARTER_MS, quarterOf } from "../time";
import { roundCredits } from "./columns";

/** As long as totals are kept. A clock that once read 1970 must not make every report walk through the decades. */
const LONGEST_SPREAD_MS = 400 * DAY_MS;

/**
 * Spreads each unexplained fall evenly over the time in which it may have happened, in whole credits.
 * A fall is recorded when it is noticed, so a range of time needs all the marks from its start up to now.
 */
export function forEachElsewhere(marks: readonly Mark[], visit: (quarter: number, credits: number) => void): void {
  for (const mark of marks) {
    if (!mark.elsewhere) continue;
    const { elsewhere, elsewhereTo = mark.at } = mark;
    const elsewhereFrom = Math.max(mark.elsewhereFrom ?? elsewhereTo, elsewhereTo - LONGEST_SPREAD_MS);
    const lastQuarter = quarterOf(elsewhereTo);
    let given = 0;
    for (let quarter = quarterOf(elsewhereFrom); quarter < lastQuarter; quarter++) {
      const share = ((quarter + 1) * QUARTER_MS - elsewhereFrom) / (elsewhereTo - elsewhereFrom);
      const due = Math.floor(elsewhere * share);
      if (due > given) visit(quarter, due - given);
      given = due;
    }
    if (elsewhere > given) visit(lastQuarter, roundCredits(elsewhere - given));
  }
}
