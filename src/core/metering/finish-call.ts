import {
  type BodyFacts,
  type Cause,
  type Fields,
  hasRequestIdInBody,
  type Provider,
  type Refusal,
  type Reply,
} from "../providers/provider";
import { type HeaderList, headerValue } from "../providers/requests";
import { asId } from "../providers/values";
import type { Call, HeaderLimit } from "../records/call";
import { isSuccess } from "../records/outcome";
import { DAY_MS, HOUR_MS, SECOND_MS } from "../utilities/time";
import { speaksForProvider } from "./own-address";
import { type Quota, readRateLimits } from "./rate-limit";
import { unlistedEndpointOf } from "./unlisted";

/** A reply's status and headers, with the method and URL that it answers. */
export interface Head {
  method: string;
  url: string;
  status: number;
  headers: HeaderList;
  at: number;
}

const ACCEPTED = 202;
const LONGEST_WAIT_MS = 366 * DAY_MS;
const USUAL_CAUSES: Record<number, Cause> = { 401: "bad-key", 402: "out-of-credits" };
const MAX_MESSAGE_LENGTH = 200;

const PRIVATE_PARTS = [
  // Quoted text. A quote may be left open where the text was cut, and an apostrophe inside a word is no quote.
  /"[^"]*"?|`[^`]*`?|[“„][^”“]*[”“]?|«[^»]*»?|(?<!\w)['‘].*?(?:['’](?!\w)|$)/gs,
  // URLs, and bare hosts and addresses with whatever clings to them.
  /\S*(?::\/\/|%2f|[a-z0-9-]\.[a-z]{2,}|\d+\.\d+\.\d+\.\d+|\?\w+=)\S*/gi,
  // Keys: what follows `Bearer`, a short prefix and a token, or any long run that has a digit.
  /(?<=bearer )\S+|\b[a-z]{2,3}_[\w-]{8,}|(?=[\w-]*\d)[\w-]{16,}/gi,
];

/** A provider's error text may quote the query, the target or the key. */
export function maskMessage(message: string, keyHint: string): string {
  const masked = PRIVATE_PARTS.reduce((text, part) => text.replace(part, "…"), message);
  const words = masked.split(/\s+/).map((word) => (keyHint && word.includes(keyHint) ? "…" : word));
  return words.join(" ").trim().slice(0, MAX_MESSAGE_LENGTH);
}

/** One that was billed is the target's answer, passed on. */
function refusalOf(provider: Provider, call: Call, reply: Reply, billed: number | undefined): Refusal | undefined {
  if (reply.status < 400 || billed || (reply.status === 429 && call.hasOwnRate)) return undefined;
  const cause = reply.status >= 500 ? "server-error" : USUAL_CAUSES[reply.status];
  return provider.readRefusal(reply) ?? (reply.status === 429 ? reply.header : cause && { cause });
}

/** Limits on the rate, on the calls in flight, and on those of a day or more. The tightest of each. */
function limitsOf(
  provider: Provider,
  quotas: Quota[],
  at: number,
): Pick<Call, "rateLimit" | "inFlightLimit" | "quota"> {
  const limits = quotas.flatMap(({ limit, remaining, resetInSeconds, windowSeconds, isAtOnce }) => {
    const windowMs = windowSeconds ? windowSeconds * SECOND_MS : provider.headersGiveRate && provider.rateWindowMs;
    const resetAt = resetInSeconds === null ? undefined : Math.ceil(at + resetInSeconds * SECOND_MS);
    const isLong = windowMs ? windowMs >= DAY_MS : (resetAt ?? at) - at > HOUR_MS;
    const nameByWindow = isLong ? "quota" : "rateLimit";
    const name = isAtOnce ? "inFlightLimit" : nameByWindow;
    return limit === null ? [] : [[name, { limit, remaining: remaining ?? undefined, windowMs, resetAt }] as const];
  });
  return Object.fromEntries(limits.reverse());
}

/** A limit with room left did not refuse the call. One in tokens may have. */
function refusalByHeaders({ rateLimit, inFlightLimit, quota }: Call): Refusal {
  const isSpent = (each: HeaderLimit | undefined): each is HeaderLimit => each !== undefined && !each.remaining;
  if (quota?.remaining === 0) return { cause: "out-of-credits" };
  if (isSpent(inFlightLimit)) return { cause: "concurrency", limit: inFlightLimit.limit };
  if (!isSpent(rateLimit)) return { cause: "throttled" };
  return { cause: rateLimit.windowMs ? "rate" : "throttled", limit: rateLimit.limit, windowMs: rateLimit.windowMs };
}

const replyOf = (call: Call, status: number, fields: Fields): Reply => ({
  status,
  fields,
  headerLimit: call.rateLimit?.limit,
  header: status === 429 ? refusalByHeaders(call) : undefined,
  headerWaitMs: call.retryAt && call.retryAt - (call.endedAt ?? 0),
});

