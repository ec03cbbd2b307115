import { useMemo } from "preact/hooks";
import { canHaveBalance } from "../../../engine/records/key-kinds";
import type { AccountReport } from "../../../engine/report/report";
import { describeOutlook } from "../../../formats/account-words";
import { type History, wasAccountWatched } from "../../../insights/history";
import type { Range } from "../../../insights/range";
import type { Summary } from "../../../insights/summary";
import { accountTitle, formatCredits } from "../../../utilities/words";
import { useProvider } from "../../shared/providers";
import { BalanceChart } from "../charts/balance-chart";
import { RateChart } from "../charts/rate-chart";
import { Legend } from "../charts/time-chart";
import { type BalancePoint, balanceSeries } from "../insights/balance-series";
import { Panel } from "../parts/panel";

interface Props {
  account: AccountReport;
  history: History;
  summary: Summary;
  range: Range;
  now: number;
}

function Balance({ account, points, range, now }: Props & { points: BalancePoint[] }) {
  // The card's own words, since the day that they name can lie beyond the chart's last.
  const hasOutlook = range.to > now && account.forecast !== null && !!account.remaining?.credits;
  return (
    <div>
      <div class="row">
        <h3>Balance</h3>
        <Legend
          of={{
            forecast: points.some(({ likely }) => likely) && "Forecast",
            reset: points.some(({ reset }) => reset) && "Reset",
            "top-up": points.some(({ topUp }) => topUp) && "Top-up",
          }}
        />
      </div>
      <BalanceChart label={`Balance of ${accountTitle(account)}`} points={points} now={now} />
      {hasOutlook && <p class="hint">{describeOutlook(account, now)}.</p>}
      {points.some(({ atMost }) => atMost) && <p class="hint">At most: the plan’s credits less the spend seen.</p>}
    </div>
  );
}

/** Balances and limits belong to one account each, and are never added up. */
export function AccountCharts(props: Props) {
  const { account, history, summary, range, now } = props;
  const points = useMemo(
    () => (canHaveBalance(account) ? balanceSeries(history, account, range, now) : []),
    [summary, account.remaining?.credits, account.runsOutAt],
  );
  const per = useProvider(account).rateWindowMs < 60_000 ? "second" : "minute";
  const limit = account.pressure[per].cap;
  // A fall in the balance tells of spend while nothing was watching, but not of its rate.
  const series = summary.buckets.map((bucket, index) => {
    const sums = summary.seriesByAccount.get(account.id)?.[index] ?? null;
    return sums?.calls || wasAccountWatched(history, account, bucket, now) ? sums : null;
  });
  // A lone point says nothing that the card and the tiles do not, unless there is a limit to hold it against.
  const hasBalance = points.filter(({ credits }) => credits !== null).length > 1;
  const known = series.filter((sums) => sums !== null);
  const hasLimit = limit !== null || known.some(({ throttles }) => throttles > 0);
  const hasRate = known.some(({ calls }) => calls > 0) && (known.length > 1 || hasLimit);
  if (!hasBalance && !hasRate) return null;
  return (
    <Panel title={accountTitle(account)}>
      <div class="pair">
        {hasBalance && <Balance {...props} points={points} />}
        {hasRate && (
          <div>
            <div class="row">
              <h3>Requests in the busiest {per}</h3>
              <Legend
                of={{
                  limit: limit !== null && `Limit now: ${formatCredits(limit)}`,
                  throttle: series.some((sums) => sums?.throttles) && "Throttled",
                }}
              />
            </div>
            <RateChart
              label={`Request rate of ${accountTitle(account)}`}
              buckets={summary.buckets}
              series={series}
              limit={limit}
              per={per}
              now={now}
            />
            {account.keys.length > 1 && <p class="hint">Of its busiest key.</p>}
            {limit === null && <p class="hint">No reply has named a limit yet.</p>}
          </div>
        )}
      </div>
    </Panel>
  );
}
