import { MAX_FIELD_LENGTH, parseJson, readFields } from "../../../core/providers/fields";
import type { Fields } from "../../../core/providers/provider";
import { memoized } from "../../../core/utilities/lists";

const codeOf = (character: string) => character.charCodeAt(0);
const QUOTE = codeOf('"');
const BACKSLASH = codeOf("\\");
const COMMA = codeOf(",");
const COLON = codeOf(":");
const SPACE = codeOf(" ");
const OPEN_OBJECT = codeOf("{");
const CLOSE_OBJECT = codeOf("}");
const OPEN_LIST = codeOf("[");
const CLOSE_LIST = codeOf("]");
/** A character takes at most this many bytes, as `\uXXXX`. */
const LONGEST_CHARACTER = 6;
const MAX_STRING_BYTES = (MAX_FIELD_LENGTH + 1) * LONGEST_CHARACTER;
/** Far more than any provider's fields come to. */
const MAX_KEPT_BYTES = 64 * 1024;

const namesIn = memoized((paths: readonly string[]) => new Set<unknown>(paths.flatMap((path) => path.split("."))));

/**
 * Reads a provider's fields from a JSON body as it passes, in memory that does not grow with the body. It keeps a skeleton,
 * with only the members that a field's path names, no lists and no long strings, and leaves the parsing of that to
 * `JSON.parse`. A streaming JSON parser decodes the scraped text that this steps over, and is several times slower (`npm run bench plumbing`).
 */
export class FieldReader {
  readonly #names: Set<unknown>;
  /** As Latin-1, a character for each byte. Every object begins with a member of no name, so that each further one has a comma. */
  #kept = "";
  #memberStart = 0;
  #stringStart = 0;
  #isInString = false;
  #isEscaped = false;
  /** How deep within a value that is being stepped over. Undefined while keeping. */
  #skippedDepth: number | undefined;

  constructor(private readonly paths: readonly string[]) {
    this.#names = namesIn(paths);
  }

  write(chunk: Buffer): void {
    for (let at = 0; at < chunk.length && this.#kept.length < MAX_KEPT_BYTES; at++) {
      if (this.#skippedDepth !== undefined) at = this.#skip(chunk, at, this.#skippedDepth);
      const byte = chunk[at];
      if (byte !== undefined) this.#keep(byte);
    }
  }

  /** None if the body was cut off or is not JSON. */
  fields = (): Fields => readFields(new TextDecoder().decode(Buffer.from(this.#kept, "latin1")), this.paths);

  /** Gives the place of the comma or brace that follows the value, or else the chunk's length. */
  #skip(chunk: Buffer, from: number, depthSoFar: number): number {
    let at = from + Number(this.#isEscaped);
    let depth = depthSoFar;
    let isInString = this.#isInString;
    for (; at < chunk.length; at++) {
      const byte = chunk[at];
      if (byte === QUOTE) isInString = !isInString;
      else if (isInString) at += Number(byte === BACKSLASH);
      else if (depth === 0 && (byte === COMMA || byte === CLOSE_OBJECT)) break;
      else if (byte === OPEN_OBJECT || byte === OPEN_LIST) depth++;
      else if (byte === CLOSE_OBJECT || byte === CLOSE_LIST) depth--;
    }
    this.#isInString = isInString;
    this.#isEscaped = at > chunk.length;
    this.#skippedDepth = at < chunk.length ? undefined : depth;
    return at;
  }

  #keep(byte: number): void {
    if (this.#isInString) {
      this.#keepInString(byte);
    } else if (byte === OPEN_LIST) {
      this.#kept += "null";
      this.#skippedDepth = 1;
    } else if (byte === COLON && !this.#names.has(parseJson(this.#kept.slice(this.#memberStart + 1)))) {
      this.#kept = this.#kept.slice(0, this.#memberStart);
      this.#skippedDepth = 0;
    } else if (byte === COMMA || byte === OPEN_OBJECT) {
      this.#kept += byte === COMMA ? "," : '{"":0,';
      this.#memberStart = this.#kept.length - 1;
    } else if (byte === CLOSE_OBJECT) {
      this.#kept = `${this.#kept.endsWith(",") ? this.#kept.slice(0, -1) : this.#kept}}`;
    } else if (byte > SPACE) {
      this.#kept += String.fromCharCode(byte);
      this.#isInString = byte === QUOTE;
      this.#stringStart = this.#kept.length;
    }
  }

  #keepInString(byte: number): void {
    const isEnd = byte === QUOTE && !this.#isEscaped;
    const length = this.#kept.length - this.#stringStart;
    if (isEnd && length >= MAX_STRING_BYTES) {
      // Not in the middle of an escape.
      const start = this.#kept.slice(this.#stringStart).replace(/\\+(u\w{0,3})?$/, "");
      this.#kept = this.#kept.slice(0, this.#stringStart) + start;
    }
    if (isEnd || length < MAX_STRING_BYTES) this.#kept += String.fromCharCode(byte);
    this.#isEscaped = byte === BACKSLASH && !this.#isEscaped;
    this.#isInString = !isEnd;
  }
}
