import { expect, test } from "vitest";
import { quietAt, readingDueAt } from "../../src/core/ledger/reading-schedule";
import { MINUTE_MS } from "../../src/core/time";
import { Books, SERPEX, START, WEBSCRAPE } from "./support/books";

test.each([
  [0, 5, 5],
  [1, 5, 10],
  [3, 5, 40],
  [2_000, 5, 60],
  [4, 120, 120],
])("after %i failures, a key read every %i minutes waits %i", (failures, everyMinutes, waitMinutes) => {
  const tracking = { active: true, triedAt: START, failures };
  expect(readingDueAt(tracking, everyMinutes, START)).toBe(START + waitMinutes * MINUTE_MS);
});

test("after the clock steps back, a reading does not wait for it to catch up", () => {
  const now = START - 60 * MINUTE_MS;
  expect(readingDueAt({ active: true, triedAt: START, failures: 0 }, 5, now)).toBe(now);
});

const waitMsOf = (books, request, wantedAt = books.now) =>
  books.change(request, (ledger, account) => quietAt(ledger, account, wantedAt, books.now) - books.now);

test("only a reading that takes a rate slot waits, until 2 s after the last call began", async () => {
  const books = await Books.open();
  await books.spend(WEBSCRAPE, 1, 9);
  await books.send(SERPEX);
  expect([await waitMsOf(books, WEBSCRAPE), await waitMsOf(books, SERPEX)]).toEqual([0, 2_000]);
});

test("it waits out a throttle, for at most 5 minutes", async () => {
  const books = await Books.open();
  await books.call(SERPEX, { status: 429, json: { error: "Slow down", limit: 5, retryAfterMs: 2 * MINUTE_MS } });
  expect(await waitMsOf(books, SERPEX)).toBe(2 * MINUTE_MS);
  expect(await waitMsOf(books, SERPEX, books.now - 4 * MINUTE_MS)).toBe(MINUTE_MS);
});
