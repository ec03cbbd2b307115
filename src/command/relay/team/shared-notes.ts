import * as v from "valibot";
import { parseJson } from "../../../core/providers/fields";
import { type Note, NoteSchema, type Tally } from "../guard/tally";
import type { Dated } from "./dated";
import type { Link } from "./link";

const isShared = ({ name }: Note) => !name.startsWith("told ");

/** What the guard has learned of prices and limits. */
export class SharedNotes {
  /** Stands for the team's notes, as last seen. */
  mark = "";
  readonly #unshared = new Map<string, Note>();

  constructor(
    private readonly link: Link,
    private readonly tally: Tally,
  ) {}

  share(note: Note): void {
    if (!isShared(note)) return;
    this.#unshared.set(note.name, note);
    this.link.syncSoon();
  }

  putBack(): void {
    for (const note of this.tally.notes()) this.share(note);
  }

  takeUnshared(): Dated {
    const notes = [...this.#unshared.values()];
    this.#unshared.clear();
    return Object.fromEntries(notes.map((note) => [note.name, { at: note.at, text: JSON.stringify(note) }]));
  }

  adopt(mark: string, notes: Dated = {}): void {
    this.mark = mark;
    for (const note of Object.values(notes).map(({ text }) => parseJson(text))) {
      if (v.is(NoteSchema, note) && note.value >= 1 && isShared(note)) this.tally.takeNote(note);
    }
  }
}
