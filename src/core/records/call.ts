import * as v from "valibot";
import { Amount, CauseName, Instant, ProviderName, Text } from "./scalars";

export const RunQuotaSchema = v.object({
  used: Amount,
  limit: Amount,
  pagesPerRun: v.optional(Amount),
  schedules: v.optional(Amount),
  schedulesAllowed: v.optional(v.boolean()),
});

/** One request to a provider, with all that is kept of it. */
export const CallSchema = v.object({
  id: Text,
  provider: ProviderName,
  keyId: Text,
  keyHint: Text,
  /** The calling site's host, or a script's name. Null in a private window. */
  site: v.nullable(Text),
  /** The relay journal that it came from; absent for a page's call. */
  journal: v.optional(Text),
  /** The method and path pattern, or `other`. */
  endpoint: Text,
  fingerprint: v.optional(Text),
  /** Of the request's body, in characters. It helps to tell which call a reply from the page tap belongs to. */
  sentLength: v.optional(Amount),
  slots: Amount,
  listPrice: v.optional(v.union([Amount, v.literal("free")])),
  startedAt: Instant,
  /** When the headers came, or the call was abandoned. Absent while it is in flight. */
  endedAt: v.optional(Instant),
  /** Absent until the reply comes, and for good if it never does. */
  status: v.optional(Amount),
  /** `unreadable` is a body that was seen, but said nothing that the provider's JSON would. */
  body: v.optional(v.picklist(["read", "unreadable"])),
  credits: Amount,
  /** How `credits` was found. `job` marks a poll, whose job's cost stays with the call that started it. */
  costBasis: v.picklist(["reported", "price-list", "free", "failed", "job", "unpriced"]),
  requestId: v.optional(Text),
  organizationId: v.optional(Text),
  balance: v.optional(Amount),
  runs: v.optional(RunQuotaSchema),
  /** From the rate-limit headers. */
  rateLimit: v.optional(v.object({ limit: Amount, remaining: v.optional(Amount), windowMs: v.optional(Amount) })),
  retryAt: v.optional(Instant),
  refusal: v.optional(v.object({ cause: CauseName, limit: v.optional(Amount), message: v.optional(Text) })),
  job: v.optional(
    v.object({
      kind: Text,
      role: v.picklist(["start", "follow"]),
      ids: v.array(Text),
      /** The job's whole cost so far, by this call's reply. */
      credits: v.optional(Amount),
      estimated: v.optional(v.boolean()),
    }),
  ),

  // The rest is added in the browser.

  /** The signed-in account to use unless `keyId` turns out to be a known key. */
  signedInKeyId: v.optional(Text),
  /** What a body from the page tap must match. Dropped once the body has come. */
  awaiting: v.optional(v.object({ address: Text, tabId: v.optional(Amount), length: v.optional(Text) })),
  /** Whose totals hold it. */
  book: v.optional(Text),
  incidentId: v.optional(Text),
  /** On a job's start: the names that polls find it by, and when its cost last grew. */
  jobKeys: v.optional(v.array(Text)),
  jobGrewAt: v.optional(Instant),
  /** What it took from the balance, and between which instants of the steady clock. */
  charge: v.optional(v.object({ credits: Amount, exact: v.boolean(), from: Instant, to: Instant })),
});

export type Call = v.InferOutput<typeof CallSchema>;
export type RunQuota = v.InferOutput<typeof RunQuotaSchema>;
