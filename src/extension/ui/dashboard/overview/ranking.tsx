import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Query } from "../../../../core/formats/report";
import { breakDown, type Dimension } from "../../../../core/insights/breakdown";
import type { Line } from "../../../../core/insights/summary";
import { creditsOf, highest } from "../../../../core/utilities/lists";
import { boundOf } from "../../../../core/words/account";
import { formatCredits } from "../../../../core/words/units";
import { ELSEWHERE } from "../../shared/detail/account-facts";
import { Icon } from "../../shared/icon";

const FIRST_ROWS = 5;
const MORE_ROWS = 100;

interface Props {
  title: string;
  dimension: Dimension;
  lines: Line[];
  query: Query;
  /** With nothing, the row that was chosen is let go. */
  choose: (filter?: Query) => void;
  children?: ComponentChildren;
}

/** The costliest first. */
export function Ranking({ title, dimension, lines, query, choose, children }: Props) {
  const [rowCount, setRowCount] = useState(FIRST_ROWS);
  const [isExplained, setIsExplained] = useState(false);
  const rows = breakDown(lines, dimension).filter(({ sums }) => sums.calls + creditsOf(sums) + sums.maybeShared > 0);
  if (rows.length === 0) return null;
  const most = highest(rows, ({ sums }) => creditsOf(sums)) || 1;
  const isChosen = (filter?: Query) => !!filter && Object.keys(filter).every((name) => query[name] === filter[name]);
  const shown = rows.filter(({ filter }, place) => place < rowCount || isChosen(filter));
  return (
    <section class="card ranking" aria-label={title} data-by={dimension}>
      <table>
        <thead>
          <tr>
            <th>
              <h3>{title}</h3> {children}
            </th>
            <th class="number">Calls</th>
            <th class="number">Credits</th>
          </tr>
        </thead>
        <tbody>
          {shown.map((row) => {
            const { id, name, note, sums, filter } = row;
            const words = (
              <span>
                {name} <span class="hint">{note}</span>
              </span>
            );
            return (
              <tr key={id}>
                <th scope="row" style={{ "--share": `${(100 * creditsOf(sums)) / most}%` }}>
                  {filter ? (
                    <button
                      type="button"
                      aria-pressed={isChosen(filter)}
                      onClick={() => choose(isChosen(filter) ? undefined : filter)}
                    >
                      {words}
                    </button>
                  ) : (
                    <button type="button" aria-expanded={isExplained} onClick={() => setIsExplained(!isExplained)}>
                      {words} <Icon name="info" />
                    </button>
                  )}
                </th>
                <td class="number muted">{filter ? formatCredits(sums.calls) : "–"}</td>
                <td class="number">
                  <span class="hint">{boundOf(row)}</span>
                  <b>{formatCredits(creditsOf(sums))}</b>
                </td>
              </tr>
            );
          })}
        </tbody>
      </table>
      {isExplained && <p class="hint">{ELSEWHERE} It may be a teammate’s, or a script’s that is not connected.</p>}
      {shown.length < rows.length && (
        <button type="button" class="link" onClick={() => setRowCount(rowCount + MORE_ROWS)}>
          Show more
        </button>
      )}
    </section>
  );
}
