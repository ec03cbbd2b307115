import { useMemo } from "preact/hooks";
import type { AccountReport } from "../../../../core/figures/figures";
import { spendByProvider } from "../../../../core/insights/breakdown";
import { canStandIn } from "../../../../core/insights/daily-totals";
import { pricesIn } from "../../../../core/insights/prices";
import { resolveRange } from "../../../../core/insights/range";
import { quarterOf, utcMonthStart } from "../../../../core/utilities/time";
import type { ViewProps } from "../parts/route";
import { savedTotalsFor } from "./saved-totals";
import { useHistory } from "./use-history";

/** What these accounts spent in the period that the address names, in the order of the report's providers. */
export function useSpends(accounts: AccountReport[], { report, query, now }: ViewProps) {
  const range = resolveRange(query, now);
  // The period before, and the start of the month whose allowance the first day draws on, are not waited for.
  const laterFrom = Math.min(range.before.from, utcMonthStart(range.from));
  const { history, error } = useHistory(range.from, report, now, laterFrom);
  const labels = JSON.stringify(
    accounts.map(({ id, label, usdPer1000, planTerms, mayShareWith }) => [
      id,
      label,
      usdPer1000,
      planTerms,
      mayShareWith,
    ]),
  );
  const saved = savedTotalsFor(report);
  const standIn = saved && canStandIn(saved, range, accounts, now) ? saved : undefined;
  const spends = useMemo(() => {
    const known = history ?? (standIn && { ...standIn, gaps: report.history.gaps });
    const before = history?.isWhole ? range.before : { from: range.from, to: range.from };
    // What a plan's credits cost depends on all of their month.
    const prices = history?.isWhole ? pricesIn(history) : () => [];
    const byName = known && spendByProvider(known, accounts, { ...range, before }, now, prices);
    return byName && report.providers.flatMap(({ id }) => byName.filter((spend) => spend.id === id));
  }, [history ?? standIn, labels, range.from, range.to, quarterOf(now)]);
  return { range, history, error, spends };
}
