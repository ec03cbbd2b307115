import fc from "fast-check";
import { expect, test } from "vitest";
import { FieldReader } from "../../src/command/relay/server/field-reader";
import { readFields } from "../../src/core/providers/fields";

const PATHS = ["cost", "error", "error.code", "error.details.cost", "data.id"];

function readInPieces(bytes, sizes) {
  const reader = new FieldReader(PATHS);
  for (let [at, turn] = [0, 0]; at < bytes.length; at += sizes[turn++ % sizes.length]) {
    reader.write(bytes.subarray(at, at + sizes[turn % sizes.length]));
  }
  return reader.fields();
}

const tricky = fc.string({ unit: fc.constantFrom(...'"\\{}[],: u0é😀\n\u0001') });
const text = fc.oneof(
  tricky,
  fc.tuple(tricky, fc.nat(900)).map(([part, times]) => part.repeat(times)),
);
const name = fc.oneof(
  { weight: 4, arbitrary: fc.constantFrom("cost", "error", "code", "details", "data", "id") },
  tricky,
);
const { object } = fc.letrec((tie) => ({
  object: fc.dictionary(name, tie("value"), { maxKeys: 5 }),
  value: fc.oneof(
    { maxDepth: 4 },
    fc.oneof(text, fc.double(), fc.boolean(), fc.constant(null)),
    tie("object"),
    fc.array(tie("value"), { maxLength: 2 }),
  ),
}));
const bodies = fc.tuple(object, fc.constantFrom(0, 2, "\t"), fc.boolean()).map(([value, indent, escapes]) => {
  const json = JSON.stringify(value, null, indent);
  return escapes ? json.replaceAll("é", "\\u00e9").replaceAll('"cost"', '"c\\u006fst"') : json;
});
const sizes = fc.array(fc.oneof(fc.integer({ min: 1, max: 4 }), fc.integer({ min: 1, max: 5_000 })), { minLength: 1 });

test("in any pieces, a body gives the fields that parsing all of it gives", () => {
  const property = fc.property(bodies, sizes, (body, pieces) => {
    expect(readInPieces(Buffer.from(body), pieces)).toEqual(readFields(body, PATHS));
  });
  fc.assert(property, { seed: 1, numRuns: 1_500 });
});

test("a body that is cut off gives none, and damage never throws", () => {
  const property = fc.property(
    bodies,
    sizes,
    fc.nat(),
    fc.uint8Array({ maxLength: 4 }),
    (body, pieces, place, junk) => {
      const bytes = Buffer.from(body);
      const [start, rest] = [bytes.subarray(0, place % bytes.length), bytes.subarray(place % bytes.length)];
      expect(readInPieces(start, pieces)).toEqual({});
      expect(readInPieces(Buffer.concat([start, junk, rest]), pieces)).toBeTypeOf("object");
    },
  );
  fc.assert(property, { seed: 2, numRuns: 500 });
});

test.each([
  ["a byte order mark", '\ufeff{"cost":2}', { cost: 2 }],
  ["a million unwanted members", `{"data":{${'"a":1,'.repeat(1e6)}"id":"x"},"cost":2}`, { cost: 2, "data.id": "x" }],
  ["unwanted depth", `{"a":${"[".repeat(1e6)}${"]".repeat(1e6)},"cost":2}`, { cost: 2 }],
  ["endless wanted depth", '{"data":'.repeat(1e6), {}],
  ["HTML", '<p>"cost":2</p>', {}],
  ["a list", '[{"cost":2}]', {}],
])("a body with %s", (_, body, fields) => expect(readInPieces(Buffer.from(body), [65_536])).toEqual(fields));
