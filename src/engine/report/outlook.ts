import { lowest } from "../../utilities/lists";
import { DAY_MS, toIso } from "../../utilities/time";
import type { Forecast } from "../forecast/forecast";
import type { Balance } from "./balance";
import type { AccountReport } from "./report";

/** After so long, spend that nothing has seen may have begun. */
const TRUSTED_FOR_MS = 14 * DAY_MS;

interface Habits {
  fit: Forecast | null;
  /** What has likely been spent elsewhere since the balance. */
  unseen: number;
  usualCost: number | undefined;
  /** Of this cycle, here and elsewhere. */
  spentInCycle: number;
  unknownSpend: AccountReport["unknownSpend"];
}

/**
 * What went before a cycle's first balance is not counted as spend, but the plan's size shows it. Gives when the credits
 * would be gone if that went on too.
 */
function goneAtPlansPace(
  { cycle, left }: Required<Balance>,
  { fit, spentInCycle }: Habits,
  now: number,
): number | null {
  if (cycle.size === undefined || cycle.from === 0 || !Number.isFinite(cycle.to)) return null;
  const uncounted = cycle.size - left.credits - spentInCycle;
  if (uncounted <= 0) return null;
  const uncountedPerDay = uncounted / Math.max(1, (now - cycle.from) / DAY_MS);
  return now + (left.credits / (uncountedPerDay + (fit?.creditsPerDay ?? 0))) * DAY_MS;
}

export const NO_OUTLOOK = { runsOutAt: null, forecast: null };

/** How long a balance will last, within its cycle. */
export function outlookOf(
  balance: Balance,
  habits: Habits,
  now: number,
): Pick<AccountReport, "runsOutAt" | "forecast"> {
  const { cycle, left } = balance;
  const { fit, unseen, usualCost, unknownSpend } = habits;
  if (!fit || !left || left.credits <= 0) return NO_OUTLOOK;
  const { at, earliestAt, latestAt, fastest, slowest, ...byHabit } = fit.runsOut(left.credits, unseen);
  const limits = [byHabit.sureUntil, goneAtPlansPace({ ...balance, left }, habits, now)];
  const sureUntil = lowest(limits.filter((limit) => limit !== null));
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
