import * as v from "valibot";
import type { BodyFacts, Provider } from "../../providers/provider";
import { kindOf, sharedKeyId } from "../basics/key-kinds";
import { covers, isIgnored } from "../basics/settings";
import type { Span } from "../basics/time";
import { isBadKey, isFurtherOn } from "../calls/outcome";
import { isRejected } from "../derive/accounts";
import { type Call, CallSchema, type Reading } from "../records/call";
import { type Context, noteStale } from "../records/context";
import { type Key, newKey, withLearned } from "../records/key";
import { cursorOf, withCursor } from "../records/profile";
import type { Store } from "../records/store";
import { followJob } from "./jobs";

export const MAX_KEYS = 200;
const MAX_REJECTED_KEYS = 100;
/** Room for keys that have had no answer yet. */
const MAX_KEY_RECORDS = 1_000;

/** A call counts toward the pace of the calls in the rate window after it, too. */
function noteChange({ store, providers, now }: Context, fact: Call | Reading): void {
  noteStale(store, fact, fact.startedAt);
  const windowEnd = fact.startedAt + (providers.get(fact.provider)?.rateWindowMs ?? 0);
  if (now > fact.startedAt) noteStale(store, fact, Math.min(now, windowEnd));
}

/** Replaces one version of a call or a reading with another. Either may be absent. */
export function replaceFact<T extends "calls" | "readings">(
  context: Context,
  table: T,
  before: (T extends "calls" ? Call : Reading) | undefined,
  after: typeof before,
): void {
  for (const fact of [before, after]) if (fact) noteChange(context, fact);
  if (after) context.store.put(table, after as never);
  else if (before) context.store.delete(table, before.id);
}

/** Stores a call under the key that it names, with what it tells of its job. */
export async function storeCall(context: Context, call: Call, before: Call | undefined): Promise<void> {
  const start = call.job && (await followJob(context.store, call));
  replaceFact(context, "calls", before, start?.id === call.id ? start : call);
  if (start && start.id !== call.id) replaceFact(context, "calls", undefined, start);
}

export function learn(store: Store, learned: Key): void {
  store.put("keys", withLearned(store.peek("keys", learned.id) ?? learned, learned));
}

type Told = Pick<Call, "keyId" | "keyHint" | "startedAt" | "endedAt" | "organizationId" | "renewsAt" | "runs">;

function learnedFrom(
  provider: string,
  { keyId, keyHint, startedAt, endedAt: at = startedAt, organizationId, renewsAt, runs }: Told,
): Key {
  const { used = 0, limit = 0, ...terms } = runs ?? {};
  return {
    ...newKey(provider, keyId, startedAt),
    hint: kindOf(keyId) === "key" ? keyHint : "",
    lastSeenAt: at,
    organization: organizationId === undefined ? undefined : { at, id: organizationId },
    renewal: renewsAt === undefined ? undefined : { at, renewsAt },
    runs: runs && { at, used, limit },
    runTerms: Object.values(terms).some((term) => term !== undefined) ? { at, ...terms } : undefined,
  };
}

function learnedFromCall(provider: Provider, call: Call): Key {
  const { refusal, rateLimit, inFlightLimit, quota, status, startedAt, endedAt: at = startedAt } = call;
  const capFor = (cause: string, windowMs?: number) =>
    refusal?.cause === cause && refusal.limit !== undefined ? { at, limit: refusal.limit, windowMs } : undefined;
  return {
    ...learnedFrom(provider.id, call),
    lastCallAt: startedAt,
    worked: status !== undefined && !isBadKey(call),
    refused: isBadKey(call),
    rateCap: capFor("rate", refusal?.windowMs ?? provider.rateWindowMs) ?? (rateLimit && { at, ...rateLimit }),
    concurrencyCap: capFor("concurrency") ?? (inFlightLimit && { at, ...inFlightLimit }),
    quota: quota && { at, ...quota },
  };
}

export const hasRoomForKey = (store: Store) =>
  store.inMemory("keys").filter(({ id, worked }) => worked && kindOf(id) === "key").length < MAX_KEYS;

