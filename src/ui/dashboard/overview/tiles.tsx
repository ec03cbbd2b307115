import type { ComponentChildren } from "preact";
import { creditsOf } from "../../../basics/lists";
import { formatCredits, formatUsd, plural } from "../../../basics/words";
import { breakDown, describeChange, type ProviderSpend, type Total, totalOf } from "../../../insights/breakdown";
import type { Query } from "../../../protocol/report";
import { linkTo } from "../../shared/links";
import { describeSources } from "../charts/spend-chart";
import { scopeOf } from "../parts/route";

export function describeMoney({ usd, usdPartial }: Total): string {
  if (usd === null || (usdPartial && usd === 0)) return "No price";
  return `${usdPartial ? "≥ " : ""}${formatUsd(usd)}`;
}

const Tile = (props: { name: string; figure: string; change?: string; children?: ComponentChildren }) => (
  <div data-tile={props.name}>
    <dt>{props.name}</dt>
    <dd>
      <strong>{props.figure}</strong>{" "}
      {props.change && (
        <span class="tag" title="Against the period before">
          {props.change}
        </span>
      )}
    </dd>
    <dd class="hint">{props.children}</dd>
  </div>
);

/** By credits within one provider. Across several, only calls can be compared. */
function topCallerOf(spends: ProviderSpend[]) {
  const sites = breakDown(
    spends.flatMap(({ summary }) => summary.lines),
    "site",
  ).filter(({ filter }) => filter);
  const [top] = spends.length > 1 ? sites.sort((a, b) => b.sums.calls - a.sums.calls) : sites;
  if (!top?.sums.calls) return undefined;
  return { ...top, amount: spends.length > 1 ? plural(top.sums.calls, "call") : plural(creditsOf(top.sums), "credit") };
}

export function Tiles({ spends, query }: { spends: ProviderSpend[]; query: Query }) {
  if (!spends.some(({ summary }) => summary.series.some(Boolean)))
    return <p class="muted">Nothing was being watched in this period.</p>;
  // Of this, only calls and money mean anything.
  const total = totalOf(spends.flatMap(({ summary }) => summary.lines));
  const { sums, before, usd, usdPartial } = total;
  const isComparable = spends.some(({ summary }) => summary.comparable);
  const change = (value: number, earlier: number) => (isComparable ? describeChange(value, earlier) : undefined);
  const topSite = topCallerOf(spends);
  return (
    <dl class="tiles">
      {spends.map(({ id, name, summary, total: { sums, before, inexact } }) => (
        <Tile
          key={id}
          name={spends.length > 1 ? `${name} credits` : "Credits"}
          figure={formatCredits(creditsOf(sums))}
          change={summary.comparable ? describeChange(creditsOf(sums), creditsOf(before)) : undefined}
        >
          {describeSources(sums, inexact).join(", ")}
        </Tile>
      ))}
      {topSite && (
        <Tile name="Top caller" figure={topSite.name}>
          <a {...linkTo("calls", { ...scopeOf(query), ...topSite.filter })}>{topSite.amount}</a>
        </Tile>
      )}
      <Tile name="Calls" figure={formatCredits(sums.calls)} change={change(sums.calls, before.calls)}>
        {sums.unpriced > 0 && (
          <a {...linkTo("calls", { ...scopeOf(query), outcome: "unpriced" })}>
            {formatCredits(sums.unpriced)} of unknown cost
          </a>
        )}
      </Tile>
      <Tile name="Failures" figure={formatCredits(sums.failures)} change={change(sums.failures, before.failures)}>
        {sums.throttles > 0 && (
          <a {...linkTo("throttles", scopeOf(query))}>{formatCredits(sums.throttles)} throttled</a>
        )}
      </Tile>
      <Tile name="Money" figure={usd === null ? "–" : describeMoney(total)}>
        {usd === null || usdPartial ? (
          <a {...linkTo("accounts", scopeOf(query))}>
            {usd === null ? "Give a price to see it" : "Not every account has a price"}
          </a>
        ) : (
          "at the price that you gave"
        )}
      </Tile>
    </dl>
  );
}
