import { byId, countWhile, groupBy, isSame } from "../../utilities/lists";
import { HOUR_MS } from "../../utilities/time";
import type { Context } from "../records/context";
import type { Day } from "../records/day";
import { type Key, type Sharing, typedBalancesOf } from "../records/key";
import { kindOf } from "../records/key-kinds";
import { BALANCES, type Balance, CHARGES } from "../records/packed";
import { type SpendCurve, spendCurve } from "./charges";
import { isTakenAfter } from "./prepaid";
import { inOrderSeen, takenAfter } from "./summary";

/**
 * Tells from their balances whether two keys draw on one. When they take turns, one balance only ever falls from turn to
 * turn, whoever else spends it; two separate ones jump down at one turn and back up at the next.
 */

/** It takes one exact turn or two loose ones to say that a balance is shared, and one clear jump to say that it is not. */
const DECISIVE = 2;
const BEYOND_DOUBT = 6;
/** A lone jump at a turn could be a script or a top-up, but hardly one this large and this soon. */
const SUSPECT_JUMP_SHARE = 0.1;
const SUSPECT_WITHIN_MS = HOUR_MS;

interface Timeline {
  balances: Balance[];
  spend: SpendCurve;
}

const TYPED = { quarter: 0, lagMs: 0, own: 0, typed: true };

export const typedAsBalances = (keys: readonly Key[]) =>
  typedBalancesOf(keys).map(({ at, credits }) => ({ ...TYPED, from: at, to: at, credits }));

export function timelineOf(days: readonly Day[], typed: Balance[] = []): Timeline {
  const balances = days.flatMap((day) => BALANCES.unpack(day.balances)).concat(typed);
  return {
    balances: balances.sort(inOrderSeen),
    spend: spendCurve(days.flatMap((day) => CHARGES.unpack(day.charges))),
  };
}

/** The least change from one balance to another that these keys' own calls leave unexplained. */
function change(first: Balance, second: Balance, timelines: Timeline[]): number {
  const withSpend = (balance: Balance) => {
    let least = balance.credits + balance.own;
    let most = balance.credits;
    for (const { spend } of timelines) {
      least += spend.endedBefore(takenAfter(balance));
      most += spend.begunBy(balance.to);
    }
    return { least: Math.min(least, most), most };
  };
  const before = withSpend(first);
  const after = withSpend(second);
  return after.most < before.least ? after.most - before.least : Math.max(0, after.least - before.most);
}

type Turn = { before: Balance; after: Balance; whose: Timeline };

/** The places where one key's balances give way to the other's, newest first. */
function* turnsOf(a: Timeline, b: Timeline): Generator<Turn> {
  let [whose, other] = (a.balances.at(-1)?.to ?? 0) >= (b.balances.at(-1)?.to ?? 0) ? [a, b] : [b, a];
  let end = other.balances.length;
  for (let before = other.balances[end - 1]; before; before = other.balances[end - 1]) {
    const { to } = before;
    // In a tie, the first key's balance counts as the later.
    const start = countWhile(whose.balances, (balance) => (whose === a ? balance.to < to : balance.to <= to));
    const after = whose.balances[start];
    if (!after) return;
    yield { before, after, whose };
    [whose, other, end] = [other, whose, start];
  }
}

/** Positive for one balance, and negative for two: what a turn to the other key, and the turn back, show. */
function weightOf(away: Turn, back: Turn, timelines: Timeline[]): number {
  const jumps = [away, back].map(({ before, after }) => change(before, after, timelines));
  const rise = Math.max(...jumps);
  const fall = -Math.min(...jumps);
  if (rise > 0) {
    const jumpsThereAndBack = fall > 0 && Math.max(rise, fall) < 2 * Math.min(rise, fall);
    return jumpsThereAndBack ? -DECISIVE : 0;
  }
  const fellMeanwhile = change(away.before, back.after, [back.whose]) < 0 && isTakenAfter(back.after, away.before);
  if (!fellMeanwhile) return 0;
  return fall === 0 ? DECISIVE : 1;
}

function judge(a: Timeline, b: Timeline): Omit<Sharing, "keyId"> | undefined {
  let score = 0;
  let since = 0;
  let back: Turn | undefined;
  for (const away of turnsOf(a, b)) {
    const weight = back ? weightOf(away, back, [a, b]) : 0;
    score += weight;
    if (weight !== 0) since = away.before.from;
    if (Math.abs(score) >= BEYOND_DOUBT) break;
    back = away;
  }
  return Math.abs(score) >= DECISIVE ? { shared: score > 0, since } : undefined;
}

