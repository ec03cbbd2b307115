import { capitalized, formatCredits } from "../../utilities/words";
import type { RelayCap } from "./relay-caps";
import type { AccountReport, StopReport } from "./report";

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
    "no-relay": "Calls made outside this browser cannot be stopped: use quota-watch run, and pair the relay.",
    "around-relay": "Calls that go around the relay cannot be stopped: start scripts with quota-watch run.",
  };
  return outOfReach.map((place) => sentences[place]);
}

/** For a budget at which calls are to stop. It says "stopped" only of calls that are. False while the budget has room. */
export function stopWords({ providerName, spentToday, dailyBudget, stoppedUntil }: Budgeted, stop: StopReport) {
  const budget = dailyBudget ?? 0;
  const spent = `${formatCredits(spentToday)} of ${formatCredits(budget)}`;
  const unstopped = describeOutOfReach(stop, providerName);
  if (stoppedUntil) {
    const unpriced =
      stop.unpricedCredits > 0 ? `, and unpriced calls may cost ${formatCredits(stop.unpricedCredits)} more` : "";
    const reason =
      spentToday >= budget
        ? `Today's budget is reached: ${spent}.`
        : `Today's budget has no room: ${spent} spent${unpriced}.`;
    return {
      level: "blocked",
      headline: `Quota Watch stopped ${unstopped.length > 0 ? "some of " : ""}its calls until midnight`,
      advice: [reason, ...unstopped].join(" "),
    } as const;
  }
  if (spentToday < budget) return false;
  return {
    kind: "budget",
    headline: `Today's budget is ${spentToday > budget ? "passed" : "reached"}: ${spent}`,
    advice: unstopped.join(" ") || "A site is blocked after its first call.",
  } as const;
}

export const blockedByWords = ({ label, sites }: NonNullable<AccountReport["blockedBy"]>) =>
  ({
    level: "throttled",
    headline: `Blocked on ${describeSites(sites)} until midnight`,
    advice: `${label} is stopped at its budget, and the browser cannot tell their calls apart. Resume it to go on.`,
  }) as const;

/** The relay's words begin in lower case, to follow a provider's name. */
export const describeRelayCap = ({ words }: RelayCap) => `${capitalized(words)}.`;

export const relayCapWords = (cap: RelayCap) =>
  ({
    level: "blocked",
    headline: "The relay's cap is refusing scripts' calls",
    advice: `${describeRelayCap(cap)} Change it with quota-watch set.`,
  }) as const;
