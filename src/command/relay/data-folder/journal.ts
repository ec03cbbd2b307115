import { EventEmitter } from "node:events";
import {
  closeSync,
  existsSync,
  fstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { JOURNAL_PAGE_SIZE, type JournalPage } from "../../../core/formats/relay";
import { codeOf } from "../../../core/utilities/errors";
import { highest, sum } from "../../../core/utilities/lists";
import { DAY_MS } from "../../../core/utilities/time";
import { OWNER_ONLY_FILE, OWNER_ONLY_FOLDER } from "./data-folder";
import { readNumbered, toLine } from "./journal-line";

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
  /** What this process has written to it, while it is one of the last two. Readers that keep up then need no disk. */
  calls?: unknown[];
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
  #open: { segment: Segment; since: number; file: number } | undefined;

  constructor(folder: string, maxBytes = MAX_BYTES) {
    super();
    this.setMaxListeners(0);
    this.#folder = folder;
    this.#maxBytes = maxBytes;
    this.#segments = (existsSync(folder) ? readdirSync(folder) : [])
      .filter((name) => SEGMENT_NAME.test(name))
      .map((name) => {
        const first = Number.parseInt(name, 10);
        const { size = 0, mtimeMs = 0 } = statSync(join(folder, name), { throwIfNoEntry: false }) ?? {};
        return { first, last: first + JOURNAL_PAGE_SIZE - 1, bytes: size, writtenAt: mtimeMs };
      })
      .sort((a, b) => a.first - b.first);
  }

  get lastNumber(): number {
    return this.#segments.findLast(({ bytes }) => bytes > 0)?.last ?? 0;
  }

  /** No call that ended since has been dropped. */
  get wholeSince(): number {
    const { files } = this;
    // Files go whole, so a journal that has dropped some for room is nearly full.
    const mayHaveOverflowed =
      sum(files, ({ bytes }) => bytes) > this.#maxBytes - 2 * highest(files, ({ bytes }) => bytes);
    return Math.max(Date.now() - MAX_AGE_MS, (mayHaveOverflowed && files[0]?.writtenAt) || 0);
  }

  /** The calls that wait for room on the disk. Once there are too many, later ones are lost. */
  get unwritten(): { calls: readonly unknown[]; isFull: boolean } {
    return { calls: this.#unwritten, isFull: this.#unwritten.length >= MAX_UNWRITTEN };
  }

  /** Drops the files that are too old or too many, which otherwise waits for calls to come. */
  prune(): void {
    this.#startSegment(Date.now());
  }

  /** Synchronous, so that a call which has ended is with the system before anything else can happen. */
  append(...calls: unknown[]): void {
    // Those that could not be written go first.
    this.#unwritten.push(...calls.slice(0, MAX_UNWRITTEN - this.#unwritten.length));
    this.flush();
  }

  /** Writes the calls that could not be written before. */
  flush(): void {
    if (this.#unwritten.length === 0) return;
    while (this.#unwritten.length > 0) this.#unwritten.splice(0, this.#write(this.#unwritten));
    this.emit("append");
  }

  close(): void {
    if (this.#open) closeSync(this.#open.file);
    this.#open = undefined;
  }

  /** Gives how many of them the file had room for. */
  #write(calls: readonly unknown[]): number {
    const now = Date.now();
    const open = this.#open;
    // A file that has been deleted could still be written to, and nobody would read it.
    const isUsable = open && now - open.since < DAY_MS && fstatSync(open.file).nlink > 0;
    const { segment, file } = isUsable ? open : this.#startSegment(now);
    const room = segment.first + JOURNAL_PAGE_SIZE - 1 - segment.last;
    const fitting = calls.slice(0, room);
    const lines = fitting.map((call, index) => toLine(segment.last + 1 + index, call));
    const bytes = Buffer.from(lines.join(""));
    try {
      writeFileSync(file, bytes);
    } catch (error) {
      this.close();
      throw error;
    }
    segment.calls?.push(...fitting);
    segment.last += lines.length;
    segment.bytes += bytes.length;
    segment.writtenAt = now;
    if (lines.length === room) this.close();
    return lines.length;
  }

  hasAfter(cursor: number): boolean {
    return this.#segmentAfter(cursor) !== undefined;
  }

  async read(after: number): Promise<Omit<JournalPage, "journal">> {
    const { entries, ...place } = await this.readNumbered(after);
    return { calls: entries.map(({ call }) => call), ...place };
  }

  async readNumbered(after: number) {
    const segment = this.#segmentAfter(after);
    if (!segment) return { entries: [], cursor: after, more: false };
    // Taken first, since a line that is appended during the read may be seen only in part.
    const cursor = segment.last;
    const from = Math.max(after, segment.first - 1);
    const inMemory = segment.calls?.slice(from + 1 - segment.first);
    const entries =
      inMemory?.map((call, index) => ({ number: from + 1 + index, call })) ??
      readNumbered(await this.#textOf(segment), from, cursor);
    return { entries, cursor, more: this.hasAfter(cursor) };
  }

  /** Every call that is written from now on, by any process, is in this file or a later one. */
  get currentFile(): number {
    return this.#segments.at(-1)?.first ?? 0;
  }

  /** The files that hold calls, oldest first. One whose size stays has the same calls. */
  get files(): { first: number; bytes: number; writtenAt: number; isOpen: boolean }[] {
    const open = this.#open?.segment;
    return this.#segments.filter(({ bytes }) => bytes > 0).map((file) => ({ ...file, isOpen: file === open }));
  }

  #segmentAfter(cursor: number) {
    return this.#segments.find(({ last, bytes }) => last > cursor && bytes > 0);
  }

  #textOf(segment: Segment): Promise<string> {
    return readFile(this.#pathOf(segment), "utf8").catch((error) => {
      if (codeOf(error) === "ENOENT") return "";
      throw error;
    });
  }

  #pathOf({ first }: Segment) {
    return join(this.#folder, `${first}.jsonl`);
  }

  #startSegment(now: number) {
    const first = Math.max(now, (this.#segments.at(-1)?.first ?? 0) + JOURNAL_PAGE_SIZE);
    const segment: Segment = { first, last: first - 1, bytes: 0, writtenAt: now, calls: [] };
    this.close();
    // Not with its parents, since a data folder that has been deleted is to stay so.
    if (!existsSync(this.#folder)) mkdirSync(this.#folder, { mode: OWNER_ONLY_FOLDER });
    // Made before the old ones go, so that the highest number is always on disk.
    const open = { segment, since: now, file: openSync(this.#pathOf(segment), "a", OWNER_ONLY_FILE) };
    this.#open = open;
    const older = this.#segments;
    const kept: Segment[] = [];
    let bytesSince = 0;
    for (const old of older.toReversed()) {
      bytesSince += old.bytes;
      if (old.bytes > 0 && now - old.writtenAt <= MAX_AGE_MS && bytesSince <= this.#maxBytes) kept.unshift(old);
    }
    for (const old of kept.slice(0, -1)) old.calls = undefined;
    this.#segments = [...kept, segment];
    for (const old of older) if (!kept.includes(old)) rmSync(this.#pathOf(old), { force: true });
    return open;
  }
}

export const journalIn = (dataFolder: string) => new Journal(join(dataFolder, "journal"));
