import { join } from "node:path";
import * as v from "valibot";
import { type Call, CallSchema } from "../../../core/records/call";
import { withNoReply } from "../../../core/records/outcome";
import type { Journal } from "./journal";
import { LineFile } from "./line-file";

/**
 * The calls that have been sent and are not yet in the journal, so that a kill loses none. The file has a call for each
 * that was sent, and its id once it has ended.
 */
export class UnderWay {
  readonly calls = new Map<string, Call>();
  readonly #file: LineFile;

  /** What the last relay left goes into the journal, as calls that got no reply. */
  constructor(folder: string, journal: Journal) {
    this.#file = new LineFile(join(folder, "under-way.jsonl"));
    const lines = this.#file.read();
    const ended = new Set(lines);
    const left = lines.filter((line) => v.is(CallSchema, line)).filter(({ id }) => !ended.has(id));
    for (const call of left) journal.append(withNoReply(call, call.startedAt, "cancelled"));
    if (left.length > 0) this.#file.replace([]);
  }

  add(call: Call): void {
    this.calls.set(call.id, call);
    this.#file.write(call, this.#state);
  }

  remove(id: string): void {
    const wasUnderWay = this.calls.delete(id);
    if (wasUnderWay) this.#file.write(id, this.#state);
  }

  close = () => this.#file.close();

  #state = () => [...this.calls.values()];
}
