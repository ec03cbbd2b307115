import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { AccountReport } from "../../../../core/figures/figures";
import { accountsByKeyId } from "../../../../core/insights/history";
import type { Call } from "../../../../core/records/call";
import { isFailure } from "../../../../core/records/outcome";
import { accountTitle } from "../../../../core/words/units";
import { formatSecond } from "../../shared/dates";
import { callerKindOf, cellsOf } from "../insights/call-words";
import { Scroller } from "../parts/panel";
import { CallDialog } from "./call-dialog";

const ROW_HEIGHT_PX = 32;
/** Rows come and go this many at a time, so most frames of a scroll change nothing in the page. */
const SPARE_ROWS = 12;

interface Props {
  label: string;
  calls: Call[];
  /** Those that `calls` were filtered from. An open call is followed there, since a change can take it out of the filter. */
  log?: Call[];
  accounts: AccountReport[];
  firstRow?: number;
}

const ROW_STEPS: Record<string, number> = { ArrowUp: -1, ArrowDown: 1 };

/** The table is one stop for Tab, and the arrows move within it. */
function moveFocus(event: KeyboardEvent): void {
  const step = ROW_STEPS[event.key];
  if (!step) return;
  const row = (event.currentTarget as Element).closest("tr");
  (step > 0 ? row?.nextElementSibling : row?.previousElementSibling)?.querySelector("button")?.focus();
  event.preventDefault();
}

const topRowAt = (scrollTop: number) => SPARE_ROWS * Math.round(scrollTop / ROW_HEIGHT_PX / SPARE_ROWS);

/** How many rows down the call at a row has moved. If it has left the list, the next one that stayed stands for it. */
function rowsMoved(before: readonly Call[], after: readonly Call[], row: number): number {
  for (const [offset, { id }] of before.slice(row, row + SPARE_ROWS).entries()) {
    const place = after.findIndex((call) => call.id === id);
    if (place >= 0) return place - row - offset;
  }
  return 0;
}

/** Only the rows in view are in the page, so 100,000 scroll as lightly as 30. */
export function CallTable({ label, calls, log = calls, accounts, firstRow = 0 }: Props) {
  const scroller = useRef<HTMLElement>(null);
  const [topRow, setTopRow] = useState(firstRow);
  const [openedId, setOpenedId] = useState<string>();
  const [focusedId, setFocusedId] = useState<string>();
  useLayoutEffect(() => {
    if (firstRow > 0) scroller.current?.scrollTo(0, firstRow * ROW_HEIGHT_PX);
  }, []);

  // At the top the log shows calls as they come. Anywhere else the rows being read stay where they are.
  const drawn = useRef(calls);
  useLayoutEffect(() => {
    const before = drawn.current;
    const list = scroller.current;
    drawn.current = calls;
    if (!list || list.scrollTop === 0 || before === calls) return;
    const movedPx = rowsMoved(before, calls, Math.floor(list.scrollTop / ROW_HEIGHT_PX)) * ROW_HEIGHT_PX;
    if (movedPx === 0) return;
    list.scrollTop += movedPx;
    setTopRow(topRowAt(list.scrollTop));
  }, [calls]);

  const opened = useMemo(() => openedId && log.find(({ id }) => id === openedId), [log, openedId]);
  const callerKind = useMemo(() => callerKindOf(calls), [calls]);
  const columns = ["Time", "Account", "Endpoint", callerKind, "Status", "Credits", "Cost source"];
  const accountOf = accountsByKeyId(accounts);
  const titleOf = (call: Call) => {
    const account = accountOf.get(call.keyId);
    return account ? accountTitle(account) : "";
  };
  const rowCount = Math.ceil(innerHeight / ROW_HEIGHT_PX) + 2 * SPARE_ROWS;
  const start = Math.max(0, Math.min(topRow - SPARE_ROWS, calls.length - rowCount));
  const rows = calls.slice(start, start + rowCount);
  const tabStop = rows.find(({ id }) => id === focusedId) ?? calls[topRow] ?? rows[0];
  const padding = `${start * ROW_HEIGHT_PX}px 0 ${(calls.length - start - rows.length) * ROW_HEIGHT_PX}px`;

  return (
    <>
      <Scroller
        class="scrolls call-table"
        ref={scroller}
        label={label}
        onScroll={({ currentTarget }) => setTopRow(topRowAt(currentTarget.scrollTop))}
      >
        <div style={{ padding, "--row-height": `${ROW_HEIGHT_PX}px` }}>
          <table aria-rowcount={calls.length + 1}>
            <thead>
              <tr aria-rowindex={1}>
                {columns.map((name) => (
                  <th key={name} class={name === "Credits" ? "number" : undefined}>
                    {name}
                  </th>
                ))}
              </tr>
            </thead>
            <tbody>
              {rows.map((call, place) => {
                const { site, status, credits, costSource } = cellsOf(call);
                return (
                  <tr key={call.id} aria-rowindex={start + place + 2}>
                    <td>
                      <button
                        type="button"
                        tabIndex={call === tabStop ? 0 : -1}
                        onFocus={() => setFocusedId(call.id)}
                        onKeyDown={moveFocus}
                        onClick={() => setOpenedId(call.id)}
                      >
                        {formatSecond(call.startedAt)}
                      </button>
                    </td>
                    <td>{titleOf(call)}</td>
                    <td>{call.endpoint}</td>
                    <td>{site}</td>
                    <td class={isFailure(call) ? "failed" : undefined}>{status}</td>
                    <td class="number">{credits}</td>
                    <td class="muted">{costSource}</td>
                  </tr>
                );
              })}
            </tbody>
          </table>
        </div>
      </Scroller>
      {opened && <CallDialog call={opened} account={titleOf(opened)} close={() => setOpenedId(undefined)} />}
    </>
  );
}
