import { useMemo } from "preact/hooks";
import { accountTitle, formatCredits } from "../../../basics/words";
import { canHaveBalance } from "../../../engine/records/key-kinds";
import type { AccountReport } from "../../../engine/report/report";
import { type History, wasAccountWatched } from "../../../insights/history";
import type { Range } from "../../../insights/range";
import type { Summary } from "../../../insights/summary";
import { linkTo } from "../../shared/links";
import { useProvider } from "../../shared/providers";
import { BalanceChart } from "../charts/balance-chart";
import { RateChart } from "../charts/rate-chart";
import { Legend } from "../charts/time-chart";
import { balanceSeries } from "../insights/balance-series";
import { Panel } from "../parts/panel";

interface Props {
  account: AccountReport;
  history: History;
  summary: Summary;
  range: Range;
  now: number;
}

function Balance({ account, history, summary, range, now }: Props) {
  const { plans, usage } = useProvider(account);
  const points = useMemo(
    () => balanceSeries(history, account, range, now),
    [summary, account.remaining?.credits, account.runsOutAt],
  );
  const isKnown = points.some(({ credits }) => credits !== null);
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
      {isKnown ? (
        <BalanceChart label={`Balance of ${accountTitle(account)}`} points={points} now={now} />
      ) : (
        <p class="muted">
          No balance is known for this period.{" "}
          {!account.remaining && (
            <a {...linkTo("accounts", { account: account.id })}>
              {plans ? "Choose the plan" : usage ? "Track a key" : "Type the balance"}
            </a>
          )}
        </p>
      )}
      {points.some(({ atMost }) => atMost) && <p class="hint">At most: the plan’s credits less the spend seen.</p>}
    </div>
  );
}

/** Balances and limits belong to one account each, and are never added up. */
export function AccountCharts(props: Props) {
  const { account, history, summary, now } = props;
  const per = useProvider(account).rateWindowMs < 60_000 ? "second" : "minute";
  const limit = account.pressure[per].cap;
  // A fall in the balance tells of spend while nothing was watching, but not of its rate.
  const series = summary.buckets.map((bucket, index) => {
    const sums = summary.seriesByAccount.get(account.id)?.[index] ?? null;
    return sums?.calls || wasAccountWatched(history, account, bucket, now) ? sums : null;
  });
  return (
    <Panel title={accountTitle(account)}>
      <div class="pair">
        {canHaveBalance(account) && <Balance {...props} />}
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
      </div>
    </Panel>
  );
}
