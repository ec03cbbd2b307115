import type { Call } from "../../../../core/records/call";
import { isUnpriced } from "../../../../core/records/job-cost";
import { isFailure, isSuccess, isThrottle } from "../../../../core/records/outcome";
import { memoized } from "../../../../core/utilities/lists";
import type { Span } from "../../../../core/utilities/time";
import { formatSecond } from "../../shared/dates";
import { cellsOf } from "./call-words";
import { isAmong } from "./narrowing";
import { findWaste, isWasteKind, type Waste } from "./waste";

export const OUTCOME_NAMES = {
  ok: "Succeeded",
  failed: "Failed",
  throttled: "Throttled",
  estimated: "Cost estimated",
  unpriced: "Cost unknown",
  early: "Retried too soon",
  futile: "Retried in vain",
  repeat: "Paid for twice",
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

const withoutDigits = (text: string) => text.replace(/\d/g, "0");

/** Writing out every call's time is slow, so it is done only for a word that could be part of one. */
function mayBeTime(word: string): boolean {
  const shapes = Array.from({ length: 24 }, (_, place) =>
    formatSecond(new Date(2020, place >> 1, 20, place % 2 ? 22 : 10).getTime()),
  );
  return withoutDigits(shapes.join(" ")).toLowerCase().includes(withoutDigits(word).toLowerCase());
}

const textOf = memoized((call: Call) => {
  const { site, status, credits, costSource } = cellsOf(call);
  const unshown = `…${call.keyHint} ${call.provider} ${call.requestId ?? ""} ${call.refusal?.message ?? ""}`;
  return `${call.endpoint} ${site} ${status} ${credits} ${costSource} ${unshown}`.toLowerCase();
});

const timeOf = memoized(({ startedAt }: Call) => formatSecond(startedAt));

/** Every word must be in something that the table or a call's details show. */
function searchFor(text: string, titles?: ReadonlyMap<string, string>): (call: Call) => boolean {
  const words = text.split(/\s+/).filter(Boolean).map(withoutAddress);
  const tests = words.map((word) => {
    if (STATUS.test(word)) return ({ status, credits }: Call) => [status, credits].includes(Number(word));
    const wanted = word.toLowerCase().replace(/^\.{3}/, "…");
    const keyIds = new Set(
      [...(titles ?? [])].flatMap(([id, title]) => (title.toLowerCase().includes(wanted) ? id : [])),
    );
    const isTime = mayBeTime(word);
    return (call: Call) =>
      textOf(call).includes(wanted) ||
      keyIds.has(call.keyId) ||
      (isTime && timeOf(call).toLowerCase().includes(wanted));
  });
  return (call) => tests.every((test) => test(call));
}

/** Found once in the whole log: a change of filter is then quick, and a retry is known even if its cause is filtered out. */
const wasteOf = memoized(findWaste);

/** Keeps the order of `calls`. `titles` has the name of each key's account, for the search. */
export function filterCalls(
  calls: readonly Call[],
  keyIds: ReadonlySet<string>,
  span: Span,
  query: CallQuery,
  titles?: ReadonlyMap<string, string>,
): Call[] {
  const { outcome, provider, q } = query;
  const wasted = isWasteKind(outcome) ? new Set(wasteOf(calls)[outcome]) : undefined;
  const hasOutcome = OUTCOME_TESTS.get(outcome);
  const matches = q ? searchFor(q, titles) : undefined;
  return calls.filter(
    (call) =>
      call.startedAt >= span.from &&
      call.startedAt < span.to &&
      isAmong(call, query) &&
      (!provider || call.provider === provider) &&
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
