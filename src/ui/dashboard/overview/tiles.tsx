import type { ComponentChildren } from "preact";
import { describeChange, type Total } from "../../../core/insights/breakdown";
import type { Summary } from "../../../core/insights/summary";
import { formatCredits, formatUsd } from "../../../core/report/format";
import { creditsOf } from "../../../core/totals/sum-totals";
import { linkTo, type Query } from "../../shared/links";
import { describeSources } from "../charts/spend-chart";
import { scopeOf } from "../route";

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

export function Tiles({ total, summary, query }: { total: Total; summary: Summary; query: Query }) {
  const { sums, before, usd, usdPartial, inexact } = total;
  if (!summary.series.some(Boolean)) return <p class="muted">Nothing was being watched in this period.</p>;
  const change = (value: number, earlier: number) => (summary.comparable ? describeChange(value, earlier) : undefined);
  return (
    <dl class="tiles">
      <Tile name="Credits" figure={formatCredits(creditsOf(sums))} change={change(creditsOf(sums), creditsOf(before))}>
        {describeSources(sums, inexact).join(", ")}
      </Tile>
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
      <Tile name="Money" figure={usd === null ? "Unknown" : describeMoney(total)}>
        {usd === null || usdPartial ? (
          <a {...linkTo("accounts", scopeOf(query))}>
            {usd === null ? "Give a price" : "Not every account has a price"}
          </a>
        ) : (
          "at the price that you gave"
        )}
      </Tile>
    </dl>
  );
}
