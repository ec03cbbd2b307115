import { useMemo, useRef } from "preact/hooks";
import type { Report } from "../../../../core/formats/report";
import type { History } from "../../../../core/insights/history";
import { historyStart } from "../../../../core/insights/range";
import type { BalanceDay } from "../../../../core/records/balance";
import type { Day } from "../../../../core/records/day";
import { groupBy, highest, lowest } from "../../../../core/utilities/lists";
import { DAY_MS, utcDayOf } from "../../../../core/utilities/time";
import { isIntactBalanceDay, isIntactDay } from "./intact";
import { database, revisionOf, useRead, whenIdle } from "./use-read";

/** With several requests under way, the page unpacks the first while the browser reads the next. */
const DAYS_PER_REQUEST = 3;
/** Few enough not to hold up a click. */
const DAYS_PER_IDLE_READ = 8;

/** The rows of one UTC day. */
interface Rows extends Omit<History, "gaps"> {
  revision: string;
  damaged: boolean;
}

/** Newest first. A clock that was put back may have left rows in the days just ahead. */
function daysSince(from: number, now: number): number[] {
  const last = utcDayOf(now) + DAYS_PER_IDLE_READ;
  return Array.from({ length: Math.max(0, last + 1 - utcDayOf(from)) }, (_, age) => last - age);
}

function inBatches(days: number[], size: number): number[][] {
  return Array.from({ length: Math.ceil(days.length / size) }, (_, index) =>
    days.slice(index * size, (index + 1) * size),
  );
}

/** In one transaction. What is stored is at least as new as the report of that revision. */
async function readDays(wanted: number[], revision: string): Promise<Map<number, Rows>> {
  const transaction = (await database()).transaction(["days", "balances"]);
  const rowsOf = (table: "days" | "balances", days: number[]) =>
    transaction
      .objectStore(table)
      .index("time")
      .getAll(IDBKeyRange.bound(lowest(days), highest(days)));
  const [allDays, allBalances]: [Day[][], BalanceDay[]] = await Promise.all([
    Promise.all(
      inBatches(
        wanted.toSorted((a, b) => a - b),
        DAYS_PER_REQUEST,
      ).map((days) => rowsOf("days", days)),
    ),
    rowsOf("balances", wanted),
  ]);
  const daysOn = groupBy(allDays.flat(), ({ day }) => day);
  const balancesOn = groupBy(allBalances, ({ day }) => day);
  return new Map(
    wanted.map((day) => {
      const [ownDays = [], ownBalances = []] = [daysOn.get(day), balancesOn.get(day)];
      const days = ownDays.filter(isIntactDay);
      const balances = ownBalances.filter(isIntactBalanceDay);
      const damaged = days.length + balances.length < ownDays.length + ownBalances.length;
      return [day, { days, balances, revision, damaged }];
    }),
  );
}

/**
 * The history from `from` up to now. That part is read at once; the rest follows when the page is idle, so that a
 * longer period is there when it is chosen. The part from `laterFrom` on is added once it has come, and `isWhole` says so.
 */
export function useHistory(from: number, report: Report, now: number, laterFrom = from) {
  const revision = revisionOf(report);
  const { gaps } = report.history;
  const store = useRef({ rowsOn: new Map<number, Rows>(), changes: 0 }).current;
  const all = daysSince(historyStart(now) - DAYS_PER_IDLE_READ * DAY_MS, now);
  const wanted = all.filter((day) => day >= utcDayOf(from));
  const wantedLater = all.filter((day) => day >= utcDayOf(laterFrom));

  const { error } = useRead<number>(
    async (show, queue) => {
      const stale = (days: number[]) => days.filter((day) => store.rowsOn.get(day)?.revision !== revision);
      async function read(days: number[]): Promise<void> {
        for (const [day, rows] of await readDays(days, revision)) store.rowsOn.set(day, rows);
      }
      if (stale(wanted).length > 0) {
        await read(stale(wanted));
        show(++store.changes);
      }
      const neverRead = all.filter((day) => !store.rowsOn.has(day));
      const outdated = stale(all).filter((day) => store.rowsOn.has(day));
      for (const days of [neverRead, outdated].flatMap((each) => inBatches(each, DAYS_PER_IDLE_READ))) {
        await whenIdle();
        if (queue.closed || queue.waiting) return;
        await read(days);
        // They may be ones that a period chosen meanwhile is waiting for.
        if (queue.waiting || days.some((day) => day === wantedLater.at(-1))) show(++store.changes);
      }
    },
    [utcDayOf(from), utcDayOf(laterFrom), utcDayOf(now), revision],
  );

  const history = useMemo(() => {
    const areRead = (days: number[]) => days.length > 0 && days.every((day) => store.rowsOn.has(day));
    if (!areRead(wanted)) return undefined;
    const isWhole = areRead(wantedLater);
    const rows = (isWhole ? wantedLater : wanted).toReversed().flatMap((day) => store.rowsOn.get(day) ?? []);
    return {
      days: rows.flatMap(({ days }) => days),
      balances: rows.flatMap(({ balances }) => balances),
      gaps,
      isWhole,
      damaged: rows.some(({ damaged }) => damaged),
    };
  }, [store.changes, utcDayOf(from), utcDayOf(laterFrom), gaps.length, gaps.at(-1)?.to]);
  return { history, error };
}
