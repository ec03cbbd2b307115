import type { AccountReport, Remaining } from "../../figures/figures";
import type { Provider } from "../../providers/provider";
import type { BalanceDay, Left } from "../../records/balance";
import { covers } from "../../records/callers";
import type { Context } from "../../records/context";
import type { Day } from "../../records/day";
import { termsOf, typedBalancesOf } from "../../records/key";
import { type Fall, POINT, POINTS, type Point } from "../../records/packed";
import { pausesOf } from "../../records/profile";
import { creditsOf, groupBy, highest, lowest, memoized, roundCredits, sum } from "../../utilities/lists";
import { DAY_MS, HOUR_MS, quarterStart, type Span, toIso, utcDayOf } from "../../utilities/time";
import type { Account } from "../derive/accounts";
import { wholeAllowance } from "../derive/allowance";
import { type Cycle, type Cycles, cyclesOf } from "../derive/cycles";
import { isDisproved } from "../derive/prepaid";
import { totalOf } from "../derive/totals";
import { unpricedSince } from "../derive/unpriced-spend";
import type { Elsewhere } from "../forecast/elsewhere";
import type { Spending } from "./spend";

/** A balance that never held this many calls gives a gauge no scale. */
const FEWEST_CALLS_IN_GAUGE = 10;
/** Where no reply names the renewal, it may have come at any time, and has then ended the overage. */
const OVERAGE_STANDS_MS = DAY_MS;

/** A balance as it stands now. Every card, warning and forecast goes by this. */
export interface Balance {
  cycles: Cycles;
  /** The present one. */
  cycle: Cycle;
  /** Absent while it is unknown. */
  left?: Left;
}

function leftIn(cycle: Cycle, followed: Left | undefined, now: number): Left | undefined {
  const isOfCycle = followed !== undefined && (followed.seenAt ?? followed.movedAt) >= cycle.from;
  if (cycle.isAllowance) {
    if (isOfCycle && followed.movedAt < cycle.to) return followed;
    return cycle.size === undefined ? undefined : wholeAllowance(cycle.size, cycle.from);
  }
  if (!isOfCycle || isDisproved(followed, cycle)) return undefined;
  const mayHaveRenewed = !Number.isFinite(cycle.to) && now - (followed.seenAt ?? 0) > OVERAGE_STANDS_MS;
  return followed.credits < 0 && mayHaveRenewed ? undefined : followed;
}

export function balanceOf({ store, now }: Context, provider: Provider, { id, keys }: Account): Balance {
  const cycles = cyclesOf(provider, keys);
  const cycle = cycles.at(now);
  return { cycles, cycle, left: leftIn(cycle, store.peek("pools", id)?.left, now) };
}

export function remainingOf({ credits, basis, seenAt, isUpperBound }: Left, now: number): Remaining {
  const atMost = isUpperBound && (credits > 0 || seenAt === undefined);
  const asOf = toIso(Math.min(seenAt ?? now, now));
  return { credits: Math.max(0, credits), source: basis, asOf, ...(atMost && { atMost }) };
}

/** What a full gauge is: the plan's size, or else the balance after the last recharge. */
export function scaleOf({ cycle, left }: Balance, cheapestCall = 1): number | null {
  if (!left) return null;
  if (cycle.size !== undefined) return Math.max(cycle.size, left.credits);
  return left.full >= FEWEST_CALLS_IN_GAUGE * cheapestCall ? left.full : null;
}

/** What has likely been spent elsewhere since the balance was seen, or since an allowance's cycle began. */
export const likelyUnseen = ({ cycle, left }: Balance, { creditsPerMs }: Elsewhere, now: number) =>
  Math.floor(creditsPerMs * Math.max(0, now - (left?.seenAt ?? cycle.from)));

/** The times in which spend elsewhere would have shown: in each cycle, from its first known balance to its last. */
export function measuredSpans(
  { store }: Context,
  { id, keys }: Account,
  { cycles, cycle }: Balance,
  falls: readonly Fall[],
): Span[] {
  // A typed zero hides any overage, so the fall that it shows may be far too small.
  const typed = typedBalancesOf(keys);
  const endsAtZero = ({ to, isUndated }: Fall) =>
    !isUndated && typed.some(({ at, credits }) => at === to && credits === 0);
  const seenAt = [
    ...typed.flatMap(({ at, credits }) => (credits > 0 ? at : [])),
    ...falls.filter((fall) => !endsAtZero(fall)).flatMap(({ from, to }) => [from, to]),
  ];
  if (!cycle.isAllowance) {
    const firstDay = store.inMemory("balances").filter((row) => row.keyId === id && row.closing?.state);
    const points = POINTS.unpack(firstDay.sort((a, b) => a.day - b.day)[0]?.points ?? []);
    const firstKnown = points.find(({ kind }) => kind !== POINT.unknown)?.at ?? [];
    const lastSeen = store.peek("pools", id)?.left?.seenAt ?? [];
    seenAt.push(...[firstKnown, lastSeen].flat(), ...termsOf(keys).flatMap(({ from, to }) => [from, to]));
  }
  return [...groupBy(seenAt, (at) => cycles.at(at).from)].map(([cycleStart, instants]) => ({
    from: cycles.at(cycleStart).plan ? cycleStart : lowest(instants),
    to: highest(instants),
  }));
}

