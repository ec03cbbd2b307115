import fc from "fast-check";
import { expect, test } from "vitest";
import { EventReader } from "../../src/command/relay/server/event-reader";

test("the last cost in a stream is read, however its lines end and its bytes are cut", () => {
  const lines = [
    ...[": a comment", 'id: {"credits": 9}', 'data: {"credits": 1, "text": "é data: \\n"}', ""],
    ...["event: done", 'data:{"usage": {"credits": 8},', 'data: "credits": 7}', ""],
    ...['data: {"id": "last"}', "", "data: [DONE]"],
  ];
  const property = fc.property(fc.constantFrom("\n", "\r\n", "\r"), fc.array(fc.nat(200)), (lineEnd, cuts) => {
    const [bytes, reader] = [Buffer.from(lines.join(lineEnd)), new EventReader(["credits", "id"])];
    const starts = [0, ...cuts.sort((a, b) => a - b)];
    for (const [index, start] of starts.entries()) reader.write(bytes.subarray(start, starts[index + 1]));
    expect(reader.fields()).toEqual({ credits: 7, id: "last" });
  });
  fc.assert(property, { seed: 7, numRuns: 500 });
});
