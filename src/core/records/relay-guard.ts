import * as v from "valibot";
import { Amount, Flag, Text } from "./scalars";

// What a relay tells a paired extension of its guard. The extension keeps the latest with the pairing.

const CapReportSchema = v.object({
  /** Another in each period. */
  id: v.string(),
  provider: Text,
  per: v.picklist(["day", "month", "run", "budget"]),
  credits: Amount,
  spent: Amount,
  /** By calls and jobs under way. */
  held: Amount,
  /** The greatest bound that a call can have and not be refused. At 0 the cap stops all paid calls. */
  room: Amount,
  /** How many calls of unknown cost have gone under it. */
  unpriced: Amount,
  liftsAt: v.nullable(Text),
  /** The time zone of its day, if it has one of its own. */
  zone: v.optional(Text),
  /** The keys of a budget's account. Null for any other cap. */
  keyIds: v.nullable(v.array(Text)),
  /** It is on the key that ends so, in lower case. */
  keyEnding: v.optional(Text),
  /** It is on all runs of this name. */
  script: v.optional(v.string()),
  /** It binds one run, and is not saved. */
  isOfRun: Flag,
});
export type CapReport = v.InferOutput<typeof CapReportSchema>;

/** For a key of the cap's provider. */
export const coversKey = (
  { keyIds, keyEnding }: Pick<CapReport, "keyIds" | "keyEnding">,
  { id, hint }: { id: string; hint: string },
) => (keyIds?.includes(id) ?? true) && (keyEnding === undefined || keyEnding === hint.toLowerCase());

/** Calls of one script that the guard refused for one reason, with no gap over a minute. `why` is the latest one's. */
const OwnRefusalsSchema = v.object({
  provider: Text,
  script: v.string(),
  reason: v.picklist(["cap", "pace"]),
  count: Amount,
  firstAt: Amount,
  lastAt: Amount,
  why: v.string(),
});
export type OwnRefusals = v.InferOutput<typeof OwnRefusalsSchema>;

/** Of a plan that was chosen on both sides, the later choice holds. */
export const SharedPlanSchema = v.object({
  provider: Text,
  plan: Text,
  setAt: Amount,
  /** The choice before it was a slip. */
  corrected: Flag,
  /** It was chosen for one account in a browser, and not for all of them with `--plan`. */
  isFromBrowser: Flag,
});

export const GuardStateSchema = v.object({
  revision: Text,
  /** `words` says how the cap stands, as `status` does. */
  caps: v.array(v.object({ ...CapReportSchema.entries, isRefusing: v.boolean(), words: v.string() })),
  /** The newest 20 since the relay started, newest first. */
  refusals: v.array(OwnRefusalsSchema),
  plans: v.array(SharedPlanSchema),
  /** In dollars for 1,000 credits. */
  prices: v.optional(v.array(v.object({ provider: Text, usdPer1000: Amount }))),
  /** The base of each described API, by the id that the relay has for it. */
  bases: v.optional(v.record(Text, v.string())),
});
export type GuardState = v.InferOutput<typeof GuardStateSchema>;
