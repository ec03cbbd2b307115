import type { Fields } from "../../../core/providers/provider";
import { FieldReader } from "./field-reader";

const DATA = "data:";
const LINE_ENDS = /\r\n?|\n/g;
const LINE_FEED = 0x0a;

/** Reads a provider's fields from an event stream as it passes, in flat memory. Of each, the last value given stands. */
export class EventReader {
  #fields: Fields = {};
  #event: FieldReader | undefined;
  /** Enough of the current line to tell its kind. */
  #lineStart = "";
  #endedInReturn = false;

  constructor(private readonly paths: readonly string[]) {}

  write(chunk: Buffer): void {
    const text = chunk.toString("latin1");
    let from = Number(this.#endedInReturn && chunk[0] === LINE_FEED);
    for (const { index, 0: lineEnd } of text.matchAll(LINE_ENDS)) {
      if (index < from) continue;
      this.#takeOfLine(chunk.subarray(from, index));
      if (!this.#lineStart) this.#endEvent();
      this.#lineStart = "";
      from = index + lineEnd.length;
    }
    this.#takeOfLine(chunk.subarray(from));
    if (text) this.#endedInReturn = text.endsWith("\r");
  }

  /** The last event may lack its empty line. */
  fields(): Fields {
    this.#endEvent();
    return this.#fields;
  }

  #takeOfLine(part: Buffer): void {
    const missing = DATA.length - this.#lineStart.length;
    this.#lineStart += part.toString("latin1", 0, missing);
    if (this.#lineStart !== DATA) return;
    this.#event ??= new FieldReader(this.paths);
    this.#event.write(part.subarray(missing));
  }

  #endEvent(): void {
    this.#fields = { ...this.#fields, ...this.#event?.fields() };
    this.#event = undefined;
  }
}
