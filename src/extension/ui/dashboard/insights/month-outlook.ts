import { monthEndOf } from "../../../../core/figures/accounts";
import type { AccountReport } from "../../../../core/figures/figures";

/** Answers "will the credits last the month?": until the reset, or else to the end of the local month. */
export function monthOutlook(account: AccountReport, now: number): string | undefined {
  const { forecast, remaining, runsOutAt, resetsAt } = account;
  if (!forecast || !remaining?.credits) return undefined;
  const monthEnd = monthEndOf(account, now);
  const span = resetsAt && account.period !== "month" ? "until the reset" : "the month";
  const isBeforeEnd = (at: string | null) => at !== null && Date.parse(at) < monthEnd;
  if (isBeforeEnd(runsOutAt)) return `${isBeforeEnd(forecast.latestAt) ? "Will not" : "Unlikely to"} last ${span}`;
  if (forecast.assumesAllSeen) return undefined;
  return `${isBeforeEnd(forecast.sureUntil) ? "May only just" : "Should"} last ${span}`;
}
