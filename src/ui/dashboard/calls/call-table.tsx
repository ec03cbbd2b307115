import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { accountTitle, formatCredits } from "../../../basics/words";
import type { Call } from "../../../engine/records/call";
import { isUnfinishedJob } from "../../../engine/records/job-cost";
import { isFailure } from "../../../engine/records/outcome";
import type { AccountReport } from "../../../engine/report/report";
import { accountsByKeyId } from "../../../insights/history";
import { formatSecond } from "../../shared/dates";
import { costWordsOf, describeStatus } from "../insights/call-words";
import { Scroller } from "../parts/panel";
import { CallDialog } from "./call-dialog";

const ROW_HEIGHT_PX = 32;
/** Rows come and go this many at a time, so most frames of a scroll change nothing in the page. */
const SPARE_ROWS = 12;
const COLUMNS = ["Time", "Account", "Endpoint", "Site", "Status", "Credits", "Cost source"];

interface Props {
  label: string;
  calls: Call[];
  accounts: AccountReport[];
  firstRow?: number;
}

/** Only the rows in view are in the page, so 100,000 scroll as lightly as 30. */
export function CallTable({ label, calls, accounts, firstRow = 0 }: Props) {
  const scroller = useRef<HTMLElement>(null);
  const [topRow, setTopRow] = useState(firstRow);
  const [opened, setOpened] = useState<Call>();
  useLayoutEffect(() => {
    if (firstRow > 0) scroller.current?.scrollTo(0, firstRow * ROW_HEIGHT_PX);
  }, []);

  const accountOf = accountsByKeyId(accounts);
  const titleOf = (call: Call) => {
    const account = accountOf.get(call.keyId);
    return account ? accountTitle(account) : "";
  };
  const rowCount = Math.ceil(innerHeight / ROW_HEIGHT_PX) + 2 * SPARE_ROWS;
  const start = Math.max(0, Math.min(topRow - SPARE_ROWS, calls.length - rowCount));
  const rows = calls.slice(start, start + rowCount);
  const padding = `${start * ROW_HEIGHT_PX}px 0 ${(calls.length - start - rows.length) * ROW_HEIGHT_PX}px`;

  return (
    <>
      <Scroller
        class="scrolls call-table"
        ref={scroller}
        label={label}
        onScroll={({ currentTarget }) =>
          setTopRow(SPARE_ROWS * Math.round(currentTarget.scrollTop / ROW_HEIGHT_PX / SPARE_ROWS))
        }
      >
        <div style={{ padding, "--row-height": `${ROW_HEIGHT_PX}px` }}>
          <table aria-rowcount={calls.length + 1}>
            <thead>
              <tr aria-rowindex={1}>
                {COLUMNS.map((name) => (
                  <th key={name} class={name === "Credits" ? "number" : undefined}>
                    {name}
                  </th>
                ))}
              </tr>
            </thead>
            <tbody>
              {rows.map((call, place) => (
                <tr key={call.id} aria-rowindex={start + place + 2}>
                  <td>
                    <button type="button" onClick={() => setOpened(call)}>
                      {formatSecond(call.startedAt)}
                    </button>
                  </td>
                  <td>{titleOf(call)}</td>
                  <td>{call.endpoint}</td>
                  <td>{call.site ?? "No site"}</td>
                  <td class={isFailure(call) ? "failed" : undefined}>
                    {describeStatus(call)} {call.refusal?.cause}
                  </td>
                  <td class="number">
                    {call.costBasis === "unpriced"
                      ? "?"
                      : (isUnfinishedJob(call) ? "≥ " : "") + formatCredits(call.credits)}
                  </td>
                  <td class="muted">{costWordsOf(call).short}</td>
                </tr>
              ))}
            </tbody>
          </table>
        </div>
      </Scroller>
      {opened && <CallDialog call={opened} account={titleOf(opened)} close={() => setOpened(undefined)} />}
    </>
  );
}
