import * as v from "valibot";
import { AddedSchema } from "../providers/added";
import { BalanceDaySchema, FollowedSchema } from "./balance";
import { CallSchema, JobSchema, ReadingSchema } from "./call";
import { DaySchema } from "./day";
import { KeySchema, TrackingSchema } from "./key";
import { AddedRowSchema, ProfileSchema } from "./profile";
import { Amount, Instant, Text } from "./scalars";
import type { Table } from "./storage";

/** A record that could not be understood, as JSON, with the table that it was meant for. */
const AsideSchema = v.object({ id: v.string(), table: Text, json: v.string(), at: Instant });

/** A quarter hour of a key in which these minutes have changed since its day was last summed up. */
const StaleSchema = v.object({ id: Text, provider: Text, keyId: Text, quarter: Amount, minutes: v.array(Amount) });

export const SCHEMAS = {
  profile: v.variant("id", [ProfileSchema, AddedRowSchema]),
  keys: KeySchema,
  tracking: TrackingSchema,
  calls: CallSchema,
  readings: ReadingSchema,
  jobs: JobSchema,
  days: DaySchema,
  stale: StaleSchema,
  pools: FollowedSchema,
  balances: BalanceDaySchema,
  aside: AsideSchema,
} satisfies Record<Table, unknown>;

export type Row<T extends Table> = v.InferOutput<(typeof SCHEMAS)[T]>;

/** Every fact, and no cache, secret or setting of the host: what a backup holds. */
export const FactsSchema = v.object({
  ...v.pick(ProfileSchema, ["settings", "gaps", "unwatched", "journalCursors"]).entries,
  keys: v.array(KeySchema),
  days: v.array(v.required(DaySchema, ["frozen"])),
  readings: v.array(ReadingSchema),
  calls: v.array(v.omit(CallSchema, ["fingerprint", "signedInKeyId", "sentLength", "awaiting"])),
  aside: v.array(AsideSchema),
  added: v.optional(AddedSchema),
});

export type Facts = v.InferOutput<typeof FactsSchema>;
