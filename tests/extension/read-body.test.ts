import fc from "fast-check";
import { expect, test } from "vitest";
import { readFields } from "../../src/core/providers/fields";
import { readBlob, readBytes, readText, SHORT_LENGTH } from "../../src/extension/capture/page/read-body";

const wanted = { fields: ["cost", "meta.left", "id"], needed: ["cost", "meta.left"] };
const neededOf = (fields) => wanted.needed.map((path) => fields[path]);

const tricky = fc.string({ unit: fc.constantFrom('"', "\\", "{", "}", "[", "]", ",", '"cost":9,', "é", "😀", "a") });
const payload = fc
  .tuple(tricky, fc.integer({ min: 1, max: 2 * SHORT_LENGTH }), fc.nat(2))
  .map(([text, length, shape]) => {
    const long = (text || "\\").repeat(Math.ceil(length / (text.length || 1)));
    return [long, { cost: 7, long, meta: { left: 7 } }, [{ long }, { cost: 7 }]][shape];
  });
const body = fc
  .tuple(
    fc.record(
      { cost: fc.nat(), meta: fc.record({ left: fc.nat(), note: tricky }), id: tricky, a: payload, b: payload },
      { requiredKeys: ["a"] },
    ),
    fc.shuffledSubarray(["cost", "meta", "id", "a", "b"], { minLength: 5 }),
    fc.nat(2),
  )
  .map(([members, order, indent]) =>
    JSON.stringify(Object.fromEntries(order.map((name) => [name, members[name]])), null, indent),
  );

test("a reply read by its ends gives the figures that parsing it all gives", async () => {
  const property = fc.asyncProperty(body, fc.integer({ min: 500, max: 9_000 }), async (text, pieceBytes) => {
    const bytes = new TextEncoder().encode(text);
    const pieces = Array.from({ length: Math.ceil(bytes.length / pieceBytes) }, (_, index) =>
      bytes.subarray(index * pieceBytes, (index + 1) * pieceBytes),
    );
    const read = [
      readText(text, wanted),
      readBytes(pieces, bytes.length, wanted),
      await readBlob(new Blob(pieces), wanted),
    ];
    expect(read.map(neededOf)).toEqual(Array(3).fill(neededOf(readFields(text, wanted.fields))));
  });
  await fc.assert(property, { seed: 14, numRuns: 500 });
});

test("a large page that is no JSON object gives nothing", () => {
  const filler = "a".repeat(2 * SHORT_LENGTH);
  const texts = [
    `<p>${filler}, "cost": 3}`,
    `[{"cost":3,"a":"${filler}"}]`,
    `{"cost":3,"meta":{"left":1},"a":"${filler}`,
  ];
  expect(texts.map((text) => readText(text, wanted))).toEqual([{}, {}, {}]);
});
