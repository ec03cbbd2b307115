import type { AccountReport } from "../../engine/report/report";

/** The reset, or else the end of the local month. */
export function monthEndOf({ resetsAt }: AccountReport, now: number): number {
  const today = new Date(now);
  return resetsAt ? Date.parse(resetsAt) : new Date(today.getFullYear(), today.getMonth() + 1).getTime();
}
