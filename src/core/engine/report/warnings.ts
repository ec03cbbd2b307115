import type { AccountReport, Status } from "../../figures/figures";
import type { ProviderInfo } from "../../providers/provider";
import type { AlertKind } from "../../records/settings";
import { DAY_MS, localDate } from "../../utilities/time";
import { blockedByWords, describeBudget, relayCapWords, stopWords } from "../../words/stop";
import { describeRunOut, formatCredits, formatUsd, plural } from "../../words/units";
import type { Cycle } from "../derive/cycles";
import { planById } from "../derive/plans";

export type AccountFigures = Omit<AccountReport, "status">;
type Words = Pick<Status, "headline" | "advice"> & Partial<Pick<Status, "kind" | "level">>;

/** A line that an account's figures can cross. The status and the alerts both go by these. */
export interface Warning {
  /** Its name among the things told. */
  topic: string;
  kind: Status["kind"];
  alert: AlertKind;
  /** While the line is crossed. */
  words: Words | false;
  /** Clearly back on the safe side, so that a figure that hovers, or is merely unknown, is not told of again. */
  isClear: boolean;
  /** A crossing in a new cycle or on a new day is a new crossing. */
  occasion: number;
}

const LOW_SHARES = { "very-low": 0.05, low: 0.2 };
const CLEAR_MARGIN = 1.1;
export const RUNNING_OUT_MS = 3 * DAY_MS;

export const isOverBudget = ({ dailyBudget, spentToday }: AccountFigures) =>
  dailyBudget !== null && spentToday > dailyBudget;

export function renewalAdvice({ resetsAt, resetsToday, allowanceIsPlan }: AccountFigures): string {
  if (resetsToday) return "The credits renew today.";
  return resetsAt === null && !allowanceIsPlan ? "Top up to keep going." : "Slow down until the reset, or upgrade.";
}

function overageWords(figures: AccountFigures, provider: ProviderInfo): Words {
  const { overageCredits, overageUsd, overageAtLeast, bill } = figures;
  const amount = bill ? formatUsd(overageUsd) : plural(overageCredits, "credit");
  return {
    headline: `${overageAtLeast ? "At least " : ""}${amount} in overage`,
    advice: bill?.cheaper
      ? `${planById(provider, bill.cheaper.plan)?.name} would be cheaper this month: ${formatUsd(bill.cheaper.usd)} against ${formatUsd(bill.usd)}.`
      : "Calls still go through, and each one adds to the bill.",
  };
}

function lowWords(figures: AccountFigures, { pastZero, isAllowance }: Cycle, now: number): Words {
  const { remaining, runsOutAt } = figures;
  const advice = renewalAdvice(figures);
  if (remaining?.credits !== 0 || pastZero === "overage") {
    const left = `${remaining?.atMost ? "at most " : ""}${formatCredits(remaining?.credits ?? 0)} left`;
    const runOut = runsOutAt === null ? "" : `${describeRunOut(Date.parse(runsOutAt), now)}. `;
    return { headline: `Low on credits: ${left}`, advice: runOut + advice };
  }
  // Only the provider's own zero, where nothing goes past it, says that calls will be refused.
  if (remaining.source !== "estimated" && pastZero === "refused") {
    return { kind: "empty", level: "blocked", headline: "Out of credits", advice };
  }
  const doubt = isAllowance ? "If calls still go through, check which plan you are on." : undefined;
  return { kind: "empty", headline: "No credits seem to be left", advice: doubt ?? advice };
}

function runOutWords(figures: AccountFigures, at: number, now: number): Words {
  const { remaining, forecast } = figures;
  const unseen = Math.round((remaining?.credits ?? 0) - (forecast?.likelyLeft ?? 0));
  if (unseen === 0) return { headline: describeRunOut(at, now), advice: renewalAdvice(figures) };
  const isGone = forecast?.likelyLeft === 0;
  return {
    headline: isGone ? "Probably used up by now" : describeRunOut(at, now),
    advice: `Scripts have likely spent ${isGone ? "the rest" : `about ${formatCredits(unseen)}`} since the balance was last seen. ${renewalAdvice(figures)}`,
  };
}

