import type { AccountFigures, Pressure, Status } from "../figures/figures";
import type { ProviderInfo } from "../providers/provider";
import { planById } from "../providers/provider";
import { TOO_DEAR } from "./incident";
import { describeRunOut, formatCredits, formatUsd, plural } from "./units";

// An account's line of status, which is also what a notification says.

export type Words = Pick<Status, "headline" | "advice"> & Partial<Pick<Status, "kind" | "level">>;

interface CycleTerms {
  /** What becomes of calls once no credits are left. */
  pastZero: "refused" | "overage" | "unknown";
  isAllowance: boolean;
}

const SPANS = { inFlight: "at once", minute: "this minute", second: "this second" };

export const OUT_OF_CREDITS = "Out of credits";

export const idleWords = (successorLabel: string | undefined) =>
  successorLabel
    ? {
        headline: `The key was refused, and ${successorLabel} took over`,
        advice: "If both are one account, join them to count their spend together.",
      }
    : { headline: "Not in use lately", advice: null };

export const tooDearWords = (figures: AccountFigures) => ({
  headline: TOO_DEAR,
  advice: `Cheaper calls still go through. ${renewalAdvice(figures)}`,
});

export const describeNearLimit = (pressure: Pressure, span: keyof Pressure) =>
  `Near the limit: ${pressure[span].used} of ${pressure[span].cap} ${SPANS[span]}`;

export function renewalAdvice({ resetsAt, resetsToday, allowanceIsPlan }: AccountFigures): string {
  if (resetsToday) return "The credits renew today.";
  return resetsAt === null && !allowanceIsPlan ? "Top up to keep going." : "Slow down until the reset, or upgrade.";
}

export function overageWords(figures: AccountFigures, provider: ProviderInfo): Words {
  const { overageCredits, overageUsd, overageAtLeast, bill } = figures;
  const amount = bill ? formatUsd(overageUsd) : plural(overageCredits, "credit");
  return {
    headline: `${overageAtLeast ? "At least " : ""}${amount} in overage`,
    advice: bill?.cheaper
      ? `${planById(provider, bill.cheaper.plan)?.name} would be cheaper this month: ${formatUsd(bill.cheaper.usd)} against ${formatUsd(bill.usd)}.`
      : "Calls still go through, and each one adds to the bill.",
  };
}

export function lowWords(figures: AccountFigures, { pastZero, isAllowance }: CycleTerms, now: number): Words {
  const { remaining, runsOutAt } = figures;
  const advice = renewalAdvice(figures);
  if (remaining?.credits !== 0 || pastZero === "overage") {
    const left = `${remaining?.atMost ? "at most " : ""}${formatCredits(remaining?.credits ?? 0)} left`;
    const runOut = runsOutAt === null ? "" : `${describeRunOut(Date.parse(runsOutAt), now)}. `;
    return { headline: `Low on credits: ${left}`, advice: runOut + advice };
  }
  // Only the provider's own zero, where nothing goes past it, says that calls will be refused.
  if (remaining.source !== "estimated" && pastZero === "refused") {
    return { kind: "empty", level: "blocked", headline: OUT_OF_CREDITS, advice };
  }
  const doubt = isAllowance ? "If calls still go through, check which plan you are on." : undefined;
  return { kind: "empty", headline: "No credits seem to be left", advice: doubt ?? advice };
}

export function runOutWords(figures: AccountFigures, at: number, now: number): Words {
  const { remaining, forecast } = figures;
  const unseen = Math.round((remaining?.credits ?? 0) - (forecast?.likelyLeft ?? 0));
  if (unseen === 0) return { headline: describeRunOut(at, now), advice: renewalAdvice(figures) };
  const isGone = forecast?.likelyLeft === 0;
  return {
    headline: isGone ? "Probably used up by now" : describeRunOut(at, now),
    advice: `Scripts have likely spent ${isGone ? "the rest" : `about ${formatCredits(unseen)}`} since the balance was last seen. ${renewalAdvice(figures)}`,
  };
}

export function runawayWords({ lastHourCredits, usualHourCredits }: NonNullable<AccountFigures["runaway"]>): Words {
  const usual = usualHourCredits ? `A busy hour is usually about ${formatCredits(Math.round(usualHourCredits))}. ` : "";
  const headline = `Spending fast: ${formatCredits(Math.round(lastHourCredits))} in the last hour`;
  return { headline, advice: `${usual}Check for a runaway script.` };
}

export function refusedKeyWords(keys: AccountFigures["keys"]): Words | false {
  const refused = keys.find(({ tracked, trackingError }) => !tracked && trackingError);
  if (!refused) return false;
  const working = keys.find(({ tracked }) => tracked);
  if (!working) {
    return { headline: "The balance is no longer read", advice: `${refused.trackingError} Add a key that works.` };
  }
  const advice = `${refused.trackingError} The balance is still read with key …${working.hint}.`;
  return { headline: `Key …${refused.hint} no longer works`, advice };
}
