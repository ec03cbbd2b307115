import * as v from "valibot";
import { getOrMake, isSame, roundCredits, sum } from "../../../core/utilities/lists";
import { DAY_MS } from "../../../core/utilities/time";
import { COUNTS_KEPT_MS, type TallyFile } from "../guard/tally";

/** By epoch. A later state of a part has a higher `stamp`. */
export const PartsSchema = v.record(v.string(), v.object({ stamp: v.number(), value: v.number() }));
export type Parts = v.InferOutput<typeof PartsSchema>;

/** A share as the server has it. `base` is how much of it had been counted before the server began that record. */
const ReceiptSchema = v.object({ stamp: v.number(), value: v.number(), base: v.number() });

const ShareSchema = v.object({
  value: v.number(),
  receipt: v.optional(v.object({ ...ReceiptSchema.entries, epoch: v.string() })),
});
type Share = v.InferOutput<typeof ShareSchema>;
export type NamedShare = Share & { name: string; relay: string };

const CountSchema = v.object({
  name: v.string(),
  at: v.number(),
  parts: PartsSchema,
  shares: v.record(v.string(), ShareSchema),
});
type Count = v.InferOutput<typeof CountSchema>;

/** For this long, a folder can put back its earlier relays' spend into a server that returns from a snapshot. */
const TOLD_SHARES_KEPT_MS = DAY_MS;

/**
 * What this folder knows of its team's counts, by their names.
 *
 * - A share is what one relay process has added to a count. It is told as a whole value, so telling it twice changes nothing,
 *   and a copy of the folder has only the same shares to tell.
 * - A part is the sum of all that was told in one epoch. After a loss, every relay puts back the parts that it has seen, and the
 *   latest state of each stands. So spend outlives the machine that made it, and nothing is added twice.
 * - The server remembers only the latest relays' shares. For any other, its receipt says how much has been counted.
 */
export class Ledger {
  readonly #counts = new Map<string, Count>();
  readonly #unsaved = new Set<Count>();

  constructor(
    private readonly file: TallyFile,
    private readonly relay: string,
  ) {
    for (const line of file.read()) {
      if (v.is(v.array(CountSchema), line)) for (const count of line) this.#counts.set(count.name, count);
    }
    this.#forgetOld();
  }

  get isEmpty(): boolean {
    return this.#counts.size === 0;
  }

  /** The whole team's, with what this relay has yet to tell. */
  totalOf(name: string): number {
    const { parts = {}, shares = {} } = this.#counts.get(name) ?? {};
    const { value = 0, receipt } = shares[this.relay] ?? {};
    return sum(Object.values(parts), (part) => part.value) + value - (receipt?.value ?? 0);
  }

  partOf = (name: string, epoch: string) => this.#counts.get(name)?.parts[epoch]?.value ?? 0;

  /** Of a folder's whole count, what this relay has not added itself becomes the share of that folder. */
  bring(name: string, value: number, folder: string): void {
    this.add(name, value - (this.#counts.get(name)?.shares[this.relay]?.value ?? 0), folder);
  }

  add(name: string, change: number, relay = this.relay): void {
    const { shares } = this.#toChange(name);
    shares[relay] = { ...shares[relay], value: roundCredits((shares[relay]?.value ?? 0) + change) };
  }

  ownShareOf(name: string): NamedShare | undefined {
    const share = this.#counts.get(name)?.shares[this.relay];
    return share && { ...share, name, relay: this.relay };
  }

  allShares = (): NamedShare[] =>
    [...this.#counts.values()].flatMap(({ name, shares }) =>
      Object.entries(shares).map(([relay, share]) => ({ ...share, name, relay })),
    );

  allParts = (): Record<string, Parts> =>
    Object.fromEntries([...this.#counts.values()].map(({ name, parts }) => [name, parts]));

  takeReceipt({ name, relay }: NamedShare, receipt: Share["receipt"]): void {
    const share = this.#counts.get(name)?.shares[relay];
    if (share && !isSame(share.receipt, receipt)) this.#toChange(name).shares[relay] = { ...share, receipt };
  }

  takeParts(name: string, parts: Parts): void {
    const known = this.#counts.get(name)?.parts ?? {};
    const news = Object.entries(parts).filter(([epoch, { stamp }]) => stamp !== known[epoch]?.stamp);
    if (news.length > 0) Object.assign(this.#toChange(name).parts, Object.fromEntries(news));
  }

  save(): void {
    if (this.#unsaved.size === 0) return;
    try {
      this.file.write([...this.#unsaved], () => [this.#forgetOld()]);
      this.#unsaved.clear();
    } catch {
      // The next write makes up for it, and the tally says that the disk is full.
    }
  }

  #toChange(name: string): Count {
    const count = getOrMake(this.#counts, name, () => ({ name, at: 0, parts: {}, shares: {} }));
    count.at = Date.now();
    this.#unsaved.add(count);
    return count;
  }

  /** Gives the counts that are left. */
  #forgetOld(): Count[] {
    const now = Date.now();
    for (const { name, at, shares } of this.#counts.values()) {
      if (now - at > COUNTS_KEPT_MS) this.#counts.delete(name);
      for (const [relay, { value, receipt }] of Object.entries(shares)) {
        const isLongTold = receipt && receipt.value >= value && now - receipt.stamp > TOLD_SHARES_KEPT_MS;
        if (isLongTold && relay !== this.relay) delete shares[relay];
      }
    }
    return [...this.#counts.values()];
  }
}
