import { totalOf } from "../../../core/engine/derive/totals";
import type { Day } from "../../../core/records/day";
import { creditsOf, groupBy } from "../../../core/utilities/lists";
import type { Whose } from "../guard/cap";
import { periodsCountedFor, type Totals, totalName } from "../guard/totals";

/** What the figures show as spent toward one of the guard's totals. */
export interface Spend {
  total: string;
  credits: number;
}

type HintOf = (keyId: string) => string | undefined;

/** The lines of these days, by whose totals they count toward. */
function byOwner(days: readonly Day[], hintOf: HintOf): { whose: Whose; days: Day[] }[] {
  const parts = days.flatMap((day) => {
    const { provider, keyId, lines } = day;
    const keyEnding = hintOf(keyId)?.toLowerCase() ?? "";
    const ofScripts = [...groupBy(lines, ({ site }) => site ?? "")].map(([script, own]) => ({
      whose: { provider, script },
      day: { ...day, lines: own },
    }));
    const owners: Whose[] = [{ provider }, { provider, keyId }, { provider, keyEnding }];
    return [...owners.map((whose) => ({ whose, day })), ...ofScripts];
  });
  return [...groupBy(parts, ({ whose }) => JSON.stringify(whose)).values()].map((own) => ({
    whose: own[0].whose,
    days: own.map(({ day }) => day),
  }));
}

export function spendByTotal(days: readonly Day[], hintOf: HintOf, totals: Totals, now: number): Spend[] {
  return byOwner(days, hintOf).flatMap(({ whose, days: own }) =>
    periodsCountedFor(whose).map((per) => {
      const period = totals.periodFor(whose, per, now);
      return { total: totalName(whose, period), credits: creditsOf(totalOf(own, [], period.from)) };
    }),
  );
}
