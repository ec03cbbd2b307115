import type { Range } from "../../records/balance";
import type { Context } from "../../records/context";
import type { Day } from "../../records/day";
import { canHaveBalance } from "../../records/key-kinds";
import { BALANCES, type Balance } from "../../records/packed";
import { countWhile, highest, memoized } from "../../utilities/lists";
import type { Span } from "../../utilities/time";
import { type Account, areOfTwoOrganizations, keptApartAt } from "./accounts";
import { typedAsBalances } from "./balances";
import type { Cycles } from "./cycles";

/**
 * Only the user knows whether two accounts draw on one balance, so they are asked unless the balances are far apart.
 *
 * A credit can count for both only if both were watched as it went, and both saw the balance fall through it. So two accounts
 * count none twice, whatever the answer, if their balances have never come near each other, or if one began after the other.
 */

/** Balances that differ by less than this share of the larger may be one, since calls come between any two looks at it. */
const NEAR_SHARE = 0.1;

/** What an account has shown of its balance. */
export interface Shown {
  account: Account;
  cycles: Cycles;
  /** The time of which its calls and balances tell. */
  watched: Span;
  /** Of all its history. Absent if it has never had a balance. */
  range: Range | undefined;
  left: number;
  /** The recent ones, oldest first. */
  balances(): Balance[];
}

const balancesIn = memoized((day: Day) => BALANCES.unpack(day.balances));

/** `days` are the account's recent ones. */
export function shownBy({ store }: Context, account: Account, cycles: Cycles, days: readonly Day[]): Shown {
  let sorted: Balance[] | undefined;
  function balances(): Balance[] {
    sorted ??= [...days.flatMap((day) => balancesIn(day)), ...typedAsBalances(account.keys)].sort(
      (a, b) => a.to - b.to || b.credits - a.credits,
    );
    return sorted;
  }
  const { range, left } = store.peek("pools", account.id) ?? {};
  // An allowance's first typed balance tells of its whole month so far.
  const firstCycle = cycles.at(account.firstSeenAt);
  const from = firstCycle.isAllowance ? firstCycle.from : account.firstSeenAt;
  const watched = { from, to: highest(account.keys, ({ lastSeenAt }) => lastSeenAt) };
  return { account, cycles, watched, range, left: Math.max(0, left?.credits ?? 0), balances };
}

const rangeOf = (...figures: number[]): Range => ({ least: Math.min(...figures), most: Math.max(...figures) });

/** 0 for ranges that are near each other. */
function gapBetween(a: Range, b: Range): number {
  const upper = Math.max(a.least, b.least);
  const gap = upper - Math.min(a.most, b.most);
  return gap > Math.abs(upper) * NEAR_SHARE ? gap : 0;
}

/** One balance would have had to leave, and come back to about where it was, around the last look that `other` had. */
function stayedAwayFrom({ balances, cycles }: Shown, other: Shown): boolean {
  const last = other.balances().at(-1);
  if (!last) return false;
  const next = countWhile(balances(), ({ to }) => to <= last.to);
  const before = balances()[next - 1];
  const after = balances()[next];
  if (!before || !after || cycles.at(before.to).to <= after.to) return false;
  const own = rangeOf(before.credits, after.credits);
  return gapBetween(own, rangeOf(last.credits)) > own.most - own.least;
}

export function areFarApart(a: Shown, b: Shown): boolean {
  if (!a.range || !b.range) return false;
  const haveOverlapped = a.watched.from <= b.watched.to && b.watched.from <= a.watched.to;
  if (!haveOverlapped) return gapBetween(rangeOf(a.left), rangeOf(b.left)) > 0;
  return gapBetween(a.range, b.range) > 0 || stayedAwayFrom(a, b) || stayedAwayFrom(b, a);
}

/** With no balance on either side, nothing is spent elsewhere, and the answer would change no figure. */
export function mayShare(a: Shown, b: Shown): boolean {
  const [first, second] = [a.account, b.account];
  if (first === second || first.provider !== second.provider || !(a.range || b.range)) return false;
  if (!canHaveBalance(first) || !canHaveBalance(second)) return false;
  const isAnswered = areOfTwoOrganizations(first.keys, second.keys) || keptApartAt(first.keys, second.keys) >= 0;
  return !isAnswered && !areFarApart(a, b);
}
