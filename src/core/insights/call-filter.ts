import { isFailure, isSuccess, isThrottle } from "../call/outcome";
import type { Call } from "../records/call";
import type { Span } from "../records/profile";
import { findWaste, isWasteKind } from "./waste";

export const OUTCOME_NAMES = {
  ok: "Succeeded",
  failed: "Failed",
  throttled: "Throttled",
  estimated: "Cost estimated",
  unpriced: "Cost unknown",
  early: "Early retries",
  futile: "Futile retries",
  repeat: "Paid repeats",
};

const OUTCOME_TESTS = new Map<unknown, (call: Call) => boolean>([
  ["ok", (call) => isSuccess(call.status)],
  ["failed", isFailure],
  ["throttled", (call) => isThrottle(call.refusal?.cause)],
  ["estimated", (call) => call.costBasis === "price-list"],
  ["unpriced", (call) => call.costBasis === "unpriced"],
]);

export type CallQuery = Partial<Record<"outcome" | "site" | "endpoint" | "provider" | "key" | "q", string>>;

/** Every word must be in some field. Patterns spare a lower-case copy of each field of each call. */
function searchFor(text: string): (call: Call) => boolean {
  const words = text.split(/\s+/).filter(Boolean);
  const patterns = words.map((word) => new RegExp(word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i"));
  return (call) =>
    patterns.every(
      (pattern, index) =>
        pattern.test(call.endpoint) ||
        pattern.test(call.site ?? "") ||
        pattern.test(call.requestId ?? "") ||
        pattern.test(call.keyHint) ||
        call.status === Number(words[index]) ||
        (call.refusal !== undefined && pattern.test(`${call.refusal.cause} ${call.refusal.message ?? ""}`)),
    );
}

/** Keeps the order of `calls`. */
export function filterCalls(calls: readonly Call[], keyIds: ReadonlySet<string>, span: Span, query: CallQuery): Call[] {
  const { outcome, site, endpoint, provider, key, q } = query;
  const inScope = calls.filter(
    ({ startedAt, keyId }) => startedAt >= span.from && startedAt < span.to && keyIds.has(keyId),
  );
  const wasted = isWasteKind(outcome) ? new Set(findWaste(inScope)[outcome]) : undefined;
  const hasOutcome = OUTCOME_TESTS.get(outcome);
  const matches = q ? searchFor(q) : undefined;
  return inScope.filter(
    (call) =>
      (!site || call.site === site) &&
      (!endpoint || call.endpoint === endpoint) &&
      (!provider || call.provider === provider) &&
      (!key || call.keyId === key) &&
      (!wasted || wasted.has(call)) &&
      (!hasOutcome || hasOutcome(call)) &&
      (!matches || matches(call)),
  );
}
