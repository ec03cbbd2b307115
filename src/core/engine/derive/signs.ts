import type { Day, Refusals } from "../../records/day";
import { SIGN, SIGNS, type Sign } from "../../records/packed";
import { countWhile, groupBy, highest, memoized, roundCredits, sum } from "../../utilities/lists";
import { type Span, utcDayOf } from "../../utilities/time";

export const signsIn = memoized((day: Day) => groupBy(SIGNS.unpack(day.signs), ({ kind }) => kind));

/** The signs of one kind from an instant on. A job's sign is in the day of its start, which may be the one before. */
export function signsSince(days: readonly Day[], kind: number, from: number): Sign[] {
  const firstDay = utcDayOf(from) - 1;
  return days.flatMap((day) => (day.day >= firstDay && signsIn(day).get(kind)) || []).filter(({ at }) => at >= from);
}

/** What the calls that were last heard of since then may yet turn out to cost. */
export const unpricedSince = (days: readonly Day[], from: number) =>
  roundCredits(sum(signsSince(days, SIGN.unpriced, from), ({ value }) => value));

/** So that the number of a stretch's signs does not grow with that of its calls. */
export function signsWorthKeeping(signs: Sign[], refusals: readonly Refusals[]): Sign[] {
  return [...groupBy(signs, ({ kind }) => kind)].flatMap(([kind, ofKind]) => {
    ofKind.sort((a, b) => a.at - b.at || a.value - b.value);
    if (kind === SIGN.inFlight || kind === SIGN.runStarted || kind === SIGN.unpriced) return ofKind;
    if (kind === SIGN.reply) {
      // Enough to tell whether any came between two calls that got none.
      const lostAt = [0, ...refusals.flatMap(({ cause, firstAt }) => (cause === "no-reply" ? firstAt : []))];
      return [...new Set(lostAt.flatMap((lost) => ofKind[countWhile(ofKind, ({ at }) => at <= lost)] ?? []))];
    }
    // One that is both earlier and weaker than another ends nothing that the other does not.
    const kept: Sign[] = [];
    for (const sign of ofKind.reverse()) if (sign.value > (kept.at(-1)?.value ?? -1)) kept.push(sign);
    return kept;
  });
}

/** Adds up those that no balance comes between, since a balance settles all that came before it. */
export function joinUnpriced(signs: Sign[], cuts: readonly Span[]): Sign[] {
  const instants = cuts.flatMap(({ from, to }) => [from, to]).sort((a, b) => a - b);
  const unpriced = signs.filter(({ kind }) => kind === SIGN.unpriced);
  const joined = [...groupBy(unpriced, ({ at }) => countWhile(instants, (cut) => cut <= at)).values()].map((same) => ({
    ...same[0],
    at: highest(same, ({ at }) => at),
    value: roundCredits(sum(same, ({ value }) => value)),
  }));
  return [...signs.filter(({ kind }) => kind !== SIGN.unpriced), ...joined];
}
