import type { ProviderInfo } from "../../providers/provider";
import { planById } from "../basics/plans";
import { DAY_MS } from "../basics/time";
import { describeRunOut, formatCredits, formatUsd } from "../basics/words";
import { isThrottle } from "../calls/outcome";
import { TOO_DEAR } from "./incident-words";
import { isLasting } from "./limits";
import type { AccountReport, IncidentReport, Status } from "./report";

/** All that the status and the alerts go by. */
export interface Standing {
  figures: Omit<AccountReport, "status">;
  provider: ProviderInfo;
  /** The worst that still stands. */
  incident: IncidentReport | undefined;
  /** That refusal was only for a call that costs more than is left. */
  isTooDear: boolean;
  isIdle: boolean;
  now: number;
}

export const LOW_SHARE = 0.2;
export const VERY_LOW_SHARE = 0.05;
export const RUNNING_OUT_MS = 3 * DAY_MS;
const NEAR_CAP_SHARE = 0.8;

const LEVELS: readonly Status["level"][] = ["ok", "warning", "throttled", "blocked"];

/** The user's own number replaces the shares of the allowance. With no gauge at all, whatever is left is little. */
export const lowThreshold = ({ lowBalanceCredits, allowance, remaining }: Standing["figures"], share: number) =>
  lowBalanceCredits ?? (allowance === null ? (remaining?.credits ?? 0) : allowance * share);

export const msUntilEmpty = ({ figures: { runsOutAt }, now }: Standing) =>
  runsOutAt === null ? Number.POSITIVE_INFINITY : Date.parse(runsOutAt) - now;

export const isOverBudget = ({ dailyBudget, spentToday }: Standing["figures"]) =>
  dailyBudget !== null && spentToday > dailyBudget;

export const stoppedKeyOf = ({ keys }: Standing["figures"]) =>
  keys.find(({ tracked, trackingError }) => !tracked && trackingError);

export type Words = Pick<Status, "headline" | "advice">;

const renewalAdvice = ({ figures }: Standing) =>
  figures.resetsAt === null ? "Top up to keep going." : "Slow down until the reset, or upgrade.";

/** Only the provider's own zero, where nothing goes past it, says that calls will be refused. */
const willBeRefused = ({ figures: { remaining, plan, bill }, provider }: Standing) =>
  remaining?.credits === 0 &&
  remaining.source !== "estimated" &&
  !bill &&
  !provider.mayPassZero &&
  (!provider.plans || plan !== null);

/** One wording for each warning, shared by the popup's status line and the notifications. */
export const WARNINGS = {
  empty(standing: Standing): Words {
    if (willBeRefused(standing)) return { headline: "Out of credits", advice: renewalAdvice(standing) };
    const advice = standing.provider.plans
      ? "If calls still go through, check which plan you are on."
      : renewalAdvice(standing);
    return { headline: "No credits seem to be left", advice };
  },
  overage({ figures: { overageUsd, overageAtLeast, bill }, provider }: Standing): Words {
    const cheaper = bill?.cheaper && planById(provider, bill.cheaper.plan);
    return {
      headline: `${overageAtLeast ? "At least " : ""}${formatUsd(overageUsd)} in overage`,
      advice:
        bill?.cheaper && cheaper
          ? `${cheaper.name} would be cheaper this month: ${formatUsd(bill.cheaper.usd)} against ${formatUsd(bill.usd)}.`
          : "Calls still go through, and each one adds to the bill.",
    };
  },
  low(standing: Standing): Words {
    const { remaining, runsOutAt } = standing.figures;
    const left = `${remaining?.atMost ? "at most " : ""}${formatCredits(remaining?.credits ?? 0)} left`;
    const runOut = runsOutAt === null ? "" : `${describeRunOut(Date.parse(runsOutAt), standing.now)}. `;
    return { headline: `Low on credits: ${left}`, advice: runOut + renewalAdvice(standing) };
  },
  "running-out": (standing: Standing): Words => ({
    headline: describeRunOut(standing.now + msUntilEmpty(standing), standing.now),
    advice: renewalAdvice(standing),
  }),
  budget: ({ figures: { spentToday, dailyBudget } }: Standing): Words => ({
    headline: `Over today's budget: ${formatCredits(spentToday)} of ${formatCredits(dailyBudget ?? 0)}`,
    advice: null,
  }),
  stopped: ({ figures: { spentToday, dailyBudget } }: Standing): Words => ({
    headline: "Quota Watch stopped its calls until midnight",
    advice: `Today's budget is reached: ${formatCredits(spentToday)} of ${formatCredits(dailyBudget ?? 0)}.`,
  }),
  runaway({ figures: { runaway } }: Standing): Words {
    const usual = runaway?.usualHourCredits
      ? `A busy hour is usually about ${formatCredits(Math.round(runaway.usualHourCredits))}. `
      : "";
    return {
      headline: `Spending fast: ${formatCredits(Math.round(runaway?.lastHourCredits ?? 0))} in the last hour`,
      advice: `${usual}Check for a runaway script.`,
    };
  },
  "tracking-stopped": ({ figures }: Standing): Words => ({
    headline: "The balance is no longer read",
    advice: `${stoppedKeyOf(figures)?.trackingError} Track a key that works.`,
  }),
};

