import * as v from "valibot";
import { Amount, Instant, Signed, Text } from "./scalars";

/** A balance that came from our own reading, or that the user typed. Instants are on the steady clock. */
export const ReadingSchema = v.object({
  id: Text,
  keyId: Text,
  credits: Amount,
  from: Instant,
  to: Instant,
  lagMs: Amount,
  typed: v.boolean(),
});

/**
 * What was known of a balance at `at`, and what happened to it since the mark before.
 * The three balances are what is left once every call begun by `at` has been charged; overage makes them negative.
 */
export const MarkSchema = v.object({
  at: Instant,
  /** The first event that this mark stands for. */
  since: Instant,
  /** The figure to show. */
  best: Signed,
  basis: v.picklist(["reported", "typed", "estimated"]),
  /** Anything less was spent elsewhere. */
  low: Signed,
  /** The instant by which the balance that set `low` was taken. A lower one from before then may predate a top-up. */
  lowBy: v.optional(Instant),
  /** Anything more is a top-up. */
  high: Signed,
  /** The latest balance that was believed, and when it came. */
  seen: Amount,
  seenAt: Instant,
  /** The balance after the last top-up, or else the first one. */
  full: Amount,
  /** Spent elsewhere, between `elsewhereFrom` and `elsewhereTo`. */
  elsewhere: v.optional(Amount),
  elsewhereFrom: v.optional(Instant),
  elsewhereTo: v.optional(Instant),
  topUp: v.optional(Amount),
  /** How far balances lowered `high`, and the instant by which they were taken: one taken earlier may be stale. */
  fell: v.optional(Amount),
  takenBy: v.optional(Instant),
});

export const BalanceDaySchema = v.object({
  id: Text,
  accountId: Text,
  day: Amount,
  marks: v.array(MarkSchema),
});

export type Reading = v.InferOutput<typeof ReadingSchema>;
export type Mark = v.InferOutput<typeof MarkSchema>;
export type BalanceDay = v.InferOutput<typeof BalanceDaySchema>;
