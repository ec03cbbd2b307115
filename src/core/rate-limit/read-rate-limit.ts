import { parseDate, parseRetryAfter } from "./header-values";
import { type Lines, type Quota, readQuotas, valuesOf } from "./quotas";

export interface RateLimit extends Quota {
  retryAfterSeconds: number | null;
}

const RATE_LIMIT_HEADER = /^(retry-after$|(x-)?rate-?limit)/i;
const NO_QUOTA: Quota = { limit: null, remaining: null, resetInSeconds: null, windowSeconds: null };

const knownCount = (quota: Quota) => Object.values(quota).filter((value) => value !== null).length;

function shareLeft({ limit, remaining }: Quota): number {
  if (remaining === null) return Number.MAX_VALUE;
  // With no limit to measure against, a count ranks behind every known share unless it is 0.
  return remaining && (limit ? remaining / limit : 1 + remaining);
}

/** Of two spent quotas the later reset is the one that blocks; of two accounts of one quota, the fuller is kept. */
const tightestFirst = (a: Quota, b: Quota) =>
  shareLeft(a) - shareLeft(b) || (b.resetInSeconds ?? 0) - (a.resetInSeconds ?? 0) || knownCount(b) - knownCount(a);

/** The quota closest to exhaustion, and the wait that was asked for. What is absent or malformed is null. */
export function readRateLimit(headers: ReadonlyArray<readonly [string, string]>, nowMs: number): RateLimit {
  if (!headers.some(([name]) => RATE_LIMIT_HEADER.test(name))) return { ...NO_QUOTA, retryAfterSeconds: null };

  const byName = new Map<string, string[]>();
  const lines: Lines = (name) => byName.get(name) ?? [];
  for (const [name, value] of headers) byName.set(name.toLowerCase(), [...lines(name.toLowerCase()), value.trim()]);

  // Dates are measured on the server's clock, since ours may be wrong.
  const serverNowMs = parseDate(lines("date")[0] ?? "") ?? nowMs;
  const waits = valuesOf(lines("retry-after")).flatMap((value) => parseRetryAfter(value, serverNowMs) ?? []);
  const [tightest = NO_QUOTA] = readQuotas(lines, serverNowMs).sort(tightestFirst);
  return { ...tightest, retryAfterSeconds: waits.sort((a, b) => b - a)[0] ?? null };
}
