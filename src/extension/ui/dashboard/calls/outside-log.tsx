import { useMemo } from "preact/hooks";
import { emptySums, fallsInSum, sumTotals } from "../../../../core/engine/derive/totals";
import type { AccountReport } from "../../../../core/figures/figures";
import { daysWithin, type History } from "../../../../core/insights/history";
import { quarterStart, type Span } from "../../../../core/utilities/time";
import { formatDateTime } from "../../shared/dates";
import { useHistory } from "../data/use-history";
import { isNarrowed } from "../insights/narrowing";
import { chosenAccounts, type ViewProps } from "../parts/route";

/** The calls from before `logFrom`, and the spend elsewhere. */
function sumOutsideLog(history: History, accounts: AccountReport[], range: Span, logFrom: number) {
  const sums = emptySums();
  const beforeLog = { from: range.from, to: Math.min(range.to, quarterStart(logFrom)) };
  for (const account of accounts) {
    const falls = fallsInSum(history.balances, account, accounts);
    sumTotals(daysWithin(history, account, beforeLog), falls, (origin) => {
      const { from, to } = origin ? beforeLog : range;
      return (at) => (from <= at && at < to ? sums : undefined);
    });
  }
  return sums;
}

/** Says why the Overview counts more than the log does, where it does. */
export function OutsideLog({ report, query, now, range, oldestAt }: ViewProps & { range: Span; oldestAt: number }) {
  const { history } = useHistory(range.from, report, now);
  const accounts = chosenAccounts(report, query).filter(({ provider }) => provider === (query.provider ?? provider));
  const sums = useMemo(
    () => history && sumOutsideLog(history, accounts, range, oldestAt),
    [history, query.account, query.provider, range.from, range.to, quarterStart(oldestAt)],
  );
  return (
    <p class="hint">
      {!!sums?.elsewhere &&
        !isNarrowed(query) &&
        "The Overview’s total also counts credits spent elsewhere, which have no calls to list. "}
      {!!sums?.calls && `Calls from before ${formatDateTime(oldestAt)} are kept only as totals, on the Overview.`}
    </p>
  );
}
