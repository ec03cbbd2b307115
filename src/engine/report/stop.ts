import { sum } from "../../basics/lists";
import { localDayStart, quarterOf, toIso } from "../../basics/time";
import type { Call } from "../records/call";
import type { Context } from "../records/context";
import type { Day } from "../records/day";
import { isInFlight } from "../records/outcome";
import { CELLS } from "../records/packed";
import { isIgnored } from "../records/settings";
import type { AccountReport } from "./report";

type Asked = Pick<AccountReport, "dailyBudget" | "stopAtBudget" | "resumedUntil">;

/** Whether an account's calls are stopped at its budget. It is derived like any figure, so it cannot outlive its reason. */
export function stopOf(
  { store, now }: Context,
  { dailyBudget, stopAtBudget, resumedUntil }: Asked,
  spentToday: number,
  days: readonly Day[],
  latestCalls: readonly Call[],
): Pick<AccountReport, "stoppedUntil" | "stoppedSites"> {
  const { settings, source } = store.profile;
  const notStopped = { stoppedUntil: null, stoppedSites: [] };
  if (!stopAtBudget || dailyBudget === null || resumedUntil || settings.paused) return notStopped;
  const coming = sum(latestCalls.filter(isInFlight), ({ listPrice }) => Number(listPrice) || 0);
  if (spentToday + coming < dailyBudget) return notStopped;

  const today = quarterOf(localDayStart(now));
  const lines = days.flatMap((day) => (day.source === source ? day.lines : []));
  const sites = lines.flatMap(({ site, cells }) =>
    site !== null && !isIgnored(settings, site) && CELLS.keep(cells, (quarter) => quarter >= today).length > 0
      ? site
      : [],
  );
  return {
    stoppedUntil: spentToday >= dailyBudget ? toIso(localDayStart(now, 1)) : null,
    stoppedSites: [...new Set(sites)].sort(),
  };
}
