import { useMemo, useState } from "preact/hooks";
import { creditsOf } from "../../../basics/lists";
import { formatCredits, plural } from "../../../basics/words";
import {
  type BreakdownRow,
  breakDown,
  DIMENSIONS,
  type Dimension,
  describeChange,
  type ProviderSpend,
} from "../../../insights/breakdown";
import type { Range } from "../../../insights/range";
import type { Query } from "../../../protocol/report";
import { formatDate } from "../../shared/dates";
import { linkTo } from "../../shared/links";
import { Gauge } from "../../shared/small-charts";
import { Panel, Scroller } from "../parts/panel";
import { scopeOf, setQuery } from "../parts/route";
import { describeMoney } from "./tiles";

const FIRST_ROWS = 8;
const MORE_ROWS = 100;

const noteOf = ({ note, sums }: BreakdownRow) =>
  [note, sums.unpriced > 0 && `${plural(sums.unpriced, "call")} of unknown cost`].filter(Boolean).join(" · ");

export function Breakdown({ spends, range, query }: { spends: ProviderSpend[]; range: Range; query: Query }) {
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
  const chooser = (
    <fieldset class="row choices" aria-label="Break down by">
      {Object.entries(DIMENSIONS).map(([by, name]) => (
        <button key={by} type="button" aria-pressed={by === dimension} onClick={() => setQuery({ by })}>
          {name}
        </button>
      ))}
    </fieldset>
  );
  return (
    <Panel title="Where the credits went" aside={chooser}>
      {groups.length === 0 ? (
        <p class="muted">No calls or spend in this period.</p>
      ) : (
        <Scroller label="Breakdown">
          <table class="breakdown">
            <thead>
              <tr>
                <th>{DIMENSIONS[dimension]}</th>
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
                        <span class="hint">{row.inexact ? "about " : sums.unpriced > 0 && "at least "}</span>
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
      )}
      <div class="row item">
        <p class="hint">
          {isComparable
            ? `Changes are against ${formatDate(range.before.from, range.before.to - 1)}.`
            : "The history is too short to compare with the period before."}
        </p>
        {groups.some(({ rows }) => rows.length > rowCount) && (
          <button type="button" onClick={() => setRowCount(rowCount + MORE_ROWS)}>
            Show more
          </button>
        )}
      </div>
    </Panel>
  );
}
