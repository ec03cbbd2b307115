import * as v from "valibot";
import { roundCredits } from "../../basics/lists";
import { DAY_MS, HOUR_MS } from "../../basics/time";

const LONGEST_HOLD_MS = HOUR_MS;
const KEPT_MS = 40 * DAY_MS;
const JOBS_KEPT_MS = 7 * DAY_MS;
const MAX_JOBS = 5_000;

/** What one call counts for. It is kept until the call has ended, and a job's for as long as polls may add to it. */
const EntrySchema = v.object({
  id: v.string(),
  at: v.number(),
  /** The totals that it counts toward. */
  totals: v.array(v.string()),
  endpoint: v.string(),
  spent: v.number(),
  /** What it may yet cost besides. */
  held: v.number(),
  /** Nothing is known of its price. */
  isBlind: v.optional(v.boolean()),
  isUnderWay: v.optional(v.boolean()),
  jobIds: v.optional(v.array(v.string())),
  /** The most that a job was said to have cost. `spent` is more once its hold has been charged. */
  told: v.optional(v.number()),
});

/** Something learned, such as the most that an endpoint has cost. */
const NoteSchema = v.object({ name: v.string(), at: v.number(), value: v.number() });

const LineSchema = v.union([
  v.object({ entry: EntrySchema, isCounted: v.optional(v.boolean()) }),
  v.object({ total: NoteSchema }),
  v.object({ note: NoteSchema }),
]);

export type Entry = v.InferOutput<typeof EntrySchema>;
export type Note = v.InferOutput<typeof NoteSchema>;
type Line = v.InferOutput<typeof LineSchema>;

export interface TallyFile {
  read(): unknown[];
  write(change: unknown, state: () => unknown[]): void;
}

const charged = (entry: Entry): Entry => ({ ...entry, spent: entry.spent + entry.held, held: 0, isBlind: undefined });

/**
 * What has been spent and what is held, by named totals. It is apart from the engine's figures, since a cap must be exact at
 * each instant, must count what a call may have cost, and must not forget with the journal.
 */
export class Tally {
  readonly #entries = new Map<string, Entry>();
  /** The ids of those that hold something, oldest first. */
  readonly #holding = new Set<string>();
  readonly #jobs = new Map<string, string>();
  readonly #spent = new Map<string, Note>();
  readonly #held = new Map<string, number>();
  readonly #notes = new Map<string, Note>();

  constructor(
    private readonly file: TallyFile,
    private readonly now: () => number,
  ) {
    for (const line of file.read()) if (v.is(LineSchema, line)) this.#take(line);
    // Those that the last relay left under way can no longer settle.
    for (const entry of [...this.#entries.values()].filter(({ isUnderWay }) => isUnderWay)) {
      this.#take({ entry: { ...charged(entry), isUnderWay: false } });
    }
  }

  spentIn = (total: string) => this.#spent.get(total)?.value ?? 0;
  heldIn = (total: string) => this.#held.get(total) ?? 0;
  entry = (id: string) => this.#entries.get(id);
  jobOf = (jobIds: readonly string[]) => jobIds.flatMap((id) => this.#entries.get(this.#jobs.get(id) ?? "") ?? [])[0];
  holds = () => [...this.#holding].flatMap((id) => this.#entries.get(id) ?? []);
  note = (name: string) => this.#notes.get(name);

  /** A change that cannot be written still counts, and the next write makes up for it. Until then this says why. */
  failure: unknown;

  put = (entry: Entry) => this.#change({ entry });
  setNote = (name: string, value: number, at = this.now()) => this.#change({ note: { name, value, at } });

  /** For what was spent before this tally began. */
  raise(name: string, value: number): void {
    if (value > this.spentIn(name)) this.#take({ total: { name, value, at: this.now() } });
  }

  /** Charges the holds that have not settled in time. After a restart that comes about again, so it needs no writing. */
  chargeOverdue(): void {
    for (const id of this.#holding) {
      const entry = this.#entries.get(id);
      if (!entry || Math.abs(this.now() - entry.at) < LONGEST_HOLD_MS) return;
      this.#take({ entry: charged(entry) });
    }
  }

  #change(line: Line): void {
    this.#take(line);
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

  #replace(entry: Entry, before: Entry | undefined): void {
    for (const name of entry.totals) {
      const value = roundCredits(this.spentIn(name) + entry.spent - (before?.spent ?? 0));
      const held = roundCredits(this.heldIn(name) + entry.held - (before?.held ?? 0));
      this.#spent.set(name, { name, value, at: Math.max(entry.at, this.#spent.get(name)?.at ?? 0) });
      if (held > 0) this.#held.set(name, held);
      else this.#held.delete(name);
    }
    if (entry.held > 0) this.#holding.add(entry.id);
    else this.#holding.delete(entry.id);
    for (const jobId of entry.jobIds ?? []) this.#jobs.set(jobId, entry.id);
    if (entry.isUnderWay || entry.jobIds) this.#entries.set(entry.id, entry);
    else this.#entries.delete(entry.id);
  }

  /** Also lets go of what is too old to matter. */
  #state(): Line[] {
    const now = this.now();
    for (const notes of [this.#spent, this.#notes]) {
      for (const { name, at } of notes.values()) if (now - at > KEPT_MS) notes.delete(name);
    }
    const ended = [...this.#entries.values()].filter(({ isUnderWay, held }) => !isUnderWay && held === 0);
    for (const [index, { id, at, jobIds = [] }] of ended.entries()) {
      if (now - at <= JOBS_KEPT_MS && index >= ended.length - MAX_JOBS) continue;
      this.#entries.delete(id);
      for (const jobId of jobIds) this.#jobs.delete(jobId);
    }
    return [
      ...[...this.#spent.values()].map((total) => ({ total })),
      ...[...this.#notes.values()].map((note) => ({ note })),
      ...[...this.#entries.values()].map((entry) => ({ entry, isCounted: true })),
    ];
  }
}
