import { useMemo, useState } from "preact/hooks";
import { boundOf } from "../../../formats/account-words";
import type { Query } from "../../../formats/report";
import {
  type BreakdownRow,
  breakDown,
  DIMENSIONS,
  type Dimension,
  describeChange,
  type ProviderSpend,
} from "../../../insights/breakdown";
import type { Range } from "../../../insights/range";
import { creditsOf } from "../../../utilities/lists";
import { formatCredits, plural } from "../../../utilities/words";
import { formatDate } from "../../shared/dates";
import { linkTo } from "../../shared/links";
import { Gauge } from "../../shared/small-charts";
import type { CallerKind } from "../insights/callers";
import { Panel, Scroller } from "../parts/panel";
import { scopeOf, setQuery } from "../parts/route";
import { describeMoney } from "./tiles";

const FIRST_ROWS = 8;
const MORE_ROWS = 100;

interface Props {
  spends: ProviderSpend[];
  range: Range;
  query: Query;
  callerKindOf: (names: string[]) => CallerKind;
}

/** Empty while the history is too short for there to be a period before. */
function describeComparison(spends: ProviderSpend[], { before }: Range): string {
  const dates = formatDate(before.from, before.to - 1);
  return [
    spends.some(({ summary }) => summary.comparable) && `Changes are against ${dates}.`,
    spends.some(({ summary }) => summary.lacksDays) && `Spend is not compared with ${dates} where days have no data.`,
  ]
    .filter(Boolean)
    .join(" ");
}

export function Breakdown({ spends, range, query, callerKindOf }: Props) {
  const dimension = Object.hasOwn(DIMENSIONS, query.by ?? "") ? (query.by as Dimension) : "site";
  const groups = useMemo(
    () =>
      spends
        .map((spend) => ({ ...spend, rows: breakDown(spend.summary.lines, dimension) }))
        .filter(({ rows }) => rows.length > 0),
    [spends, dimension],
  );
  const [rowCount, setRowCount] = useState(FIRST_ROWS);
  const hasMoney = groups.some(({ total }) => total.usd !== null);
  const isComparable = groups.some(({ summary }) => summary.comparable);
  const areSeveral = spends.length > 1;
  const callerKind = useMemo(
    () => callerKindOf(spends.flatMap(({ summary }) => summary.lines.flatMap(({ origin }) => origin?.site ?? []))),
    [spends, callerKindOf],
  );
  const names = { ...DIMENSIONS, site: callerKind };
  const noteOf = ({ note, sums, filter }: BreakdownRow) => {
    const isScriptAmongSites = callerKind !== "Script" && filter?.site && callerKindOf([filter.site]) === "Script";
    const unpriced = sums.unpriced > 0 && `${plural(sums.unpriced, "call")} of unknown cost`;
    return [isScriptAmongSites && "script", note, unpriced].filter(Boolean).join(" · ");
  };
  const comparison = describeComparison(spends, range);
  const hasMore = groups.some(({ rows }) => rows.length > rowCount);
  const chooser = (
    <fieldset class="row choices" aria-label="Break down by">
      {Object.entries(names).map(([by, name]) => (
        <button key={by} type="button" aria-pressed={by === dimension} onClick={() => setQuery({ by })}>
          {name}
        </button>
      ))}
    </fieldset>
  );
  return (
    <Panel title="Where the credits went" aside={chooser}>
      <Scroller label="Breakdown">
        <table class="breakdown">
          <thead>
            <tr>
              <th>{names[dimension]}</th>
              <th class="share">Share</th>
              <th class="number">Credits</th>
              {isComparable && <th class="number">Change</th>}
              <th class="number">Calls</th>
              <th class="number">Failures</th>
              {hasMoney && <th class="number">Money</th>}
            </tr>
          </thead>
          {groups.map(({ id, name: providerName, summary, total, rows }) => (
            <tbody key={id}>
              {areSeveral && (
                <tr class="group">
                  <th scope="rowgroup" colSpan={5 + Number(isComparable) + Number(hasMoney)}>
                    {providerName}
                  </th>
                </tr>
              )}
              {rows.slice(0, rowCount).map((row) => {
                const { sums, before, name, filter } = row;
                return (
                  <tr key={row.id}>
                    <th scope="row">
                      {filter ? (
                        <a
                          {...linkTo("calls", {
                            ...scopeOf(query),
                            ...filter,
                            provider: areSeveral ? id : undefined,
                          })}
                        >
                          {name}
                        </a>
                      ) : (
                        name
                      )}{" "}
                      <span class="hint">{noteOf(row)}</span>
                    </th>
                    <td class="share">
                      <Gauge value={creditsOf(sums)} full={creditsOf(total.sums)} />
                    </td>
                    <td class="number">
                      <span class="hint">{boundOf(row)}</span>
                      <b>{formatCredits(creditsOf(sums))}</b>
                    </td>
                    {isComparable && (
                      <td class="number muted">
                        {summary.comparable ? describeChange(creditsOf(sums), creditsOf(before)) : "–"}
                      </td>
                    )}
                    <td class="number">{sums.calls || before.calls ? formatCredits(sums.calls) : "–"}</td>
                    <td class="number">{sums.calls || before.calls ? formatCredits(sums.failures) : "–"}</td>
                    {hasMoney && <td class="number">{describeMoney(row)}</td>}
                  </tr>
                );
              })}
            </tbody>
          ))}
        </table>
      </Scroller>
      {(comparison || hasMore) && (
        <div class="row item">
          <p class="hint">{comparison}</p>
          {hasMore && (
            <button type="button" onClick={() => setRowCount(rowCount + MORE_ROWS)}>
              Show more
            </button>
          )}
        </div>
      )}
    </Panel>
  );
}
