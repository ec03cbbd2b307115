import { useRef } from "preact/hooks";
import type { Call } from "../../../core/records/call";
import { HOUR_MS } from "../../../core/time";
import { database } from "./database";
import { isIntactCall } from "./intact";
import { useRead } from "./use-read";

const FIRST_PAGE_SIZE = 200;
const PAGE_SIZE = 1_000;
const SHOW_EVERY_PAGES = 10;
/** A call can still change after its start: its reply comes, or its job's cost grows. */
const UNSETTLED_MS = HOUR_MS;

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

/** Undefined if older calls have come or gone too, as after a restore. */
async function withNewest(known: Call[], since: number): Promise<Call[] | undefined> {
  const index = (await database()).transaction("calls").store.index("time");
  const [newest, olderCount] = await Promise.all([
    index.getAll(IDBKeyRange.bound(since, Number.MAX_VALUE)),
    index.count(IDBKeyRange.upperBound(since, true)),
  ]);
  const older = known.filter(({ startedAt }) => startedAt < since);
  return older.length === olderCount ? newest.reverse().concat(older) : undefined;
}

/** Outlives a view, so that going from one log to the other does not read every call again. */
let last: { stored: Call[]; readAt: number } | undefined;

/** Every kept call. They come a page at a time, so the newest show at once and the page never stalls. */
export function useCalls(revision: string) {
  const hasShownWhole = useRef(false);
  return useRead<Calls>(
    async (show, queue) => {
      const readAt = Date.now();
      const showStored = (stored: Call[], isWhole: boolean) => {
        const calls = stored.filter(isIntactCall);
        show({ calls, isWhole, damaged: calls.length < stored.length });
      };
      let stored = last && (await withNewest(last.stored, last.readAt - UNSETTLED_MS));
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
      last = { stored, readAt };
      hasShownWhole.current = true;
      showStored(stored, true);
    },
    [revision],
  );
}
