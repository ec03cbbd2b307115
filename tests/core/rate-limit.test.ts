import { readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { readRateLimits } from "../../src/core/metering/rate-limit";

function readRateLimit(headers, now) {
  const { quotas, retryAfterSeconds } = readRateLimits(headers, now);
  const { limit = null, remaining = null, resetInSeconds = null, windowSeconds = null } = quotas[0] ?? {};
  return { limit, remaining, resetInSeconds, windowSeconds, retryAfterSeconds };
}

const cases = readFileSync(new URL("../fixtures/header-cases.jsonl", import.meta.url), "utf8")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));

test.each(cases)("$id: $note", ({ headers, now, expect: expected }) => {
  expect(readRateLimit(headers, Date.parse(now))).toEqual(expected);
});

test.each(cases)("$id, with repeated lines joined as fetch joins them", ({ headers, now, expect: expected }) => {
  expect(readRateLimit([...new Headers(headers)], Date.parse(now))).toEqual(expected);
});

test("damaged headers give only null or a finite figure that is not negative", () => {
  const junk = fc.oneof(
    fc.string({ unit: "binary" }),
    fc.constantFrom("-", "9999999999", ",", ";", '"', "(", "=", "."),
  );
  const damaged = fc
    .tuple(fc.constantFrom(...cases.flatMap(({ headers }) => headers)), fc.nat(40), fc.nat(5), junk)
    .map(([[name, value], at, cut, text]) => [name, value.slice(0, at) + text + value.slice(at + cut)]);
  fc.assert(
    fc.property(fc.constantFrom(...cases), fc.array(damaged, { maxLength: 4 }), ({ headers, now }, extra) => {
      for (const figure of Object.values(readRateLimit([...extra, ...headers], Date.parse(now)))) {
        expect(figure === null || (Number.isFinite(figure) && figure >= 0)).toBe(true);
      }
    }),
    { seed: 1, numRuns: 3_000 },
  );
});
