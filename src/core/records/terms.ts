import * as v from "valibot";
import { Amount, Flag, Instant } from "./scalars";

/** Enough for the 400 days that are kept, at a renewal a week. */
const MAX_TERMS = 60;

/** What a provider said of the plan behind a balance, in each of its replies from `from` to `to`. */
export const TermsSchema = v.object({
  from: Instant,
  to: Instant,
  renewsAt: v.optional(Instant),
  planSize: v.optional(Amount),
  hasOverage: Flag,
});

export type Terms = v.InferOutput<typeof TermsSchema>;

/** A renewal that was moved before it came never happened, so the later date stands for both. */
function continues(earlier: Terms, later: Terms): boolean {
  const isSamePlan = earlier.planSize === later.planSize && !earlier.hasOverage === !later.hasOverage;
  const wasMoved = later.renewsAt !== undefined && later.from < (earlier.renewsAt ?? 0);
  return isSamePlan && (earlier.renewsAt === later.renewsAt || wasMoved);
}

/** Oldest first, with those that continue one another made one. */
export function joinTerms(all: readonly Terms[]): Terms[] {
  const joined: Terms[] = [];
  for (const terms of all.toSorted((a, b) => a.from - b.from || a.to - b.to)) {
    const last = joined.at(-1);
    if (!last || !continues(last, terms)) joined.push(terms);
    else if (terms.to > last.to) joined[joined.length - 1] = { ...terms, from: last.from };
  }
  return joined.slice(-MAX_TERMS);
}
