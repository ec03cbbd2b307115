import * as v from "valibot";
import { AddedSchema } from "../providers/added";
import type { Span } from "../utilities/time";
import { covers } from "./callers";
import { ToldSchema } from "./key";
import { GuardStateSchema } from "./relay-guard";
import { Amount, Instant, SpanSchema, Text } from "./scalars";
import { ALERT_KINDS, defaultSettings } from "./settings";

export const PROFILE_ID = "profile";

export const SettingsSchema = v.object({
  paused: v.boolean(),
  ignoredSites: v.array(Text),
  readEveryMinutes: Amount,
  alertsOff: v.array(v.picklist(ALERT_KINDS)),
});

/** The one record for all that belongs to no key. */
export const ProfileSchema = v.object({
  id: v.literal(PROFILE_ID),
  /** Names the calls that this profile records. */
  source: Text,
  salt: Text,
  /** When it was installed or last erased. Absent in the profiles of earlier releases. */
  createdAt: v.optional(Instant),
  settings: SettingsSchema,
  /** When the host was not running. */
  gaps: v.array(SpanSchema),
  /** When a site, or without one everything, was not to be counted. A relay's calls from then can come much later. */
  unwatched: v.array(v.object({ site: v.optional(Text), from: Instant, to: v.optional(Instant) })),
  /** The last entry taken from each relay journal. */
  journalCursors: v.array(v.object({ journal: Text, cursor: Amount })),
  /** The time in which a page's call to an own address may still have to be matched with the relay's. */
  unmatched: v.optional(SpanSchema),
  /** When the host was last known to be running. */
  runningAt: Instant,
  /** The time by which records are aged, and a much later one that the clock has shown but not yet kept to. */
  agedAt: Instant,
  jumpedAt: v.optional(Instant),
  /** The release and providers that made the caches. Empty after damage to one. */
  derivedBy: v.string(),
  /** The alerts that were about a provider, and no one account. */
  told: v.optional(v.record(v.string(), ToldSchema)),
  /** How many set-aside records the user has been shown. */
  setAsideSeen: Amount,
  /** Rises with each change to the history. */
  revision: Amount,
  /** The calls from `from` on changed at `revision` or just before. Both rise along the list. */
  callChanges: v.array(v.object({ revision: Amount, from: Amount })),
  /** Kept for the extension, which needs it erased with the rest. */
  host: v.object({
    /** Origins that have called an API, and so get the page tap. */
    tappedOrigins: v.array(Text),
    relay: v.optional(
      v.object({
        origin: Text,
        code: Text,
        error: v.optional(Text),
        guard: v.fallback(v.optional(GuardStateSchema), undefined),
        /** When the oldest call began that it had under way, and so had not told of, at its last page. */
        underWaySince: v.optional(Instant),
        missingUntil: v.optional(Instant),
      }),
    ),
  }),
});

export const ADDED_ID = "added";

/** In the same table, but apart, since the profile is written with each change. */
export const AddedRowSchema = v.object({ id: v.literal(ADDED_ID), ...AddedSchema.entries });

export type Profile = v.InferOutput<typeof ProfileSchema>;

export const newProfile = (newId: () => string, now: number): Profile => ({
  id: PROFILE_ID,
  source: newId(),
  salt: newId(),
  createdAt: now,
  settings: defaultSettings(),
  gaps: [],
  unwatched: [],
  journalCursors: [],
  runningAt: now,
  agedAt: now,
  derivedBy: "",
  setAsideSeen: 0,
  revision: 0,
  callChanges: [],
  host: { tappedOrigins: [] },
});

/** When everything was not to be counted. One that goes on has no end. */
export const pausesOf = ({ unwatched }: Pick<Profile, "unwatched">): Span[] =>
  unwatched.flatMap(({ site, from, to = Number.MAX_SAFE_INTEGER }) => (site === undefined ? { from, to } : []));

/** It was made while watching was paused, or its caller ignored. */
export function wasUnwatched(
  { unwatched }: Pick<Profile, "unwatched">,
  { site: caller, startedAt }: { site: string | null; startedAt: number },
): boolean {
  return unwatched.some(
    ({ site, from, to = Number.POSITIVE_INFINITY }) =>
      startedAt >= from && startedAt < to && (site === undefined || covers(site, caller ?? "")),
  );
}

export const cursorOf = ({ journalCursors }: Pick<Profile, "journalCursors">, journal: string | undefined) =>
  journalCursors.find((each) => each.journal === journal)?.cursor ?? 0;

export function withCursor(profile: Pick<Profile, "journalCursors">, journal: string, cursor: number) {
  const others = profile.journalCursors.filter((each) => each.journal !== journal);
  return { journalCursors: [...others, { journal, cursor: Math.max(cursor, cursorOf(profile, journal)) }] };
}
