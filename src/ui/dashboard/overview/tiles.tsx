import type { ComponentChildren } from "preact";
import { boundOf } from "../../../formats/account-words";
import type { Query } from "../../../formats/report";
import { breakDown, describeChange, type ProviderSpend, type Total, totalOf } from "../../../insights/breakdown";
import { creditsOf } from "../../../utilities/lists";
import { formatCredits, formatUsd, plural } from "../../../utilities/words";
import { linkTo } from "../../shared/links";
import { describeSources } from "../charts/spend-chart";
import { scopeOf } from "../parts/route";

export function describeMoney({ usd, usdPartial, sums }: Total): string {
  if (usd === null || (usdPartial && usd === 0)) return "No price";
  return `${usdPartial || sums.unpriced + sums.maybeShared > 0 ? "≥ " : ""}${formatUsd(usd)}`;
}

interface TileProps {
  name: string;
  bound?: string;
  figure: string;
  change?: string;
  children?: ComponentChildren;
}

const Tile = (props: TileProps) => (
  <div data-tile={props.name}>
    <dt>{props.name}</dt>
    <dd>
      <span class="bound">{props.bound}</span>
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
  const credits = boundOf(top) + plural(creditsOf(top.sums), "credit");
  return { ...top, amount: spends.length > 1 ? plural(top.sums.calls, "call") : credits };
}

export function Tiles({ spends, areNamed, query }: { spends: ProviderSpend[]; areNamed: boolean; query: Query }) {
  // Of this, only calls and money mean anything.
  const total = totalOf(spends.flatMap(({ summary }) => summary.lines));
  const { sums, before, usd, usdPartial } = total;
  const isComparable =
    spends.some(({ summary }) => summary.comparable) && !spends.some(({ summary }) => summary.lacksDays);
  const change = (value: number, earlier: number) => (isComparable ? describeChange(value, earlier) : undefined);
  const topSite = topCallerOf(spends);
  return (
    <dl class="tiles">
      {spends.map(({ id, name, summary, total: { sums, before, inexact } }) => (
        <Tile
          key={id}
          name={areNamed ? `${name} credits` : "Credits"}
          bound={boundOf({ sums, inexact })}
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
      {usd !== null && (
        <Tile name="Money" figure={describeMoney(total)}>
          {usdPartial ? (
            <a {...linkTo("accounts", scopeOf(query))}>Not every account has a price</a>
          ) : (
            "at the price that you gave"
          )}
        </Tile>
      )}
    </dl>
  );
}
