import * as v from "valibot";
import { Amount, CauseName, Flag, Instant, Text } from "./scalars";

export const RunQuotaSchema = v.object({
  used: Amount,
  limit: Amount,
  pagesPerRun: v.optional(Amount),
  schedules: v.optional(Amount),
  schedulesAllowed: Flag,
});

const JOB_COST = { credits: v.optional(Amount), estimated: Flag, pending: Flag };

/** What one reply said of a job's whole cost so far, and when its call began and ended. */
const SightingSchema = v.object({
  from: Instant,
  to: Instant,
  ...JOB_COST,
  callId: v.optional(Text),
  /** The listed price of the work that this call added to the job. */
  addedPrice: v.optional(Amount),
  /** This call ended the job, which may have done only a part of its work. */
  isCancel: Flag,
});

/** A limit that a reply's headers named. */
export const HeaderLimitSchema = v.object({
  limit: Amount,
  remaining: v.optional(Amount),
  windowMs: v.optional(Amount),
  resetAt: v.optional(Instant),
});

/** One request to a provider, with all that is kept of it. */
export const CallSchema = v.object({
  id: Text,
  provider: Text,
  keyId: Text,
  keyHint: Text,
  /** The calling site's host, or a script's name. Null in a private window. */
  site: v.nullable(Text),
  /** It came from a sandboxed frame, a local file or the address bar. */
  hasNoOrigin: Flag,
  /** The relay journal that it came from; absent for a page's call. */
  journal: v.optional(Text),
  /** The profile or journal that first recorded it. The engine fills this in. */
  source: v.optional(Text),
  /** The method and path pattern, or `other`. */
  endpoint: Text,
  fingerprint: v.optional(Text),
  /** The user's own address that a page sent it to. */
  address: v.optional(Text),
  /** Of its options, to find one call in both a page and a relay. */
  digest: v.optional(Text),
  /** On a relay's call: the page's record of it, which it has replaced. */
  replaces: v.optional(Text),
  slots: Amount,
  takesRun: Flag,
  listPrice: v.optional(v.union([Amount, v.literal("free")])),
  /** What its request limits its cost to, where it has no listed price. */
  limitedTo: v.optional(Amount),
  /** No figure in its reply can be taken for its cost. */
  ignoresCost: Flag,
  /** Its reply names a cost only when asked, and it did not ask. */
  asksNoCost: Flag,
  /** What replies have lately reported for calls like it, if that is not its listed price. */
  expectedPrice: v.optional(Amount),
  /** For an endpoint that its provider's description lacks: the method, and the first word of the path. */
  unlisted: v.optional(Text),
  /** Its throttle says nothing of the limit on the other calls. */
  hasOwnRate: Flag,
  startedAt: Instant,
  /** The later `startedAt` that it had before the clock stepped back. */
  firstDatedAt: v.optional(Instant),
  /** When the headers came, or the call was abandoned. Absent while it is in flight. */
  endedAt: v.optional(Instant),
  /** Absent until the reply comes, and for good if it never does. */
  status: v.optional(Amount),
  /** It timed out or lost its connection, as opposed to being cancelled. */
  lost: Flag,
  /** `unreadable` is a body that was seen, but said nothing that the provider's JSON would. */
  body: v.optional(v.picklist(["read", "unreadable"])),
  credits: Amount,
  /** How `credits` was found. `job` is for a poll, whose job's cost stays with the call that started it. */
  costBasis: v.picklist(["reported", "price-list", "free", "failed", "job", "unpriced"]),
  requestId: v.optional(Text),
  organizationId: v.optional(Text),
  balance: v.optional(Amount),
  runs: v.optional(RunQuotaSchema),
  renewsAt: v.optional(Instant),
  planSize: v.optional(Amount),
  /** The credits used beyond the plan's. Absent unless calls go on past it, at a charge. */
  overage: v.optional(Amount),
  rateLimit: v.optional(HeaderLimitSchema),
  inFlightLimit: v.optional(HeaderLimitSchema),
  /** On the calls of a day or more. */
  quota: v.optional(HeaderLimitSchema),
  retryAt: v.optional(Instant),
  refusal: v.optional(
    v.object({ cause: CauseName, limit: v.optional(Amount), windowMs: v.optional(Amount), message: v.optional(Text) }),
  ),
  job: v.optional(
    v.object({
      kind: Text,
      role: v.picklist(["start", "follow"]),
      ids: v.array(Text),
      ...JOB_COST,
      /** On a job's start: what its own reply and the polls have said, oldest first. */
      sightings: v.optional(v.array(SightingSchema)),
      /** A success ends the job, as a cancel does. */
      ends: Flag,
      /** On a job's start: the parts of its `credits` that the totals date with the polls that showed them. */
      datedWithPolls: v.optional(v.array(v.object({ callId: Text, credits: Amount }))),
      /** On such a poll: that part, with the start's endpoint and site. */
      growth: v.optional(v.object({ credits: Amount, isReported: Flag, endpoint: Text, site: v.nullable(Text) })),
    }),
  ),

  // The rest lives only until a page's call is complete.

  /** The signed-in account, or the address's, to use unless `keyId` turns out to be a known key. */
  signedInKeyId: v.optional(Text),
  /** Of the request's body, in characters. It helps to tell which call a reply from the page tap belongs to. */
  sentLength: v.optional(Amount),
  /** What a body from the page tap must match. */
  awaiting: v.optional(v.object({ address: Text, tabId: v.optional(Amount), length: v.optional(Text) })),
});

/** What the provider's free usage call said when we asked it ourselves. */
export const ReadingSchema = v.object({
  ...v.pick(CallSchema, ["id", "provider", "keyId", "source", "startedAt", "firstDatedAt"]).entries,
  endedAt: Instant,
  balance: Amount,
  overage: v.optional(Amount),
});

/** Where a job's start and its polls find each other, in whatever order they come. Stored under each of its ids. */
export const JobSchema = v.object({
  id: Text,
  ids: v.array(Text),
  keyId: Text,
  seenAt: Instant,
  startId: v.optional(Text),
  sightings: v.array(SightingSchema),
});

export type HeaderLimit = v.InferOutput<typeof HeaderLimitSchema>;
export type Call = v.InferOutput<typeof CallSchema>;
export type Job = v.InferOutput<typeof JobSchema>;
export type Sighting = v.InferOutput<typeof SightingSchema>;
export type RunQuota = v.InferOutput<typeof RunQuotaSchema>;
