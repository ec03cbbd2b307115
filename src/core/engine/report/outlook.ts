import type { AccountReport } from "../../figures/figures";
import { lowest } from "../../utilities/lists";
import { DAY_MS, toIso } from "../../utilities/time";
import type { Forecast } from "../forecast/forecast";
import type { Balance } from "./balance";

/** After so long, spend that nothing has seen may have begun. */
const TRUSTED_FOR_MS = 14 * DAY_MS;

interface Habits {
  fit: Forecast | null;
  /** What has likely been spent elsewhere since the balance. */
  unseen: number;
  usualCost: number | undefined;
  /** What the plan's size shows to have gone in this cycle, beyond the spend that was counted. */
  uncounted: number;
  unknownSpend: AccountReport["unknownSpend"];
}

export const NO_OUTLOOK = { runsOutAt: null, forecast: null };

/** How long a balance will last, within its cycle. */
export function outlookOf(
  { cycle, left }: Balance,
  { fit, unseen, usualCost, uncounted, unknownSpend }: Habits,
  now: number,
): Pick<AccountReport, "runsOutAt" | "forecast"> {
  if (!fit || !left || left.credits <= 0) return NO_OUTLOOK;
  const { at, earliestAt, latestAt, fastest, slowest, ...byHabit } = fit.runsOut(left.credits, unseen);
  // The credits must also last if what was not counted goes on.
  const uncountedPerDay = uncounted / Math.max(1, (now - cycle.from) / DAY_MS);
  const goneAt = uncounted > 0 ? now + (left.credits / (uncountedPerDay + fit.creditsPerDay)) * DAY_MS : null;
  const sureUntil = lowest([byHabit.sureUntil, goneAt].filter((limit) => limit !== null));
  const withinCycle = (instant: number | null) =>
    instant !== null && instant < cycle.to ? toIso(Math.max(instant, now)) : null;
  const likelyLeft = Math.max(0, left.credits - unseen);
  const forecast = {
    creditsPerDay: fit.creditsPerDay,
    likelyLeft,
    earliestAt: withinCycle(earliestAt),
    latestAt: withinCycle(latestAt),
    sureUntil: withinCycle(sureUntil),
    lastsUntilReset: Number.isFinite(cycle.to) && withinCycle(sureUntil) === null,
    assumesAllSeen: left.isUpperBound === true || unknownSpend !== null || now - (left.seenAt ?? 0) > TRUSTED_FOR_MS,
    callsLeft: usualCost ? Math.floor(likelyLeft / usualCost) : null,
    curve: fit.curve,
    fastest,
    slowest,
  };
  return { runsOutAt: withinCycle(at), forecast };
}
