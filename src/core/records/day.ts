import * as v from "valibot";
import { MAX_AMOUNT } from "../providers/values";
import { concatenated, groupBy } from "../utilities/lists";
import { BALANCES, CELLS, CHARGES, lineIdOf, SIGNS } from "./packed";
import { Amount, CauseName, Flag, Instant, packed, SpanSchema, Text } from "./scalars";

/** How full a limit on rate or concurrency was, in its own unit, over all the keys of an account. */
const LoadSchema = v.object({
  /** The most that was sent, refused calls included. */
  peak: Amount,
  /** The most that the calls seen can have asked of the limit as one was refused. If that fits, others have used it too. */
  asked: Amount,
  /** The most that had surely been let in as one was refused, which the limit therefore allows. */
  passed: Amount,
  /** What the heaviest call counted for. */
  heaviest: Amount,
});

/**
 * Refusals for one cause, with no gap over a minute. The details are the latest one's. With a `count` of 0, it only tells
 * of the load that later calls, or another key's, added to a window with those refusals in it.
 */
export const RefusalsSchema = v.object({
  quarter: Amount,
  cause: CauseName,
  count: Amount,
  firstAt: Instant,
  lastAt: Instant,
  /** 0 for no reply. */
  status: Amount,
  endpoint: Text,
  slots: Amount,
  listPrice: v.optional(Amount),
  retryAt: v.optional(Instant),
  limit: v.optional(Amount),
  windowMs: v.optional(Amount),
  balance: v.optional(Amount),
  message: v.optional(Text),
  /** The first few, for the provider's support. */
  requestIds: v.array(Text),
  /** No body has been read yet, and one may still name another cause. */
  unread: Flag,
  /** One asked for a wait of over a minute. */
  longWait: Flag,
  fromScript: Flag,
  /** Absent in the records of releases up to 0.3, as `load` is. */
  senders: v.optional(v.array(v.object({ endpoint: Text, site: v.nullable(Text), count: Amount }))),
  load: v.optional(LoadSchema),
});

/**
 * One key's UTC day, as one source recorded it. While the day's single calls are kept, this is a cache of them.
 * Once they are dropped it is `frozen`: a fact, covering the calls begun within that span.
 */
export const DaySchema = v.object({
  id: Text,
  provider: Text,
  keyId: Text,
  source: Text,
  day: Amount,
  frozen: v.optional(SpanSchema),
  lines: v.array(v.object({ endpoint: Text, site: v.nullable(Text), cells: packed(CELLS) })),
  charges: packed(CHARGES),
  balances: packed(BALANCES, -MAX_AMOUNT),
  signs: packed(SIGNS),
  refusals: v.array(RefusalsSchema),
  /** The relay that told of its calls, which is its source unless that is another machine of a team. Absent for pages' calls. */
  journal: v.optional(Text),
});

export type Day = v.InferOutput<typeof DaySchema>;
export type Refusals = v.InferOutput<typeof RefusalsSchema>;
export type Load = v.InferOutput<typeof LoadSchema>;
export type Sender = NonNullable<Refusals["senders"]>[number];
export type Owner = Pick<Day, "provider" | "keyId" | "source" | "journal">;
export type DayContents = Pick<Day, "lines" | "charges" | "balances" | "signs" | "refusals">;

/** Ids sort by key and then by day, so a key's days from some day on are a range of ids. */
export const dayId = (keyId: string, day: number) => `${keyId}|${String(Math.max(0, day)).padStart(7, "0")}`;

/** The id of the cached day in which a call or a reading is summed up. */
export const keptDayId = ({ keyId, source = "" }: { keyId: string; source?: string }, day: number) =>
  `${dayId(keyId, day)}|${source}|kept`;

export function emptyDay({ provider, keyId, source, journal }: Owner, day: number, frozen?: Day["frozen"]): Day {
  const id = frozen ? `${dayId(keyId, day)}|${source}|frozen` : keptDayId({ keyId, source }, day);
  const contents = { lines: [], charges: [], balances: [], signs: [], refusals: [] };
  return { id, provider, keyId, source, journal, day, frozen, ...contents };
}

export const isEmpty = ({ lines, balances, refusals }: Day) => lines.length + balances.length + refusals.length === 0;

export function keepQuarters(day: Day, test: (quarter: number) => boolean): Day {
  return {
    ...day,
    lines: day.lines
      .map((line) => ({ ...line, cells: CELLS.keep(line.cells, test) }))
      .filter(({ cells }) => cells.length),
    charges: CHARGES.keep(day.charges, test),
    balances: BALANCES.keep(day.balances, test),
    signs: SIGNS.keep(day.signs, test),
    refusals: day.refusals.filter(({ quarter }) => test(quarter)),
  };
}

export function addTo(day: Day, added: readonly DayContents[]): Day {
  const parts = [day, ...added];
  const lines = groupBy(concatenated(parts.map(({ lines }) => lines)), lineIdOf);
  return {
    ...day,
    lines: [...lines.values()].map((same) => ({ ...same[0], cells: concatenated(same.map(({ cells }) => cells)) })),
    charges: concatenated(parts.map(({ charges }) => charges)),
    balances: concatenated(parts.map(({ balances }) => balances)),
    signs: concatenated(parts.map(({ signs }) => signs)),
    refusals: concatenated(parts.map(({ refusals }) => refusals)),
  };
}
