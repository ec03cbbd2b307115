import { type Costs, dearestPriceOf, withCost } from "../../../core/records/prices";
import { isSame } from "../../../core/utilities/lists";
import type { Tally } from "./tally";

export interface Price {
  /** The most that the call can cost: its listed price, or what its request limits it to. */
  bound: number | undefined;
  /** What it is to hold: its bound, or what calls like it have lately cost if it has none or that was more. */
  estimate: number;
  /** It has no bound, and no call to its endpoint has been answered. */
  isFirst: boolean;
}

const noteName = (endpoint: string, bound: number | undefined) =>
  bound === undefined ? endpoint : `${endpoint} times`;

/** Keeps what each endpoint's calls have lately cost in the tally, so that it outlasts the relay and reaches the team. */
export class Estimates {
  constructor(
    private readonly tally: Tally,
    private readonly now: () => number,
  ) {}

  /** Undefined until a call has been answered. A note of a release up to 0.3 has one figure: credits, or a multiple of the bound. */
  costsOf(endpoint: string, bound: number | undefined): Costs | undefined {
    const note = this.tally.note(noteName(endpoint, bound));
    return note && (note.costs ?? [{ limit: bound === undefined ? undefined : 1, reported: note.value }]);
  }

  priceOf(endpoint: string, bound: number | undefined): Price {
    const costs = this.costsOf(endpoint, bound);
    return { bound, estimate: dearestPriceOf(costs ?? [], bound), isFirst: bound === undefined && !costs };
  }

  /** `cost` is undefined for a success that named none. */
  learn(endpoint: string, bound: number | undefined, cost: Costs[number] | undefined): void {
    const before = this.costsOf(endpoint, bound) ?? (bound === undefined ? undefined : []);
    const costs = cost ? withCost(before ?? [], cost) : (before ?? []);
    if (isSame(costs, before)) return;
    const value = dearestPriceOf(costs, bound === undefined ? undefined : 1);
    this.tally.putNote({ name: noteName(endpoint, bound), value, costs, at: this.now() });
  }
}
