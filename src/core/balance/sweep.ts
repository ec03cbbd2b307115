import type { Mark } from "../records/balance";
import { roundCredits } from "../totals/columns";
import { type Charge, type Entries, type Observation, takenAfter } from "./entries";
import { Moves, UNBOUNDED } from "./moves";
import { overlapSums } from "./overlap";

/**
 * Works out a balance from charges and observations, by which of them overlapped.
 *
 * A charge lands, and a balance is taken, at some unknown instant of its span. So a balance B that overlaps charges
 * worth U says only that between B - U and B will be left once they have landed. A mark holds the range that all the
 * observations so far agree on. One that lies wholly below the range shows spend elsewhere, and one wholly above it a
 * top-up; each is booked at the least size that explains it.
 *
 * The result depends on the entries alone, not on the order in which they arrived.
 */

type State = Pick<Mark, "best" | "basis" | "low" | "lowBy" | "high" | "seen" | "seenAt" | "full">;

const stateOf = ({ best, basis, low, lowBy, high, seen, seenAt, full }: State): State => ({
  best,
  basis,
  low,
  lowBy,
  high,
  seen,
  seenAt,
  full,
});

function afterCharge(state: State, { credits, exact }: Charge): State {
  return {
    ...state,
    best: roundCredits(state.best - credits),
    basis: "estimated",
    low: roundCredits(state.low - credits),
    // An estimate may be too high, and the difference must not pass for a top-up.
    high: exact ? roundCredits(state.high - credits) : state.high,
  };
}

interface Overlap {
  credits: number;
  /** A call whose cost is still to come could explain any fall. */
  awaitsReply: boolean;
}

function afterObservation(state: State | undefined, observation: Observation, overlap: Overlap, moves: Moves) {
  const { credits, to, lagMs, typed } = observation;
  const believed = { seen: credits, seenAt: to, takenBy: to - lagMs };
  const taken = { ...believed, best: credits, basis: typed ? "typed" : "reported", high: credits } as const;
  const onceLanded = roundCredits(credits - overlap.credits);
  if (!state) return { ...taken, low: onceLanded, lowBy: believed.takenBy, full: credits, fell: UNBOUNDED };

  const { fell, rose } = moves.after(takenAfter(observation));
  // No balance is shown below zero, so zero does not contradict overage.
  const ifCurrent = credits === 0 ? Math.min(onceLanded, state.high) : onceLanded;
  // Falls that came after it was taken are booked already, and must not be booked again.
  const least = roundCredits(ifCurrent - fell);

  if (least > state.high) {
    return { ...taken, low: least, lowBy: believed.takenBy, full: credits, topUp: roundCredits(least - state.high) };
  }
  if (ifCurrent > state.high) return undefined;
  if (rose > 0) {
    const showsTopUp = credits >= state.low - rose / 2;
    return showsTopUp && credits < state.best ? { ...state, ...taken, high: state.high } : undefined;
  }

  const best = Math.min(Math.max(state.best, least), credits);
  const next = {
    ...state,
    ...believed,
    best,
    basis: best === credits ? taken.basis : best === state.best ? state.basis : "estimated",
    low: Math.max(state.low, least),
    lowBy: least > state.low ? believed.takenBy : state.lowBy,
    high: Math.min(state.high, credits),
    ...(credits < state.high && { fell: roundCredits(state.high - credits) }),
  };
  const mayBeOlder = takenAfter(observation) < (state.lowBy ?? 0);
  if (credits >= state.low || overlap.awaitsReply || mayBeOlder) return next;
  const elsewhere = roundCredits(state.low - credits);
  return { ...next, low: credits, elsewhere, elsewhereFrom: state.seenAt, elsewhereTo: to };
}

/**
 * Gives the marks that follow `history`, one for each event after `resumeAt`.
 * `entries` must also hold the earlier charges that those observations overlap.
 */
export function sweep(
  history: readonly Mark[],
  resumeAt: number,
  { charges, observations }: Entries,
  hasLapsed: (seenAt: number, at: number) => boolean,
): Mark[] {
  const overlappingCredits = overlapSums(charges, ({ credits }) => credits);
  const overlappingOpenCalls = overlapSums(charges, ({ inFlight }) => Number(inFlight));
  const events = [
    ...charges.map((charge) => ({ at: charge.from, charge, observation: undefined })),
    ...observations.map((observation) => ({ at: observation.to, charge: undefined, observation })),
  ]
    .filter(({ at }) => at > resumeAt)
    .sort((a, b) => a.at - b.at);

  const moves = new Moves();
  const earliest = observations.reduce((at, observation) => Math.min(at, takenAfter(observation)), resumeAt);
  for (const mark of history.slice(history.findLastIndex(({ at }) => at <= earliest) + 1)) moves.add(mark);

  const marks: Mark[] = [];
  for (const { at, charge, observation } of events) {
    const last = marks.at(-1) ?? history.at(-1);
    const state = last && !hasLapsed(last.seenAt, at) ? stateOf(last) : undefined;
    let next: Omit<Mark, "at" | "since"> | undefined;
    if (observation) {
      const from = takenAfter(observation);
      const credits = overlappingCredits(from, at) - observation.ownCredits;
      next = afterObservation(state, observation, { credits, awaitsReply: overlappingOpenCalls(from, at) > 0 }, moves);
    } else if (state && charge) next = afterCharge(state, charge);
    // Even an ignored observation leaves a mark, so that no later sweep has to read it again.
    next ??= state;
    if (!next) continue;
    const mark = { ...next, at, since: at };
    marks.push(mark);
    moves.add(mark);
  }
  return marks;
}
