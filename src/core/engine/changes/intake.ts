import * as v from "valibot";
import type { BodyFacts, Provider } from "../../providers/provider";
import { type Call, CallSchema } from "../../records/call";
import type { Context } from "../../records/context";
import { type Key, newKey, withLearned } from "../../records/key";
import { kindOf, sharedKeyId } from "../../records/key-kinds";
import { type Observation, replaceObserved } from "../../records/observations";
import { isBadKey, isFurtherOn } from "../../records/outcome";
import { atPrice } from "../../records/prices";
import { cursorOf, wasUnwatched, withCursor } from "../../records/profile";
import { isIgnored } from "../../records/settings";
import { sparseReader } from "../../records/sparse";
import type { Store } from "../../records/store";
import type { Span } from "../../utilities/time";
import { isRejected } from "../derive/accounts";
import { keepFactsInThePast, moved } from "./clock";
import { endpointNewsAfter, expectedPriceFor } from "./prices";
import { dropKeyIfUnused, storeObserved } from "./storing";

export const MAX_KEYS = 200;
const MAX_REJECTED_KEYS = 100;
/** Room for keys that have had no answer yet. */
const MAX_KEY_RECORDS = 1_000;

/** A new record, which has yet to be stored. */
const keyWith = (store: Store, learned: Key) => withLearned(store.peek("keys", learned.id) ?? learned, learned);

export const learn = (store: Store, learned: Key) => store.put("keys", keyWith(store, learned));

function learnedFrom(seen: Omit<Observation, "id">): Key {
  const { provider, keyId, keyHint = "", startedAt, endedAt: at = startedAt, organizationId, runs } = seen;
  const { renewsAt, planSize, overage } = seen;
  const terms = { from: startedAt, to: startedAt, renewsAt, planSize, hasOverage: overage !== undefined || undefined };
  const { used = 0, limit = 0, ...runTerms } = runs ?? {};
  return Object.assign(newKey(provider, keyId, startedAt), {
    hint: kindOf(keyId) === "key" ? keyHint : "",
    lastSeenAt: at,
    organization: organizationId === undefined ? undefined : { at, id: organizationId },
    terms: (renewsAt ?? planSize ?? overage) === undefined ? undefined : [terms],
    runs: runs && { at, used, limit },
    runTerms: Object.values(runTerms).some((term) => term !== undefined) ? { at, ...runTerms } : undefined,
  });
}

function learnedFromCall(provider: Provider, call: Call): Key {
  const { refusal, rateLimit, inFlightLimit, quota, status, startedAt, endedAt: at = startedAt } = call;
  const capFor = (cause: string, windowMs?: number) =>
    refusal?.cause === cause && refusal.limit !== undefined ? { at, limit: refusal.limit, windowMs } : undefined;
  return Object.assign(learnedFrom(call), {
    lastCallAt: startedAt,
    worked: status !== undefined && !isBadKey(call),
    refused: isBadKey(call),
    refusedAt: isBadKey(call) ? startedAt : undefined,
    rateCap: capFor("rate", refusal?.windowMs ?? provider.rateWindowMs) ?? (rateLimit && { at, ...rateLimit }),
    concurrencyCap: capFor("concurrency") ?? (inFlightLimit && { at, ...inFlightLimit }),
    quota: quota && { at, ...quota },
  });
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
  if (isBadKey(call)) {
    const isKeptApart = key?.refused || keys.filter(isRejected).length < MAX_REJECTED_KEYS;
    return isKeptApart ? keyId : sharedKeyId(provider, "rejected");
  }
  return hasRoomForKey(store) && (key || keys.length < MAX_KEY_RECORDS) ? keyId : sharedKeyId(provider, "other");
}

/**
 * Takes a new call, or what has since been learned of one. One that `wasRecorded` by an engine before, here or in another
 * profile, keeps the estimate that it was given then, and teaches nothing of prices again.
 */
