import * as v from "valibot";
import { CarriedSchema } from "./balance";
import { HeaderLimitSchema, RunQuotaSchema } from "./call";
import { CostsSchema } from "./prices";
import { Amount, Flag, Instant, Signed, Text } from "./scalars";
import { joinTerms, type Terms, TermsSchema } from "./terms";

const CapSchema = v.object({ at: Instant, ...HeaderLimitSchema.entries });

/** What the user said of an account. Absent is unset, which a restore may fill. */
export const SaidSchema = v.object({
  name: v.optional(Text),
  usdPer1000: v.optional(Amount),
  dailyBudget: v.optional(Amount),
  lowBalanceCredits: v.optional(Amount),
  stopAtBudget: Flag,
  /** The user has lifted the stop until then. */
  resumedUntil: v.optional(Instant),
  hidden: Flag,
  muted: Flag,
  snoozedUntil: v.optional(Instant),
  keepNextKey: Flag,
});

/** A null plan forgets the one before. With `corrected`, the choice before it was a slip. */
const PlanChoiceSchema = v.object({
  at: Instant,
  plan: v.nullable(Text),
  yearly: Flag,
  corrected: Flag,
  /** It was taken from a paired relay, and yields to a backup's. */
  isFromRelay: Flag,
});

/** What an endpoint's latest replies have said of their cost. */
const EndpointNewsSchema = v.object({
  endpoint: Text,
  at: Instant,
  costs: v.optional(CostsSchema),
  /** Only in records of releases up to 0.3: what the last paid call with no listed price cost. */
  lastCost: v.optional(Amount),
  /** How many in a row have named none, since one did. */
  silent: v.optional(Amount),
  isUnlisted: Flag,
});

/** A removed one stays, so that an older backup cannot bring it back. */
const TypedBalanceSchema = v.object({ id: Text, at: Instant, credits: Amount, removed: Flag });

/** The user's latest word on this key and another. `undone` takes a merge back, and leaves the question open. */
const LinkSchema = v.object({ keyId: Text, at: Instant, kind: v.picklist(["merged", "undone", "separate"]) });

/** Whether two keys' balances seemed to be one, the newest verdict first. */
const VerdictSchema = v.object({ keyId: Text, shared: v.boolean(), since: Instant });

/** An alert that was shown: for an incident, its refusals `upTo` then; for a crossing, on which `occasion`. */
export const ToldSchema = v.object({
  at: Instant,
  upTo: v.optional(Instant),
  quietMs: v.optional(Amount),
  /** The trouble was seen to end, so the next of its kind is news. */
  hasEnded: v.optional(v.boolean()),
  occasion: v.optional(Signed),
});

/** All that is tied to a key besides its calls. Accounts are not stored: they are groupings of these. */
export const KeySchema = v.object({
  id: Text,
  provider: Text,
  hint: Text,
  firstSeenAt: Instant,
  /** The latest instant of any of its facts. */
  lastSeenAt: Instant,
  lastCallAt: v.optional(Instant),
  /** It has had an answer that did not refuse the key itself. */
  worked: Flag,
  /** It has had one that did. */
  refused: Flag,
  /** When the last call so refused began. */
  refusedAt: v.optional(Instant),
  /** The key that took its place, and with that its budget. */
  handedOverTo: v.optional(Text),
  organization: v.optional(v.object({ at: Instant, id: Text })),
  rateCap: v.optional(CapSchema),
  concurrencyCap: v.optional(CapSchema),
  quota: v.optional(CapSchema),
  /** Only in records that were stored before there were `terms`. */
  renewal: v.optional(v.object({ at: Instant, renewsAt: Instant })),
  terms: v.optional(v.array(TermsSchema)),
  carried: v.optional(CarriedSchema),
  endpoints: v.optional(v.array(EndpointNewsSchema)),
  runs: v.optional(v.object({ at: Instant, used: Amount, limit: Amount })),
  /** Apart from `runs`, since a refusal names only those. */
  runTerms: v.optional(v.object({ at: Instant, ...v.omit(RunQuotaSchema, ["used", "limit"]).entries })),
  said: SaidSchema,
  plans: v.array(PlanChoiceSchema),
  typed: v.array(TypedBalanceSchema),
  links: v.array(LinkSchema),
  /** Only in records of releases up to 0.3. */
  sharing: v.optional(v.array(VerdictSchema)),
  told: v.optional(v.record(v.string(), ToldSchema)),
});

