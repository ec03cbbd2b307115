import { providerById } from "../../providers/registry";
import { isThrottle } from "../call/outcome";
import { DAY_MS } from "../time";
import { isLasting } from "./blocking";
import { describeRunOut, formatCredits, formatUsd } from "./format";
import { planById } from "./period";
import type { AccountReport, IncidentReport, Status } from "./report";

export type Figures = Omit<AccountReport, "status">;

export const LOW_SHARE = 0.2;
export const VERY_LOW_SHARE = 0.05;
export const RUNNING_OUT_MS = 3 * DAY_MS;
const NEAR_CAP_SHARE = 0.8;

export const LEVELS: readonly Status["level"][] = ["ok", "warning", "throttled", "blocked"];

/** The user's own number of credits replaces the shares of the allowance. */
export const lowThreshold = ({ lowBalanceCredits, allowance }: Figures, share: number) =>
  lowBalanceCredits ?? (allowance ?? 0) * share;

export const msUntilEmpty = ({ runsOutAt }: Figures, now: number) =>
  runsOutAt === null ? Number.POSITIVE_INFINITY : Date.parse(runsOutAt) - now;

export const isOverBudget = ({ dailyBudget, spentToday }: Figures) => dailyBudget !== null && spentToday > dailyBudget;

export type Words = Pick<Status, "headline" | "advice">;

function renewalAdvice({ resetsAt }: Figures): string {
  return resetsAt === null ? "Top up to keep going." : "Slow down until the reset, or upgrade.";
}

/** One wording for each warning, shared by the popup's status line and the notifications. */
export const WARNINGS = {
  empty: (account: Figures): Words => ({ headline: "Out of credits", advice: renewalAdvice(account) }),
  overage({ overageUsd, bill, provider, remaining }: Figures): Words {
    const cheaper = bill?.cheaper && planById(providerById(provider), bill.cheaper.plan);
    return {
      headline: `${remaining?.atMost ? "At least " : ""}${formatUsd(overageUsd)} in overage`,
      advice:
        bill?.cheaper && cheaper
          ? `${cheaper.name} would be cheaper this month: ${formatUsd(bill.cheaper.usd)} against ${formatUsd(bill.usd)}.`
          : "Calls still go through, and each one adds to the bill.",
    };
  },
  low(account: Figures, now: number): Words {
    const { remaining, runsOutAt } = account;
    const left = `${remaining?.atMost ? "at most " : ""}${formatCredits(remaining?.credits ?? 0)} left`;
    const runOut = runsOutAt === null ? "" : `${describeRunOut(Date.parse(runsOutAt), now)}. `;
    return { headline: `Low on credits: ${left}`, advice: runOut + renewalAdvice(account) };
  },
  "running-out": (account: Figures, now: number): Words => ({
    headline: describeRunOut(now + msUntilEmpty(account, now), now),
    advice: renewalAdvice(account),
  }),
  budget: ({ spentToday, dailyBudget }: Figures): Words => ({
    headline: `Over today's budget: ${formatCredits(spentToday)} of ${formatCredits(dailyBudget ?? 0)}`,
    advice: null,
  }),
  runaway: ({ runaway }: Figures): Words => ({
    headline: `Spending fast: ${formatCredits(Math.round(runaway?.lastHourCredits ?? 0))} in the last hour`,
    advice: `A busy hour is usually about ${formatCredits(Math.round(runaway?.usualHourCredits ?? 0))}. Check for a runaway script.`,
  }),
};

function nearCap({ pressure }: Figures): string | undefined {
  const spans = { inFlight: "in flight", minute: "this minute", second: "this second" } as const;
  for (const name of ["inFlight", "minute", "second"] as const) {
    const { used, cap } = pressure[name];
    if (cap && used >= cap * NEAR_CAP_SHARE) return `Near the limit: ${used} of ${cap} ${spans[name]}`;
  }
  return undefined;
}

export function statusOf(account: Figures, incident: IncidentReport | undefined, now: number): Status {
  if (incident) {
    const { cause, headline, advice, id } = incident;
    const level = isLasting(cause) && cause !== "run-quota" ? "blocked" : isThrottle(cause) ? "throttled" : "warning";
    return { level, kind: "incident", headline, advice, incidentId: id };
  }
  const warn = (kind: keyof typeof WARNINGS, level: Status["level"] = "warning"): Status => ({
    level,
    kind,
    ...WARNINGS[kind](account, now),
    incidentId: null,
  });
  const left = account.remaining?.credits;
  if (account.overageUsd > 0) return warn("overage");
  // On a plan with a bill, calls go on past the allowance.
  if (left === 0 && !account.bill) return warn("empty", "blocked");
  if (account.runaway) return warn("runaway");
  if (left !== undefined && left <= lowThreshold(account, LOW_SHARE)) return warn("low");
  if (msUntilEmpty(account, now) <= RUNNING_OUT_MS) return warn("running-out");
  if (isOverBudget(account)) return warn("budget");
  const near = nearCap(account);
  const calm = { advice: null, incidentId: null };
  if (near) return { level: "warning", kind: "near-cap", headline: near, ...calm };
  return { level: "ok", kind: "ok", headline: "", ...calm };
}
