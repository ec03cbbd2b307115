import { useRef } from "preact/hooks";
import type { Report } from "../../../../core/formats/report";
import type { Call } from "../../../../core/records/call";
import { isIntactCall } from "./intact";
import { database, revisionOf, useRead } from "./use-read";

const FIRST_PAGE_SIZE = 200;
const PAGE_SIZE = 1_000;
const SHOW_EVERY_PAGES = 10;

export interface Calls {
  /** Newest first. */
  calls: Call[];
  isWhole: boolean;
  damaged: boolean;
}

/** The newest `size` or so of the calls that began before `before`. Calls of one instant stay in one page. */
async function readPage(before: number, size: number): Promise<{ calls: Call[]; isLast: boolean }> {
  const index = (await database()).transaction("calls").store.index("time");
  const newest = await index.openKeyCursor(IDBKeyRange.upperBound(before, true), "prev");
  const oldest = await newest?.advance(size);
  const range = oldest ? IDBKeyRange.bound(oldest.key, before, false, true) : IDBKeyRange.upperBound(before, true);
  return { calls: (await index.getAll(range)).reverse(), isLast: !oldest };
}

/** Outlives a view, so that going from one log to the other does not read every call again. */
let last: { stored: Call[]; source: string; revision: number } | undefined;

/** The calls that were read last, with those that have changed since. Undefined if that would be most of them. */
async function withChanges(history: Report["history"]): Promise<Call[] | undefined> {
  if (last?.source !== history.source) return undefined;
  const { stored, revision } = last;
  const since = history.callChanges.find((change) => change.revision > revision)?.from;
  if (since === undefined) return stored;
  const older = stored.filter(({ startedAt }) => startedAt < since);
  if (stored.length - older.length > PAGE_SIZE * SHOW_EVERY_PAGES || since === 0) return undefined;
  const newest: Call[] = await (await database()).getAllFromIndex("calls", "time", IDBKeyRange.lowerBound(since));
  return newest.reverse().concat(older);
}

/** Every kept call. They come a page at a time, so the newest show at once and the page never stalls. */
export function useCalls(report: Report) {
  const hasShownWhole = useRef(false);
  return useRead<Calls>(
    async (show, queue) => {
      const showStored = (stored: Call[], isWhole: boolean) => {
        const calls = stored.filter(isIntactCall);
        show({ calls, isWhole, damaged: calls.length < stored.length });
      };
      let stored = await withChanges(report.history);
      if (!stored) {
        stored = [];
        for (let page = 0; ; page++) {
          const before = stored.at(-1)?.startedAt ?? Number.MAX_VALUE;
          const { calls, isLast } = await readPage(before, page === 0 ? FIRST_PAGE_SIZE : PAGE_SIZE);
          for (const call of calls) stored.push(call);
          if (isLast) break;
          if (queue.closed) return;
          if (!hasShownWhole.current && page % SHOW_EVERY_PAGES === 0) showStored(stored, false);
        }
      }
      last = { stored, ...report.history };
      hasShownWhole.current = true;
      showStored(stored, true);
    },
    [revisionOf(report)],
  );
}
