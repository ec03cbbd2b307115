import { afterAll, test } from "vitest";
import { coverage } from "./judge-balances";
import { liveBySeed } from "./play-lives";

/** `LIVES=1000` plays that many, and `SEED=83` that one alone. */
const SEEDS = process.env.SEED
  ? [Number(process.env.SEED)]
  : Array.from({ length: Number(process.env.LIVES ?? 12) }, (_, index) => index + 1);

/** A test file runs on one core, so two files share the seeds. */
export function testSeededLives(half: "odd" | "even") {
  const seeds = SEEDS.filter((seed) => seed % 2 === (half === "odd" ? 1 : 0));
  if (seeds.length === 0) return test.skip(`no ${half} seed was asked for`);
  test.each(seeds)("life %i stays true to the simulators' books", (seed) => liveBySeed(seed));

  afterAll(() => {
    for (const [kind, { figures, exact }] of Object.entries(coverage)) {
      const percent = Math.round((100 * exact) / figures);
      process.stdout.write(`What is left was held to an exact value for ${percent}% of ${figures} ${kind} figures.\n`);
    }
  });
}
