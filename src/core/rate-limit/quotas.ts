import { parseDictionary, parseList } from "structured-headers";
import { asCount, asSeconds, parseDecimal, parseReset } from "./header-values";

export interface Quota {
  limit: number | null;
  remaining: number | null;
  resetInSeconds: number | null;
  windowSeconds: number | null;
}

/** A header's lines, by its lower-case name. */
export type Lines = (name: string) => readonly string[];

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
export const valuesOf = (lines: readonly string[]) =>
  lines
    .flatMap((line) => (/^\d/.test(line) ? line.split(",") : line))
    .map((value) => value.split(";")[0]?.trim() ?? "");

/** Every quota that the headers describe, in any generation of the IETF draft or as `X-RateLimit-*`. */
export function readQuotas(lines: Lines, serverNowMs: number): Quota[] {
  const policies = parseField(parseList, lines("ratelimit-policy")) ?? [];
  const policyOf = (id: unknown) => policies.find(([value]) => String(value) === String(id))?.[1];
  const unnamed = (limit: number | null, remaining: number | null, resetInSeconds: number | null): Quota => ({
    limit,
    remaining,
    resetInSeconds,
    windowSeconds: limit === null ? null : asSeconds(policyOf(limit)?.get("w")),
  });

  const named = (parseField(parseList, lines("ratelimit")) ?? [])
    .map(([name, state]) => ({
      limit: asCount(policyOf(name)?.get("q")),
      remaining: asCount(state.get("r")),
      resetInSeconds: asSeconds(state.get("t")),
      windowSeconds: asSeconds(policyOf(name)?.get("w")),
    }))
    .filter(({ remaining }) => remaining !== null);

  const dictionary = parseField(parseDictionary, lines("ratelimit"));
  const member = (name: string) => dictionary?.get(name)?.[0];
  const combined = unnamed(asCount(member("limit")), asCount(member("remaining")), asSeconds(member("reset")));

  const separate = ["ratelimit", "x-ratelimit", "x-rate-limit"].map((prefix) => {
    const value = (name: string) => valuesOf(lines(`${prefix}-${name}`))[0] ?? "";
    return unnamed(
      parseDecimal(value("limit")),
      parseDecimal(value("remaining")),
      parseReset(value("reset"), serverNowMs),
    );
  });

  return [...named, combined, ...separate];
}
