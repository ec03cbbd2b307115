import type { AccountReport, RelayCap, StopReport } from "../figures/figures";
import { capitalized, formatCredits, plural } from "./units";

type Budgeted = Pick<AccountReport, "providerName" | "spentToday" | "dailyBudget" | "stoppedUntil">;

const SITES_NAMED = 2;

export function describeSites(sites: readonly string[]): string {
  const more = sites.length - SITES_NAMED;
  return more > 0 ? `${sites.slice(0, SITES_NAMED).join(", ")} and ${more} more` : sites.join(" and ");
}

function describeOutOfReach({ outOfReach }: StopReport, providerName: string): string[] {
  const sentences = {
    "own-site": `Calls on ${providerName}'s own site cannot be stopped: close its tab to end them.`,
    "no-site": "Calls from a private window or an unknown site cannot be stopped: use an ordinary window.",
    "no-origin": "Calls from a sandboxed frame or a local file cannot be stopped: close its tab to end them.",
    "no-relay":
      "Calls made outside this browser cannot be stopped: start scripts with quota-watch run, and connect them in Settings.",
    "around-relay": "Some calls cannot be stopped: start every script with quota-watch run.",
  };
  return outOfReach.map((place) => sentences[place]);
}

export function describeBudget(spentToday: number, budget: number): string {
  const against = spentToday > budget ? "over the" : "of a";
  return `${plural(spentToday, "credit")} spent today, ${against} budget of ${formatCredits(budget)}`;
}

/** For a budget at which calls are to stop. It says "stopped" only of calls that are. False while the budget has room. */
export function stopWords({ providerName, spentToday, dailyBudget, stoppedUntil }: Budgeted, stop: StopReport) {
  const budget = dailyBudget ?? 0;
  const spent = describeBudget(spentToday, budget);
  const unstopped = describeOutOfReach(stop, providerName);
  if (stoppedUntil) {
    const mayTakeRest = spentToday < budget && stop.unpricedCredits > 0;
    const unpriced = mayTakeRest && `Calls of unknown cost may add ${formatCredits(stop.unpricedCredits)}.`;
    return {
      level: "blocked",
      headline: `Quota Watch stopped ${unstopped.length > 0 ? "some of " : ""}its calls until midnight`,
      advice: [`${spent}.`, unpriced, ...unstopped].filter(Boolean).join(" "),
    } as const;
  }
  if (spentToday < budget) return false;
  return {
    kind: "budget",
    headline: spent,
    advice: unstopped.join(" ") || "The next site to call will be blocked after that call.",
  } as const;
}

export const blockedByWords = ({ label, sites }: NonNullable<AccountReport["blockedBy"]>) =>
  ({
    level: "throttled",
    headline: `Blocked on ${describeSites(sites)} until midnight`,
    advice: `${label} is stopped at its budget, which blocks every key used there. Resume it to go on.`,
  }) as const;

/** The relay's words begin in lower case, to follow a provider's name. */
export const describeRelayCap = ({ words }: RelayCap) => `${capitalized(words)}.`;

export const relayCapWords = (cap: RelayCap) =>
  ({
    level: "blocked",
    headline: "A cap is stopping your scripts' calls",
    advice: `${describeRelayCap(cap)} Change it with quota-watch set.`,
  }) as const;
