import { useMemo } from "preact/hooks";
import type { AccountReport } from "../../../engine/report/report";
import { describeOutlook, isOutOfCredits } from "../../../formats/account-words";
import { routeHash } from "../../../formats/report";
import { spendByProvider } from "../../../insights/breakdown";
import { type Range, resolveRange, stepOf } from "../../../insights/range";
import { quarterOf, utcMonthStart } from "../../../utilities/time";
import { plural } from "../../../utilities/words";
import { AccountCard } from "../../shared/account-card";
import { formatDate } from "../../shared/dates";
import { SharingQuestion } from "../../shared/sharing-question";
import { SpendChart } from "../charts/spend-chart";
import { Legend } from "../charts/time-chart";
import { useHistory } from "../data/use-history";
import { callerKindsIn } from "../insights/callers";
import { monthOutlook } from "../insights/month-outlook";
import { Panel, ReadProblem } from "../parts/panel";
import { chosenAccounts, scopeOf, type ViewProps } from "../parts/route";
import { Toolbar } from "../parts/toolbar";
import { AccountCharts } from "./account-charts";
import { Breakdown } from "./breakdown";
import { Tiles } from "./tiles";

const MOST_ACCOUNTS_SHOWN = 6;

/** Gives the date too, when other trouble has taken the status line that usually holds it. */
function outlookLine(account: AccountReport, now: number): string | undefined {
  // The status line has said it.
  if (account.status.kind === "ok" && account.resetsAt && !account.runsOutAt) return undefined;
  const verdict = monthOutlook(account, now);
  const isDateShown = ["ok", "low", "running-out"].includes(account.status.kind);
  return verdict && account.runsOutAt && !isDateShown ? `${describeOutlook(account, now)}. ${verdict}` : verdict;
}

/** With the period before, and the start of the month whose allowance the first day draws on. */
export const neededFrom = (range: Range) => Math.min(range.before.from, utcMonthStart(range.from));

export function Overview(props: ViewProps) {
  const { report, query, now } = props;
  const range = resolveRange(query, now);
  const accounts = chosenAccounts(report, query);
  const shown = accounts.slice(0, MOST_ACCOUNTS_SHOWN);
  const { history, error } = useHistory(neededFrom(range), report, now);
  const labels = JSON.stringify(
    accounts.map(({ id, label, usdPer1000, plan, mayShareWith }) => [id, label, usdPer1000, plan, mayShareWith]),
  );
  const spends = useMemo(
    () => history && spendByProvider(history, accounts, range, now),
    [history, labels, range.from, range.to, quarterOf(now)],
  );
  const callerKindOf = useMemo(() => history && callerKindsIn(history.days, history.sources), [history]);
  // A provider that was used only in the period before stays, since its fall to nothing is news.
  const used = useMemo(() => spends?.filter(({ summary }) => summary.lines.length > 0), [spends]);
  const areNamed = (spends?.length ?? 0) > 1;
  const wasWatched = spends?.some(({ summary }) => summary.series.some(Boolean));

  return (
    <>
      <Toolbar {...props} range={range} />
      <ReadProblem error={error} damaged={history?.damaged} />
      <div class="cards">
        {shown.map((account) => (
          <AccountCard
            key={account.id}
            account={account}
            now={now}
            open={() => location.assign(routeHash("accounts", { ...scopeOf(query), account: account.id }))}
          >
            {!isOutOfCredits(account) && <p class="outlook">{outlookLine(account, now)}</p>}
          </AccountCard>
        ))}
      </div>
      <SharingQuestion accounts={accounts} />
      {shown.length < accounts.length && (
        <p class="hint">
          The totals include {plural(accounts.length - shown.length, "more account")}. Choose one above to see it alone.
        </p>
      )}
      {used?.length === 0 && (
        <p class="muted">
          {wasWatched ? "No calls or spend in this period." : "Nothing was being watched in this period."}
        </p>
      )}
      {spends && used && used.length > 0 && callerKindOf && (
        <>
          <Panel
            title={`Spend by ${stepOf(range)}, ${formatDate(range.from, Math.min(range.to - 1, now))}`}
            aside={
              <Legend
                of={{ reported: "Reported", estimated: "Estimated", elsewhere: "Elsewhere", "no-data": "No data" }}
              />
            }
          >
            <Tiles spends={used} areNamed={areNamed} query={query} />
            <div class={used.length > 1 ? "spend-charts several" : "spend-charts"}>
              {used.map((spend) => (
                <SpendChart key={spend.id} {...spend} isNamed={areNamed} now={now} />
              ))}
            </div>
          </Panel>
          <Breakdown spends={spends} range={range} query={query} callerKindOf={callerKindOf} />
        </>
      )}
      {history &&
        shown.map((account) => {
          const summary = spends?.find(({ id }) => id === account.provider)?.summary;
          return (
            summary && (
              <AccountCharts
                key={account.id}
                account={account}
                history={history}
                summary={summary}
                range={range}
                now={now}
              />
            )
          );
        })}
    </>
  );
}
