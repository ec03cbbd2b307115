import { closeSync, existsSync, openSync, readFileSync, writeFileSync } from "node:fs";
import { OWNER_ONLY_FILE, replaceFile } from "./data-folder";
import { readLines, toLine } from "./journal-line";

const CHANGES_PER_FILE = 20_000;

/**
 * A state that outlasts a kill at any moment: each change is one appended line, and now and then the file is begun again.
 * A call waits for this write, and a commit to SQLite takes many times as long (`npm run bench plumbing`).
 */
export class LineFile {
  #file: number | undefined;
  #number = 0;
  #changesLeft = 0;
  #isClosed = false;

  constructor(private readonly path: string) {}

  read = () => (existsSync(this.path) ? readLines(readFileSync(this.path, "utf8"), 0, Number.MAX_VALUE) : []);

  /** `state` gives the lines that say all that the file should, this change included. */
  write(change: unknown, state: () => unknown[]): void {
    if (this.#isClosed) return;
    const changesLeft = this.#changesLeft;
    // Until this has worked the file may end in a torn line, and is to be begun again.
    this.#changesLeft = 0;
    if (this.#file === undefined || changesLeft === 0) {
      this.replace(state());
      return;
    }
    this.#number++;
    writeFileSync(this.#file, toLine(this.#number, change));
    this.#changesLeft = changesLeft - 1;
  }

  /** Later changes are dropped, since the file may be another process's by then. */
  close(): void {
    this.#isClosed = true;
    if (this.#file !== undefined) closeSync(this.#file);
    this.#file = undefined;
  }

  replace(lines: unknown[]): void {
    if (this.#file !== undefined) closeSync(this.#file);
    this.#file = undefined;
    replaceFile(this.path, lines.map((line, index) => toLine(index + 1, line)).join(""));
    this.#file = openSync(this.path, "a", OWNER_ONLY_FILE);
    this.#number = lines.length;
    this.#changesLeft = CHANGES_PER_FILE;
  }
}
