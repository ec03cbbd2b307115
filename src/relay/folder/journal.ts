import { EventEmitter } from "node:events";
import { appendFileSync, mkdirSync, readdirSync, rmSync, statSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { codeOf } from "../../basics/errors";
import { DAY_MS } from "../../basics/time";
import { JOURNAL_PAGE_SIZE, type JournalPage } from "../../protocol/relay";
import { OWNER_ONLY_FILE, OWNER_ONLY_FOLDER } from "./data-folder";
import { readLines, toLine } from "./journal-line";

const MAX_BYTES = 128 * 1024 * 1024;
const MAX_AGE_MS = 30 * DAY_MS;
const MAX_UNWRITTEN = 50_000;
const SEGMENT_NAME = /^\d{1,15}\.jsonl$/;

interface Segment {
  first: number;
  /** No entry in it is numbered higher. */
  last: number;
  bytes: number;
  writtenAt: number;
}

/**
 * Numbered calls, in files of at most a page that are named after their first number.
 *
 * - A file owns a page's worth of numbers, used or not, and is never written again after a restart or a failed write.
 *   So a torn line spoils no later one, and no number is used twice whatever the files hold.
 * - A file's first number is at least the time in milliseconds, so numbers still rise after every file is deleted.
 */
export class Journal extends EventEmitter<{ append: [] }> {
  readonly #folder: string;
  readonly #maxBytes: number;
  readonly #unwritten: unknown[] = [];
  #segments: Segment[];
  #open: { segment: Segment; since: number } | undefined;

  constructor(folder: string, maxBytes = MAX_BYTES) {
    super();
    this.setMaxListeners(0);
    this.#folder = folder;
    this.#maxBytes = maxBytes;
    mkdirSync(folder, { recursive: true, mode: OWNER_ONLY_FOLDER });
    this.#segments = readdirSync(folder)
      .filter((name) => SEGMENT_NAME.test(name))
      .map((name) => {
        const first = Number.parseInt(name, 10);
        const { size, mtimeMs } = statSync(join(folder, name));
        return { first, last: first + JOURNAL_PAGE_SIZE - 1, bytes: size, writtenAt: mtimeMs };
      })
      .sort((a, b) => a.first - b.first);
  }

  get lastNumber(): number {
    return this.#segments.findLast(({ bytes }) => bytes > 0)?.last ?? 0;
  }

  /** Drops the files that are too old or too many, which otherwise waits for calls to come. */
  prune(): void {
    this.#open = this.#startSegment(Date.now());
  }

  /** Synchronous, so that a call which has ended is with the system before anything else can happen. */
  append(call: unknown): void {
    // Those that could not be written go first.
    if (this.#unwritten.length < MAX_UNWRITTEN) this.#unwritten.push(call);
    while (this.#unwritten.length > 0) {
      this.#write(this.#unwritten[0]);
      this.#unwritten.shift();
    }
    this.emit("append");
  }

  #write(call: unknown): void {
    const now = Date.now();
    const current = this.#open && now - this.#open.since < DAY_MS ? this.#open : this.#startSegment(now);
    const { segment } = current;
    const line = toLine(segment.last + 1, call);
    this.#open = undefined;
    appendFileSync(this.#pathOf(segment), line, { mode: OWNER_ONLY_FILE });
    segment.last += 1;
    segment.bytes += Buffer.byteLength(line);
    segment.writtenAt = now;
    if (segment.last - segment.first + 1 < JOURNAL_PAGE_SIZE) this.#open = current;
  }

  hasAfter(cursor: number): boolean {
    return this.#segmentAfter(cursor) !== undefined;
  }

  async read(after: number): Promise<Omit<JournalPage, "journal">> {
    const segment = this.#segmentAfter(after);
    if (!segment) return { calls: [], cursor: after, more: false };
    // Taken first, since a line that is appended during the read may be seen only in part.
    const cursor = segment.last;
    const text = await readFile(this.#pathOf(segment), "utf8").catch((error) => {
      if (codeOf(error) === "ENOENT") return "";
      throw error;
    });
    return { calls: readLines(text, Math.max(after, segment.first - 1), cursor), cursor, more: this.hasAfter(cursor) };
  }

  #segmentAfter(cursor: number) {
    return this.#segments.find(({ last, bytes }) => last > cursor && bytes > 0);
  }

  #pathOf({ first }: Segment) {
    return join(this.#folder, `${first}.jsonl`);
  }

  #startSegment(now: number) {
    const first = Math.max(now, (this.#segments.at(-1)?.first ?? 0) + JOURNAL_PAGE_SIZE);
    const segment = { first, last: first - 1, bytes: 0, writtenAt: now };
    // Made before the old ones go, so that the highest number is always on disk.
    appendFileSync(this.#pathOf(segment), "", { mode: OWNER_ONLY_FILE });
    const older = this.#segments;
    let bytes = older.reduce((total, old) => total + old.bytes, 0);
    const kept = older.filter((old) => {
      if (old.bytes > 0 && bytes <= this.#maxBytes && now - old.writtenAt <= MAX_AGE_MS) return true;
      bytes -= old.bytes;
      return false;
    });
    this.#segments = [...kept, segment];
    for (const old of older) if (!kept.includes(old)) rmSync(this.#pathOf(old), { force: true });
    return { segment, since: now };
  }
}
