import * as v from "valibot";
import { RunQuotaSchema } from "./call";
import { Amount, Instant, ProviderName, Text } from "./scalars";

const TrackingSchema = v.object({
  active: v.boolean(),
  triedAt: Instant,
  failures: Amount,
  /** Since when an automatic reading has been waiting for a quiet moment. */
  wantedAt: v.optional(Instant),
  /** Why the last reading failed, or why tracking stopped. */
  error: v.optional(Text),
});

const KeySchema = v.object({
  id: Text,
  hint: Text,
  /** Names this profile's totals for the key, so that a restore can tell them from another profile's. */
  book: Text,
  calls: Amount,
  /** It has had an answer other than 401. */
  worked: v.boolean(),
  tracking: v.optional(TrackingSchema),
});

const LearnedCap = v.object({ limit: Amount, at: Instant });

export const AccountSchema = v.object({
  id: Text,
  provider: ProviderName,
  kind: v.picklist(["key", "signed-in", "rejected", "other"]),
  keys: v.pipe(v.array(KeySchema), v.minLength(1)),
  firstSeenAt: Instant,
  lastCallAt: v.optional(Instant),
  organizationId: v.optional(Text),
  rateCap: v.optional(v.object({ ...LearnedCap.entries, windowMs: Amount })),
  concurrencyCap: v.optional(LearnedCap),
  runs: v.optional(v.object({ ...RunQuotaSchema.entries, at: Instant })),

  /** The account whose balance this one seems to draw on. They are reconciled as one until the user decides. */
  sharesBalanceWith: v.optional(Text),
  separateFrom: v.optional(v.array(Text)),
  /** The balance must be worked out again from this instant of the steady clock. */
  replayFrom: v.optional(Instant),
  /** Alerts already given: the crossing that each was for, by alert. */
  alerted: v.record(v.string(), Amount),

  name: v.optional(Text),
  plan: v.optional(Text),
  hidden: v.optional(v.boolean()),
  muted: v.optional(v.boolean()),
  snoozedUntil: v.optional(Instant),
  keepNextKey: v.optional(v.boolean()),
  usdPer1000: v.optional(Amount),
  dailyBudget: v.optional(Amount),
  lowBalanceCredits: v.optional(Amount),
});

export type Account = v.InferOutput<typeof AccountSchema>;
export type Key = v.InferOutput<typeof KeySchema>;
export type Tracking = v.InferOutput<typeof TrackingSchema>;
