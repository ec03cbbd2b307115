import type { AccountReport, Pressure } from "../../figures/figures";
import type { Cause, Provider } from "../../providers/provider";
import { planById } from "../../providers/provider";
import type { Call } from "../../records/call";
import { recentDaysStart } from "../../records/context";
import type { Day } from "../../records/day";
import { type Cap, type Key, type LATEST_LIMITS, planChoicesOf } from "../../records/key";
import { canHaveBalance } from "../../records/key-kinds";
import { SIGN, type Sign, SUCCESS } from "../../records/packed";
import { groupBy, highest, sum } from "../../utilities/lists";
import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS, toIso, utcDayOf } from "../../utilities/time";
import { CLOCK_JITTER_MS } from "../changes/clock";
import type { Account } from "../derive/accounts";
import type { Incident } from "../derive/incidents";
import { signsIn } from "../derive/signs";
import type { Balance } from "./balance";
import { clearsByOf, retryAtOf } from "./incident-report";

/** What was learned of an account's limits and blocks, each held against what has been seen since. */
export interface Seen {
  account: Account;
  provider: Provider;
  balance: Balance;
  days: readonly Day[];
  now: number;
}

/** A call with no reply by then is taken to be lost, whatever became of its end. */
const LONGEST_FLIGHT_MS = 5 * MINUTE_MS;

/** How many signs of one kind there are from an instant on, that are at least this strong. */
function countSigns({ days }: Seen, kind: number, since: number, least = 0): number {
  const counts = ({ at, strength }: Sign) => Number(at >= since && strength >= least);
  return sum(days, (day) => (day.day < utcDayOf(since) ? 0 : sum(signsIn(day).get(kind) ?? [], counts)));
}

const latest = <Word extends { at: number }>(words: (Word | undefined)[]) =>
  words.reduce((last, word) => (word && word.at >= (last?.at ?? 0) ? word : last), undefined);

/** The provider's latest word on something, unless that is too old to go by. */
function latestLimit<Name extends (typeof LATEST_LIMITS)[number]>({ account, now }: Seen, name: Name): Key[Name] {
  const word = canHaveBalance(account)
    ? latest<NonNullable<Key[Name]>>(account.keys.map((key) => key[name] ?? undefined))
    : undefined;
  return word && word.at >= recentDaysStart(now) ? word : undefined;
}

function standingCap(seen: Seen, name: "rateCap" | "concurrencyCap", kind: number): Cap | undefined {
  const cap = latestLimit(seen, name);
  // More calls in the provider's usual window say nothing against a limit on a shorter one.
  if (!cap || (name === "rateCap" && (cap.windowMs ?? 0) < seen.provider.rateWindowMs)) return cap;
  return countSigns(seen, kind, cap.at + 1, Math.floor(cap.limit) + 1) > 0 ? undefined : cap;
}

/** The limits from headers that the pressure has no place for. A count holds only until its reset. */
export function headerLimitsOf(seen: Seen): AccountReport["headerLimits"] {
  const caps = { rate: latestLimit(seen, "rateCap"), quota: latestLimit(seen, "quota") };
  return (["rate", "quota"] as const).flatMap((kind) => {
    const cap = caps[kind];
    if (!cap || cap.windowMs === SECOND_MS || cap.windowMs === MINUTE_MS) return [];
    const { limit, remaining, windowMs = null, at, resetAt = at + (windowMs ?? MINUTE_MS) } = cap;
    const left = resetAt > seen.now ? (remaining ?? null) : null;
    const resetsAt = left !== null && cap.resetAt ? toIso(resetAt) : null;
    return { kind, limit, windowMs, left, resetsAt, asOf: toIso(at) };
  });
}

/** `calls` are the account's latest. The provider's own count wins over them, since it includes calls made elsewhere. */
export function pressureOf(seen: Seen, calls: readonly Call[]): Pressure {
  const { now } = seen;
  const rateCap = standingCap(seen, "rateCap", SIGN.passedInWindow);
  function within(windowMs: number) {
    const ours = sum(calls, ({ startedAt, status, slots }) =>
      status !== 429 && startedAt > now - windowMs && startedAt < now + CLOCK_JITTER_MS ? slots : 0,
    );
    const theirs = highest(calls, ({ rateLimit, endedAt = 0 }) =>
      rateLimit?.windowMs === windowMs && Math.abs(now - endedAt) < SECOND_MS
        ? rateLimit.limit - (rateLimit.remaining ?? rateLimit.limit)
        : 0,
    );
    return { used: Math.max(ours, theirs), cap: rateCap?.windowMs === windowMs ? rateCap.limit : null };
  }
  const inFlight = countSigns(seen, SIGN.inFlight, now - LONGEST_FLIGHT_MS, 1);
  return {
    inFlight: { used: inFlight, cap: standingCap(seen, "concurrencyCap", SIGN.passedAtOnce)?.limit ?? null },
    minute: within(MINUTE_MS),
    second: within(SECOND_MS),
  };
}

