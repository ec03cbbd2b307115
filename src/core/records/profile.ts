import * as v from "valibot";
import { ALERT_KINDS } from "../settings";
import { Amount, Instant, Text } from "./scalars";

export const PROFILE_ID = "profile";

export const SpanSchema = v.object({ from: Instant, to: Instant });

/** The one record for all that belongs to no account. */
export const ProfileSchema = v.object({
  id: v.literal(PROFILE_ID),
  salt: Text,
  settings: v.object({
    paused: v.boolean(),
    ignoredSites: v.array(Text),
    readEveryMinutes: Amount,
    alertsOff: v.array(v.picklist(ALERT_KINDS)),
  }),
  /** Origins that have called an API, and so get the page tap. */
  tappedOrigins: v.array(Text),
  /** Single calls and readings from before this instant may have been dropped. */
  horizon: Instant,
  prunedAt: Instant,
  /** The latest time that the clock has shown, and the stretch that it is running through again after a step back. */
  latestAt: Instant,
  rewind: v.optional(SpanSchema),
  /** Times when nothing is known to have been watching: the browser was closed, or watching was paused. */
  gaps: v.array(SpanSchema),
  pausedAt: v.optional(Instant),
  /** The last entry taken from each relay journal. */
  journalCursors: v.record(v.string(), Amount),
  relayOrigin: v.optional(Text),
  /** Why the relay could not be read last time. */
  relayError: v.optional(Text),
  /** When a damaged record was last set aside; absent once the user has seen the notice. */
  damagedAt: v.optional(Instant),
});

/** A tracked key under its key id, or the relay's code. Never exported. */
export const SecretSchema = v.object({ id: Text, value: v.string() });

export type Profile = v.InferOutput<typeof ProfileSchema>;
export type Secret = v.InferOutput<typeof SecretSchema>;
export type Span = v.InferOutput<typeof SpanSchema>;
