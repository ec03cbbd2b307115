import fc from "fast-check";
import { expect, test } from "vitest";
import { define } from "../../src/core/providers/define";
import { firecrawl } from "../../src/core/providers/firecrawl";
import { guardedWorld } from "./guarded-world";

const upTo = (max) => fc.integer({ min: 1, max });
const asking = fc.record({
  price: upTo(6),
  slots: upTo(4),
  latencyMs: upTo(3_000),
  script: fc.constantFrom("a", "b", "c"),
  fate: fc.constantFrom("succeeds", "succeeds", "fails", "is lost"),
});
const step = fc.oneof(
  { weight: 6, arbitrary: fc.record({ calls: fc.array(asking, { maxLength: 12 }) }) },
  { weight: 4, arbitrary: fc.record({ passMs: upTo(2_000) }) },
  fc.record({ leaves: fc.nat() }),
  fc.record({ clockStepMs: fc.integer({ min: -600_000, max: 600_000 }) }),
  fc.constant({ isKilled: true }),
);

test("at every step the bill is within the cap, and only calls in flight hold anything", () => {
  const steps = fc.array(step, { maxLength: 40, size: "max" });
  const property = fc.property(upTo(300), fc.boolean(), steps, (cap, isPacing, steps) => {
    const world = guardedWorld({ cap, limit: 10, isPacing });
    let outcomes = [];
    for (const { calls = [], passMs = 0, leaves, clockStepMs = 0, isKilled } of steps) {
      outcomes.push(...calls.map(world.ask));
      if (leaves !== undefined) outcomes.splice(leaves % outcomes.length, 1)[0]?.takeBack();
      world.time.wallOffset += clockStepMs;
      if (isKilled) {
        world.restart();
        outcomes = [];
      }
      world.pass(passMs);
      expect(world.books.billed).toBeLessThanOrEqual(cap);
      expect(world.books.sent.filter(({ isInFlight }) => isInFlight).map(({ id }) => id)).toEqual(
        expect.arrayContaining(world.holds()),
      );
    }
    world.pass(70_000);
    expect(world.books.billed).toBeLessThanOrEqual(cap);
    expect([world.holds(), outcomes.filter(({ waitedMs }) => waitedMs === undefined)]).toEqual([[], []]);
  });
  fc.assert(property, { seed: 12, numRuns: Number(process.env.LIVES ?? 100) });
});

const queue = (world, count, call?) => Array.from({ length: count }, () => world.ask(call));

test("the pace reaches 95% of the limit with no throttle, and finds a raised one", () => {
  const world = guardedWorld({ limit: 25 });
  queue(world, 1_900);
  world.pass(20_000);
  const before = world.books.billed;
  expect(before).toBeGreaterThanOrEqual(0.95 * 25 * 20);
  world.books.limit = 50;
  world.pass(20_000);
  expect(world.books.billed - before).toBeGreaterThanOrEqual(0.95 * 50 * 19);
  expect(world.books.throttled).toBe(0);
});

test("one script's call does not wait for another's thousand", () => {
  const world = guardedWorld({ limit: 25 });
  queue(world, 1_000);
  world.pass(500);
  const single = world.ask({ script: "other" });
  world.pass(1_100);
  expect([single.refusal, single.waitedMs < 1_100]).toEqual([undefined, true]);
});

test("no call waits over a minute, and no more than 2,000 wait", () => {
  const world = guardedWorld({ limit: 5 });
  const outcomes = queue(world, 2_002);
  expect(outcomes.filter(({ refusal }) => refusal)).toMatchObject([{ refusal: { reason: "pace" }, waitedMs: 0 }]);
  world.pass(61_100);
  expect(outcomes.filter(({ waitedMs }) => !(waitedMs <= 61_100))).toEqual([]);
});

test.each([
  ["the clock steps back", (time) => (time.wallOffset -= 3_600_000)],
  ["the computer sleeps", (time) => (time.wallOffset += 3_600_000)],
  ["timers come late", (time) => (time.steady += 20_000)],
])("no stall and no burst when %s", (_, jump) => {
  const world = guardedWorld({ limit: 25 });
  queue(world, 200);
  world.pass(2_500);
  jump(world.time);
  world.pass(7_000);
  expect(world.books).toMatchObject({ billed: 200, throttled: 0 });
});

test("calls behind a burst that filled a minute's limit wait it out, and are not refused", () => {
  const world = guardedWorld({ limit: 60, windowMs: 60_000 });
  queue(world, 60);
  world.pass(100);
  queue(world, 40);
  world.pass(62_000);
  expect(world.books).toMatchObject({ billed: 100, throttled: 0 });
});

test("a limit whose window is not named is kept to by what each reply says is left", () => {
  const world = guardedWorld({ limit: 20, windowMs: 5_000, namesWindow: false });
  queue(world, 150);
  world.pass(55_000);
  expect(world.books).toMatchObject({ billed: 150, throttled: 0 });
});

test("each endpoint's limit is learned from one refusal, and holds up no other endpoint", () => {
  const world = guardedWorld({ provider: define(firecrawl, "preset"), windowMs: 60_000 });
  world.books.limits = { "POST /crawl": 1, "POST /scrape": 10 };
  queue(world, 2, { endpoint: "POST /crawl" });
  world.pass(200);
  const scrape = world.ask({ endpoint: "POST /scrape" });
  expect([world.books.throttled, scrape.waitedMs]).toEqual([1, 0]);
  for (let calls = 0; calls < 60; calls++) {
    const outcome = world.ask({ endpoint: "POST /scrape" });
    do world.pass(100);
    while (outcome.waitedMs === undefined);
  }
  expect(world.books).toMatchObject({ throttled: 2, billed: 61 });
});
