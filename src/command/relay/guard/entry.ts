import * as v from "valibot";
import { JobSchema } from "../../../core/records/call";

const Credits = v.optional(v.number());

/** All that decides which totals a call counts toward, but for the time. */
const CallerSchema = v.object({
  provider: v.string(),
  keyId: v.string(),
  keyEnding: v.string(),
  /** The names of its run, and of those that it is within. */
  scripts: v.array(v.string()),
  cappedRunIds: v.array(v.string()),
});
export type Caller = v.InferOutput<typeof CallerSchema>;

/** What one call counts for. It is kept until the call has ended, and a job's for as long as polls may add to it. */
export const EntrySchema = v.object({
  id: v.string(),
  at: v.number(),
  caller: CallerSchema,
  /** The names of the totals that it counts toward now. */
  totals: v.array(v.string()),
  endpoint: v.string(),
  spent: v.number(),
  /** What it may yet cost besides. */
  held: v.number(),
  /** The part of `held` that is within the call's bound. The rest is an estimate. */
  bound: Credits,
  /** It has no bound, and its cost is not known. */
  isUnpriced: v.optional(v.boolean()),
  isUnderWay: v.optional(v.boolean()),
  /** It has no bound, and no call to its endpoint had been answered when it went. */
  isFirst: v.optional(v.boolean()),
  jobIds: v.optional(v.array(v.string())),
  job: v.optional(
    v.object({
      listPrice: Credits,
      /** These two are for the whole job. */
      bound: Credits,
      estimate: v.number(),
      sightings: JobSchema.entries.sightings,
      /** What was counted toward an earlier day's totals, or by another machine. */
      spentBefore: v.number(),
      isCharged: v.optional(v.boolean()),
    }),
  ),
});
export type Entry = v.InferOutput<typeof EntrySchema>;

/** For a hold that cannot settle. */
export const charged = (entry: Entry): Entry => ({
  ...entry,
  spent: entry.spent + entry.held,
  held: 0,
  bound: undefined,
  isFirst: undefined,
  job: entry.job && { ...entry.job, isCharged: true },
});

/** Holds are counted in four kinds, since a call waits only for some of them, and only some can refuse it. */
export const HOLD_KINDS = ["callBounds", "callEstimates", "jobBounds", "jobEstimates"] as const;
export type HoldKind = (typeof HOLD_KINDS)[number];

// A total's own name counts all that is spent or held. The counts below go with it.

/** A count that is true only while its relay runs. Once it is gone, its holds are as good as spent. */
export const liveCount = (name: string) => `live ${name}`;
export const isLiveCount = (name: string) => name.startsWith("live ");
export const heldCount = (total: string, kind: HoldKind) => liveCount(`${kind} ${total}`);
export const firstCallsCount = (endpoint: string) => liveCount(`first ${endpoint}`);
export const unpricedCount = (total: string) => `unpriced ${total}`;

export type Share = [count: string, value: number];

/** What an entry adds to one of its totals for good. */
export function spentShares({ spent, isUnpriced, isUnderWay }: Entry, total: string): Share[] {
  const shares: Share[] = spent === 0 ? [] : [[total, spent]];
  if (isUnpriced && !isUnderWay) shares.push([unpricedCount(total), 1]);
  return shares;
}

/** What it adds until it settles. */
export function heldShares({ held, bound = 0, isUnderWay }: Entry, total: string): Share[] {
  if (held === 0) return [];
  const shares: Share[] = [[total, held]];
  if (bound > 0) shares.push([heldCount(total, isUnderWay ? "callBounds" : "jobBounds"), bound]);
  if (held > bound) shares.push([heldCount(total, isUnderWay ? "callEstimates" : "jobEstimates"), held - bound]);
  return shares;
}

export const firstCallShares = ({ held, isFirst, endpoint }: Entry): Share[] =>
  held > 0 && isFirst ? [[firstCallsCount(endpoint), 1]] : [];
