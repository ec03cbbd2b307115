import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { afterEach, expect, test, vi } from "vitest";
import { Journal } from "../../src/command/relay/data-folder/journal";
import { DAY_MS } from "../../src/core/utilities/time";
import { cleanUp, temporaryFolder } from "./support/relay-process";

afterEach(() => {
  vi.useRealTimers();
  return cleanUp();
});

const range = (from, to) => Array.from({ length: to - from }, (_, index) => from + index);
const filesOf = (folder) => readdirSync(folder).map((name) => join(folder, name));
const appendAll = (journal, ids) => {
  for (const id of ids) journal.append({ id });
};

async function readAll(journal, cursor = 0) {
  const page = await journal.read(cursor);
  expect(page.calls.length).toBeLessThanOrEqual(1_000);
  const rest = page.more ? await readAll(journal, page.cursor) : { ids: [], cursor: page.cursor };
  return { ids: [...page.calls.map(({ id }) => id), ...rest.ids], cursor: rest.cursor };
}

test("reading resumes from any cursor, across pages", async () => {
  const journal = new Journal(temporaryFolder());
  let cursor = 0;
  for (const ids of [range(0, 1), range(1, 1_000), range(1_000, 3_500), []]) {
    appendAll(journal, ids);
    const read = await readAll(journal, cursor);
    expect(read.ids).toEqual(ids);
    cursor = read.cursor;
  }
  expect((await readAll(journal)).ids).toEqual(range(0, 3_500));
});

test("the oldest calls go when it is full", async () => {
  const folder = temporaryFolder();
  const journal = new Journal(folder, 150_000);
  appendAll(journal, range(0, 10_000));
  expect((await readAll(journal)).ids).toEqual(range(7_000, 10_000));
  expect(filesOf(folder).reduce((bytes, file) => bytes + statSync(file).size, 0)).toBeLessThan(220_000);
});

test("calls go after 30 days", async () => {
  const journal = new Journal(temporaryFolder());
  for (const id of range(0, 3)) {
    journal.append({ id });
    vi.setSystemTime(Date.now() + 16 * DAY_MS);
  }
  expect((await readAll(journal)).ids).toEqual([1, 2]);
});

test.each([
  ["the clock steps back", () => vi.setSystemTime(Date.now() - DAY_MS)],
  [
    "the files are deleted",
    (folder) => {
      rmSync(folder, { recursive: true });
      vi.setSystemTime(Date.now() + 1_000);
    },
  ],
])("an old cursor misses no new call after %s", async (_, upset) => {
  const folder = temporaryFolder();
  const before = new Journal(folder);
  appendAll(before, range(0, 5));
  const { cursor } = await readAll(before);
  upset(folder);
  const after = new Journal(folder);
  after.append({ id: 5 });
  expect((await readAll(after, cursor)).ids).toEqual([5]);
});

test("damage costs only the lines that it touches, invents nothing, and frees no number", async () => {
  const junk = fc.oneof(fc.uint8Array({ maxLength: 20 }), fc.constantFrom("7", "\n", "\0\0").map(Buffer.from));
  const cut = fc.oneof(fc.nat(3), fc.nat(200), fc.constant(Number.POSITIVE_INFINITY));
  await fc.assert(
    fc.asyncProperty(fc.nat(), cut, junk, async (position, cutBytes, inserted) => {
      const folder = temporaryFolder();
      const before = new Journal(folder);
      appendAll(before, range(0, 20));
      const { cursor } = await readAll(before);
      const [file] = filesOf(folder);
      const bytes = readFileSync(file);
      const at = position % bytes.length;
      const damaged = Buffer.concat([bytes.subarray(0, at), inserted, bytes.subarray(at + cutBytes)]);
      writeFileSync(file, damaged);

      const after = new Journal(folder);
      after.append({ id: 20 });
      const lines = String(bytes).split("\n");
      const whole = range(0, 20).filter((id) => String(damaged).split(/\r?\n/).includes(lines[id]));
      expect((await readAll(after)).ids).toEqual([...whole, 20]);
      expect((await readAll(after, cursor)).ids).toEqual([20]);
    }),
    { seed: 1, numRuns: 300 },
  );
});
