import { totalOf } from "../../engine/derive/totals";
import type { Day } from "../../engine/records/day";
import { CELLS } from "../../engine/records/packed";
import { creditsOf, groupBy } from "../../utilities/lists";
import { DAY_MS, HOUR_MS, QUARTER_MS, toIso } from "../../utilities/time";
import type { Whose } from "../guard/cap";
import type { Tally } from "../guard/tally";
import { periodsCountedFor, type Totals, totalName } from "../guard/totals";

/** What one machine has spent toward one of the guard's totals. */
export interface MachineSpend {
  machine: string;
  total: string;
  /** Whose total that is, and its period. */
  whose: Whose;
  per: "day" | "month";
  from: number;
  credits: number;
}

/**
 * The figures put a job's growth with the machine whose poll showed it, and caps with the one that started the job. A line
 * in which a machine has made no call is such growth, so it is left out.
 */
function withoutOthersJobs(days: readonly Day[]): Day[] {
  const nameOf = ({ endpoint, site }: Day["lines"][number]) => `${endpoint} ${site}`;
  const called = days.flatMap(({ lines }) =>
    lines.filter(({ cells }) => CELLS.unpack(cells).some(({ calls }) => calls)),
  );
  const ownNames = new Set(called.map(nameOf));
  return days.map((day) => ({ ...day, lines: day.lines.filter((line) => ownNames.has(nameOf(line))) }));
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

export function spendByMachine(days: readonly Day[], hintOf: HintOf, totals: Totals, now: number): MachineSpend[] {
  return [...groupBy(days, ({ source }) => source)].flatMap(([machine, ofMachine]) =>
    byOwner(withoutOthersJobs(ofMachine), hintOf).flatMap(({ whose, days: own }) =>
      periodsCountedFor(whose).map((per) => {
        const period = totals.periodFor(whose, per, now);
        const credits = creditsOf(totalOf(own, [], period.from));
        return { machine, total: totalName(whose, period), whose, per, from: period.from, credits };
      }),
    ),
  );
}

/** Of the days of other time zones, those that may overlap this one. */
function otherDayStarts(from: number): number[] {
  const quarters = (DAY_MS + HOUR_MS) / QUARTER_MS;
  const starts = Array.from({ length: 2 * quarters + 1 }, (_, index) => from + (index - quarters) * QUARTER_MS);
  return starts.filter((start) => start !== from);
}

/** The tally has this total, and has counted none of its period's calls toward the day of another time zone. */
export function isCountedWhole(tally: Tally, { total, whose, per, from }: MachineSpend): boolean {
  const wasCountedToward = (start: number) => tally.lastSpentAt(totalName(whose, { name: toIso(start) })) >= from;
  return tally.ownCountOf(total) > 0 && !(per === "day" && otherDayStarts(from).some(wasCountedToward));
}
