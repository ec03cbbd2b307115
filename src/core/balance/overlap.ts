import type { Span } from "../records/profile";

/** How many of the sorted instants are no later than `until`. */
export function countUpTo(instants: readonly number[], until: number): number {
  let [low, high] = [0, instants.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((instants[middle] ?? 0) <= until) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Gives the total weight of the spans whose instant is no later than `until`. */
function prefixSums<S>(spans: readonly S[], instantOf: (span: S) => number, weightOf: (span: S) => number) {
  const sorted = spans.toSorted((a, b) => instantOf(a) - instantOf(b));
  const instants = sorted.map(instantOf);
  let total = 0;
  const sums = [0, ...sorted.map((span) => (total += weightOf(span)))];
  return (until: number) => sums[countUpTo(instants, until)] ?? 0;
}

/** Gives the total weight of the spans that had begun by `to` and not ended by `from`, in logarithmic time. */
export function overlapSums<S extends Span>(spans: readonly S[], weightOf: (span: S) => number) {
  const begunBy = prefixSums(spans, ({ from }) => from, weightOf);
  const endedBy = prefixSums(spans, ({ to }) => to, weightOf);
  return (from: number, to: number) => begunBy(to) - endedBy(from);
}
