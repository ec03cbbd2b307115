import * as v from "valibot";
import type { Alert } from "../../../core/engine/report/alerts";
import type { AccountReport } from "../../../core/figures/figures";
import { parseJson } from "../../../core/providers/fields";
import { type Note, ToldSchema } from "../../../core/records/key";
import { Text } from "../../../core/records/scalars";
import { COUNTS_KEPT_MS } from "../guard/tally";
import { PREFIX } from "./connection";
import type { Link } from "./link";

const KEY = `${PREFIX}told`;
/** Sets a field only if it is missing, or still has the value that this machine last saw. */
const COMPARE_AND_SET = `if (redis.call("HGET", KEYS[1], ARGV[1]) or ARGV[2]) ~= ARGV[2] then return 0 end
  redis.call("HSET", KEYS[1], ARGV[1], ARGV[3])
  return redis.call("PEXPIRE", KEYS[1], ARGV[4])`;

const NoteSchema = v.object({ accountId: Text, topic: Text, told: v.optional(ToldSchema) });

const fieldOf = ({ accountId, topic }: Note) => `${accountId} ${topic}`;

function shifted({ told, ...note }: Note, byMs: number): Note {
  return { ...note, told: told && { ...told, at: told.at + byMs, upTo: told.upTo && told.upTo + byMs } };
}

/** What has been told of is shared, so that the engine's own rules keep each alert to one post for the whole team. */
export class SharedAlerts {
  readonly #seen = new Map<string, string>();
  /** What other machines have told of, by field, until this one has a use for it. */
  readonly #news = new Map<string, Note>();
  #isStale = true;

  constructor(private readonly link: Link) {}

  /** For when another machine may have told of something. */
  noteNews(): void {
    this.#isStale = true;
  }

  /**
   * What other machines have told of these accounts. A note waits until this machine has an alert due, or has made a call since.
   * With older figures, it would take the trouble for ended, and tell of it again.
   */
  async takeNews(accounts: AccountReport[], due: Alert[]): Promise<Note[]> {
    if (this.#isStale && accounts.length > 0) await this.#read().catch(() => this.noteNews());
    const isOfUse = ({ accountId, told }: Note) =>
      due.some((alert) => alert.accountId === accountId) ||
      accounts.some(({ id, lastCallAt }) => id === accountId && Date.parse(lastCallAt ?? "") > (told?.at ?? 0));
    const notes = [...this.#news.values()].filter(isOfUse);
    for (const note of notes) this.#news.delete(fieldOf(note));
    return notes;
  }

  /** Whether this machine is to post the alert. With the server away it is, since twice is better than never. */
  async claim([first, ...others]: Note[]): Promise<boolean> {
    if (!first) return true;
    const isOurs = await this.#set(first).catch(() => true);
    if (isOurs) this.share(others);
    return isOurs;
  }

  claimOnce(topic: string): Promise<boolean> {
    const expiration = { type: "PX", value: COUNTS_KEPT_MS } as const;
    const claiming = this.link.ask((client) => client.set(PREFIX + topic, "", { condition: "NX", expiration }));
    return claiming.then(Boolean, () => true);
  }

  share(notes: Note[]): void {
    for (const note of notes) this.#set(note).catch(() => {});
  }

  async #read(): Promise<void> {
    this.#isStale = false;
    const fields = await this.link.ask((client) => client.hGetAll(KEY));
    for (const [field, text] of Object.entries(fields)) {
      if (text === this.#seen.get(field)) continue;
      this.#seen.set(field, text);
      const note = parseJson(text);
      // That a trouble has ended is for each machine to see, or one that knows less could have it told again and again.
      if (v.is(NoteSchema, note) && note.told) this.#news.set(field, shifted(note, -this.link.state.clockAheadMs));
      else this.#news.delete(field);
    }
  }

  async #set(note: Note): Promise<boolean> {
    const field = fieldOf(note);
    const text = JSON.stringify(shifted(note, this.link.state.clockAheadMs));
    const values = [field, this.#seen.get(field) ?? "", text, String(COUNTS_KEPT_MS)];
    const isSet =
      (await this.link.ask((client) => client.eval(COMPARE_AND_SET, { keys: [KEY], arguments: values }))) === 1;
    if (!isSet) return false;
    this.#seen.set(field, text);
    void this.link.announce("alerts");
    return true;
  }
}
