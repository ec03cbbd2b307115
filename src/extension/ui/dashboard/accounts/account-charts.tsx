import { useMemo } from "preact/hooks";
import type { AccountReport } from "../../../../core/figures/figures";
import type { History } from "../../../../core/insights/history";
import type { Range } from "../../../../core/insights/range";
import type { Summary } from "../../../../core/insights/summary";
import { canHaveBalance } from "../../../../core/records/key-kinds";
import { accountTitle, formatCredits } from "../../../../core/words/units";
import { linkTo } from "../../shared/links";
import { useProvider } from "../../shared/providers";
import { BalanceChart } from "../charts/balance-chart";
import { RateChart } from "../charts/rate-chart";
import { Legend } from "../charts/time-chart";
import { useSpends } from "../data/use-spends";
import { balanceSeries } from "../insights/balance-series";
import { monthOutlook } from "../insights/month-outlook";
import { Panel, ReadProblem } from "../parts/panel";
import { scopeOf, type ViewProps } from "../parts/route";
import { Toolbar } from "../parts/toolbar";

interface Props {
  account: AccountReport;
  history: History;
  summary: Summary;
  range: Range;
  now: number;
}

function Balance({ account, history, summary, range, now }: Props) {
  const points = useMemo(
    () => balanceSeries(history, account, { from: summary.buckets[0]?.from ?? range.from, to: range.to }, now),
    [summary, account.remaining?.credits, account.runsOutAt],
  );
  // A lone point says nothing that the figure above does not.
  if (points.filter(({ credits }) => credits !== null).length < 2) return null;
  const verdict = range.to > now && monthOutlook(account, now);
  const legend = {
    forecast: points.some(({ likely }) => likely) && "Forecast",
    reset: points.some(({ reset }) => reset) && "Reset",
    "top-up": points.some(({ topUp }) => topUp) && "Top-up",
  };
  return (
    <Panel title={points.some(({ atMost }) => atMost) ? "Balance, at most" : "Balance"} aside={<Legend of={legend} />}>
      {verdict && <p>{verdict}.</p>}
      <BalanceChart label={`Balance of ${accountTitle(account)}`} points={points} now={now} />
    </Panel>
  );
}

function Rate({ account, summary, now }: Props) {
  const per = useProvider(account).rateWindowMs < 60_000 ? "second" : "minute";
  const limit = account.pressure[per].cap;
  // A fall in the balance tells of spend while nothing was watching, but not of its rate.
  const series = summary.series.map((sums, index) => (sums?.calls || summary.watched[index] ? sums : null));
  if (!series.some((sums) => sums?.calls)) return null;
  const legend = {
    limit: limit !== null && `Your plan allows ${formatCredits(limit)}`,
    throttle: series.some((sums) => sums?.throttles) && "Throttled",
  };
  return (
    <Panel
      title={`Calls in the busiest ${per}${account.keys.length > 1 ? ", of any one key" : ""}`}
      aside={<Legend of={legend} />}
    >
      <RateChart
        label={`Request rate of ${accountTitle(account)}`}
        buckets={summary.buckets}
        series={series}
        limit={limit}
        per={per}
        now={now}
      />
    </Panel>
  );
}

/** Balances and limits belong to one account each, and are never added up. */
export function AccountCharts({ account, ...view }: ViewProps & { account: AccountReport }) {
  const { range, history, error, spends } = useSpends([account], view);
  const summary = spends?.[0]?.summary;
  const props = history && summary && { account, history, summary, range, now: view.now };
  return (
    <div class="sections history">
      <div class="row heading">
        <h2>History</h2>
        <p>
          <a {...linkTo("overview", { ...scopeOf(view.query), account: account.id })}>See its spend</a>
        </p>
        <Toolbar {...view} range={range} isPeriodOnly />
      </div>
      <ReadProblem error={error} damaged={history?.damaged} />
      {props && canHaveBalance(account) && <Balance {...props} />}
      {props && <Rate {...props} />}
    </div>
  );
}
