import type { Call } from "../../records/call";
import { costOfStart, type JobStep } from "../../records/job-cost";
import { isInFlight } from "../../records/outcome";
import type { Charge } from "../../records/packed";
import { countWhile, groupBy, highest, lowest, roundCredits, sum } from "../../utilities/lists";
import { MINUTE_MS, minuteOf, quarterOf, type Span } from "../../utilities/time";

/** A call with no reply by then no longer keeps a fall from being counted. */
const REPLY_PATIENCE_MS = 2 * MINUTE_MS;

/** Where replies give balances, those show when a job did its work, so its charge stays open until the poll that named it. */
export function chargesOf(call: Call, repliesGiveBalance: boolean): Charge[] {
  const { startedAt: from, endedAt: to = from + REPLY_PATIENCE_MS, credits, costBasis } = call;
  const open = Number(isInFlight(call) && costBasis !== "free");
  const parts: JobStep[] = costOfStart(call)?.steps ?? (credits > 0 || open ? [{ from, to, credits }] : []);
  return parts.map((part) => ({
    quarter: quarterOf(from),
    from: part.from,
    to: repliesGiveBalance ? part.to : (part.doneBy ?? part.to),
    credits: part.credits,
    sure: costBasis === "reported" ? part.credits : 0,
    open,
  }));
}

/** Names a charge's place among the balances of a stretch that `endsAt`: which ones it came before, during and after. */
export function placeAmong(cuts: readonly Span[], endsAt: number): (charge: Charge) => string {
  const starts = cuts.map(({ from }) => from).sort((a, b) => a - b);
  const ends = cuts.map(({ to }) => to).sort((a, b) => a - b);
  return ({ from, to, open }) => {
    const cutsEndedBefore = countWhile(ends, (at) => at < from);
    const cutsBegunByItsEnd = countWhile(starts, (at) => at <= to);
    // One that reaches past this stretch may be cut by a balance that is still to come.
    const minutes = to < endsAt ? "" : `${minuteOf(from)} ${minuteOf(to)}`;
    return `${cutsEndedBefore} ${cutsBegunByItsEnd} ${open} ${minutes}`;
  };
}

/** Adds up those in the same place, since no balance can tell them apart. */
export function joinCharges(charges: Charge[], placeOf: (charge: Charge) => string): Charge[] {
  return [...groupBy(charges, placeOf).values()].map((same) => ({
    quarter: same[0].quarter,
    from: lowest(same, ({ from }) => from),
    to: highest(same, ({ to }) => to),
    credits: roundCredits(sum(same, ({ credits }) => credits)),
    sure: roundCredits(sum(same, ({ sure }) => sure)),
    open: same[0].open,
  }));
}

type Weighed = Pick<Charge, "from" | "to" | "credits" | "open">;

function runningSum(charges: readonly Weighed[], end: "from" | "to", weight: "credits" | "open") {
  const sorted = charges.filter((charge) => charge[weight]).sort((a, b) => a[end] - b[end]);
  const sums = [0];
  for (const charge of sorted) sums.push((sums.at(-1) ?? 0) + charge[weight]);
  return (isCounted: (at: number) => boolean) =>
    roundCredits(sums[countWhile(sorted, (charge) => isCounted(charge[end]))] ?? 0);
}

/** How much may have left a balance by an instant, and how much surely had. A charge in the same millisecond only may have. */
export function spendCurve(charges: readonly Weighed[], weight: "credits" | "open" = "credits") {
  const begun = runningSum(charges, "from", weight);
  const ended = runningSum(charges, "to", weight);
  return {
    begunBy: (at: number) => begun((from) => from <= at),
    endedBefore: (at: number) => ended((to) => to < at),
  };
}
