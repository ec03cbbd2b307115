import { getOrMake } from "../src/core/utilities/lists";
import { median, type Row, spread } from "./rows";

const GROWTH = 10;
const ROUNDS = 3;

/** Figures by name, for an input `scale` times the usual size. They are milliseconds, unless the name ends in "MB". */
export type Steps = (scale: number) => Promise<Record<string, number>>;

/** An input is slow to make, and every round at one scale can use the same. */
export function madeOnce<Made>(make: (scale: number) => Made) {
  const made = new Map<number, Made>();
  return (scale: number) => getOrMake(made, scale, make);
}

export async function growthRows(steps: Steps): Promise<Row[]> {
  const runs = [];
  for (let round = 0; round < ROUNDS; round++) runs.push({ usual: await steps(1), tenfold: await steps(GROWTH) });
  return Object.keys(runs[0].usual).map((measure) => {
    const usual = runs.map((run) => run.usual[measure]);
    const tenfold = runs.map((run) => run.tenfold[measure]);
    const format = measure.endsWith("MB") ? (mb) => median(mb).toFixed(0) : spread;
    const ratio = median(tenfold) / median(usual);
    const ours = `tenfold: ${format(tenfold)}, ${ratio.toFixed(1)} times`;
    return { measure, ours, beside: `usual: ${format(usual)}`, target: `${GROWTH} times`, met: ratio <= GROWTH };
  });
}
