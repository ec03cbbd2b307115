import { expect, test } from "vitest";
import { MINUTE_MS } from "../../src/core/utilities/time";
import { quietAt, readingDueAt } from "../../src/extension/background/reading-schedule";
import { Host, providerById, SERPEX, START } from "../core/support/host";

test.each([
  [0, 5, 5],
  [1, 5, 10],
  [3, 5, 40],
  [2_000, 5, 60],
  [4, 120, 120],
])("after %i failures, a key read every %i minutes waits %i", (failures, everyMinutes, waitMinutes) => {
  const tracking = { triedAt: START, failures };
  expect(readingDueAt(tracking, everyMinutes, START)).toBe(START + waitMinutes * MINUTE_MS);
});

test("after the clock steps back, a reading does not wait for it to catch up", () => {
  const now = START - 60 * MINUTE_MS;
  expect(readingDueAt({ triedAt: START, failures: 0 }, 5, now)).toBe(now);
});

const waitMsOf = async (host, request, wantedAt = host.now) =>
  quietAt(await host.report(request), wantedAt, host.now) - host.now;

test("a reading that takes a rate slot waits until 2 s after the last call began", async () => {
  const host = await Host.open();
  await host.begin(SERPEX);
  expect(await waitMsOf(host, SERPEX)).toBe(2_000);
  expect(["webscrape", "serpex"].map((id) => !!providerById(id).usage.takesSlot)).toEqual([false, true]);
});

test("it waits out a throttle, for at most 5 minutes", async () => {
  const host = await Host.open();
  await host.call(SERPEX, { status: 429, json: { error: "Slow down", limit: 5, retryAfterMs: 2 * MINUTE_MS } });
  expect(await waitMsOf(host, SERPEX)).toBe(2 * MINUTE_MS);
  expect(await waitMsOf(host, SERPEX, host.now - 4 * MINUTE_MS)).toBe(MINUTE_MS);
});