/**
 * An own address's replies may give no balance. It draws on a key's if that falls by what its calls cost, more often than it
 * fails to. A far greater fall fits too, but then a script may be all that spends.
 */
function judgeAddress(address: Timeline, key: Timeline): Omit<Sharing, "keyId"> | undefined {
  let score = 0;
  let since = 0;
  for (let index = key.balances.length - 1; index > 0 && Math.abs(score) < BEYOND_DOUBT; index--) {
    const [before, after] = key.balances.slice(index - 1, index + 1) as [Balance, Balance];
    const alone = change(before, after, [key]);
    const together = change(before, after, [key, address]);
    if (alone > 0 || together === alone) continue;
    const explainsMost = together >= alone / 2;
    if (together > 0) score -= DECISIVE;
    else score += explainsMost ? DECISIVE : 1;
    since = before.from;
  }
  return Math.abs(score) >= DECISIVE ? { shared: score > 0, since } : undefined;
}

/** The latest turn between two accounts, if it was a jump that one balance would hardly make. */
export function suspectJump(a: Timeline, b: Timeline): { first: number; second: number } | undefined {
  const [turn] = turnsOf(a, b);
  if (!turn || turn.after.to - turn.before.to > SUSPECT_WITHIN_MS) return undefined;
  const { before, after, whose } = turn;
  if (Math.abs(change(before, after, [a, b])) <= Math.max(before.credits, after.credits) * SUSPECT_JUMP_SHARE) {
    return undefined;
  }
  return whose === a
    ? { first: after.credits, second: before.credits }
    : { first: before.credits, second: after.credits };
}

/** True or false where the balances of two keys have shown it. */
export const areShared = (a: Key, b: Key) =>
  (a.sharing.find(({ keyId }) => keyId === b.id) ?? b.sharing.find(({ keyId }) => keyId === a.id))?.shared;

/** Judges one provider's keys by its `days`, which begin at `from`. What earlier balances showed stands unless these differ. */
export function judgeSharing({ store }: Context, keys: readonly Key[], days: readonly Day[], from: number): void {
  const daysOf = groupBy(days, ({ keyId }) => keyId);
  const seen = keys.filter(({ id }) => daysOf.get(id)?.some(({ balances }) => balances.length > 0)).sort(byId);
  const timelines = seen.length > 1 ? seen.map((key) => ({ key, timeline: timelineOf(daysOf.get(key.id) ?? []) })) : [];
  const mergedIds = new Set(
    keys.flatMap(({ id, links }) => links.flatMap(({ keyId, kind }) => (kind === "merged" ? [id, keyId] : []))),
  );
  const fallsUnexplained = (timeline: Timeline) =>
    timeline.balances.some(
      (balance, index) => change(timeline.balances[index - 1] ?? balance, balance, [timeline]) < 0,
    );
  const suspects = new Set(timelines.filter(({ timeline }) => fallsUnexplained(timeline)).map(({ key }) => key));

  const [lone] = seen.length === 1 ? seen : [];
  function withLoneKey({ id, links }: Key): Sharing[] {
    if (!lone || lone.id === id || kindOf(id) !== "address" || links.some(({ kind }) => kind === "merged")) return [];
    const verdict = judgeAddress(timelineOf(daysOf.get(id) ?? []), timelineOf(daysOf.get(lone.id) ?? []));
    // That they seem to differ is no reason against the user's own word that the key is the address's.
    return verdict?.shared ? [{ keyId: lone.id, ...verdict }] : [];
  }

  for (const key of keys) {
    const own = timelines.find((each) => each.key === key)?.timeline;
    const found = timelines.flatMap(({ key: other, timeline }) => {
      // That two keys differ matters only to a merge.
      const bearsOnMerge = mergedIds.has(key.id) || mergedIds.has(other.id);
      if (!own || other.id <= key.id || !(bearsOnMerge || suspects.has(key) || suspects.has(other))) return [];
      const verdict = judge(own, timeline);
      return verdict && (verdict.shared || bearsOnMerge || areShared(key, other) !== undefined)
        ? { keyId: other.id, ...verdict }
        : [];
    });
    // An aged-out verdict stays behind a newer one, which a late call may yet take back.
    const agedOut = key.sharing.filter(({ since }) => since < from);
    const sharing = [
      ...found,
      ...withLoneKey(key),
      ...[...groupBy(agedOut, ({ keyId }) => keyId).values()].map(([latest]) => latest),
    ];
    if (!isSame(sharing, key.sharing)) store.put("keys", { ...key, sharing });
  }
}

export const differByBalances = (a: Timeline, b: Timeline) => judge(a, b)?.shared === false;