export function runsOf(seen: Seen): AccountReport["runs"] {
  const { account } = seen;
  const runs = latestLimit(seen, "runs");
  if (!runs) return null;
  const { at: _, ...terms } = latest(account.keys.map(({ runTerms }) => runTerms)) ?? { at: 0 };
  // A run that began before the last count is in it already.
  const used = runs.used + countSigns(seen, SIGN.runStarted, runs.at + 1);
  return { ...terms, used, limit: runs.limit, left: Math.max(0, runs.limit - used), asOf: toIso(runs.at) };
}

/** Causes that waiting does not cure, worst first, and how long each is shown when nothing says that it is over. */
const LASTING: Partial<Record<Cause, number>> = {
  "out-of-credits": DAY_MS,
  account: 15 * MINUTE_MS,
  "bad-key": 15 * MINUTE_MS,
  "run-quota": HOUR_MS,
};
const WORST_FIRST = [...Object.keys(LASTING), "rate", "concurrency", "throttled", "overloaded"];
const PASSING_MS = MINUTE_MS;
/** Under a steady overload refusals and successes alternate, and the badge must not flicker with them. */
const LINGER_MS = 10_000;

export const isLasting = (cause: Cause) => cause in LASTING;

/** Whether a call begun at or after an instant went through that this cause would have stopped. */
export function hasPassedSince(seen: Seen, cause: Cause, since: number): boolean {
  const hasSeen = (kind: number, least?: number) => countSigns(seen, kind, since, least) > 0;
  switch (cause) {
    case "run-quota":
      return hasSeen(SIGN.runStarted);
    case "no-reply":
      return hasSeen(SIGN.reply);
    case "out-of-credits":
      return hasSeen(SIGN.success, SUCCESS.paid);
    case "bad-key":
      return hasSeen(SIGN.success, SUCCESS.freeEndpoint);
    default:
      return hasSeen(SIGN.success, SUCCESS.freeRepeat);
  }
}

function isLifted(seen: Seen, { cause, lastAt, balance = 0 }: Incident): boolean {
  const { account, provider } = seen;
  const { cycle, left } = seen.balance;
  if (cause === "run-quota") return account.keys.some(({ runs }) => runs && runs.at > lastAt && runs.used < runs.limit);
  if (cause !== "out-of-credits") return false;
  const planThen = planById(provider, planChoicesOf(account.keys).findLast(({ at }) => at < lastAt)?.plan);
  const leftTheCap = cycle.isAllowance && cycle.pastZero === "overage" && !planThen?.overageUsdPer1000;
  return leftTheCap || (left !== undefined && (left.seenAt ?? 0) > lastAt && left.credits > balance);
}

function standsUntil(seen: Seen, incident: Incident): number {
  const { provider, balance, now } = seen;
  const { cause, lastAt } = incident;
  const retryAt = retryAtOf(incident, { provider, planId: balance.cycle.plan?.id });
  const hasPassed = hasPassedSince(seen, cause, lastAt);
  const lastingMs = LASTING[cause];
  if (lastingMs === undefined) {
    const isDatedAhead = lastAt > now + CLOCK_JITTER_MS;
    if (isDatedAhead) return 0;
    const waitEndsAt = hasPassed ? 0 : (retryAt ?? clearsByOf(incident, provider) ?? lastAt + PASSING_MS);
    return Math.max(lastAt + LINGER_MS, waitEndsAt);
  }
  if (hasPassed || isLifted(seen, incident)) return 0;
  return retryAt ?? Math.min(lastAt + lastingMs, balance.cycles.at(lastAt).to);
}

/** Each cause's newest incident, worst first, with the instant until which it stands in the account's way. */
export function newestByCause(seen: Seen, incidents: readonly Incident[]) {
  const rank = ({ cause }: Incident) => (WORST_FIRST.includes(cause) ? WORST_FIRST.indexOf(cause) : WORST_FIRST.length);
  return [...groupBy(incidents, ({ cause }) => cause).values()]
    .map(([newest]) => newest)
    .sort((a, b) => rank(a) - rank(b))
    .map((incident) => ({ incident, until: standsUntil(seen, incident) }));
}
