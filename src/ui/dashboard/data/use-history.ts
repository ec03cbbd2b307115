import { useMemo, useRef } from "preact/hooks";
import type { History } from "../../../core/insights/history";
import { historyStart } from "../../../core/insights/range";
import type { BalanceDay } from "../../../core/records/balance";
import type { Profile } from "../../../core/records/profile";
import type { DayTotals } from "../../../core/records/totals";
import { utcDayOf } from "../../../core/time";
import { dayPrefix } from "../../../core/totals/columns";
import { database, whenIdle } from "./database";
import { isIntactBalances, isIntactSpan, isIntactTotals } from "./intact";
import { useRead } from "./use-read";

const CHUNK_DAYS = 8;
const chunkOf = (at: number) => Math.floor(utcDayOf(at) / CHUNK_DAYS);

interface Chunk extends Omit<History, "gaps"> {
  revision: string;
  damaged: boolean;
}

async function readChunk(chunk: number, revision: string): Promise<Chunk> {
  const ids = IDBKeyRange.bound(dayPrefix(chunk * CHUNK_DAYS), dayPrefix((chunk + 1) * CHUNK_DAYS), false, true);
  const transaction = (await database()).transaction(["totals", "balances"]);
  const [allTotals, allBalances]: [DayTotals[], BalanceDay[]] = await Promise.all([
    transaction.objectStore("totals").getAll(ids),
    transaction.objectStore("balances").getAll(ids),
  ]);
  const totals = allTotals.filter(isIntactTotals);
  const balances = allBalances.filter(isIntactBalances);
  return {
    totals,
    balances,
    revision,
    damaged: totals.length + balances.length < allTotals.length + allBalances.length,
  };
}

async function readGaps(now: number): Promise<History["gaps"]> {
  const [profile]: Partial<Profile>[] = await (await database()).getAll("profile");
  const gaps = Array.isArray(profile?.gaps) ? profile.gaps : [];
  const pause = profile?.pausedAt === undefined ? [] : [{ from: profile.pausedAt, to: 2 * now }];
  return [...gaps, ...pause].filter(isIntactSpan);
}

/**
 * The history from `from` up to now. That part is read at once; the rest follows when the page is idle, so that a
 * longer period is there when it is chosen.
 */
export function useHistory(from: number, revision: string, now: number) {
  const store = useRef({ chunks: new Map<number, Chunk>(), gaps: [] as History["gaps"], changes: 0 }).current;
  const newestFirst = (oldest: number) =>
    Array.from({ length: chunkOf(now) + 2 - oldest }, (_, age) => chunkOf(now) + 1 - age);
  const all = newestFirst(chunkOf(historyStart(now)) - 1);
  const wanted = all.filter((chunk) => chunk >= chunkOf(from));

  const { error } = useRead<number>(
    async (show, queue) => {
      const stale = (chunks: number[]) => chunks.filter((chunk) => store.chunks.get(chunk)?.revision !== revision);
      const urgent = stale(wanted);
      if (urgent.length > 0) {
        const [gaps, ...read] = await Promise.all([
          readGaps(now),
          ...urgent.map((chunk) => readChunk(chunk, revision)),
        ]);
        for (const [index, chunk] of read.entries()) store.chunks.set(urgent[index] ?? 0, chunk);
        store.gaps = gaps;
        show(++store.changes);
      }
      const rest = stale(all).sort((a, b) => Number(store.chunks.has(a)) - Number(store.chunks.has(b)));
      for (const chunk of rest) {
        await whenIdle();
        if (queue.closed || queue.waiting) return;
        store.chunks.set(chunk, await readChunk(chunk, revision));
        // It may be one that a period chosen meanwhile is waiting for.
        if (queue.waiting) show(++store.changes);
      }
    },
    [chunkOf(from), chunkOf(now), revision],
  );

  const history = useMemo(() => {
    const chunks = wanted.toReversed().flatMap((chunk) => store.chunks.get(chunk) ?? []);
    if (chunks.length < wanted.length) return undefined;
    return {
      totals: chunks.flatMap(({ totals }) => totals),
      balances: chunks.flatMap(({ balances }) => balances),
      gaps: store.gaps,
      damaged: chunks.some(({ damaged }) => damaged),
    };
  }, [store.changes, chunkOf(from)]);
  return { history, error };
}
