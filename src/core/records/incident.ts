import * as v from "valibot";
import { Amount, CauseName, Instant, Text } from "./scalars";

/** Refusals of one account for one cause, with no gap over a minute. */
export const IncidentSchema = v.object({
  id: Text,
  /** The first refused key. An account's incidents are those of its keys, so merging rewrites none. */
  keyId: Text,
  cause: CauseName,
  count: Amount,
  firstAt: Instant,
  lastAt: Instant,
  /** Of the latest refusal. */
  status: Amount,
  endpoint: Text,
  slots: Amount,
  retryAt: v.optional(Instant),
  limit: v.optional(Amount),
  balance: v.optional(Amount),
  message: v.optional(Text),
  /** The first few, for the provider's support. */
  requestIds: v.array(Text),
  /** A later success, or a change of plan, showed that it is over. */
  cleared: v.optional(v.boolean()),
  /** It asked for a wait of over a minute, so the end of the wait is worth a notice. */
  longWait: v.optional(v.boolean()),
  announced: v.optional(v.picklist(["refusal", "retry"])),
});

export type Incident = v.InferOutput<typeof IncidentSchema>;
