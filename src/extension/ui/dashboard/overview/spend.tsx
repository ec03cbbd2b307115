import type { Query } from "../../../../core/formats/report";
import { describeGrowth, type ProviderSpend, type Total, totalOf } from "../../../../core/insights/breakdown";
import type { Range } from "../../../../core/insights/range";
import { type Line, seriesOf } from "../../../../core/insights/summary";
import { creditsOf } from "../../../../core/utilities/lists";
import { boundOf, describeSince } from "../../../../core/words/account";
import { capitalized, formatCredits, formatUsd, plural } from "../../../../core/words/units";
import { formatDate } from "../../shared/dates";
import { linkTo } from "../../shared/links";
import { Tabs } from "../../shared/tabs";
import { SpendChart } from "../charts/spend-chart";
import { Legend } from "../charts/time-chart";
import { useSpends } from "../data/use-spends";
import { CALLER_FILTERS, isAmong, isNarrowed, NO_NARROWING, narrowingOf } from "../insights/narrowing";
import { ReadProblem } from "../parts/panel";
import { chosenAccounts, scopeOf, setQuery, type ViewProps } from "../parts/route";
import { Toolbar } from "../parts/toolbar";
import { Ranking } from "./ranking";

/** Undefined where no price is known. */
function describeMoney({ usd, usdPartial, sums }: Total): string | undefined {
  if (usd === null || (usdPartial && usd === 0)) return undefined;
  return `${usdPartial || sums.unpriced + sums.maybeShared > 0 ? "at least " : ""}${formatUsd(usd)}`;
}

const Change = ({ total: { sums, before }, range }: { total: Total; range: Range }) => (
  <span title={`Credits, against ${formatDate(range.before.from, range.before.to - 1)}`}>
    {" · "}
    {describeGrowth(creditsOf(sums), creditsOf(before))}
  </span>
);

const ProviderTotal = ({ name, summary, total, range }: ProviderSpend & { range: Range }) => (
  <>
    <span>{name}</span>{" "}
    <span class="figure">
      {boundOf(total)}
      <strong>{formatCredits(creditsOf(total.sums))}</strong> {creditsOf(total.sums) === 1 ? "credit" : "credits"}
      {summary.comparable && <Change total={total} range={range} />}
    </span>
  </>
);

interface ChartProps {
  spend: ProviderSpend;
  /** Those of the rows that were clicked. */
  lines: Line[];
  range: Range;
  query: Query;
  now: number;
}

function ProviderChart({ spend: { id, name, summary }, lines, range, query, now }: ChartProps) {
  const total = totalOf(lines);
  const { calls, failures, throttles, unpriced, elsewhere } = total.sums;
  const series = seriesOf(summary, lines);
  const money = describeMoney(total);
  const toCalls = (outcome?: string) =>
    linkTo("calls", { ...scopeOf(query), ...narrowingOf(query), provider: id, outcome });
  const counts = [
    failures > throttles && <a {...toCalls("failed")}>{formatCredits(failures)} failed</a>,
    throttles > 0 && <a {...linkTo("throttles", scopeOf(query))}>{formatCredits(throttles)} throttled</a>,
    unpriced > 0 && <a {...toCalls("unpriced")}>{formatCredits(unpriced)} of unknown cost</a>,
    money,
  ];
  return (
    <>
      <div class="row counts">
        <p>
          {calls > 0 ? <a {...toCalls()}>{plural(calls, "call")}</a> : "No calls seen here"}
          {summary.watchedFrom > range.from && ` ${describeSince(summary.watchedFrom, now)}`}
          {counts.map((count) => count && [" · ", count])}
          {isNarrowed(query) && summary.comparable && <Change total={total} range={range} />}
        </p>
        {isNarrowed(query) && (
          <button type="button" class="link" onClick={() => setQuery(NO_NARROWING)}>
            Show all
          </button>
        )}
        <Legend
          of={{
            seen: elsewhere > 0 && "Your calls",
            elsewhere: elsewhere > 0 && "Spent elsewhere",
            "no-data": summary.buckets.some(({ from }, index) => from <= now && !series[index]) && "Not watched",
          }}
        />
      </div>
      <SpendChart name={name} buckets={summary.buckets} series={series} inexact={total.inexact} now={now} />
    </>
  );
}

/** One provider at a time, since credits of different providers are different units. */
export function Spend(props: ViewProps) {
  const { report, query, now } = props;
  const { range, history, error, spends } = useSpends(chosenAccounts(report, query), props);
  // A provider that was used only in the period before stays, since its fall to nothing is news.
  const used = spends?.filter(({ summary }) => summary.lines.length > 0) ?? [];
  const spend = used.find(({ id }) => id === query.provider) ?? used[0];
  const total = totalOf(used.flatMap(({ summary }) => summary.lines));
  const money = describeMoney(total);

  const lines = spend?.summary.lines ?? [];
  const ofCaller = lines.filter((line) => isAmong(line.origin, { ...query, endpoint: undefined }));
  const ofEndpoint = lines.filter((line) => isAmong(line.origin, { endpoint: query.endpoint }));
  const isByKey = query.by === "key";
  const hasKeys = isByKey || new Set(lines.flatMap(({ origin }) => origin?.keyId ?? [])).size > 1;
  const narrow = (change: Query) => setQuery({ ...change, provider: spend?.id });
  return (
    <>
      <div class="row heading">
        <h2>Spend</h2>
        <p class="muted">
          {money && `${capitalized(money)} in all, at your prices. `}
          {money && total.usdPartial && <a {...linkTo("accounts", scopeOf(query))}>Not every account has one</a>}
        </p>
        <Toolbar {...props} range={range} />
      </div>
      <ReadProblem error={error} damaged={history?.damaged} />
      {spends && !spend && (
        <p class="muted">
          {spends.some(({ summary }) => summary.series.some(Boolean))
            ? "No calls or spend were seen in this period."
            : "Nothing was being watched in this period."}
        </p>
      )}
      {spend && (
        <>
          <section class="card spend" aria-label="Spend over time">
            <Tabs
              label="Provider"
              look="totals"
              tabs={used.map((each) => [each.id, <ProviderTotal key={each.id} {...each} range={range} />])}
              chosen={spend.id}
              choose={(provider) => setQuery({ ...NO_NARROWING, provider })}
            >
              <ProviderChart
                spend={spend}
                lines={ofCaller.filter((line) => isAmong(line.origin, query))}
                range={range}
                query={query}
                now={now}
              />
            </Tabs>
          </section>
          <div class="rankings">
            <Ranking
              title={isByKey ? "Keys" : "Sites and scripts"}
              dimension={isByKey ? "key" : "site"}
              lines={ofEndpoint}
              query={query}
              choose={(filter) => narrow({ ...CALLER_FILTERS, ...filter })}
            >
              {hasKeys && (
                <button
                  type="button"
                  class="link"
                  onClick={() => narrow({ ...CALLER_FILTERS, by: isByKey ? undefined : "key" })}
                >
                  {isByKey ? "By site or script" : "By key"}
                </button>
              )}
            </Ranking>
            <Ranking
              title="Endpoints"
              dimension="endpoint"
              lines={ofCaller.filter(({ origin }) => origin)}
              query={query}
              choose={(filter) => narrow({ endpoint: undefined, ...filter })}
            />
          </div>
          {lines.some(({ origin }) => origin) && (
            <p class="hint">Click a row to narrow the chart and the other list to it.</p>
          )}
        </>
      )}
    </>
  );
}
