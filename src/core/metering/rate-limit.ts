import { parseDictionary, parseList } from "structured-headers";
import type { HeaderList } from "../providers/requests";
import { asCount, asSeconds, parseDate, parseDecimal, parseReset, parseRetryAfter } from "./header-values";

export interface Quota {
  limit: number | null;
  remaining: number | null;
  resetInSeconds: number | null;
  windowSeconds: number | null;
  /** It counts the calls in flight. */
  isAtOnce?: true;
}

/** A header's lines, by its lower-case name. */
type Lines = (name: string) => readonly string[];

/** A malformed structured field is ignored whole. */
function parseField<T>(parse: (text: string) => T, lines: readonly string[]): T | undefined {
  if (lines.length === 0) return undefined;
  try {
    return parse(lines.join(", "));
  } catch {
    return undefined;
  }
}

/** `fetch` joins a repeated header with commas, which a date also holds. */
const valuesOf = (lines: readonly string[]) =>
  lines
    .flatMap((line) => (/^\d/.test(line) ? line.split(",") : line))
    .map((value) => value.split(";")[0]?.trim() ?? "");

/** The names of a quota's three headers, where `%` is `limit`, `remaining` or `reset`. None of these counts tokens. */
const SEPARATE_NAMES = ["ratelimit-%", "x-ratelimit-%", "x-rate-limit-%"];
const REQUEST_NAMES = ["x-ratelimit-%-requests", "anthropic-ratelimit-requests-%"];
const LONGEST_MINUTE_SECONDS = 90;

/** These refill evenly, so the time until one is full again tells a limit by the minute from one by the day. */
function withRefillWindow(quota: Quota): Quota {
  const { limit, remaining, resetInSeconds } = quota;
  if (limit === null || remaining === null || resetInSeconds === null || remaining >= limit) return quota;
  return (resetInSeconds * limit) / (limit - remaining) <= LONGEST_MINUTE_SECONDS
    ? { ...quota, windowSeconds: 60 }
    : quota;
}

/** Every quota of requests that the headers describe. */
function readQuotas(lines: Lines, serverNowMs: number): Quota[] {
  const policies = ["ratelimit-policy", "x-ratelimit-policy"].flatMap(
    (name) => parseField(parseList, lines(name)) ?? [],
  );
  const policyOf = (id: unknown) => policies.find(([value]) => String(value) === String(id))?.[1];
  const unnamed = (limit: number | null, remaining: number | null, resetInSeconds: number | null): Quota => ({
    limit,
    remaining,
    resetInSeconds,
    windowSeconds: limit === null ? null : asSeconds(policyOf(limit)?.get("w")),
  });

  const named = (parseField(parseList, lines("ratelimit")) ?? []).flatMap(([name, state]): Quota | [] => {
    const policy = policyOf(name);
    const remaining = asCount(state.get("r"));
    const unit = String(policy?.get("qu") ?? "requests");
    if (remaining === null || !/^(concurrent-)?requests?$/.test(unit)) return [];
    return {
      limit: asCount(policy?.get("q")),
      remaining,
      resetInSeconds: asSeconds(state.get("t")),
      windowSeconds: asSeconds(policy?.get("w")),
      ...(unit.startsWith("concurrent") && { isAtOnce: true }),
    };
  });

  const dictionary = parseField(parseDictionary, lines("ratelimit"));
  const member = (name: string) => dictionary?.get(name)?.[0];
  const combined = unnamed(asCount(member("limit")), asCount(member("remaining")), asSeconds(member("reset")));

  function separate(name: string): Quota[] {
    const valuesFor = (part: string) => valuesOf(lines(name.replace("%", part)));
    const limits = valuesFor("limit");
    const counts = valuesFor("remaining");
    const resets = valuesFor("reset");
    const quotaAt = (index: number) =>
      unnamed(
        parseDecimal(limits[index] ?? ""),
        parseDecimal(counts[index] ?? ""),
        parseReset(resets[index] ?? "", serverNowMs),
      );
    // Lists give a value for each window, with a limit of 0 for none. A header that is merely repeated has one limit.
    const isList = new Set(limits).size > 1 && counts.length === limits.length;
    return isList ? limits.map((_, index) => quotaAt(index)).filter(({ limit }) => limit) : [quotaAt(0)];
  }

  return [
    ...named,
    combined,
    ...SEPARATE_NAMES.flatMap(separate),
    ...REQUEST_NAMES.flatMap(separate).map(withRefillWindow),
  ];
}

const RATE_LIMIT_HEADER = /^retry-after$|rate-?limit/i;

const knownCount = (quota: Quota) => Object.values(quota).filter((value) => value !== null).length;

function shareLeft({ limit, remaining }: Quota): number {
  if (remaining === null) return Number.MAX_VALUE;
  // With no limit to measure against, a count ranks behind every known share unless it is 0.
  return remaining && (limit ? remaining / limit : 1 + remaining);
}

/** Of two spent quotas the later reset is the one that blocks; of two accounts of one quota, the fuller is kept. */
const tightestFirst = (a: Quota, b: Quota) =>
  shareLeft(a) - shareLeft(b) || (b.resetInSeconds ?? 0) - (a.resetInSeconds ?? 0) || knownCount(b) - knownCount(a);

/** The quotas, closest to exhaustion first, and the wait that was asked for. What is absent or malformed is null. */
export function readRateLimits(
  headers: HeaderList,
  nowMs: number,
): { quotas: Quota[]; retryAfterSeconds: number | null } {
  if (!headers.some(([name]) => RATE_LIMIT_HEADER.test(name))) return { quotas: [], retryAfterSeconds: null };

  const byName = new Map<string, string[]>();
  const lines: Lines = (name) => byName.get(name) ?? [];
  for (const [name, value] of headers) byName.set(name.toLowerCase(), [...lines(name.toLowerCase()), value.trim()]);

  // Dates are measured on the server's clock, since ours may be wrong.
  const serverNowMs = parseDate(lines("date")[0] ?? "") ?? nowMs;
  const waits = valuesOf(lines("retry-after")).flatMap((value) => parseRetryAfter(value, serverNowMs) ?? []);
  return {
    quotas: readQuotas(lines, serverNowMs).filter(knownCount).sort(tightestFirst),
    retryAfterSeconds: waits.sort((a, b) => b - a)[0] ?? null,
  };
}
