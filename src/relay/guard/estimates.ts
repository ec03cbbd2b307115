import { roundCredits } from "../../utilities/lists";
import type { Tally } from "./tally";

/** So that a cost which is never reported cannot run past a cap uncounted. */
const LEAST_ESTIMATE = 1;
/** An estimate rises at once with a dearer call, and falls to this share of itself with each cheaper one. */
const FALL = 0.8;

export interface Price {
  /** The most that the call can cost: its listed price, or what its request limits it to. */
  bound: number | undefined;
  /** What it is to hold: its bound, or what calls like it have lately cost if it has none or that was more. */
  estimate: number;
  /** It has no bound, and no call to its endpoint has been answered. */
  isFirst: boolean;
}

/** Where a price is a fraction, a whole credit falls due now and then, which is no rise in the price. */
const asMultiple = (credits: number, bound = 1) => (credits === Math.ceil(bound) ? 1 : credits / bound);

/** What each endpoint's calls have lately cost: in credits where they have no bound, and else as a multiple of it. */
export class Estimates {
  constructor(private readonly tally: Tally) {}

  priceOf(endpoint: string, bound: number | undefined): Price {
    const lately = this.tally.note(this.#noteName(endpoint, bound))?.value;
    if (bound === undefined) return { bound, estimate: lately ?? LEAST_ESTIMATE, isFirst: lately === undefined };
    return { bound, estimate: roundCredits(bound * (lately ?? 1)), isFirst: false };
  }

  /** `credits` is undefined for a success that named no cost. */
  learn(endpoint: string, bound: number | undefined, credits: number | undefined): void {
    if (bound === 0) return;
    const name = this.#noteName(endpoint, bound);
    const before = this.tally.note(name)?.value ?? (bound === undefined ? undefined : 1);
    const seen = credits === undefined ? before : Math.max(asMultiple(credits, bound), (before ?? 0) * FALL);
    const lately = roundCredits(Math.max(seen ?? 0, LEAST_ESTIMATE));
    if (lately !== before) this.tally.setNote(name, lately);
  }

  #noteName = (endpoint: string, bound: number | undefined) => (bound === undefined ? endpoint : `${endpoint} times`);
}
