import { useMemo, useRef } from "preact/hooks";
import type { Report } from "../../../../core/formats/report";
import type { History } from "../../../../core/insights/history";
import { historyStart } from "../../../../core/insights/range";
import type { BalanceDay } from "../../../../core/records/balance";
import type { Day } from "../../../../core/records/day";
import type { Profile } from "../../../../core/records/profile";
import { utcDayOf } from "../../../../core/utilities/time";
import { isIntactBalanceDay, isIntactDay } from "./intact";
import { database, revisionOf, useRead, whenIdle } from "./use-read";

const CHUNK_DAYS = 8;
const chunkOf = (at: number) => Math.floor(utcDayOf(at) / CHUNK_DAYS);

interface Chunk extends Omit<History, "gaps"> {
  revision: string;
  damaged: boolean;
}

/** In one transaction, each with the revision that is stored beside it. */
async function readChunks(oldest: number, newest: number): Promise<Map<number, Chunk>> {
  const span = IDBKeyRange.bound(oldest * CHUNK_DAYS, (newest + 1) * CHUNK_DAYS, false, true);
  const transaction = (await database()).transaction(["profile", "days", "balances"]);
  const [profile, allDays, allBalances]: [Profile | undefined, Day[], BalanceDay[]] = await Promise.all([
    transaction.objectStore("profile").get("profile"),
    transaction.objectStore("days").index("time").getAll(span),
    transaction.objectStore("balances").index("time").getAll(span),
  ]);
  const revision = profile ? revisionOf({ history: profile }) : "";
  const chunks = new Map<number, Chunk>();
  for (let chunk = oldest; chunk <= newest; chunk++) {
    const isOwn = ({ day }: { day: number }) => Math.floor(day / CHUNK_DAYS) === chunk;
    const ownDays = allDays.filter(isOwn);
    const ownBalances = allBalances.filter(isOwn);
    const days = ownDays.filter(isIntactDay);
    const balances = ownBalances.filter(isIntactBalanceDay);
    const damaged = days.length + balances.length < ownDays.length + ownBalances.length;
    chunks.set(chunk, { days, balances, revision, damaged });
  }
  return chunks;
}

let readAhead: Promise<Map<number, Chunk>> | undefined;

/** For the first view, which then need not wait for the report before it asks. */
export function readHistoryAhead(from: number, now: number): void {
  readAhead = readChunks(chunkOf(from), chunkOf(now) + 1).catch(() => new Map());
}

/**
 * The history from `from` up to now. That part is read at once; the rest follows when the page is idle, so that a
 * longer period is there when it is chosen. The part from `laterFrom` on is added once it has come, and `isWhole` says so.
 */
export function useHistory(from: number, report: Report, now: number, laterFrom = from) {
  const revision = revisionOf(report);
  const { gaps } = report.history;
  const store = useRef({ chunks: new Map<number, Chunk>(), changes: 0 }).current;
  const newestFirst = (oldest: number) =>
    Array.from({ length: chunkOf(now) + 2 - oldest }, (_, age) => chunkOf(now) + 1 - age);
  const all = newestFirst(chunkOf(historyStart(now)) - 1);
  const wanted = all.filter((chunk) => chunk >= chunkOf(from));

  const wantedLater = all.filter((chunk) => chunk >= chunkOf(laterFrom));

  const { error } = useRead<number>(
    async (show, queue) => {
      const stale = (chunks: number[]) => chunks.filter((chunk) => store.chunks.get(chunk)?.revision !== revision);
      async function read(chunks: number[]): Promise<void> {
        const found = await readChunks(Math.min(...chunks), Math.max(...chunks));
        // What is stored is at least as new as the report.
        for (const [chunk, contents] of found) store.chunks.set(chunk, { ...contents, revision });
      }
      const isDue = stale(wanted).length > 0;
      for (const [chunk, contents] of (await readAhead) ?? []) store.chunks.set(chunk, contents);
      readAhead = undefined;
      if (stale(wanted).length > 0) await read(stale(wanted));
      if (isDue) show(++store.changes);
      const rest = stale(all).sort((a, b) => Number(store.chunks.has(a)) - Number(store.chunks.has(b)));
      for (const chunk of rest) {
        await whenIdle();
        if (queue.closed || queue.waiting) return;
        await read([chunk]);
        // It may be one that a period chosen meanwhile is waiting for.
        if (queue.waiting || chunk === wantedLater.at(-1)) show(++store.changes);
      }
    },
    [chunkOf(from), chunkOf(laterFrom), chunkOf(now), revision],
  );

  const history = useMemo(() => {
    const isWhole = wantedLater.every((chunk) => store.chunks.has(chunk));
    const chunks = (isWhole ? wantedLater : wanted).toReversed().flatMap((chunk) => store.chunks.get(chunk) ?? []);
    if (chunks.length === 0 || chunks.length < wanted.length) return undefined;
    return {
      days: chunks.flatMap(({ days }) => days),
      balances: chunks.flatMap(({ balances }) => balances),
      gaps,
      isWhole,
      damaged: chunks.some(({ damaged }) => damaged),
    };
  }, [store.changes, chunkOf(from), chunkOf(laterFrom), gaps.length, gaps.at(-1)?.to]);
  return { history, error };
}
