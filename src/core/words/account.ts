import { isAllSpendKnown } from "../figures/accounts";
import type {
  AccountReport,
  Figures,
  HeaderLimitReport,
  IncidentReport,
  ProviderChange,
  Remaining,
} from "../figures/figures";
import { creditsOf } from "../utilities/lists";
import { DAY_MS, HOUR_MS, localDayStart, MINUTE_MS } from "../utilities/time";
import { describeWait, waitEndOf } from "./incident";
import { capitalized, describeRunOut, formatCredits, formatUsd, formatWait, perWindow, plural } from "./units";

// The words for an account's figures, which the pages and the command share.

/** What is likely left is worth its own words below this share of the figure shown. */
const NOTABLE_SHARE = 0.95;

export function describeSince(at: number, now: number): string {
  const since = new Date(at);
  return at < localDayStart(now)
    ? `since ${since.toLocaleDateString(undefined, { day: "numeric", month: "short" })}`
    : `since ${since.toLocaleTimeString(undefined, { timeStyle: "short" })} today`;
}

/** The time that an account's totals cover, which is no more than was watched. */
export function periodName({ period, periodStart, countedSince }: AccountReport, now: number): string {
  if (countedSince > periodStart) return describeSince(Date.parse(countedSince), now);
  return period === "month" ? "this month" : "in 30 days";
}

/** For the accounts that are of no one key. */
export const SHARED_LABELS = { "signed-in": "Signed in", rejected: "Rejected keys", other: "Other keys" };

export const providerNameIn = ({ providers, presets }: Figures, id: string) =>
  [...providers, ...presets].find((each) => each.id === id)?.name ?? id;

/** The words that go before a figure of credits that is not exact, wherever it is shown. Empty for one that is. */
export function boundOf(total: { sums: { unpriced: number; maybeShared?: number }; inexact?: boolean }): string {
  const { sums, inexact } = total;
  if (sums.maybeShared) return "at least ";
  if (inexact) return "about ";
  return sums.unpriced > 0 ? "at least " : "";
}

export const boundOfSpent = ({ unpricedCalls, elsewhereInexact }: AccountReport) =>
  boundOf({ sums: { unpriced: unpricedCalls }, inexact: elsewhereInexact });

export function describeSpent(account: AccountReport, now: number): string {
  const credits = boundOfSpent(account) + formatCredits(creditsOf(account.spent));
  return `${credits} ${isAllSpendKnown(account) ? "" : "seen "}${periodName(account, now)}`;
}

export function formatAge(at: string, now: number): string {
  const ageMs = now - Date.parse(at);
  if (ageMs < MINUTE_MS) return "just now";
  if (ageMs < HOUR_MS) return `${Math.floor(ageMs / MINUTE_MS)} min ago`;
  if (ageMs < 2 * DAY_MS) return `${Math.floor(ageMs / HOUR_MS)} h ago`;
  return `${Math.floor(ageMs / DAY_MS)} days ago`;
}

export function describeLeft({ remaining }: AccountReport): string {
  if (!remaining) return "balance unknown";
  return `${remaining.atMost && remaining.credits > 0 ? "at most " : ""}${formatCredits(remaining.credits)} left`;
}

export function describeSource({ source, asOf, atMost }: Remaining, now: number): string {
  if (atMost) return "Your plan, less the calls seen";
  const age = formatAge(asOf, now);
  if (source === "estimated") return capitalized(age);
  return `${source === "typed" ? "Typed" : "Reported"} ${age}`;
}

export const UNKNOWN_SPEND = {
  unpriced: "Calls of unknown cost may have lowered the balance",
  job: "A job of unknown cost may have lowered the balance",
  pause: "Calls made while watching was paused may have lowered the balance",
  ignored: "An ignored site or script may have lowered the balance",
  missing: "Calls that the relay could not count may have lowered the balance",
};

export const describeUnknownSpend = ({ unknownSpend }: AccountReport) => unknownSpend && UNKNOWN_SPEND[unknownSpend];

/** The countdown of an incident that has one. */
export function describeRetry(incident: IncidentReport | undefined, now: number): string | undefined {
  if (!incident || Number.isNaN(waitEndOf(incident))) return undefined;
  return describeWait(incident, now) ?? "You can retry now";
}

/** What a full gauge is, for an account that has no plan to say so. */
export const describeFullGauge = ({ allowanceIsPlan, allowance }: AccountReport) =>
  !allowanceIsPlan && allowance
    ? `A full gauge is ${plural(allowance, "credit")}, your balance when first seen or last topped up.`
    : undefined;

/** Where the forecast starts from less than the figure shown. */
export function describeLikelyLeft({ remaining, forecast }: AccountReport): string | undefined {
  if (!remaining || !forecast || forecast.likelyLeft > remaining.credits * NOTABLE_SHARE) return undefined;
  return forecast.likelyLeft > 0 ? `about ${formatCredits(Number(forecast.likelyLeft.toPrecision(2)))}` : "none";
}

export function describeTrackingTrouble({ keys }: AccountReport): string | undefined {
  const failed = keys.find(({ trackingError }) => trackingError);
  return failed && (failed.tracked ? "Reading failed" : "Key refused");
}

export const describeReset = (resetsAt: string, now: number) => `in ${formatWait(Date.parse(resetsAt) - now)}`;

export function describeOutlook(account: AccountReport, now: number): string {
  const { forecast, runsOutAt, resetsAt, resetsToday, remaining } = account;
  const reset = resetsAt ? describeReset(resetsAt, now) : undefined;
  if (resetsToday) return "Renews today";
  if (forecast?.likelyLeft === 0) return "Probably used up by now";
  if (runsOutAt) return describeRunOut(Date.parse(runsOutAt), now);
  if (!forecast) {
    if (reset) return `Resets ${reset}`;
    return remaining ? "Too early to forecast" : "";
  }
  if (reset && !forecast.lastsUntilReset) return `May not last until the reset ${reset}`;
  if (!reset && forecast.creditsPerDay === 0) return "Not in use lately";
  if (forecast.assumesAllSeen) return "A forecast needs a fresh balance";
  if (reset) return `Lasts until the reset ${reset}`;
  return forecast.sureUntil ? "Cannot tell how long it lasts" : "Lasts over a year at this pace";
}

export function describeChange(change: ProviderChange): string {
  const { providerName, endpoint } = change;
  if (change.kind === "price") {
    const prices = `${plural(change.reported, "credit")} where the price list says ${formatCredits(change.listed)}`;
    return `${providerName}'s replies to ${endpoint} report ${prices}. Estimates now follow the replies.`;
  }
  return change.kind === "no-cost"
    ? `${providerName}'s replies to ${endpoint} have stopped naming a cost. Their cost is now estimated, or unknown.`
    : `${providerName}'s ${endpoint} is not an endpoint that Quota Watch knows. Its cost is unknown unless a reply names it.`;
}

export const describeRuns = ({ left, limit }: { left: number; limit: number }) =>
  `${formatCredits(left)} of ${plural(limit, "run")} left`;

export function describeHeaderLimit({ limit, left, windowMs }: HeaderLimitReport): string {
  const allowed = `${plural(limit, "call")}${windowMs ? ` ${perWindow(windowMs)}` : ""}`;
  return left === null ? allowed : `${formatCredits(left)} left of ${allowed}`;
}

export const usdOf = (credits: number, usdPer1000: number) => formatUsd((credits * usdPer1000) / 1_000);
