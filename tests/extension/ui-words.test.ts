import { expect, test } from "vitest";
import { iconOf, isOutOfCredits } from "../../src/core/figures/accounts";
import { describeRetry, describeSource, formatAge } from "../../src/core/words/account";
import { formatCents } from "../../src/core/words/units";
import { gaugeShare } from "../../src/extension/ui/shared/small-charts";

const NOON = "2027-01-01T12:00:00.000Z";
const after = (seconds) => Date.parse(NOON) + seconds * 1_000;

test("a gauge is empty or full only when it is", () => {
  expect([0, 1, 750, 1_499, 1_500, 2_000].map((left) => gaugeShare(left, 1_500))).toEqual([0, 0.02, 0.5, 0.98, 1, 1]);
});

test("no age or wait is negative when the clock steps back or sleeps", () => {
  expect(formatAge(NOON, after(-3_600))).toBe("just now");
  expect(describeRetry({ retryAt: NOON }, after(3_600))).toBe("You can retry now");
  expect(describeRetry({ retryAt: NOON }, after(-0.2))).toBe("Retry in 1 s");
});

test("a balance names its source and age", () => {
  expect(describeSource({ source: "reported", asOf: NOON }, after(150))).toBe("Reported 2 min ago");
  expect(describeSource({ source: "typed", asOf: NOON }, after(3 * 86_400))).toBe("Typed 3 days ago");
  expect(describeSource({ source: "estimated", asOf: NOON }, after(7_200))).toBe("2 h ago");
});

test.each([
  ["blocked", true],
  ["warning", false],
])("after a refusal for credits that leaves the account %s, words replace the balance: %s", (level, replaced) => {
  const status = { level, kind: "incident", incidentId: "i" };
  expect(isOutOfCredits({ status, incidents: [{ id: "i", cause: "out-of-credits" }] })).toBe(replaced);
});

test.each([
  [{}, "ok"],
  [{ forecast: null }, "info"],
  [{ forecast: { assumesAllSeen: true } }, "info"],
  [{ forecast: { sureUntil: NOON } }, "info"],
  [{ status: { level: "ok", kind: "idle" } }, "info"],
])("a tick is only for what is known to be fine: %j gets %s", (change, icon) => {
  const fine = { status: { level: "ok", kind: "ok" }, forecast: {} };
  expect(iconOf({ ...fine, ...change })).toBe(icon);
});

test("a cost of less than a cent is not shown as nothing", () => {
  expect([0, 0.0008, 0.0049, 0.005, 0.12].map(formatCents)).toEqual(["$0.00", "$0.0008", "$0.005", "$0.01", "$0.12"]);
});
