import fc from "fast-check";
import { expect, test } from "vitest";
import { MINUTE_MS, SECOND_MS } from "../../src/core/utilities/time";
import { bodied, Host, headed, paid, SERPEX, START, sent, WEBSCRAPE } from "./support/host";

const OPENING_BALANCE = 10_000;
/** Shortly before a midnight in UTC, so that stored days are crossed too. */
const FIRST_AT = START + 225 * MINUTE_MS;
/** Set SEED and RUNS for a deeper search. */
const RUNS = { seed: Number(process.env.SEED ?? 20_270_101), numRuns: Number(process.env.RUNS ?? 150) };

const upTo = (max) => fc.integer({ min: 1, max });
const waitMs = fc.oneof({ weight: 6, arbitrary: upTo(300) }, upTo(20 * SECOND_MS), upTo(20 * MINUTE_MS));
const legMs = fc.oneof({ weight: 4, arbitrary: upTo(500) }, upTo(30 * SECOND_MS));
const step = (kind, fields = {}) => fc.record({ kind: fc.constant(kind), afterMs: waitMs, ...fields });

const trip = { thereMs: legMs, backMs: legMs };
const call = step("call", {
  ...trip,
  stealth: fc.boolean(),
  /** From the charge to the taking of the balance that the reply carries. */
  workMs: legMs,
  by: fc.constantFrom("page", "page", "worker", "relay"),
  lateMs: waitMs,
});
const ours = [{ weight: 6, arbitrary: call }, step("reading", trip), step("report"), step("report"), step("restart")];
const elsewhere = step("elsewhere", { credits: upTo(60) });
const topUp = step("top-up", { credits: fc.oneof(upTo(20), upTo(5_000)) });

const worlds = (...steps) =>
  fc.record({
    request: fc.constantFrom(WEBSCRAPE, SERPEX),
    lagMs: fc.nat(MINUTE_MS),
    isOpeningRead: fc.boolean(),
    steps: fc.array(fc.oneof(...steps), { maxLength: 40, size: "max" }),
  });

/** Plays the steps against a provider that keeps true books, then takes a fresh reading. */
async function play({ request, lagMs, isOpeningRead, steps }) {
  const host = await Host.open();
  await host.read(request, isOpeningRead ? OPENING_BALANCE : undefined);
  const changes = [];
  const truth = { call: 0, elsewhere: 0, "top-up": 0 };
  const balanceAt = (at) => changes.reduce((sum, each) => sum + (each.at <= at ? each.by : 0), OPENING_BALANCE);
  const events = [];
  const on = (at, act) => events.push({ at, act });
  let recorded = 0;

  function change(kind, at, credits) {
    truth[kind] += credits;
    changes.push({ at, by: kind === "top-up" ? credits : -credits });
  }

  function planCall(at, { thereMs, workMs, backMs, stealth, by, lateMs }) {
    const credits = stealth ? 3 : 1;
    const begun = sent({ ...request, options: { stealth, include_content: stealth } }, at);
    const endedAt = at + thereMs + workMs + backMs;
    const reply = () => paid(request, credits, balanceAt(at + thereMs + workMs));
    change("call", at + thereMs, credits);
    on(by === "relay" ? endedAt + lateMs : endedAt, () => (recorded += credits));
    if (by === "relay") {
      const whole = () => ({ ...bodied(headed(begun, {}, endedAt), reply()), journal: "journal" });
      return on(endedAt + lateMs, () => host.record(whole()));
    }
    on(at, () => host.record(begun));
    on(endedAt, () => host.update(begun, (before) => headed(before, {}, endedAt)));
    if (by === "page") on(endedAt + lateMs, () => host.update(begun, (before) => bodied(before, reply())));
  }

  function planReading(from, { thereMs, backMs }) {
    const to = from + thereMs + backMs;
    const facts = () => ({ balance: balanceAt(from + thereMs - (request === SERPEX ? lagMs : 0)) });
    on(to, () => host.usage(request, facts(), { from, to }));
  }

  async function check() {
    const { spent, remaining, dailySpend } = await host.report(request);
    expect(spent.reported + spent.estimated).toBe(recorded);
    expect(dailySpend.reduce((sum, credits) => sum + credits, 0)).toBe(recorded + spent.elsewhere);
    expect(Math.min(...Object.values(spent), remaining?.credits ?? 0)).toBeGreaterThanOrEqual(0);
  }

  let at = FIRST_AT;
  for (const each of steps) {
    at += each.afterMs;
    if (each.kind === "call") planCall(at, each);
    else if (each.kind === "reading") planReading(at, each);
    else if (each.kind === "report") on(at, check);
    else if (each.kind === "restart") on(at, () => host.restart());
    else change(each.kind, at, each.credits);
  }
  planReading(Math.max(at, ...events.map((event) => event.at)) + 2 * MINUTE_MS, { thereMs: 1, backMs: 1 });
  for (const event of events.sort((a, b) => a.at - b.at)) {
    host.now = event.at;
    await event.act();
  }

  const { spent, remaining } = await host.report(request);
  expect(spent.reported + spent.estimated).toBe(truth.call);
  expect(remaining).toMatchObject({ credits: balanceAt(host.now), source: "reported" });
  const toppedUp = (await host.topUps()).reduce((sum, credits) => sum + credits, 0);
  return { truth, elsewhere: spent.elsewhere, toppedUp };
}

const holds = (arbitrary, check) =>
  fc.assert(
    fc.asyncProperty(arbitrary, async (world) => void check(await play(world), world)),
    RUNS,
  );

test("calls alone, however late or out of order, make no spend elsewhere and no top-up", () =>
  holds(worlds(...ours), (found) => expect(found).toMatchObject({ elsewhere: 0, toppedUp: 0 })));

test("spend elsewhere is found to the credit, and makes no top-up", () =>
  holds(worlds(...ours, elsewhere), ({ truth, elsewhere, toppedUp }, { isOpeningRead }) => {
    expect(toppedUp).toBe(0);
    if (isOpeningRead) expect(elsewhere).toBe(truth.elsewhere);
    else expect(elsewhere).toBeLessThanOrEqual(truth.elsewhere);
  }));

test("top-ups make no spend elsewhere, and are never overstated", () =>
  holds(worlds(...ours, topUp), ({ truth, elsewhere, toppedUp }) => {
    expect(elsewhere).toBe(0);
    expect(toppedUp).toBeLessThanOrEqual(truth["top-up"]);
  }));

test("in any mix, nothing is counted twice", () =>
  holds(worlds(...ours, elsewhere, topUp), ({ truth, elsewhere, toppedUp }) => {
    expect(elsewhere).toBeLessThanOrEqual(truth.elsewhere);
    expect(toppedUp).toBeLessThanOrEqual(truth["top-up"]);
  }));
