import { MAX_AMOUNT } from "../../providers/values";
import type { Closing, Left, Range, Taken } from "../../records/balance";
import { BALANCES, type Balance, CHARGES, type Charge, type Fall, POINT, type Point } from "../../records/packed";
import { highest, lowest, roundCredits } from "../../utilities/lists";
import { DAY_MS, quarterOf } from "../../utilities/time";
import { spendCurve } from "./charges";
import type { Cycle, Cycles } from "./cycles";
import { inOrderSeen, takenAfter } from "./summary";

/**
 * Follows a balance that replies give. Within a cycle, only spending lowers it and only a top-up raises it.
 *
 * A charge lands, and a balance is taken, at some unknown instant of its span. So a balance B that overlaps charges
 * worth U says only that between B - U and B will be left once they have landed. The state holds the range that all the
 * balances so far agree on. A later one wholly below the range shows spend elsewhere, and one wholly above it a top-up;
 * each is taken at the least size that explains it.
 */

type State = NonNullable<Closing["state"]>;

export type SeenBalance = Balance & { typed?: boolean };

/** A rise is a recharge if it is this much of the last one's balance, or large both in itself and beside what it leaves. */
const RECHARGE = { shareOfFull: 0.05, credits: 100, shareOfBalance: 0.1 };

/** A smaller rise, such as a refund, leaves the gauge's scale as it was. */
const isRecharge = (topUp: number, balance: number, full: number) =>
  topUp >= full * RECHARGE.shareOfFull || (topUp >= RECHARGE.credits && topUp >= balance * RECHARGE.shareOfBalance);

/** Balances that lag alike are taken to keep their order. */
const isTakenAfter = (balance: Balance, other: Taken) =>
  (balance.lagMs === other.lagMs ? balance.from : takenAfter(balance)) > other.to;

/** More was spent than there was, and not as overage, so a top-up went unreported. */
export const isDisproved = ({ credits, basis }: Left, { pastZero }: Cycle) =>
  credits < 0 && basis === "estimated" && pastZero !== "overage";

/** Field by field, since this runs for each charge of a year, and spreading takes several times as long. */
function afterCharge(state: State, { credits, sure }: Charge): State {
  if (credits === 0) return state;
  const { left, low, lowBy, high, highBy, toppedUpBy } = state;
  const { seenAt, full, movedAt } = left;
  return {
    left: { credits: roundCredits(left.credits - credits), basis: "estimated", seenAt, full, movedAt },
    low: roundCredits(low - credits),
    lowBy,
    // An estimate may be too high, and the difference must not pass for a top-up.
    high: roundCredits(high - sure),
    highBy,
    toppedUpBy,
  };
}

interface Overlap {
  credits: number;
  /** A call whose cost is still to come could explain any fall. */
  awaitsReply: boolean;
}

function afterBalance(state: State | undefined, balance: SeenBalance, overlap: Overlap, cycle: Cycle) {
  const { credits, to, lagMs } = balance;
  const taken = { to, lagMs };
  const basis = balance.typed ? "typed" : "reported";
  const fresh = (least: number, full: number): State => ({
    left: { credits, basis, seenAt: to, full: Math.max(0, full), movedAt: to },
    low: least,
    lowBy: taken,
    high: credits,
    highBy: taken,
  });
  const onceLanded = roundCredits(credits - overlap.credits);
  // One that lags may still be the last cycle's, so no later one is held against it.
  if (takenAfter(balance) < cycle.from) return { state: { ...fresh(-MAX_AMOUNT, credits), high: MAX_AMOUNT } };
  if (!state) return { state: fresh(onceLanded, credits) };

  const { left, low, high } = state;
  // No balance is shown below zero, so zero does not contradict a debt.
  const least = credits === 0 ? Math.min(onceLanded, high) : onceLanded;
  if (least > high) {
    if (!isTakenAfter(balance, state.highBy)) return { state };
    const topUp = roundCredits(least - high);
    const full = isRecharge(topUp, credits, left.full) ? credits : Math.max(left.full, credits);
    return { state: { ...fresh(least, full), toppedUpBy: taken }, topUp };
  }
  if (credits < low && state.toppedUpBy && !isTakenAfter(balance, state.toppedUpBy)) return { state };

  // The figure so far stands if this balance allows it, and else moves to the nearest that it does allow.
  const nearestAllowed = Math.min(Math.max(left.credits, least), credits);
  const best = Math.max(Math.min(0, credits), nearestAllowed);
  const basisIfNotGiven = best === left.credits ? left.basis : "estimated";
  const { full, movedAt } = left;
  const next: State = {
    left: { credits: best, basis: best === credits ? basis : basisIfNotGiven, seenAt: to, full, movedAt },
    low: Math.max(low, least),
    lowBy: least > low ? taken : state.lowBy,
    high: Math.min(high, credits),
    highBy: credits < high ? taken : state.highBy,
    toppedUpBy: state.toppedUpBy,
  };
  // A figure that this balance does not give keeps the age of the one that did.
  if (best !== credits && best === left.credits && left.basis !== "estimated") next.left = left;
  if (credits >= low || overlap.awaitsReply || !isTakenAfter(balance, state.lowBy)) return { state: next };
  const fall = { from: Math.min(left.seenAt ?? to, to), to, credits: roundCredits(low - credits) };
  return { state: { ...next, low: credits, left: { ...next.left, movedAt: to } }, fall };
}

