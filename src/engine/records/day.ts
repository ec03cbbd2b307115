import * as v from "valibot";
import { groupBy, packing, type Unpacked } from "../basics/lists";
import { Amount, CauseName, Flag, Instant, packed, SpanSchema, Text } from "./scalars";

/** `peak` is the most rate slots that the key asked for in one rate window. Take its maximum, not its sum. */
export const CELLS = packing("quarter", "calls", "failures", "throttles", "unpriced", "reported", "estimated", "peak");

/**
 * Credits that left the balance at some time between two instants. Of them, `sure` are no estimate.
 * `open` is 1 for calls in flight, whose cost is still to come.
 */
export const CHARGES = packing("quarter", "from", "to", "credits", "sure", "open");

/** A balance, taken between `from - lagMs` and `to`. It is sure to include `own`, the cost of the call that brought it. */
export const BALANCES = packing("quarter", "from", "to", "credits", "lagMs", "own");

/** Things seen that can end a block or a cap. `at` is when the first call concerned began. */
export const SIGNS = packing("quarter", "kind", "at", "value");

export const SIGN = {
  /** The value is one of `SUCCESS`. */
  success: 0,
  /** This many rate slots passed within one rate window. */
  passedInWindow: 1,
  passedAtOnce: 2,
  reply: 3,
  runStarted: 4,
  /** The value is its rate slots. */
  inFlight: 5,
} as const;

/** A free call, or a free repeat, goes through even while paid ones are refused. */
export const SUCCESS = { freeEndpoint: 0, freeRepeat: 1, paid: 2 } as const;

/** Refusals for one cause, with no gap over a minute. The details are the latest one's. */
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
  balances: packed(BALANCES),
  signs: packed(SIGNS),
  refusals: v.array(RefusalsSchema),
});

export type Day = v.InferOutput<typeof DaySchema>;
export type Refusals = v.InferOutput<typeof RefusalsSchema>;
export type Cell = Unpacked<typeof CELLS>;
export type Charge = Unpacked<typeof CHARGES>;
export type Balance = Unpacked<typeof BALANCES>;
export type Sign = Unpacked<typeof SIGNS>;
export type Owner = Pick<Day, "provider" | "keyId" | "source">;
export type DayContents = Pick<Day, "lines" | "charges" | "balances" | "signs" | "refusals">;

/** Ids sort by key and then by day, so a key's days from some day on are a range of ids. */
export const dayId = (keyId: string, day: number) => `${keyId}|${String(Math.max(0, day)).padStart(7, "0")}`;

export function emptyDay({ provider, keyId, source }: Owner, day: number, frozen?: Day["frozen"]): Day {
  const id = `${dayId(keyId, day)}|${source}|${frozen ? "frozen" : "kept"}`;
  return { id, provider, keyId, source, day, frozen, lines: [], charges: [], balances: [], signs: [], refusals: [] };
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
  const joined = <Item>(lists: Item[][]) => ([] as Item[]).concat(...lists);
  const lines = groupBy(
    joined(parts.map(({ lines }) => lines)),
    ({ endpoint, site }) => `${endpoint}\n${site ?? "\n"}`,
  );
  return {
    ...day,
    lines: [...lines.values()].map((same) => ({ ...same[0], cells: joined(same.map(({ cells }) => cells)) })),
    charges: joined(parts.map(({ charges }) => charges)),
    balances: joined(parts.map(({ balances }) => balances)),
    signs: joined(parts.map(({ signs }) => signs)),
    refusals: joined(parts.map(({ refusals }) => refusals)),
  };
}