function nearCap({ pressure }: Standing["figures"]): string | undefined {
  const spans = { inFlight: "in flight", minute: "this minute", second: "this second" } as const;
  for (const name of ["inFlight", "minute", "second"] as const) {
    const { used, cap } = pressure[name];
    if (cap && used >= cap * NEAR_CAP_SHARE) return `Near the limit: ${used} of ${cap} ${spans[name]}`;
  }
  return undefined;
}

export function statusOf(standing: Standing): Status {
  const { figures, incident } = standing;
  const calm = { advice: null, incidentId: null };
  if (figures.stoppedUntil)
    return { level: "blocked", kind: "stopped", ...WARNINGS.stopped(standing), incidentId: null };
  if (standing.isIdle) return { level: "ok", kind: "idle", headline: "Not in use lately", ...calm };
  if (incident) {
    const { cause, headline, advice, id: incidentId } = incident;
    if (standing.isTooDear) {
      return {
        level: "warning",
        kind: "incident",
        headline: TOO_DEAR,
        advice: `Cheaper calls still go through. ${renewalAdvice(standing)}`,
        incidentId,
      };
    }
    const level = isLasting(cause) && cause !== "run-quota" ? "blocked" : isThrottle(cause) ? "throttled" : "warning";
    return {
      level,
      kind: "incident",
      headline: cause === "out-of-credits" ? "Out of credits" : headline,
      advice,
      incidentId,
    };
  }
  const warn = (kind: keyof typeof WARNINGS, level: Status["level"] = "warning"): Status => ({
    level,
    kind,
    ...WARNINGS[kind](standing),
    incidentId: null,
  });
  const left = figures.remaining?.credits;
  if (figures.overageUsd > 0) return warn("overage");
  // On a plan with a bill, calls go on past the allowance.
  if (left === 0 && !figures.bill) return warn("empty", willBeRefused(standing) ? "blocked" : "warning");
  if (left !== undefined && left <= lowThreshold(figures, LOW_SHARE)) return warn("low");
  if (figures.runaway) return warn("runaway");
  if (msUntilEmpty(standing) <= RUNNING_OUT_MS) return warn("running-out");
  if (isOverBudget(figures)) return warn("budget");
  if (stoppedKeyOf(figures)) return warn("tracking-stopped");
  const near = nearCap(figures);
  return near
    ? { level: "warning", kind: "near-cap", headline: near, ...calm }
    : { level: "ok", kind: "ok", headline: "", ...calm };
}

/** Below 0 for an idle account. Pressure comes and goes by the second, and the list must not jump with it. */
export const severityOf = ({ status: { kind, level } }: AccountReport) =>
  kind === "idle" ? -1 : kind === "near-cap" ? 0 : LEVELS.indexOf(level);
