import type { Mark } from "../records/balance";
import { QUARTER_MS, quarterOf } from "../time";
import { roundCredits } from "./columns";

/**
 * Spreads each unexplained fall evenly over the time in which it may have happened, in whole credits.
 * A fall is recorded when it is noticed, so a range of time needs all the marks from its start up to now.
 */
export function forEachElsewhere(marks: readonly Mark[], visit: (quarter: number, credits: number) => void): void {
  for (const { elsewhere, at, elsewhereTo = at, elsewhereFrom = elsewhereTo } of marks) {
    if (!elsewhere) continue;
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