async function takeCall(context: Context, given: Call, before: Call | undefined, wasRecorded: boolean): Promise<void> {
  const { store, providers } = context;
  const provider = providers.get(given.provider);
  if (!provider) return setAside(context, "calls", given);
  const keyId = keyIdFor(store, given);
  const isNew = !wasRecorded && !before;
  // A relay has priced its own calls.
  const expectedPrice =
    isNew && !given.journal ? expectedPriceFor(store, given) : (given.expectedPrice ?? before?.expectedPrice);
  const { signedInKeyId, ...priced } = atPrice(given, expectedPrice);
  const call: Call = Object.assign(priced, {
    keyId,
    // Of a sign-in token nothing is kept.
    keyHint: keyId === signedInKeyId ? "" : given.keyHint,
    source: given.source ?? given.journal ?? store.profile.source,
  });
  const key = keyWith(store, learnedFromCall(provider, call));
  if (isNew || before) key.endpoints = endpointNewsAfter(key, call, before);
  store.put("keys", key);
  await storeObserved(context, call, before);
  if (before && before.keyId !== keyId) await dropKeyIfUnused(context, before.keyId);
}

/** The call turned out never to have reached the provider. */
export async function dropCall(context: Context, { callId }: { callId: string }): Promise<void> {
  const call = await context.store.get("calls", callId);
  if (!call) return;
  replaceObserved(context, call);
  await dropKeyIfUnused(context, call.keyId);
}

/** A page's call: new, or further on than before. */
export async function takePageCall(context: Context, { call }: { call: Call }): Promise<void> {
  const before = await context.store.get("calls", call.id);
  const lateMs = before ? 0 : await keepFactsInThePast(context);
  await takeCall(context, lateMs ? moved(call, (at) => at + lateMs) : call, before, call.source !== undefined);
}

export interface UsageReply extends Span, Pick<Call, "provider" | "keyId" | "keyHint"> {
  facts: BodyFacts;
}

/** Takes what the provider's free usage call said. */
export async function takeReading(context: Context, { reply }: { reply: UsageReply }): Promise<void> {
  const { store, newId } = context;
  const { provider, keyId, keyHint, from, to, facts } = reply;
  const { balance, organizationId, renewsAt, planSize, overage, runs } = facts;
  const lateMs = await keepFactsInThePast(context);
  const read = { provider, keyId, source: store.profile.source, startedAt: from + lateMs, endedAt: to + lateMs };
  learn(store, {
    ...learnedFrom({ ...read, keyHint, organizationId, renewsAt, planSize, overage, runs }),
    worked: true,
  });
  if (balance !== undefined) replaceObserved(context, undefined, { id: newId(), ...read, balance, overage });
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
const readRelayedCall = sparseReader(
  v.omit(CallSchema, ["source", "signedInKeyId", "address", "replaces", "awaiting"]),
);

export interface JournalEntries {
  journal: string;
  cursor: number;
  calls: unknown[];
  /** The presets and definitions that those calls need. */
  providers?: unknown[];
}

const isToBeCounted = ({ profile }: Store, call: Call) =>
  !isIgnored(profile.settings, call.site ?? "") && !wasUnwatched(profile, call);

/** Takes calls that were recorded elsewhere. One that is here already is passed over, unless it has got further. */
export async function takeForeignCalls(context: Context, calls: readonly Call[], wereRecorded: boolean): Promise<void> {
  const { store } = context;
  const distinct = new Map(calls.map((call) => [call.id, call]));
  const known = await store.getAll("calls", [...distinct.keys()]);
  for (const call of distinct.values()) {
    const before = known.get(call.id);
    if ((!before || isFurtherOn(call, before)) && isToBeCounted(store, call)) {
      await takeCall(context, call, before, wereRecorded);
    }
  }
}

/** Takes a page of a relay's journal and moves the cursor, as one change. Gives the calls that it could read. */
export async function takeJournalPage(context: Context, { journal, cursor, calls }: JournalEntries): Promise<Call[]> {
  const { store } = context;
  const takenUpTo = cursorOf(store.profile, journal);
  if (cursor <= takenUpTo) return [];
  const readable: Call[] = [];
  const firstNumber = cursor - calls.length + 1;
  for (const [index, entry] of calls.entries()) {
    // A restore may have moved the cursor since the page was asked for.
    if (firstNumber + index <= takenUpTo) continue;
    const call = readRelayedCall(entry);
    // A line that names another journal was made on another machine of a team.
    if (call) readable.push(Object.assign(call, { journal, source: call.journal ?? journal }));
    else setAside(context, "calls", { ...Object(entry), journal });
  }
  await takeForeignCalls(context, readable, false);
  store.changeProfile(withCursor(store.profile, journal, cursor));
  return readable;
}
