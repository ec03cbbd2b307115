import type { Day } from "../../records/day";
import { SIGN, type Sign } from "../../records/packed";
import { countWhile, groupBy, highest, roundCredits, sum } from "../../utilities/lists";
import type { Span } from "../../utilities/time";
import { signsSince } from "./signs";

// What calls that have ended may yet turn out to cost. A day keeps that among its signs, with the credits as the strength.

const creditsIn = (signs: readonly Sign[]) => roundCredits(sum(signs, ({ strength }) => strength));

/** `heardAt` is when the last of those calls was last heard of. */
export const unpricedSpend = (quarter: number, heardAt: number, credits: number): Sign => ({
  quarter,
  kind: SIGN.unpriced,
  at: heardAt,
  strength: credits,
});

/** Of the calls that were last heard of since then. */
export const unpricedSince = (days: readonly Day[], from: number) => creditsIn(signsSince(days, SIGN.unpriced, from));

/** Adds up those that no balance comes between, since a balance settles all that came before it. */
export function joinUnpriced(signs: Sign[], cuts: readonly Span[]): Sign[] {
  const unpriced = signs.filter(({ kind }) => kind === SIGN.unpriced);
  if (unpriced.length === 0) return signs;
  const instants = cuts.flatMap(({ from, to }) => [from, to]).sort((a, b) => a - b);
  const betweenBalances = groupBy(unpriced, ({ at }) => countWhile(instants, (cut) => cut <= at));
  const joined = [...betweenBalances.values()].map((same) =>
    unpricedSpend(
      same[0].quarter,
      highest(same, ({ at }) => at),
      creditsIn(same),
    ),
  );
  return [...signs.filter(({ kind }) => kind !== SIGN.unpriced), ...joined];
}
