import * as v from "valibot";
import { callerFromRelease03, totalFromRelease02 } from "../../../core/earlier-releases/tally";
import { CostsSchema } from "../../../core/records/prices";
import { roundCredits } from "../../../core/utilities/lists";
import { DAY_MS, HOUR_MS } from "../../../core/utilities/time";
import { charged, type Entry, EntrySchema, firstCallShares, heldShares, spentShares } from "./entry";
import { runTotalsOf } from "./totals";

const LONGEST_HOLD_MS = HOUR_MS;
export const COUNTS_KEPT_MS = 40 * DAY_MS;
export const JOBS_KEPT_MS = 7 * DAY_MS;
const MAX_JOBS = 5_000;
const NO_DATES = { first: Number.POSITIVE_INFINITY, last: Number.NEGATIVE_INFINITY };

/** Something learned, such as what an endpoint has lately cost. */
export const NoteSchema = v.object({
  name: v.string(),
  at: v.number(),
  value: v.number(),
  costs: v.optional(CostsSchema),
});
export type Note = v.InferOutput<typeof NoteSchema>;

const TotalName = v.pipe(v.string(), v.transform(totalFromRelease02));

/** A count that `isOwn` is a run's, and so no affair of the team. */
const SpentSchema = v.object({ name: TotalName, at: v.number(), value: v.number(), isOwn: v.optional(v.boolean()) });
type Spent = v.InferOutput<typeof SpentSchema>;

const StoredEntrySchema = v.pipe(
  v.object({ ...EntrySchema.entries, caller: v.optional(EntrySchema.entries.caller), totals: v.array(TotalName) }),
  v.transform((entry): Entry => ({ ...entry, caller: entry.caller ?? callerFromRelease03(entry.totals) })),
);

/** An entry that `isCounted` has its spend in the totals' own lines already. */
const LineSchema = v.union([
  v.object({ entry: StoredEntrySchema, isCounted: v.optional(v.boolean()) }),
  v.object({ total: SpentSchema }),
  v.object({ note: NoteSchema }),
]);
type Line = v.InferOutput<typeof LineSchema>;

export interface TallyFile {
  read(): unknown[];
  write(change: unknown, state: () => unknown[]): void;
}

/** The other machines of a team. */
export interface Others {
  countOf(name: string): number;
  /** They are to be told that this machine has added that much. */
  onCount(name: string, change: number): void;
  onNote(note: Note): void;
}

/**
 * What has been spent and what is held, as named counts. It is apart from the engine's figures, since a cap must be exact at
 * each instant, must count what a call may have cost, and must not forget with the journal.
 */
export class Tally {
  others: Others | undefined;
  /** A change that cannot be written still counts, and the next write makes up for it. Until then this says why. */
  failure: unknown;
  readonly #entries = new Map<string, Entry>();
  /** The ids of those that hold something. */
  readonly #holding = new Set<string>();
  /** None of those is dated outside this span, so most calls need not go through them. */
  #holdDates = NO_DATES;
  readonly #jobs = new Map<string, string>();
  readonly #spent = new Map<string, Spent>();
  readonly #held = new Map<string, Pick<Spent, "name" | "value" | "isOwn">>();
  readonly #notes = new Map<string, Note>();

