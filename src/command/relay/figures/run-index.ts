import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { OWNER_ONLY_FILE, OWNER_ONLY_FOLDER } from "../data-folder/data-folder";
import type { Journal } from "../data-folder/journal";
import { readLines, toLine } from "../data-folder/journal-line";
import { type Digest, digestOf } from "./run-digest";

type File = Journal["files"][number];

/** Raise it when a digest changes its shape. */
const FORMAT = 1;

const nameOf = ({ first, bytes }: File) => `${first}-${bytes}.${FORMAT}.json`;

/**
 * A digest of each of the journal's files, since reading a full journal takes seconds. It is only a cache: for one that is
 * missing or damaged, the journal's file is read.
 */
export class RunIndex {
  readonly #folder: string;
  #upToDateWith = "";

  constructor(
    dataFolder: string,
    private readonly journal: Journal,
  ) {
    this.#folder = join(dataFolder, "run-index");
  }

  /** Of the files that are wanted, the newest first. */
  async *digests(isWanted: (file: File) => boolean): AsyncIterable<Digest> {
    for (const file of this.journal.files.filter(isWanted).reverse())
      yield this.#stored(file) ?? (await this.#made(file));
  }

  /** For whoever has locked the data folder. */
  async update(): Promise<void> {
    const files = this.journal.files.filter(({ isOpen }) => !isOpen);
    const names = files.map(nameOf);
    if (names.join() === this.#upToDateWith) return;
    try {
      if (!existsSync(this.#folder)) mkdirSync(this.#folder, { mode: OWNER_ONLY_FOLDER });
      const [present, wanted] = [new Set(readdirSync(this.#folder)), new Set(names)];
      for (const name of present) if (!wanted.has(name)) rmSync(join(this.#folder, name));
      for (const file of files.filter((each) => !present.has(nameOf(each)))) {
        writeFileSync(join(this.#folder, nameOf(file)), toLine(1, await this.#made(file)), { mode: OWNER_ONLY_FILE });
      }
      this.#upToDateWith = names.join();
    } catch {
      // On a full disk, reports are only slower.
    }
  }

  #made = async ({ first }: File) => digestOf((await this.journal.read(first - 1)).calls);

  #stored(file: File): Digest | undefined {
    try {
      return readLines(readFileSync(join(this.#folder, nameOf(file)), "utf8"), 0, 1)[0] as Digest | undefined;
    } catch {
      return undefined;
    }
  }
}
