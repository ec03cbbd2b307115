import type { Cause, Fields, Provider, Refusal, Reply } from "../../providers/provider";
import { providerById } from "../../providers/registry";
import { asId } from "../../providers/values";
import { readRateLimit } from "../rate-limit/read-rate-limit";
import type { Call } from "../records/call";
import { DAY_MS, SECOND_MS } from "../time";
import { type HeaderList, headerValue } from "./headers";
import { maskMessage } from "./mask-message";
import { isSuccess } from "./outcome";

const LONGEST_WAIT_MS = 366 * DAY_MS;
const USUAL_CAUSES: Record<number, Cause> = { 401: "bad-key", 402: "out-of-credits", 429: "throttled" };

function refusalOf(provider: Provider, reply: Reply): Refusal | undefined {
  if (reply.status < 400) return undefined;
  const cause = reply.status >= 500 ? "server-error" : USUAL_CAUSES[reply.status];
  return (
    provider.readRefusal(reply) ?? (cause && { cause, limit: reply.status === 429 ? reply.headerLimit : undefined })
  );
}

function costByPriceList(call: Call, status: number): Pick<Call, "credits" | "costBasis"> {
  if (call.listPrice === "free") return { credits: 0, costBasis: "free" };
  if (!isSuccess(status)) {
    const isFree = status < 500 || providerById(call.provider).serverErrorsAreFree;
    return { credits: 0, costBasis: isFree ? "failed" : "unpriced" };
  }
  return { credits: call.listPrice ?? 0, costBasis: call.listPrice === undefined ? "unpriced" : "price-list" };
}

/** The call once its status and headers have come, priced from the list. */
export function withHead(call: Call, head: { status: number; headers: HeaderList; at: number }): Call {
  const provider = providerById(call.provider);
  const endedAt = Math.max(head.at, call.startedAt);
  const { limit, remaining, windowSeconds, retryAfterSeconds, resetInSeconds } = readRateLimit(head.headers, endedAt);
  const refusal = refusalOf(provider, { status: head.status, fields: {}, headerLimit: limit ?? undefined });
  const waitSeconds = retryAfterSeconds ?? (head.status === 429 && remaining === 0 ? resetInSeconds : null);
  const windowMs = windowSeconds ? windowSeconds * SECOND_MS : provider.headersGiveRate && provider.rateWindowMs;
  return {
    ...call,
    ...costByPriceList(call, head.status),
    status: head.status,
    endedAt,
    requestId: provider.requestIdHeader && asId(headerValue(head.headers, provider.requestIdHeader)),
    rateLimit: limit === null ? undefined : { limit, remaining: remaining ?? undefined, windowMs },
    retryAt: refusal && waitSeconds !== null ? endedAt + waitSeconds * SECOND_MS : undefined,
    refusal: refusal && { cause: refusal.cause, limit: refusal.limit },
  };
}

/** The call with what its body adds. A reported cost replaces the estimate. */
export function withBody(call: Call, fields: Fields): Call {
  const { status, endedAt } = call;
  if (status === undefined || endedAt === undefined) return call;
  const provider = providerById(call.provider);
  const facts = provider.readBody(fields);
  const refusal = refusalOf(provider, { status, fields, headerLimit: call.rateLimit?.limit });
  const next: Call = {
    ...call,
    awaiting: undefined,
    sentLength: undefined,
    body: Object.keys(fields).length > 0 ? "read" : "unreadable",
    requestId: call.requestId ?? facts.requestId,
    organizationId: facts.organizationId,
    balance: facts.balance,
    // A paid call's data is scraped from the web, and could hold anything under these names.
    runs: call.listPrice === "free" || refusal ? facts.runs : undefined,
    refusal: refusal && {
      cause: refusal.cause,
      limit: refusal.limit,
      message: refusal.message && maskMessage(refusal.message, call.keyHint),
    },
  };
  if (refusal?.waitMs !== undefined && refusal.waitMs <= LONGEST_WAIT_MS) next.retryAt = endedAt + refusal.waitMs;

  if (call.job) {
    if (!facts.job || !isSuccess(status)) return next;
    const { credits, estimated } = facts.job;
    next.job = { ...call.job, ids: [...new Set([...call.job.ids, ...facts.job.ids])], credits, estimated };
    if (call.job.role === "follow" || credits === undefined) return next;
    return { ...next, credits, costBasis: estimated ? "price-list" : "reported" };
  }
  if (facts.credits === undefined || call.listPrice === "free") return next;
  return { ...next, credits: facts.credits, costBasis: "reported" };
}

/** The call after it was sent and given up on. The provider may still bill it, so it stays unpriced. */
export const withNoReply = (call: Call, at: number): Call => ({ ...call, endedAt: Math.max(at, call.startedAt) });