  constructor(
    private readonly file: TallyFile,
    private readonly now: () => number,
  ) {
    for (const stored of file.read()) {
      const { success, output } = v.safeParse(LineSchema, stored);
      if (success) this.#take(output);
    }
    // Those that the last relay left under way can no longer settle.
    for (const entry of [...this.#entries.values()].filter(({ isUnderWay }) => isUnderWay)) {
      this.#take({ entry: { ...charged(entry), isUnderWay: false } });
    }
  }

  ownCountOf = (name: string) => (this.#spent.get(name)?.value ?? 0) + (this.#held.get(name)?.value ?? 0);
  countOf = (name: string) => this.ownCountOf(name) + (this.others?.countOf(name) ?? 0);
  entry = (id: string) => this.#entries.get(id);
  jobOf = (jobIds: readonly string[]) => jobIds.flatMap((id) => this.#entries.get(this.#jobs.get(id) ?? "") ?? [])[0];
  holds = () => [...this.#holding].flatMap((id) => this.#entries.get(id) ?? []);
  note = (name: string) => this.#notes.get(name);
  notes = () => [...this.#notes.values()];

  /** Of the counts that a team is told. */
  countNames(): string[] {
    const counts = [...this.#spent.values(), ...this.#held.values()];
    return [...new Set(counts.flatMap(({ name, isOwn }) => (isOwn ? [] : name)))];
  }

  put = (entry: Entry) => this.#change({ entry });

  setNote = (name: string, value: number, at = this.now()) => this.putNote({ name, value, at });

  putNote(note: Note): void {
    this.#change({ note });
    this.others?.onNote(note);
  }

  /** For what another machine has learned. */
  takeNote(note: Note): void {
    if (note.at > (this.note(note.name)?.at ?? 0)) this.#take({ note });
  }

  /** For what was spent before this tally began to count that total. A team is not told, since it may have that already. */
  raise(name: string, value: number): void {
    const missing = value - (this.#spent.get(name)?.value ?? 0);
    if (missing > 0) this.#addSpent(name, missing, this.now());
  }

  /** For a live count that no entry has a share in. */
  addHeld(name: string, change: number, isOwn?: boolean): void {
    const value = roundCredits((this.#held.get(name)?.value ?? 0) + change);
    if (value > 0) this.#held.set(name, { name, value, isOwn });
    else this.#held.delete(name);
    if (!isOwn) this.others?.onCount(name, change);
  }

  /** Charges the holds that have not settled in time. After a restart that comes about again, so it needs no writing. */
  chargeOverdue(): void {
    const now = this.now();
    if (Math.max(now - this.#holdDates.first, this.#holdDates.last - now) < LONGEST_HOLD_MS) return;
    this.#holdDates = NO_DATES;
    for (const entry of this.holds()) {
      if (Math.abs(now - entry.at) < LONGEST_HOLD_MS) this.#noteHold(entry);
      else this.#take({ entry: charged(entry) });
    }
  }

  /** Makes up for a write that failed. */
  writeAgain(): void {
    if (this.failure) this.#write(undefined);
  }

  #change(line: Line): void {
    this.#take(line);
    this.#write(line);
  }

  #write(line: Line | undefined): void {
    try {
      this.file.write(line, () => this.#state());
      this.failure = undefined;
    } catch (error) {
      this.failure = error;
    }
  }

  #take(line: Line): void {
    if ("total" in line) this.#spent.set(line.total.name, line.total);
    else if ("note" in line) this.#notes.set(line.note.name, line.note);
    else this.#replace(line.entry, line.isCounted ? { ...line.entry, held: 0 } : this.#entries.get(line.entry.id));
  }

  #addSpent(name: string, change: number, at: number, isOwn?: boolean): void {
    const before = this.#spent.get(name);
    this.#spent.set(name, {
      name,
      value: roundCredits((before?.value ?? 0) + change),
      at: Math.max(at, before?.at ?? 0),
      isOwn,
    });
  }

  #addShares(entry: Entry, sign: 1 | -1): void {
    const ofRuns = runTotalsOf(entry.caller);
    for (const total of entry.totals) {
      const isOwn = ofRuns.includes(total) || undefined;
      for (const [name, value] of spentShares(entry, total)) {
        this.#addSpent(name, sign * value, entry.at, isOwn);
        if (!isOwn) this.others?.onCount(name, sign * value);
      }
      for (const [name, value] of heldShares(entry, total)) this.addHeld(name, sign * value, isOwn);
    }
    for (const [name, value] of firstCallShares(entry)) this.addHeld(name, sign * value);
  }

  #noteHold({ id, at }: Entry): void {
    const { first, last } = this.#holdDates;
    this.#holding.add(id);
    this.#holdDates = { first: Math.min(first, at), last: Math.max(last, at) };
  }

  #replace(entry: Entry, before: Entry | undefined): void {
    if (before) this.#addShares(before, -1);
    this.#addShares(entry, 1);
    if (entry.held > 0) this.#noteHold(entry);
    else this.#holding.delete(entry.id);
    for (const jobId of entry.jobIds ?? []) this.#jobs.set(jobId, entry.id);
    if (entry.isUnderWay || entry.jobIds) this.#entries.set(entry.id, entry);
    else this.#entries.delete(entry.id);
  }

  #forgetOld(): void {
    const now = this.now();
    for (const notes of [this.#spent, this.#notes]) {
      for (const { name, at } of notes.values()) if (now - at > COUNTS_KEPT_MS) notes.delete(name);
    }
    const ended = [...this.#entries.values()].filter(({ isUnderWay, held }) => !isUnderWay && held === 0);
    for (const [index, { id, at, jobIds = [] }] of ended.entries()) {
      if (now - at <= JOBS_KEPT_MS && index >= ended.length - MAX_JOBS) continue;
      this.#entries.delete(id);
      for (const jobId of jobIds) this.#jobs.delete(jobId);
    }
  }

  #state(): Line[] {
    this.#forgetOld();
    return [
      ...[...this.#spent.values()].map((total) => ({ total })),
      ...[...this.#notes.values()].map((note) => ({ note })),
      ...[...this.#entries.values()].map((entry) => ({ entry, isCounted: true })),
    ];
  }
}
