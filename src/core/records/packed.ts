// The columns of the history's numbers. They are apart from the schemas, which the pages need not load.

/** Lays records of numbers end to end, which stores and loads many times faster than objects do. */
function packing<const Column extends string>(...columns: Column[]) {
  const width = columns.length;
  return {
    width,
    pack(items: readonly Record<Column, number>[]): number[] {
      const numbers: number[] = [];
      for (const item of items) for (const column of columns) numbers.push(item[column]);
      return numbers;
    },
    unpack(numbers: readonly number[]): Record<Column, number>[] {
      const items: Record<Column, number>[] = [];
      for (let at = 0; at < numbers.length; ) {
        const item = {} as Record<Column, number>;
        for (const column of columns) item[column] = numbers[at++] ?? 0;
        items.push(item);
      }
      return items;
    },
    /** The records whose first number passes. */
    keep(numbers: readonly number[], test: (first: number) => boolean): number[] {
      const kept: number[] = [];
      for (let at = 0; at < numbers.length; at += width) {
        if (test(numbers[at] ?? 0)) for (let column = 0; column < width; column++) kept.push(numbers[at + column] ?? 0);
      }
      return kept;
    },
  };
}

type Unpacked<Packing extends { unpack(numbers: number[]): unknown[] }> = ReturnType<Packing["unpack"]>[number];

/** `peak` is the most rate slots that the key asked for in one rate window. Take its maximum, not its sum. */
export const CELLS = packing("quarter", "calls", "failures", "throttles", "unpriced", "reported", "estimated", "peak");

/**
 * Credits that left the balance at some time between two instants. Of them, `sure` are no estimate.
 * `open` is 1 for calls in flight, whose cost is still to come.
 */
export const CHARGES = packing("quarter", "from", "to", "credits", "sure", "open");

/** A balance, negative in overage, taken between `from - lagMs` and `to`. It is sure to include `own`, the cost of the call that brought it. */
export const BALANCES = packing("quarter", "from", "to", "credits", "lagMs", "own");

/**
 * A sign proves that something happened at `at` or later, such as a success after a refusal. Its `strength` is how much it
 * proves, so one that is both earlier and weaker than another of its kind is needless.
 */
export const SIGNS = packing("quarter", "kind", "at", "strength");

export const SIGN = {
  /** As strong as one of `SUCCESS`. */
  success: 0,
  /** As strong as the rate slots that passed within one rate window. */
  passedInWindow: 1,
  /** As strong as the calls that passed at once. */
  passedAtOnce: 2,
  reply: 3,
  runStarted: 4,
  /** As strong as its rate slots. */
  inFlight: 5,
  /** No proof, but an amount that is stored among them. Only `derive/unpriced-spend.ts` reads and writes it. */
  unpriced: 6,
  /** A call came from a document that has no origin, which no blocking rule can name. */
  noOrigin: 7,
} as const;

/** A free call, or a free repeat, goes through even while paid ones are refused. */
export const SUCCESS = { freeEndpoint: 0, freeRepeat: 1, paid: 2 } as const;

/** Credits spent elsewhere, at some time between two instants. */
export const FALLS = packing("from", "to", "credits");

/** What was left after the last event of a quarter hour, and the top-ups within it. `kind` is one of `POINT`. */
export const POINTS = packing("at", "credits", "topUp", "kind");
export const POINT = { known: 0, atMost: 1, unknown: 2 } as const;

export type Cell = Unpacked<typeof CELLS>;
export type Charge = Unpacked<typeof CHARGES>;
export type Balance = Unpacked<typeof BALANCES>;
export type Sign = Unpacked<typeof SIGNS>;
export type Fall = Unpacked<typeof FALLS> & { isUndated?: boolean; mayBeShared?: boolean };
export type Point = Unpacked<typeof POINTS>;

/** Names the cells of one endpoint and caller. */
export const lineIdOf = ({ endpoint, site }: { endpoint: string; site: string | null }) =>
  `${endpoint}\n${site ?? "\n"}`;
