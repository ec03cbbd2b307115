import type { Day, Refusals } from "../../records/day";
import { SIGN, SIGNS, type Sign } from "../../records/packed";
import { concatenated, countWhile, groupBy, memoized } from "../../utilities/lists";
import { utcDayOf } from "../../utilities/time";

export const signsIn = memoized((day: Day) => groupBy(SIGNS.unpack(day.signs), ({ kind }) => kind));

/** The signs of one kind from an instant on. A job's sign is in the day of its start, which may be the one before. */
export function signsSince(days: readonly Day[], kind: number, from: number): Sign[] {
  const firstDay = utcDayOf(from) - 1;
  return days.flatMap((day) => (day.day >= firstDay && signsIn(day).get(kind)) || []).filter(({ at }) => at >= from);
}

function worthKeepingOfKind(signs: [Sign, ...Sign[]], refusals: readonly Refusals[]): Sign[] {
  const [{ kind }] = signs.sort((a, b) => a.at - b.at || a.strength - b.strength);
  if (kind === SIGN.inFlight || kind === SIGN.runStarted || kind === SIGN.unpriced) return signs;
  if (kind === SIGN.reply) {
    // Enough to tell whether any came between two calls that got none.
    const kept = new Set([signs[0]]);
    for (const { cause, firstAt } of refusals) {
      const next = cause === "no-reply" && signs[countWhile(signs, ({ at }) => at <= firstAt)];
      if (next) kept.add(next);
    }
    return [...kept];
  }
  // One that is both earlier and weaker than another ends nothing that the other does not.
  const kept: Sign[] = [];
  for (const sign of signs.reverse()) if (sign.strength > (kept.at(-1)?.strength ?? -1)) kept.push(sign);
  return kept;
}

/** So that the number of a stretch's signs does not grow with that of its calls. */
export function signsWorthKeeping(signs: Sign[], refusals: readonly Refusals[]): Sign[] {
  const byKind = [...groupBy(signs, ({ kind }) => kind).values()];
  return concatenated(byKind.map((ofKind) => worthKeepingOfKind(ofKind, refusals)));
}
