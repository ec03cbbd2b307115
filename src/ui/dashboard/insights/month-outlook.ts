import type { AccountReport } from "../../../engine/report/report";

/** Answers "will the credits last the month?": until the reset, or else to the end of the local month. */
export function monthOutlook(account: AccountReport, now: number): string | undefined {
  const { forecast, remaining, runsOutAt, resetsAt } = account;
  if (!forecast || !remaining?.credits) return undefined;
  const today = new Date(now);
  const monthEnd = resetsAt ? Date.parse(resetsAt) : new Date(today.getFullYear(), today.getMonth() + 1).getTime();
  const span = resetsAt && account.period !== "month" ? "until the reset" : "the month";
  const isBeforeEnd = (at: string | null) => at !== null && Date.parse(at) < monthEnd;
  if (isBeforeEnd(runsOutAt)) return `${isBeforeEnd(forecast.latestAt) ? "Will not" : "Unlikely to"} last ${span}`;
  const verdict = `${isBeforeEnd(forecast.sureUntil) ? "May only just" : "Should"} last ${span}`;
  return forecast.assumesAllSeen ? `${verdict}, if all spend was seen` : verdict;
}
