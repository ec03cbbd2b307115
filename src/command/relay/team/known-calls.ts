import { lowest } from "../../../core/utilities/lists";
import { Queue } from "../../../core/utilities/queue";
import { HOUR_MS } from "../../../core/utilities/time";
import type { JournalCall } from "../control/control";
import type { Journal } from "../data-folder/journal";

/** A little more than a team keeps. */
const MAX_REMEMBERED = 300_000;
/** A clock may have been set back since a call was written. */
const SLACK_MS = HOUR_MS;

/** Tells which calls the journal has. One can come twice: after a loss, or from each copy of a folder. */
export class KnownCalls {
  /** Their ids. The two are apart, since a call that was written as cut off may come again with its reply. */
  readonly #answered = new Set<string>();
  readonly #unanswered = new Set<string>();
  /** The journal's files that have yet to be read. What is written from now on is this relay's own, or has come through here. */
  #unread: Journal["files"] | undefined;
  readonly #reading = new Queue();

  constructor(private readonly journal: Journal) {}

  /** Those that it lacks, which are to be written to it. */
  async takeNew(calls: JournalCall[]): Promise<JournalCall[]> {
    if (this.#answered.size + this.#unanswered.size > MAX_REMEMBERED) this.forget();
    const since = lowest(calls, ({ startedAt }) => startedAt) - SLACK_MS;
    // Two fetches may be under way, and neither may go on before the other's files are read.
    await this.#reading.add(() => this.#readBackTo(since));
    const fresh: JournalCall[] = [];
    for (const call of calls) {
      const ids = this.#idsLike(call);
      if (!ids.has(call.id)) fresh.push(call);
      ids.add(call.id);
    }
    return fresh;
  }

  forget(): void {
    this.#answered.clear();
    this.#unanswered.clear();
    this.#unread = undefined;
  }

  #idsLike = ({ status }: JournalCall) => (status === undefined ? this.#unanswered : this.#answered);

  /** No call is in a file that was last written before it began. */
  async #readBackTo(since: number): Promise<void> {
    const files = this.#unread ?? this.journal.files;
    this.#unread = files.filter(({ writtenAt }) => writtenAt < since);
    for (const { first } of files.filter(({ writtenAt }) => writtenAt >= since)) {
      const { calls } = await this.journal.read(first - 1);
      for (const call of calls.map(Object)) this.#idsLike(call).add(call.id);
    }
  }
}
