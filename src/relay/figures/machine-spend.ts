import { totalOf } from "../../engine/derive/totals";
import type { Day } from "../../engine/records/day";
import { CELLS } from "../../engine/records/packed";
import { creditsOf, groupBy } from "../../utilities/lists";
import { isDayOf, monthOf, totalName } from "../guard/periods";
import type { Tally } from "../guard/tally";
import type { Totals } from "../guard/totals";

/** What one machine has spent toward one of the guard's totals. */
export interface MachineSpend {
  machine: string;
  total: string;
  /** The provider or key whose total that is, and when its period began. */
  owner: string;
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

export function spendByMachine(days: readonly Day[], totals: Totals, now: number): MachineSpend[] {
  return [...groupBy(days, ({ source }) => source)].flatMap(([machine, ofMachine]) => {
    const own = withoutOthersJobs(ofMachine);
    const byKey = groupBy(own, (day) => day.keyId);
    const byProvider = groupBy(own, (day) => day.provider);
    return [...byKey, ...byProvider].flatMap(([owner, ofOwner]) => {
      const periods = [totals.dayFor(owner, now), ...(byProvider.has(owner) ? [monthOf(now)] : [])];
      return periods.map((period) => ({
        machine,
        total: totalName(period, owner),
        owner,
        from: period.from,
        credits: creditsOf(totalOf(ofOwner, [], period.from)),
      }));
    });
  });
}

/** The tally has this total, and has counted none of its period's calls toward the day of another time zone. */
export function isCountedWhole(tally: Tally, { total, owner, from }: MachineSpend): boolean {
  const isOtherDay = (name: string) => name !== total && isDayOf(owner, name);
  const isSplit = isDayOf(owner, total) && tally.namesSpentSince(from).some(isOtherDay);
  return tally.ownCountOf(total) > 0 && !isSplit;
}