/** A call goes under its own key, unless it has none, or keys have grown too many to keep apart. */
function keyIdFor(store: Store, call: Call): string {
  const { keyId, signedInKeyId, provider } = call;
  const key = store.peek("keys", keyId);
  const kind = kindOf(keyId);
  if (signedInKeyId && !(key && kind === "key")) return signedInKeyId;
  if (kind === "other" && isBadKey(call)) return sharedKeyId(provider, "rejected");
  if (kind !== "key" || key?.worked) return keyId;
  const keys = store.inMemory("keys");
  if (isBadKey(call))
    return key?.refused || keys.filter(isRejected).length < MAX_REJECTED_KEYS
      ? keyId
      : sharedKeyId(provider, "rejected");
  return hasRoomForKey(store) && (key || keys.length < MAX_KEY_RECORDS) ? keyId : sharedKeyId(provider, "other");
}

/** Takes a new call, or what has since been learned of one. */
export async function takeCall(context: Context, given: Call, before: Call | undefined): Promise<void> {
  const { store, providers } = context;
  const provider = providers.get(given.provider);
  if (!provider) return setAside(context, "calls", given);
  const keyId = keyIdFor(store, given);
  const call: Call = {
    ...given,
    keyId,
    // Of a sign-in token nothing is kept.
    keyHint: keyId === given.signedInKeyId ? "" : given.keyHint,
    signedInKeyId: undefined,
    source: given.source ?? given.journal ?? store.profile.source,
  };
  learn(store, learnedFromCall(provider, call));
  await storeCall(context, call, before);
}

export interface UsageReply extends Span {
  provider: string;
  keyId: string;
  keyHint: string;
  facts: BodyFacts;
}

/** Takes what the provider's free usage call said. */
export function takeReading(context: Context, { provider, keyId, keyHint, from, to, facts }: UsageReply): void {
  const { store } = context;
  const { source } = store.profile;
  learn(store, { ...learnedFrom(provider, { ...facts, keyId, keyHint, startedAt: from, endedAt: to }), worked: true });
  if (facts.balance === undefined) return;
  const reading = {
    id: context.newId(),
    provider,
    keyId,
    source,
    startedAt: from,
    endedAt: to,
    balance: facts.balance,
  };
  replaceFact(context, "readings", undefined, reading);
}

/** Keeps a record that cannot be understood, for a later release or a newly added provider. */
export function setAside({ store, now, newId }: Context, table: string, record: unknown): void {
  const id: unknown = Reflect.get(Object(record), "id");
  store.put("aside", {
    id: `${table}|${typeof id === "string" ? id : newId()}`,
    table,
    json: JSON.stringify(record) ?? "null",
    at: now,
  });
}

/** Calls as a relay wrote them. Its own fields are left out, so that none can pass for the browser's. */
const RelayedCallSchema = v.omit(CallSchema, ["source", "signedInKeyId", "address", "replaces", "awaiting"]);

export interface JournalEntries {
  journal: string;
  cursor: number;
  calls: unknown[];
  /** The presets and definitions that those calls need. */
  providers?: unknown[];
}

function wasUnwatched({ profile }: Store, { site, startedAt }: Call): boolean {
  const holds = ({ site: entry, from, to = Number.POSITIVE_INFINITY }: (typeof profile.unwatched)[number]) =>
    startedAt >= from && startedAt < to && (entry === undefined || covers(entry, site ?? ""));
  return isIgnored(profile.settings, site ?? "") || profile.unwatched.some(holds);
}

/** Takes calls that were recorded elsewhere. One that is here already is passed over, unless it has got further. */
export async function takeForeignCalls(context: Context, calls: readonly Call[]): Promise<void> {
  const { store } = context;
  const distinct = [...new Map(calls.map((call) => [call.id, call])).values()];
  const known = await Promise.all(distinct.map(({ id }) => store.get("calls", id)));
  for (const [index, call] of distinct.entries()) {
    const before = known[index];
    if ((!before || isFurtherOn(call, before)) && !wasUnwatched(store, call)) await takeCall(context, call, before);
  }
}

/** Takes a page of a relay's journal and moves the cursor, as one change. */
export async function takeJournalPage(context: Context, { journal, cursor, calls }: JournalEntries): Promise<void> {
  const { store } = context;
  if (cursor <= cursorOf(store.profile, journal)) return;
  const readable = calls.flatMap((entry) => {
    const { success, output } = v.safeParse(RelayedCallSchema, entry);
    if (!success) setAside(context, "calls", { ...Object(entry), journal });
    return success ? { ...output, journal } : [];
  });
  await takeForeignCalls(context, readable);
  store.changeProfile(withCursor(store.profile, journal, cursor));
}
