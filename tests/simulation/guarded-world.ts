import { ACME_DEFINITION } from "../../sandbox/simulators/acme";
import { RateWindow } from "../../sandbox/simulators/rate-window";
import { define } from "../../src/providers/define";
import { serpex } from "../../src/providers/serpex";
import { Caps } from "../../src/relay/guard/caps";
import { Guard } from "../../src/relay/guard/guard";
import { Tally } from "../../src/relay/guard/tally";

const acme = define(ACME_DEFINITION, "defined");

/** Begun again every few lines, as the real file is after many. */
export function memoryFile() {
  let lines = [];
  const write = (change, state) => {
    lines = structuredClone(lines.length > 40 ? state() : [...lines, change]);
  };
  return { read: () => lines, write };
}

/** A guard in made-up time, before a provider with an exact window and its own books. */
export function guardedWorld({
  cap = undefined,
  limit = Number.POSITIVE_INFINITY,
  windowMs = 1_000,
  isPacing = true,
  namesWindow = true,
}) {
  const books = { billed: 0, throttled: 0, limit };
  const time = { steady: 0, wallOffset: new Date(2027, 0, 5, 9).getTime() };
  const now = () => time.steady + time.wallOffset;
  const window = new RateWindow(windowMs);
  const settings = { caps: cap === undefined ? [] : [{ provider: "serpex", per: "month", credits: cap }], budgets: {} };
  const file = memoryFile();
  let [replies, wakeAt, asked] = [[], Number.POSITIVE_INFINITY, 0];
  let [guard, tally] = [];

  /** Also stands for a kill: only the file is left. */
  function restart() {
    replies = [];
    tally = new Tally(file, now);
    guard = new Guard(new Caps(tally, () => settings, now), tally, { now, steadyNow: () => time.steady }, (ms) => {
      wakeAt = time.steady + Math.max(1, ms);
    });
    guard.isPacing = isPacing;
  }

  function send(call, { latencyMs, fate }) {
    const { waitMs, remaining } = window.take(call.slots, books.limit, time.steady);
    const credits = waitMs > 0 || fate === "fails" ? 0 : call.listPrice;
    books.billed += credits;
    books.throttled += Number(waitMs > 0);
    const rateLimit = {
      limit: books.limit,
      ...(namesWindow ? { windowMs } : { remaining, resetAt: now() + windowMs }),
    };
    const answered = { status: credits ? 200 : 500, rateLimit, endedAt: now() };
    const throttled = { status: 429, refusal: { cause: "rate", limit: books.limit } };
    const ending = fate === "is lost" ? {} : { ...(waitMs > 0 ? throttled : answered), credits, costBasis: "reported" };
    replies.push({ at: time.steady + latencyMs, call: { ...call, ...ending } });
    guard.sent(call.id);
  }

  function ask({ price = 1, slots = 1, script = "job", latencyMs = 50, fate = "succeeds" } = {}) {
    const call = {
      ...{ id: `call ${asked++}`, provider: "serpex", keyId: "key", endpoint: "POST /search", site: script },
      ...{ startedAt: now(), listPrice: price, slots, credits: 0, costBasis: "unpriced" },
    };
    const outcome = {};
    outcome.takeBack = guard.ask({
      ...{ call, provider: namesWindow ? { ...serpex, rateWindowMs: windowMs } : acme, run: undefined },
      answer(refusal, waitedMs) {
        Object.assign(outcome, { refusal, waitedMs });
        if (!refusal) send(call, { latencyMs, fate });
      },
    });
    return outcome;
  }

  function pass(ms) {
    const until = time.steady + ms;
    for (;;) {
      replies.sort((a, b) => a.at - b.at);
      const next = Math.min(wakeAt, replies[0]?.at ?? wakeAt);
      if (next > until) break;
      time.steady = Math.max(time.steady, next);
      if (next === replies[0]?.at) guard.settle({ call: replies.shift().call });
      else {
        wakeAt = Number.POSITIVE_INFINITY;
        guard.advance();
      }
    }
    time.steady = until;
  }

  restart();
  const holds = () => tally.holds().map(({ id }) => id);
  return { books, time, ask, pass, restart, holds, inFlight: () => replies.map(({ call }) => call.id) };
}
