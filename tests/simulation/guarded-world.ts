import { ACME_DEFINITION } from "../../sandbox/simulators/acme";
import { RateWindow } from "../../sandbox/simulators/rate-window";
import { Caps } from "../../src/command/relay/guard/caps";
import { Guard } from "../../src/command/relay/guard/guard";
import { Tally } from "../../src/command/relay/guard/tally";
import { define } from "../../src/core/providers/define";
import { serpex } from "../../src/core/providers/serpex";

const acme = define(ACME_DEFINITION, "defined");

/** Begun again every few lines, as the real file is after many. */
export function memoryFile() {
  let lines = [];
  const write = (change, state) => {
    lines = structuredClone(lines.length > 40 ? state() : [...lines, change]);
  };
  return { read: () => lines, write };
}

const JOB = { kind: "job", ids: [] };

/**
 * A guard in made-up time, before a provider with an exact window and its own books. Its calls are of these kinds:
 * `listed` costs its price times `books.priceFactor`, `limited` at most its price, and `open` has no bound. A job is
 * billed in full as it starts, and its polls tell of that step by step.
 */
export function guardedWorld({
  cap = undefined,
  limit = Number.POSITIVE_INFINITY,
  windowMs = 1_000,
  isPacing = true,
  namesWindow = true,
  provider = undefined,
}) {
  const books = { billed: 0, throttled: 0, limit, priceFactor: 1, sent: [] };
  const time = { steady: 0, wallOffset: new Date(2027, 0, 5, 9).getTime() };
  const now = () => time.steady + time.wallOffset;
  const windows = new Map();
  const settings = { caps: cap === undefined ? [] : [{ provider: "serpex", per: "month", credits: cap }], budgets: {} };
  const file = memoryFile();
  let [replies, wakeAt, asked] = [[], Number.POSITIVE_INFINITY, 0];
  let [guard, tally] = [];

  /** Also stands for a kill: only the file is left. */
  function restart() {
    for (const { sent } of replies) sent.isInFlight = false;
    replies = [];
    tally = new Tally(file, now);
    guard = new Guard(new Caps(tally, () => settings, now), tally, { now, steadyNow: () => time.steady }, (ms) => {
      wakeAt = time.steady + Math.max(1, ms);
    });
    guard.isPacing = isPacing;
  }

  function rateAnswer({ endpoint, slots }) {
    const name = provider?.rateOfEndpointIn ? endpoint : "";
    windows.set(name, windows.get(name) ?? new RateWindow(windowMs));
    const allowed = books.limits?.[endpoint] ?? books.limit;
    const { waitMs, remaining } = windows.get(name).take(slots, allowed, time.steady);
    const refusal = {
      cause: "rate",
      ...(provider ? { message: `Consumed (req/min): ${allowed + 1}, Remaining` } : { limit: allowed }),
    };
    if (waitMs > 0) return { status: 429, refusal, endedAt: now(), retryAt: provider && now() + waitMs };
    const rateLimit = { limit: allowed, ...(namesWindow ? { windowMs } : { remaining, resetAt: now() + windowMs }) };
    return { status: 200, endedAt: now(), rateLimit: provider ? undefined : rateLimit };
  }

  function send(call, { kind, price, share, latencyMs, fate, isJob }) {
    const answer = rateAnswer(call);
    const isBilled = answer.status === 200 && fate !== "fails";
    const cost = { listed: price * books.priceFactor, limited: Math.ceil(price * share), open: price }[kind];
    const credits = isBilled ? cost : 0;
    books.billed += credits;
    books.throttled += Number(answer.status === 429);
    const bound = kind === "open" ? undefined : price;
    const sent = {
      id: call.id,
      endpoint: call.endpoint,
      kind,
      bound,
      credits,
      isJob: isJob && isBilled,
      isInFlight: true,
      told: 0,
    };
    books.sent.push(sent);

    const reported = { credits, costBasis: "reported" };
    const started = { body: "read", job: { ...call.job, ids: [call.id], pending: true } };
    const failed = { status: answer.status === 429 ? 429 : 500, costBasis: "failed" };
    const outcome = !isBilled ? failed : isJob ? started : fate === "names no cost" ? {} : reported;
    const ended = fate === "is lost" ? call : { ...call, ...answer, ...outcome };
    replies.push({ at: time.steady + latencyMs, guardable: { call: ended }, sent });
    guard.sent(call.id);
  }

  function ask(given = {}) {
    const how = {
      kind: "listed",
      price: 1,
      share: 1,
      slots: 1,
      script: "job",
      latencyMs: 50,
      fate: "succeeds",
      ...given,
    };
    const { kind, price, isJob, slots, script, endpoint = `POST /${kind}${isJob ? "-job" : ""}` } = how;
    const call = {
      id: `call ${asked++}`,
      provider: "serpex",
      keyId: "key",
      keyHint: "8f3a",
      endpoint,
      site: script,
      startedAt: now(),
      slots,
      listPrice: kind === "listed" ? price : undefined,
      credits: 0,
      costBasis: "unpriced",
      job: isJob ? { ...JOB, role: "start" } : undefined,
      limitedTo: kind === "limited" ? price : undefined,
    };
    const outcome = { ...how, endpoint };
    outcome.takeBack = guard.ask({
      call,
      run: undefined,
      provider: provider ?? (namesWindow ? { ...serpex, rateWindowMs: windowMs } : acme),
      answer(refusal, waitedMs) {
        Object.assign(outcome, { refusal, waitedMs });
        if (!refusal) send(call, how);
      },
    });
    return outcome;
  }

  /** `how` is `goes on`, `ends` or `is cancelled`, which names no cost. */
  function poll(job, how) {
    job.told = how === "ends" ? job.credits : Math.min(job.credits, job.told + 1);
    const told = { ids: [job.id], credits: how === "is cancelled" ? undefined : job.told, pending: how === "goes on" };
    const call = {
      id: `poll ${asked++}`,
      provider: "serpex",
      keyId: "key",
      keyHint: "8f3a",
      endpoint: "GET /job",
      listPrice: "free",
      status: 200,
      body: "read",
    };
    job.hasEnded ||= how !== "goes on";
    guard.settle({ call: { ...call, startedAt: now(), endedAt: now(), job: { ...JOB, role: "follow", ...told } } });
  }

  function pass(ms) {
    const until = time.steady + ms;
    for (;;) {
      replies.sort((a, b) => a.at - b.at);
      const next = Math.min(wakeAt, replies[0]?.at ?? wakeAt);
      if (next > until) break;
      time.steady = Math.max(time.steady, next);
      if (next === replies[0]?.at) {
        const { guardable, sent } = replies.shift();
        Object.assign(sent, { isInFlight: false, isAnswered: guardable.call.status === 200 });
        guard.settle(guardable);
      } else {
        wakeAt = Number.POSITIVE_INFINITY;
        guard.advance();
      }
    }
    time.steady = until;
  }

  restart();
  const holds = () => tally.holds().map(({ id }) => id);
  return { books, time, settings, ask, poll, pass, restart, holds, caps: () => guard.caps.list() };
}
