import type { Call } from "../../../engine/records/call";
import { isUnpriced } from "../../../engine/records/job-cost";
import { isFailure, isSuccess, isThrottle } from "../../../engine/records/outcome";
import { memoized } from "../../../utilities/lists";
import type { Span } from "../../../utilities/time";
import { findWaste, isWasteKind, type Waste } from "./waste";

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
  ["unpriced", isUnpriced],
]);

export type CallQuery = Partial<Record<"outcome" | "site" | "noSite" | "endpoint" | "provider" | "key" | "q", string>>;

/** The log has a site's host, and not its pages. */
const withoutAddress = (word: string) => (word.includes("://") && URL.parse(word)?.host) || word;

const STATUS = /^[1-5]\d\d$/;

/** Every word must be in some field. Patterns spare a lower-case copy of each field of each call. */
function searchFor(text: string): (call: Call) => boolean {
  const words = text.split(/\s+/).filter(Boolean).map(withoutAddress);
  const patterns = words.map((word) => new RegExp(word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i"));
  const statuses = words.map((word) => (STATUS.test(word) ? Number(word) : undefined));
  const isInText = (pattern: RegExp, call: Call) =>
    pattern.test(call.endpoint) ||
    pattern.test(call.site ?? "") ||
    pattern.test(call.provider) ||
    pattern.test(call.requestId ?? "") ||
    pattern.test(call.keyHint) ||
    (call.refusal !== undefined && pattern.test(`${call.refusal.cause} ${call.refusal.message ?? ""}`));
  return (call) =>
    patterns.every((pattern, index) => (statuses[index] ? call.status === statuses[index] : isInText(pattern, call)));
}

/** Found once in the whole log: a change of filter is then quick, and a retry is known even if its cause is filtered out. */
const wasteOf = memoized(findWaste);

/** Keeps the order of `calls`. */
export function filterCalls(calls: readonly Call[], keyIds: ReadonlySet<string>, span: Span, query: CallQuery): Call[] {
  const { outcome, site, noSite, endpoint, provider, key, q } = query;
  const wasted = isWasteKind(outcome) ? new Set(wasteOf(calls)[outcome]) : undefined;
  const hasOutcome = OUTCOME_TESTS.get(outcome);
  const matches = q ? searchFor(q) : undefined;
  return calls.filter(
    (call) =>
      call.startedAt >= span.from &&
      call.startedAt < span.to &&
      (!site || call.site === site) &&
      (!noSite || call.site === null) &&
      (!endpoint || call.endpoint === endpoint) &&
      (!provider || call.provider === provider) &&
      (!key || call.keyId === key) &&
      (!wasted || wasted.has(call)) &&
      (!hasOutcome || hasOutcome(call)) &&
      keyIds.has(call.keyId) &&
      (!matches || matches(call)),
  );
}

export function filterWaste(calls: readonly Call[], keyIds: ReadonlySet<string>, span: Span): Waste {
  const inScope = (kind: keyof Waste) => filterCalls(wasteOf(calls)[kind], keyIds, span, {});
  return { early: inScope("early"), futile: inScope("futile"), repeat: inScope("repeat") };
}
