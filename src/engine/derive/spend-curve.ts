import { countWhile, roundCredits } from "../../basics/lists";
import type { Charge } from "../records/packed";

function runningSum(charges: readonly Charge[], end: "from" | "to", weight: "credits" | "open") {
  const sorted = charges.filter((charge) => charge[weight]).sort((a, b) => a[end] - b[end]);
  let total = 0;
  const sums = [0, ...sorted.map((charge) => (total += charge[weight]))];
  return (isCounted: (at: number) => boolean) =>
    roundCredits(sums[countWhile(sorted, (charge) => isCounted(charge[end]))] ?? 0);
}

/** How much may have left a balance by an instant, and how much surely had. A charge in the same millisecond only may have. */
export function spendCurve(charges: readonly Charge[], weight: "credits" | "open" = "credits") {
  const [begun, ended] = [runningSum(charges, "from", weight), runningSum(charges, "to", weight)];
  return {
    begunBy: (at: number) => begun((from) => from <= at),
    endedBefore: (at: number) => ended((to) => to < at),
  };
}

export type SpendCurve = ReturnType<typeof spendCurve>;
