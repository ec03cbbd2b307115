import type { Mark } from "../records/balance";
import { roundCredits } from "../totals/columns";
import { countUpTo } from "./overlap";

/** Before the first balance, any earlier one could have been as high as this. */
export const UNBOUNDED = 1e15;

/** The falls and top-ups seen so far, as running sums, so that a flood of overlapping replies stays cheap. */
export class Moves {
  readonly #takenBy: number[] = [];
  readonly #fell = [0];
  readonly #rose = [0];
  /** Kept out of the sums, whose fractions it would swallow. */
  #unboundedBy = 0;

  add({ fell = 0, topUp = 0, takenBy = 0 }: Mark): void {
    if (fell === 0 && topUp === 0) return;
    if (fell >= UNBOUNDED) this.#unboundedBy = takenBy;
    this.#takenBy.push(Math.max(takenBy, this.#takenBy.at(-1) ?? 0));
    this.#fell.push((this.#fell.at(-1) ?? 0) + (fell < UNBOUNDED ? fell : 0));
    this.#rose.push((this.#rose.at(-1) ?? 0) + topUp);
  }

  /** Those that may have happened after this instant. */
  after(at: number): { fell: number; rose: number } {
    const earlier = countUpTo(this.#takenBy, at);
    const later = (sums: number[]) => roundCredits((sums.at(-1) ?? 0) - (sums[earlier] ?? 0));
    return { fell: at < this.#unboundedBy ? UNBOUNDED : later(this.#fell), rose: later(this.#rose) };
  }
}