function runawayWords({ lastHourCredits, usualHourCredits }: NonNullable<AccountFigures["runaway"]>): Words {
  const usual = usualHourCredits ? `A busy hour is usually about ${formatCredits(Math.round(usualHourCredits))}. ` : "";
  const headline = `Spending fast: ${formatCredits(Math.round(lastHourCredits))} in the last hour`;
  return { headline, advice: `${usual}Check for a runaway script.` };
}

function refusedKeyWords(keys: AccountFigures["keys"]): Words | false {
  const refused = keys.find(({ tracked, trackingError }) => !tracked && trackingError);
  if (!refused) return false;
  const working = keys.find(({ tracked }) => tracked);
  if (!working) {
    return { headline: "The balance is no longer read", advice: `${refused.trackingError} Add a key that works.` };
  }
  const advice = `${refused.trackingError} The balance is still read with key …${working.hint}.`;
  return { headline: `Key …${refused.hint} no longer works`, advice };
}

function warning(kind: Warning["kind"], alert: AlertKind, occasion: number, words: Warning["words"], isClear = !words) {
  return { topic: kind, kind, alert, occasion, words, isClear };
}

/** Worst first. */
export function balanceWarnings(figures: AccountFigures, provider: ProviderInfo, cycle: Cycle, now: number): Warning[] {
  const { remaining, allowance, overageCredits, runsOutAt, runaway, forecast } = figures;
  // The day of a renewal is the end of the old cycle until a balance says otherwise.
  const renewal = cycle.isRenewalDay ? cycle.from : cycle.to;
  const occasion = Number.isFinite(renewal) ? renewal : 0;
  // An unknown balance is on neither side of any line.
  const left = remaining?.credits ?? Number.NaN;
  const low = Object.entries(LOW_SHARES).map(([topic, share]) => {
    // The user's own number replaces the shares of the allowance. With no gauge at all, whatever is left is little.
    const line = figures.lowBalanceCredits ?? (allowance === null ? left : allowance * share);
    const words = left <= line && lowWords(figures, cycle, now);
    return { ...warning("low", "low-balance", occasion, words, left > line * CLEAR_MARGIN), topic };
  });
  const lastsMs = runsOutAt === null ? Number.POSITIVE_INFINITY : Date.parse(runsOutAt) - now;
  const runOut = lastsMs <= RUNNING_OUT_MS && runOutWords(figures, now + lastsMs, now);
  return [
    warning("overage", "overage", occasion, overageCredits > 0 && overageWords(figures, provider), left > 0),
    ...low,
    warning("runaway", "runaway", occasion, runaway !== null && runawayWords(runaway)),
    warning("running-out", "running-out", occasion, runOut, forecast !== null && lastsMs > 2 * RUNNING_OUT_MS),
  ];
}

/** Worst first. */
export function ownWarnings(figures: AccountFigures, now: number): Warning[] {
  const { spentToday, dailyBudget, stopAtBudget, stop, blockedBy, relayCaps, keys } = figures;
  const today = Date.parse(localDate(now));
  const atBudget = stop !== null && stopWords(figures, stop);
  // The calls under way may yet fail, and leave room.
  const isSettled = stop?.stopsScripts || spentToday + (stop?.unpricedCredits ?? 0) >= (dailyBudget ?? 0);
  const refusingCap = relayCaps.find(({ isRefusing }) => isRefusing);
  const over = isOverBudget(figures) && { headline: describeBudget(spentToday, dailyBudget ?? 0), advice: null };
  return [
    warning("stopped", "budget", today, atBudget, !atBudget || !isSettled),
    // These two only show. A cap is told of once for its provider, and a stop by the account whose stop it is.
    { ...warning("stopped", "budget", today, !!refusingCap && relayCapWords(refusingCap), true), topic: "capped" },
    { ...warning("stopped", "budget", today, !!blockedBy && blockedByWords(blockedBy), true), topic: "blocked" },
    // With the stop on, that is the one notice of the budget.
    warning("budget", "budget", today, over, !over || stopAtBudget),
    warning("tracking-stopped", "error", 0, refusedKeyWords(keys)),
  ];
}