/** Never exported. With no `secret`, tracking has stopped, and `error` says why. */
export const TrackingSchema = v.object({
  id: Text,
  secret: v.optional(v.string()),
  triedAt: Instant,
  failures: Amount,
  /** Since when an automatic reading has been waiting for a quiet moment. */
  wantedAt: v.optional(Instant),
  error: v.optional(Text),
});

export type Key = v.InferOutput<typeof KeySchema>;
export type Said = v.InferOutput<typeof SaidSchema>;
export type Cap = v.InferOutput<typeof CapSchema>;
export type PlanChoice = v.InferOutput<typeof PlanChoiceSchema>;
export type TypedBalance = v.InferOutput<typeof TypedBalanceSchema>;
export type Link = v.InferOutput<typeof LinkSchema>;
export type EndpointNews = v.InferOutput<typeof EndpointNewsSchema>;
export type Told = v.InferOutput<typeof ToldSchema>;
export type Tracking = v.InferOutput<typeof TrackingSchema>;

/** A change to what the user has been told. Without `told`, the topic may be told of again. */
export interface Note {
  /** Absent for a topic that is a provider's, and no one account's. */
  accountId?: string;
  topic: string;
  told?: Told;
}

export const nothingSaid = () => ({ said: {}, plans: [], typed: [], links: [] });

export function newKey(provider: string, id: string, at: number): Key {
  return { id, provider, hint: "", firstSeenAt: at, lastSeenAt: at, ...nothingSaid() };
}

/** Of each of these, a key keeps only what the provider said last. */
export const LATEST_LIMITS = ["rateCap", "concurrencyCap", "quota", "runs", "runTerms"] as const;

/** Ties are settled by content, so that the order of coming settles nothing. */
function inTimeOrder<Dated extends { at: number }>(a: Dated | undefined, b: Dated | undefined): (Dated | undefined)[] {
  if (!a || !b) return [a ?? b, a ?? b];
  const isFirst = a.at === b.at ? JSON.stringify(a) < JSON.stringify(b) : a.at < b.at;
  return isFirst ? [a, b] : [b, a];
}

const toldTermsOf = ({ terms = [], renewal }: Key): Terms[] =>
  renewal ? [...terms, { from: renewal.at, to: renewal.at, renewsAt: renewal.renewsAt }] : terms;

export const termsOf = (keys: readonly Key[]) => joinTerms(keys.flatMap(toldTermsOf));

/** The key with what another record has learned from the provider. Any order and any repetition give the same. */
export function withLearned(key: Key, other: Key): Key {
  // Each call comes through here, and in Node 20 adding fields to a spread copy takes five times as long as this.
  const { renewal: _nowAmongTerms, ...learned } = key;
  const hasTermsToJoin = key.renewal ?? other.renewal ?? other.terms;
  if (hasTermsToJoin) learned.terms = termsOf([key, other]);
  learned.hint ||= other.hint;
  learned.firstSeenAt = Math.min(key.firstSeenAt, other.firstSeenAt);
  learned.lastSeenAt = Math.max(key.lastSeenAt, other.lastSeenAt);
  learned.lastCallAt = Math.max(key.lastCallAt ?? 0, other.lastCallAt ?? 0) || undefined;
  learned.worked = key.worked || other.worked || undefined;
  learned.refused = key.refused || other.refused || undefined;
  learned.handedOverTo ??= other.handedOverTo;
  learned.refusedAt = Math.max(key.refusedAt ?? 0, other.refusedAt ?? 0) || undefined;
  // A sign-in can switch organizations, and must not join them.
  learned.organization = inTimeOrder(key.organization, other.organization)[0];
  for (const name of LATEST_LIMITS) {
    if (other[name]) Reflect.set(learned, name, inTimeOrder<{ at: number }>(key[name], other[name])[1]);
  }
  return learned;
}

export const typedBalancesOf = (keys: readonly Key[]) =>
  keys.flatMap(({ typed }) => typed.filter(({ removed }) => !removed)).sort((a, b) => a.at - b.at);

export const planChoicesOf = (keys: readonly Key[]) => keys.flatMap(({ plans }) => plans).sort((a, b) => a.at - b.at);
