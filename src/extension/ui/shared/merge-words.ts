import { joinedSettings } from "../../../core/engine/derive/joined-settings";
import type { AccountReport } from "../../../core/figures/figures";
import { formatCredits, formatUsd } from "../../../core/words/units";

/** Says what holds once they are one account, wherever their settings differ. Empty if they differ in none. */
export function describeKeptSettings(account: AccountReport, into: AccountReport): string {
  const differ = (name: keyof AccountReport) => account[name] !== into[name];
  const { name, usdPer1000, lowBalanceCredits, dailyBudget, stopAtBudget } = joinedSettings([into, account]);
  const havePlans = account.plan !== null && into.plan !== null;
  const kept = [
    differ("name") && `the name “${name}”`,
    differ("plan") && havePlans && "the plan that was chosen last",
    differ("usdPer1000") && `the price of ${formatUsd(usdPer1000 ?? 0)}`,
    differ("lowBalanceCredits") && `the low-balance level of ${formatCredits(lowBalanceCredits ?? 0)}`,
    differ("dailyBudget") && `the daily budget of ${formatCredits(dailyBudget ?? 0)}`,
    differ("stopAtBudget") && stopAtBudget && "the stop at the budget",
  ].filter((words) => typeof words === "string");
  const isOneSnoozed = (account.snoozedUntil === null) !== (into.snoozedUntil === null);
  return [
    kept.length > 0 && `The joined account keeps ${new Intl.ListFormat("en-GB").format(kept)}.`,
    differ("muted") && "It is not muted, since only one of the two was.",
    isOneSnoozed && "It is not snoozed, since only one of the two was.",
    differ("hidden") && "It shows in the popup, since only one of the two was hidden.",
  ]
    .filter(Boolean)
    .join(" ");
}
