import fc from "fast-check";
import * as v from "valibot";
import { expect, test } from "vitest";
import { CallSchema } from "../../src/core/records/call";
import { sparseReader } from "../../src/core/records/sparse";
import { finished, paid, SERPEX } from "./support/host";

const call = JSON.parse(JSON.stringify(finished(SERPEX, paid(SERPEX, 1))));
const name = fc.constantFrom(...Object.keys(CallSchema.entries), "unknown", "__proto__", "constructor");
const value = fc.constantFrom(
  ...[undefined, null, true, 0, 1.5, -1, 1e300, "", "free", "read", "x".repeat(401), []],
  ...[{ limit: 5 }, { limit: 5, unknown: 1 }, { limit: "5" }, { cause: "rate" }],
);
const changedCall = fc
  .array(fc.tuple(name, value), { maxLength: 2 })
  .map((changes) => JSON.parse(JSON.stringify(Object.fromEntries([...Object.entries(call), ...changes]))));

test("calls in bulk are read just as their schema reads each one, whatever came before them", () => {
  const outcomes = new Set();
  const record = fc.oneof({ arbitrary: changedCall, weight: 9 }, { arbitrary: value, weight: 1 });
  const property = fc.property(fc.array(record), (records) => {
    const read = sparseReader(CallSchema);
    // Twice, since it remembers the last values.
    for (const each of records.flatMap((each) => [each, structuredClone(each)])) {
      const { success, output } = v.safeParse(CallSchema, each);
      expect(read(each)).toStrictEqual(success ? output : undefined);
      outcomes.add(success);
    }
  });
  fc.assert(property, { seed: 33, numRuns: 1_000 });
  expect(outcomes.size).toBe(2);
});
