import { type Report, SAVED_REPORT_KEY, SAVED_TOTALS_KEY } from "../../../../core/formats/report";
import type { DailyTotals } from "../../../../core/insights/daily-totals";
import { revisionOf } from "./use-read";

let saved: { revision: string; totals: DailyTotals } | undefined;

/** For what was read from `storage.local` in one go. */
export function takeSavedTotals(stored: Record<string, unknown>): void {
  const report = stored[SAVED_REPORT_KEY] as Report | undefined;
  const totals = stored[SAVED_TOTALS_KEY] as DailyTotals | undefined;
  saved = report && totals && { revision: revisionOf(report), totals };
}

/** Undefined once the history has changed. */
export const savedTotalsFor = (report: Report) => (saved?.revision === revisionOf(report) ? saved.totals : undefined);