/** Keeps one point for each quarter hour. */
export function addPoint(points: Point[], point: Point): void {
  const last = points.at(-1);
  if (last && quarterOf(last.at) === quarterOf(point.at)) {
    points[points.length - 1] = { ...point, topUp: last.topUp + point.topUp };
  } else {
    points.push(point);
  }
}

/** Undefined while there is no figure. */
export function widened(range: Range | undefined, figures: readonly number[]): Range | undefined {
  const all = range ? [range.least, range.most, ...figures] : figures;
  return all.length > 0 ? { least: lowest(all), most: highest(all) } : undefined;
}

/** One UTC day of a balance, from where the day before closed. */
export function followDay(
  day: number,
  opening: Closing | undefined,
  added: { charges: Charge[]; balances: SeenBalance[] },
  { lagMs, cycles }: { lagMs: number; cycles: Cycles },
) {
  const startsAt = day * DAY_MS;
  const endsAt = (day + 1) * DAY_MS;
  const charges = [...CHARGES.unpack(opening?.charges ?? []), ...added.charges];
  const balances: SeenBalance[] = [...BALANCES.unpack(opening?.balances ?? []), ...added.balances];
  const spent = spendCurve(charges);
  const open = spendCurve(charges, "open");
  const due = charges.filter(({ from }) => from >= startsAt && from < endsAt).sort((a, b) => a.from - b.from);
  const seen = balances.filter(({ to }) => to < endsAt).sort(inOrderSeen);

  let state = opening?.state;
  const falls: Fall[] = [];
  const points: Point[] = [];
  function moveTo(next: State, at: number, topUp = 0): void {
    state = next;
    const kind = isDisproved(next.left, cycles.at(at)) ? POINT.unknown : POINT.known;
    addPoint(points, { at, credits: Math.max(0, next.left.credits), topUp, kind });
  }
  const ends = cycles.namedEnds.filter((end) => end >= startsAt && end < endsAt);
  /** The state at an instant, unless its cycle has closed by then. */
  function stateAt(at: number): State | undefined {
    for (let end = ends[0]; end !== undefined && end <= at; end = ends[0]) {
      addPoint(points, { at: end, credits: 0, topUp: 0, kind: POINT.unknown });
      ends.shift();
    }
    return state && (state.left.seenAt ?? 0) >= cycles.at(at).from ? state : undefined;
  }
  let charged = 0;
  function chargeUpTo(at: number): void {
    for (let charge = due[charged]; charge && charge.from <= at; charge = due[++charged]) {
      const before = stateAt(charge.from);
      if (before) moveTo(afterCharge(before, charge), charge.from);
    }
  }
  for (const balance of seen) {
    chargeUpTo(balance.to);
    const from = takenAfter(balance);
    const to = balance.to;
    const credits = Math.max(0, spent.begunBy(to) - spent.endedBefore(from) - balance.own);
    const overlap = { credits, awaitsReply: open.begunBy(to) > open.endedBefore(from) };
    const after = afterBalance(stateAt(to), balance, overlap, cycles.at(to));
    moveTo(after.state, to, after.topUp);
    if (after.fall) falls.push(after.fall);
  }
  chargeUpTo(endsAt);
  stateAt(endsAt);

  const later = balances.filter(({ to }) => to >= endsAt);
  const reach = Math.min(endsAt - lagMs, lowest(later, takenAfter));
  // A balance stood higher by the cost of the call that brought it, and calls have lowered it since the last.
  const figures = seen.flatMap(({ credits, own }) => [credits, credits + own]);
  const closing = {
    state,
    range: widened(opening?.range, state ? [...figures, state.left.credits] : figures),
    charges: CHARGES.pack(charges.filter(({ to }) => to >= reach)),
    balances: BALANCES.pack(later),
  };
  return { falls, points, closing };
}