const takesCost = ({ job, listPrice, ignoresCost }: Call) => !job && listPrice !== "free" && !ignoresCost;

function costByPriceList(provider: Provider, call: Call, status: number): Pick<Call, "credits" | "costBasis"> {
  if (call.listPrice === "free") return { credits: 0, costBasis: "free" };
  if (!isSuccess(status)) {
    const isFree = status < 500 || provider.serverErrorsAreFree;
    return { credits: 0, costBasis: isFree ? "failed" : "unpriced" };
  }
  return { credits: call.listPrice ?? 0, costBasis: call.listPrice === undefined ? "unpriced" : "price-list" };
}

/** The call once its status and headers have come, priced from them or else from the list. */
export function withHead(provider: Provider, call: Call, head: Head): Call {
  const { status, headers, at } = head;
  const endedAt = Math.max(at, call.startedAt);
  const { quotas, retryAfterSeconds } = readRateLimits(headers, endedAt);
  const { credits, balance } = provider.readHeaders?.((name) => headerValue(headers, name), call.endpoint) ?? {};
  const idHeader = call.address && hasRequestIdInBody(provider) ? undefined : provider.requestIdHeader;
  const answered: Call = {
    ...call,
    ...costByPriceList(provider, call, status),
    ...(credits !== undefined && takesCost(call) && { credits, costBasis: "reported" }),
    // After a redirect, the call still holds these four from the earlier reply.
    rateLimit: undefined,
    inFlightLimit: undefined,
    quota: undefined,
    retryAt: undefined,
    ...limitsOf(provider, call.hasOwnRate ? [] : quotas, endedAt),
    status,
    endedAt,
    balance,
    unlisted: unlistedEndpointOf(provider, call, head),
    requestId: idHeader && asId(headerValue(headers, idHeader)),
  };
  const refusal = refusalOf(provider, call, replyOf(answered, status, {}), credits);
  const [tightest] = quotas;
  const waitSeconds =
    retryAfterSeconds ?? (status === 429 && tightest?.remaining === 0 ? tightest.resetInSeconds : null);
  return {
    ...answered,
    retryAt: refusal && waitSeconds !== null ? endedAt + waitSeconds * SECOND_MS : undefined,
    // At an own address, only the body can show whose refusal it is.
    refusal:
      refusal && !call.address ? { cause: refusal.cause, limit: refusal.limit, windowMs: refusal.windowMs } : undefined,
  };
}

/** The call with what its body adds. A reported cost replaces the estimate. */
export function withBody(provider: Provider, call: Call, fields: Fields): Call {
  const { status, endedAt } = call;
  if (status === undefined || endedAt === undefined) return call;
  const facts = provider.readBody(fields, call.endpoint);
  const reply = replyOf(call, status, fields);
  const seeming = refusalOf(provider, call, reply, call.credits);
  const refusal = seeming && speaksForProvider(provider, call, reply, seeming) ? seeming : undefined;
  const next: Call = {
    ...call,
    awaiting: undefined,
    sentLength: undefined,
    body: Object.keys(fields).length > 0 ? "read" : "unreadable",
    requestId: call.requestId ?? facts.requestId,
    organizationId: facts.organizationId,
    balance: facts.balance ?? call.balance,
    renewsAt: facts.renewsAt,
    planSize: facts.planSize,
    overage: facts.overage,
    // A paid call's data is scraped from the web, and could hold anything under these names.
    runs: call.listPrice === "free" || refusal ? facts.runs : undefined,
    refusal: refusal && {
      cause: refusal.cause,
      limit: refusal.limit,
      windowMs: refusal.windowMs,
      message: refusal.message && maskMessage(refusal.message, call.keyHint),
    },
  };
  if (seeming && !refusal) next.retryAt = undefined;
  if (refusal?.waitMs !== undefined && refusal.waitMs <= LONGEST_WAIT_MS) next.retryAt = endedAt + refusal.waitMs;

  if (call.job) return facts.job && isSuccess(status) ? withJobCost(next, call.job, facts.job) : next;
  if (facts.credits === undefined || !takesCost(call)) return next;
  return { ...next, credits: facts.credits, costBasis: "reported" };
}

function withJobCost(call: Call, known: NonNullable<Call["job"]>, told: NonNullable<BodyFacts["job"]>): Call {
  const { credits, estimated } = told;
  const ids = [...new Set([...known.ids, ...told.ids])];
  // With no id to poll by, the call did its work at once.
  const goesOn = call.status === ACCEPTED || (ids.length > 0 && told.pending === true);
  const job = { ...known, ids, credits, estimated, pending: goesOn && !known.ends };
  // What it says, and any work that it adds, count toward the call that started the job.
  if (known.role === "follow" && (credits !== undefined || call.credits > 0)) {
    return { ...call, job, credits: 0, costBasis: "job" };
  }
  if (credits === undefined) return { ...call, job };
  return { ...call, job, credits, costBasis: estimated ? "price-list" : "reported" };
}
