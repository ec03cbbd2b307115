import { describe, expect, test } from "vitest";
import { judge } from "./judge";
import { live, stepsOf } from "./play-lives";

const HOUR = 3_600_000;
const [SCOUT, WEBSCRAPE, FIRECRAWL] = ["sk_life_sa1", "wsg_live_wa1", "fc-life_fa1"];
const BY_SCRIPT = { kind: "calls", key: SCOUT, by: "script", count: 4, size: 0 };

/** Seeded lives meet these too, but the first few need not. */
test.each(
  Object.entries({
    "a routine that would outlast its credits but for their renewal": [
      { kind: "wait for", edge: "renewal", lateMs: HOUR },
      { kind: "routine", key: FIRECRAWL, days: 12, credits: 60, isSeen: true, daysOff: 0 },
    ],
    "a routine, and days off": [
      { kind: "routine", key: FIRECRAWL, days: 12, credits: 600, isSeen: true, daysOff: 0 },
    ].concat({ kind: "routine", key: FIRECRAWL, days: 8, credits: 200, isSeen: true, daysOff: 4 }),
    "jobs across midnight and a month's end": [
      { kind: "job", key: FIRECRAWL, by: "page", polls: 3, across: "midnight" },
      { kind: "calls", key: SCOUT, by: "page", count: 1, size: 0 },
      { kind: "plan", key: SCOUT, plan: "builder" },
      { kind: "job", key: SCOUT, by: "page", polls: 3, across: "month's end" },
      { kind: "calls", key: SCOUT, by: "page", count: 1, size: 0 },
    ],
    "a job that fills the next month's cap": [
      { kind: "guard", key: FIRECRAWL, per: "month", credits: 9, isPacing: false },
      { kind: "job", key: FIRECRAWL, by: "script", polls: 2, across: "month's end" },
      { ...BY_SCRIPT, key: FIRECRAWL },
    ],
    "a page's calls in flight at a budget, and scripts after it": [
      { kind: "budget", key: SCOUT, credits: 3, ofPages: 10, isNextDay: false },
      { kind: "budget", key: SCOUT, credits: 6, ofPages: 2, isNextDay: false },
    ],
    "scripts on the day after a page has spent a budget": [
      { kind: "budget", key: SCOUT, credits: 4, ofPages: 10, isNextDay: true },
    ],
    "two alike balances that are drained evenly, until one runs low": [
      { kind: "drain evenly", key: WEBSCRAPE, credits: 40, count: 3 },
      { kind: "drain", key: WEBSCRAPE, leaving: 4 },
      { kind: "calls", key: WEBSCRAPE, by: "page", count: 1, size: 0 },
      { kind: "answer", key: WEBSCRAPE },
    ],
    "a monthly cap on either side of the local month's end": [
      { kind: "guard", key: SCOUT, per: "month", credits: 5, isPacing: false },
      BY_SCRIPT,
      { kind: "wait for", edge: "month's end", lateMs: -HOUR },
      BY_SCRIPT,
      { kind: "wait for", edge: "month's end", lateMs: HOUR },
      BY_SCRIPT,
    ],
  }),
)("%s", async (_, steps) => {
  const failure = await live(steps.map((step) => ({ afterMs: 1_000, ...step })));
  expect(failure?.error).toBeUndefined();
});

describe("the judge fails an engine that", () => {
  const LIES = {
    "marks all spend as estimated": ({ spent }) => ({ spent: { ...spent, reported: 0, estimated: spent.reported } }),
    "calls every call unpriced": ({ calls }) => ({ unpricedCalls: calls }),
    "never knows a balance": () => ({ remaining: null }),
    "counts a credit twice": ({ spent }) => ({ spent: { ...spent, elsewhere: spent.elsewhere + 1 } }),
    "stays blocked": ({ status }) => ({ status: { ...status, level: "blocked" } }),
  };

  test.each(Object.entries(LIES))("%s", async (_, lie) => {
    const lying = (life, seed) => {
      life.honest ??= life.host.reports;
      life.host.reports = async () => (await life.honest()).map((report) => ({ ...report, ...lie(report) }));
      // The comparisons with an honest engine would fail any lie at once, and prove nothing of the rest.
      life.host.rebuiltReports = life.host.reportsInAnotherOrder = life.host.reports;
      return judge(life, seed);
    };
    const failures = await Promise.all([1, 2, 3].map((seed) => live(stepsOf(seed), lying)));
    expect(failures.map((failure) => failure?.error.code)).toContain("ERR_ASSERTION");
  });
});
