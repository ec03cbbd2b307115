import { useMemo } from "preact/hooks";
import type { AccountReport } from "../../../engine/report/report";
import { spendByProvider } from "../../../insights/breakdown";
import { type Range, resolveRange } from "../../../insights/range";
import { quarterOf, utcMonthStart } from "../../../utilities/time";
import type { ViewProps } from "../parts/route";
import { useHistory } from "./use-history";

/** With the period before, and the start of the month whose allowance the first day draws on. */
export const neededFrom = (range: Range) => Math.min(range.before.from, utcMonthStart(range.from));

/** What these accounts spent in the period that the address names, in the order of the report's providers. */
export function useSpends(accounts: AccountReport[], { report, query, now }: ViewProps) {
  const range = resolveRange(query, now);
  const { history, error } = useHistory(neededFrom(range), report, now);
  const labels = JSON.stringify(
    accounts.map(({ id, label, usdPer1000, planTerms, mayShareWith }) => [
      id,
      label,
      usdPer1000,
      planTerms,
      mayShareWith,
    ]),
  );
  const spends = useMemo(() => {
    const byName = history && spendByProvider(history, accounts, range, now);
    return byName && report.providers.flatMap(({ id }) => byName.filter((spend) => spend.id === id));
  }, [history, labels, range.from, range.to, quarterOf(now)]);
  return { range, history, error, spends };
}
