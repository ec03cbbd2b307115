import type { Said } from "../../records/key";

/** Of a key, or of an account as a report shows it. */
type Settings = {
  [Name in "name" | "usdPer1000" | "lowBalanceCredits" | "dailyBudget" | "stopAtBudget" | "muted" | "hidden"]?:
    | Said[Name]
    | null;
};

/**
 * What holds for keys or accounts that are joined, the one that the others were merged into first. The stricter holds,
 * so that joining never lifts a stop or silences an alert.
 */
export function joinedSettings(parts: readonly Settings[]) {
  const first = <Name extends keyof Settings>(name: Name) =>
    parts.map((part) => part[name]).find((value) => value !== undefined && value !== null) ?? null;
  const budgets = parts.flatMap(({ dailyBudget }) => dailyBudget ?? []);
  return {
    name: first("name"),
    usdPer1000: first("usdPer1000"),
    lowBalanceCredits: first("lowBalanceCredits"),
    dailyBudget: budgets.length > 0 ? Math.min(...budgets) : null,
    stopAtBudget: parts.some(({ stopAtBudget }) => stopAtBudget),
    muted: parts.every(({ muted }) => muted),
    hidden: parts.every(({ hidden }) => hidden),
  };
}