const isEmpty = ({ credits, kind }: Point) => credits === 0 && kind !== POINT.unknown;

/** A day's first and last points, and those on either side of where it became empty or ceased to be. */
const edgesOf = memoized((row: BalanceDay) =>
  POINTS.unpack(row.points).filter((point, index, all) =>
    [all[index - 1], all[index + 1]].some((next) => !next || isEmpty(next) !== isEmpty(point)),
  ),
);

/** The recent times in which calls may have been refused for want of credits, each from the last figure above zero. */
export function emptySpans({ store, now }: Context, { id }: Account, { cycles }: Balance): Span[] {
  const rows = store.inMemory("balances").filter(({ keyId }) => keyId === id);
  const points = rows.sort((a, b) => a.day - b.day).flatMap((row) => edgesOf(row));
  return points.flatMap((point, index) => {
    if (!isEmpty(point)) return [];
    const { at } = point;
    const cycle = cycles.at(at);
    if (cycle.pastZero === "overage") return [];
    const from = Math.max(points[index - 1]?.at ?? at, cycle.from);
    return { from, to: Math.min(points[index + 1]?.at ?? now, cycle.to - 1) };
  });
}

/**
 * What went before a cycle's first balance is not counted as spend, but the plan's size shows it. An allowance has none,
 * since its first typed balance counts all that is gone.
 */
export function uncountedInCycle({ cycle, left }: Balance, days: readonly Day[], falls: readonly Fall[]): number {
  const { size, from, to, isAllowance } = cycle;
  if (!left || size === undefined || isAllowance || from === 0 || !Number.isFinite(to)) return 0;
  return Math.max(0, size - left.credits - creditsOf(totalOf(days, falls, from)));
}

/** A tracked key is usually read sooner, and its readings show an ignored caller's spend as spend elsewhere. */
const IGNORED_GRACE_MS = 2 * HOUR_MS;

function hasCalled(ignoredEntry: string, days: readonly Day[]): boolean {
  const callers = new Set(days.flatMap(({ lines }) => lines.flatMap(({ site }) => site ?? [])));
  return [...callers].some((caller) => covers(ignoredEntry, caller));
}

/** A stray timeout is within the room that a claim leaves. Unpriced calls cast doubt from this share of what is left. */
const UNPRICED_SHARE = 0.05;

/**
 * What the unpriced calls since `from` may cost, where no balance has shown that. One that lags may or may not have the calls
 * just before it, so it settles only as many of those as it fell by.
 */
export function unsettledCredits({ left }: Balance, lagMs: number, { days, falls }: Spending, from: number): number {
  const seenAt = left?.seenAt ?? 0;
  const after = unpricedSince(days, Math.max(from, seenAt));
  const justBefore = unpricedSince(days, Math.max(from, seenAt - lagMs)) - after;
  const fallen = sum(falls, ({ to, credits }) => (to > seenAt - lagMs ? credits : 0));
  return roundCredits(after + Math.max(0, justBefore - fallen));
}

/** Whether calls that came after the balance was seen may never have got here. */
export function mayLackCalls({ store, missingUntil }: Context, { left }: Balance): boolean {
  const until = missingUntil?.() ?? store.profile.host.relay?.missingUntil;
  return until !== undefined && left?.seenAt !== undefined && left.seenAt <= until;
}

export function unknownSpendOf(
  { store, now }: Context,
  { left }: Balance,
  days: readonly Day[],
  startsJob: (endpoint: string) => boolean,
  unpricedCredits: number,
): AccountReport["unknownSpend"] {
  const { seenAt, credits = 0 } = left ?? {};
  if (seenAt === undefined) return null;
  const jobDays = days
    .filter(({ day }) => day >= utcDayOf(seenAt))
    .map((day) => ({ ...day, lines: day.lines.filter(({ endpoint }) => startsJob(endpoint)) }));
  if (totalOf(jobDays, [], quarterStart(seenAt)).unpriced > 0) return "job";
  if (pausesOf(store.profile).some(({ to }) => to > seenAt)) return "pause";
  const mayHaveSpent = store.profile.unwatched.some(({ site, from, to = now }) => {
    const unseenMs = to - Math.max(from, seenAt);
    return site !== undefined && unseenMs > IGNORED_GRACE_MS && hasCalled(site, days);
  });
  if (mayHaveSpent) return "ignored";
  // Last, since only this doubt has a known size.
  return unpricedCredits > Math.abs(credits) * UNPRICED_SHARE ? "unpriced" : null;
}
