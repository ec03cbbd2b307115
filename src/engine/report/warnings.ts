import { DAY_MS, localDate } from "../../basics/time";
import { describeRunOut, formatCredits, formatUsd } from "../../basics/words";
import type { ProviderInfo } from "../../providers/provider";
import { planById } from "../derive/plans";
import type { AlertKind } from "../records/settings";
import type { AccountReport, Status } from "./report";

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
  /** A crossing in a new month or on a new day is a new crossing. */
  occasion: number;
}

const LOW_SHARES = { "very-low": 0.05, low: 0.2 };
const CLEAR_MARGIN = 1.1;
const RUNNING_OUT_MS = 3 * DAY_MS;

export const isOverBudget = ({ dailyBudget, spentToday }: AccountFigures) =>
  dailyBudget !== null && spentToday > dailyBudget;

export const renewalAdvice = ({ resetsAt }: AccountFigures) =>
  resetsAt === null ? "Top up to keep going." : "Slow down until the reset, or upgrade.";

function overageWords({ overageUsd, overageAtLeast, bill }: AccountFigures, provider: ProviderInfo): Words {
  return {
    headline: `${overageAtLeast ? "At least " : ""}${formatUsd(overageUsd)} in overage`,
    advice: bill?.cheaper
      ? `${planById(provider, bill.cheaper.plan)?.name} would be cheaper this month: ${formatUsd(bill.cheaper.usd)} against ${formatUsd(bill.usd)}.`
      : "Calls still go through, and each one adds to the bill.",
  };
}

function lowWords(figures: AccountFigures, { plans, mayPassZero }: ProviderInfo, now: number): Words {
  const { remaining, runsOutAt, bill, plan } = figures;
  const advice = renewalAdvice(figures);
  // On a plan with a bill, calls go on past the allowance.
  if (remaining?.credits !== 0 || bill) {
    const left = `${remaining?.atMost ? "at most " : ""}${formatCredits(remaining?.credits ?? 0)} left`;
    const runOut = runsOutAt === null ? "" : `${describeRunOut(Date.parse(runsOutAt), now)}. `;
    return { headline: `Low on credits: ${left}`, advice: runOut + advice };
  }
  // Only the provider's own zero, where nothing goes past it, says that calls will be refused.
  if (remaining.source !== "estimated" && !mayPassZero && (!plans || plan !== null))
    return { kind: "empty", level: "blocked", headline: "Out of credits", advice };
  const doubt = plans && "If calls still go through, check which plan you are on.";
  return { kind: "empty", headline: "No credits seem to be left", advice: doubt ?? advice };
}

function runawayWords({ lastHourCredits, usualHourCredits }: NonNullable<AccountFigures["runaway"]>): Words {
  const usual = usualHourCredits ? `A busy hour is usually about ${formatCredits(Math.round(usualHourCredits))}. ` : "";
  const headline = `Spending fast: ${formatCredits(Math.round(lastHourCredits))} in the last hour`;
  return { headline, advice: `${usual}Check for a runaway script.` };
}

function warning(kind: Warning["kind"], alert: AlertKind, occasion: number, words: Warning["words"], isClear = !words) {
  return { topic: kind, kind, alert, occasion, words, isClear };
}

/** Worst first. Other accounts may share the balance. */
export function balanceWarnings(figures: AccountFigures, provider: ProviderInfo, now: number): Warning[] {
  const { remaining, allowance, overageUsd, runsOutAt, resetsAt, runaway, forecast } = figures;
  const month = resetsAt === null ? 0 : Date.parse(resetsAt);
  // An unknown balance is on neither side of any line.
  const left = remaining?.credits ?? Number.NaN;
  const low = Object.entries(LOW_SHARES).map(([topic, share]) => {
    // The user's own number replaces the shares of the allowance. With no gauge at all, whatever is left is little.
    const line = figures.lowBalanceCredits ?? (allowance === null ? left : allowance * share);
    const words = left <= line && lowWords(figures, provider, now);
    return { ...warning("low", "low-balance", month, words, left > line * CLEAR_MARGIN), topic };
  });
  const lastsMs = runsOutAt === null ? Number.POSITIVE_INFINITY : Date.parse(runsOutAt) - now;
  const advice = renewalAdvice(figures);
  const runOut = lastsMs <= RUNNING_OUT_MS && { headline: describeRunOut(now + lastsMs, now), advice };
  return [
    warning("overage", "overage", month, overageUsd > 0 && overageWords(figures, provider), left > 0),
    ...low,
    warning("runaway", "runaway", month, runaway !== null && runawayWords(runaway)),
    warning("running-out", "running-out", month, runOut, forecast !== null && lastsMs > 2 * RUNNING_OUT_MS),
  ];
}

/** Worst first. */
export function ownWarnings(figures: AccountFigures, now: number): Warning[] {
  const { spentToday, dailyBudget, stopAtBudget, stoppedUntil, keys } = figures;
  const today = Date.parse(localDate(now));
  const spent = dailyBudget !== null && `${formatCredits(spentToday)} of ${formatCredits(dailyBudget)}`;
  const stop = {
    headline: "Quota Watch stopped its calls until midnight",
    advice: `Today's budget is reached: ${spent}.`,
  };
  const over = isOverBudget(figures) && { headline: `Over today's budget: ${spent}`, advice: null };
  const error = keys.find(({ tracked, trackingError }) => !tracked && trackingError)?.trackingError;
  const unread = { headline: "The balance is no longer read", advice: `${error} Track a key that works.` };
  return [
    warning("stopped", "budget", today, stoppedUntil !== null && { ...stop, level: "blocked" }),
    // With the stop on, that is the one notice of the budget.
    warning("budget", "budget", today, over, !over || stopAtBudget),
    warning("tracking-stopped", "error", 0, !!error && unread),
  ];
}
