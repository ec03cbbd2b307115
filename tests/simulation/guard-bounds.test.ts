import fc from "fast-check";
import { expect, test } from "vitest";
import { guardedWorld } from "./guarded-world";

const HOUR = 3_600_000;
const DEAREST = 40;
const STALE_FACTOR = 10;
const upTo = (max) => fc.integer({ min: 1, max });
const sum = (items, of) => items.reduce((total, item) => total + of(item), 0);

const asking = fc.record({
  kind: fc.constantFrom("listed", "listed", "limited", "open"),
  isJob: fc.constantFrom(false, false, true),
  price: upTo(DEAREST),
  share: fc.constantFrom(0.1, 0.5, 1),
  latencyMs: fc.oneof(upTo(3_000), upTo(40_000)),
  script: fc.constantFrom("a", "b"),
  fate: fc.constantFrom("succeeds", "succeeds", "succeeds", "fails", "is lost", "names no cost"),
});
const step = fc.oneof(
  { weight: 6, arbitrary: fc.record({ calls: fc.array(asking, { maxLength: 10 }) }) },
  { weight: 4, arbitrary: fc.record({ passMs: upTo(15_000) }) },
  { weight: 3, arbitrary: fc.record({ polled: fc.nat(), how: fc.constantFrom("goes on", "ends", "is cancelled") }) },
  fc.constant({ passMs: HOUR }),
  fc.constant({ priceFactor: STALE_FACTOR }),
  fc.constant({ isKilled: true }),
);

/** The most that the guard can have counted for a call, whatever it has learned. */
const mostCounted = ({ kind, bound }) => (kind === "listed" ? bound * STALE_FACTOR : (bound ?? 100));

function judge(world, cap, outcomes) {
  const { billed, sent } = world.books;
  const beyondBounds = sum(sent, ({ credits, bound = 0 }) => Math.max(0, credits - bound));
  expect(billed, "Only calls with no true bound pass a cap").toBeLessThanOrEqual(cap + beyondBounds);

  const waiting = outcomes.filter(({ waitedMs }) => waitedMs === undefined);
  const inFlight = sent.filter(({ isInFlight }) => isInFlight);
  if (inFlight.length === 0) expect(waiting, "No call waits for a job").toEqual([]);
  expect(outcomes.filter(({ waitedMs }) => waitedMs > 21_000)).toEqual([]);

  const hasAmpleRoom = cap >= sum(sent, mostCounted) + DEAREST * STALE_FACTOR;
  if (!hasAmpleRoom) return;
  expect(outcomes.filter(({ refusal }) => refusal)).toEqual([]);
  const awaitsFirstReply = ({ kind, endpoint }) =>
    kind === "open" &&
    inFlight.some((each) => each.endpoint === endpoint) &&
    !sent.some((each) => each.endpoint === endpoint && each.isAnswered);
  expect(waiting.filter((each) => !awaitsFirstReply(each))).toEqual([]);
}

test("at every step spend is within the stated bound, and a cap with ample room is not felt", () => {
  const caps = fc.oneof(upTo(600), fc.constant(1_000_000));
  const property = fc.property(caps, fc.array(step, { maxLength: 30, size: "max" }), (cap, steps) => {
    const world = guardedWorld({ cap, isPacing: false });
    let outcomes = [];
    for (const { calls = [], passMs = 0, polled, how, priceFactor = world.books.priceFactor, isKilled } of steps) {
      world.books.priceFactor = priceFactor;
      outcomes.push(...calls.map(world.ask));
      const jobs = world.books.sent.filter(({ isJob, isAnswered, hasEnded }) => isJob && isAnswered && !hasEnded);
      if (how && jobs.length > 0) world.poll(jobs[polled % jobs.length], how);
      if (isKilled) {
        world.restart();
        outcomes = [];
      }
      world.pass(passMs);
      judge(world, cap, outcomes);
    }
    world.pass(2 * HOUR);
    expect(world.caps()).toMatchObject([{ held: 0 }]);
  });
  fc.assert(property, { seed: 21, numRuns: Number(process.env.LIVES ?? 200) });
});

test.each(["listed", "open"])("once %s calls are known to cost 10, at most one passes the cap", (kind) => {
  const property = fc.property(upTo(300), fc.array(upTo(5_000), { maxLength: 80, size: "max" }), (cap, latencies) => {
    const world = guardedWorld({ cap, isPacing: false });
    world.books.priceFactor = 10;
    const price = kind === "listed" ? 1 : 10;
    world.ask({ kind, price });
    world.pass(100);
    for (const latencyMs of latencies) world.ask({ kind, price, latencyMs });
    world.pass(30_000);
    expect(world.books.billed).toBe(Math.min(10 * (latencies.length + 1), 10 * Math.ceil(cap / 10)));
  });
  fc.assert(property, { seed: 22 });
});

test("calls behind a first one that takes over 20 s go if the cap has room for the unknown, and are refused if not", () => {
  const refusals = [100_000, 20].map((cap) => {
    const world = guardedWorld({ cap, isPacing: false });
    const outcomes = Array.from({ length: 30 }, () => world.ask({ kind: "open", price: 7, latencyMs: 25_000 }));
    world.pass(21_000);
    return outcomes.filter(({ refusal }) => refusal).length;
  });
  expect(refusals).toEqual([0, 29]);
});

test("a job that runs past midnight holds its room in the new day, and each day has what was seen in it", () => {
  const world = guardedWorld({ cap: 1_000, isPacing: false });
  world.settings.caps.push({ provider: "serpex", per: "day", credits: 100 });
  world.pass(15 * HOUR - 600_000);
  world.ask({ kind: "limited", isJob: true, price: 80, share: 0.5 });
  world.pass(1_000);
  const [job] = world.books.sent;
  world.poll(job, "goes on");
  world.pass(1_200_000);
  expect(world.caps()).toMatchObject([
    { spent: 1, held: 79 },
    { spent: 0, held: 79, room: 21 },
  ]);
  world.restart();
  world.poll(job, "ends");
  expect(world.caps()).toMatchObject([
    { spent: 40, held: 0 },
    { spent: 39, held: 0 },
  ]);
});
