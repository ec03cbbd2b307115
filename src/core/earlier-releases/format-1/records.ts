import * as v from "valibot";
import { CallSchema, RunQuotaSchema } from "../../records/call";
import { RefusalsSchema } from "../../records/day";
import { SaidSchema, TrackingSchema } from "../../records/key";
import { CELLS } from "../../records/packed";
import { SettingsSchema } from "../../records/profile";
import { Amount, Instant, packed, Signed, SpanSchema, Text } from "../../records/scalars";

// Format 1's records, as far as a migration needs them. Their field names are that format's.

const Cap = v.object({ limit: Amount, at: Instant, windowMs: v.optional(Amount) });

const Tracking = v.object({ ...v.omit(TrackingSchema, ["id", "secret"]).entries, active: v.boolean() });

export const RECORDS = {
  accounts: v.object({
    id: Text,
    provider: Text,
    keys: v.array(v.object({ id: Text, hint: Text, book: Text, worked: v.boolean(), tracking: v.optional(Tracking) })),
    firstSeenAt: Instant,
    lastCallAt: v.optional(Instant),
    organizationId: v.optional(Text),
    rateCap: v.optional(Cap),
    concurrencyCap: v.optional(Cap),
    runs: v.optional(v.object({ ...RunQuotaSchema.entries, at: Instant })),
    sharesBalanceWith: v.optional(Text),
    separateFrom: v.optional(v.array(Text)),
    alerted: v.record(v.string(), Amount),
    plan: v.optional(Text),
    ...SaidSchema.entries,
  }),
  calls: v.object({
    ...CallSchema.entries,
    book: v.optional(Text),
    incidentId: v.optional(Text),
    jobGrewAt: v.optional(Instant),
  }),
  readings: v.object({ id: Text, keyId: Text, credits: Amount, from: Instant, to: Instant, typed: v.boolean() }),
  totals: v.object({
    id: Text,
    day: Amount,
    keyId: Text,
    lines: v.array(v.object({ endpoint: Text, site: v.nullable(Text), cells: packed(CELLS) })),
  }),
  balances: v.object({
    accountId: Text,
    marks: v.array(
      v.object({
        at: Instant,
        best: Signed,
        seen: Amount,
        seenAt: Instant,
        elsewhere: v.optional(Amount),
        topUp: v.optional(Amount),
      }),
    ),
  }),
  incidents: v.object({ ...v.omit(RefusalsSchema, ["quarter"]).entries, id: Text, keyId: Text }),
  secrets: v.object({ id: Text, value: v.string() }),
  profile: v.object({
    settings: SettingsSchema,
    tappedOrigins: v.array(Text),
    horizon: Instant,
    gaps: v.array(SpanSchema),
    pausedAt: v.optional(Instant),
    journalCursors: v.record(v.string(), Amount),
    relayOrigin: v.optional(Text),
  }),
};

export type Old<Table extends keyof typeof RECORDS> = v.InferOutput<(typeof RECORDS)[Table]>;

/** A backup's contents. A profile has the same in its tables, and its settings too. */
export const Format1Schema = v.object({
  ...v.pick(RECORDS.profile, ["horizon", "gaps", "journalCursors"]).entries,
  accounts: v.array(RECORDS.accounts),
  balances: v.array(RECORDS.balances),
  readings: v.array(RECORDS.readings),
  incidents: v.array(RECORDS.incidents),
  totals: v.array(RECORDS.totals),
  calls: v.array(RECORDS.calls),
});

export type Format1 = v.InferOutput<typeof Format1Schema>;

const float = new Float64Array(1);
const words = new Uint32Array(float.buffer);

function mix(hash: number, word: number): number {
  const mixed = Math.imul(hash ^ word, 0x9e3779b1);
  return mixed ^ (mixed >>> 15);
}

function mixText(seed: number, text: string): number {
  let hash = mix(seed, text.length);
  for (let index = 0; index < text.length; index++) hash = mix(hash, text.charCodeAt(index));
  return hash;
}

/** Format 1 had a checksum of its own, which no library can check. */
export function format1Checksum(value: unknown, seed = 1, depth = 0): number {
  // Its records are not half as deep, so this can only be damage.
  if (depth > 16) return mix(seed, depth);
  if (typeof value === "number") {
    float[0] = value + 0;
    return mix(mix(seed, words[0] ?? 0), words[1] ?? 0);
  }
  if (typeof value !== "object" || value === null) return mixText(seed, String(value).normalize());
  if (Array.isArray(value)) {
    return value.reduce((hash: number, entry) => format1Checksum(entry, hash, depth + 1), mix(seed, 2));
  }
  let sum = mix(seed, 3);
  for (const name in value) {
    const entry: unknown = Reflect.get(value, name);
    if (entry !== undefined) sum = (sum + format1Checksum(entry, mixText(seed, name), depth + 1)) | 0;
  }
  return sum;
}
