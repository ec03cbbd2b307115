/** One line of the benchmark's table. */
export interface Row {
  measure: string;
  ours: string;
  beside: string;
  target: string;
  met: boolean;
}

const quantile = (values: number[], share: number) =>
  values.toSorted((a, b) => a - b)[Math.floor(values.length * share)] ?? Number.NaN;

export const median = (values: number[]) => quantile(values, 0.5);

/** The median, with the middle half in brackets. */
export function spread(ms: number[]): string {
  const size = Math.abs(median(ms));
  const [low, middle, high] = [0.25, 0.5, 0.75].map((share) => quantile(ms, share).toFixed(size < 10 ? 2 : 0));
  return `${middle} ms (${low} to ${high})`;
}

/** Takes each measure in turn, round after round, starting each round one further on. A first round only warms up. */
export async function interleave<Name extends string>(rounds: number, measures: Record<Name, () => Promise<number>>) {
  const names = Object.keys(measures) as Name[];
  const results = Object.fromEntries(names.map((name) => [name, []])) as unknown as Record<Name, number[]>;
  for (let round = 0; round <= rounds; round++) {
    const first = round % names.length;
    for (const name of [...names.slice(first), ...names.slice(0, first)]) {
      const value = await measures[name]();
      if (round > 0) results[name].push(value);
    }
  }
  return results;
}

/** Each round's figure less that round's baseline. */
export const added = (values: number[], baseline: number[]) =>
  values.map((value, round) => value - (baseline[round] ?? Number.NaN));
