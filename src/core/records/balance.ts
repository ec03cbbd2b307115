import * as v from "valibot";
import { MAX_AMOUNT } from "../providers/values";
import { BALANCES, CHARGES, FALLS, POINTS } from "./packed";
import { Amount, Flag, Instant, packed, Signed, Text } from "./scalars";

// All here but `CarriedSchema` is a cache, which the days and the keys give again.

/** What is left, by all the facts up to some instant. */
const LeftSchema = v.object({
  /** Negative in overage. */
  credits: Signed,
  basis: v.picklist(["reported", "typed", "estimated"]),
  /** When the balance that it rests on was taken. Absent for an allowance less the spend seen. */
  seenAt: v.optional(Instant),
  /** It rests on no balance, or on a zero, which hides any overage. */
  isUpperBound: Flag,
  /** The balance first seen, or after the last recharge. It is the gauge's scale where no plan gives one. */
  full: Amount,
  /** The latest instant that it speaks of, or at which the balance was seen to move. */
  movedAt: Instant,
});

const TakenSchema = v.object({ to: Instant, lagMs: Amount });

/** The lowest and the highest that a balance has been. */
const RangeSchema = v.object({ least: Signed, most: Signed });

/** Where a balance stands at midnight: all that the next day needs of the past. */
const ClosingSchema = v.object({
  state: v.optional(
    v.object({
      left: LeftSchema,
      /** Anything less was spent elsewhere, if it was taken after `lowBy`. */
      low: Signed,
      lowBy: TakenSchema,
      /** Anything more is a top-up, if it was taken after `highBy`. */
      high: Signed,
      highBy: TakenSchema,
      toppedUpBy: v.optional(TakenSchema),
    }),
  ),
  /** Those that reach into the next day. */
  charges: packed(CHARGES),
  balances: packed(BALANCES, -MAX_AMOUNT),
  range: v.optional(RangeSchema),
});

/** Where a balance stood as `day` began. It is a fact, since the days that led there have aged out. */
export const CarriedSchema = v.object({ day: Amount, closing: ClosingSchema });

/** What became of an account's balance on one UTC day. `keyId` is the account's id. */
export const BalanceDaySchema = v.object({
  id: Text,
  keyId: Text,
  day: Amount,
  falls: packed(FALLS),
  /** What a cycle's first balance showed to be gone already. Nothing dates it within the cycle. */
  undatedFalls: v.optional(packed(FALLS)),
  points: packed(POINTS),
  closing: v.optional(ClosingSchema),
});

/** How far an account's balance has been followed, under the account's id. */
export const FollowedSchema = v.object({
  id: Text,
  /** The keys, typed balances and cycles from which it was worked out. */
  inputs: v.string(),
  keyIds: v.optional(v.array(Text)),
  /** Those that have a `BalanceDay`, oldest first. */
  days: v.array(Amount),
  left: v.optional(LeftSchema),
  range: v.optional(RangeSchema),
});

export type Left = v.InferOutput<typeof LeftSchema>;
export type Range = v.InferOutput<typeof RangeSchema>;
export type Taken = v.InferOutput<typeof TakenSchema>;
export type Closing = v.InferOutput<typeof ClosingSchema>;
export type BalanceDay = v.InferOutput<typeof BalanceDaySchema>;
