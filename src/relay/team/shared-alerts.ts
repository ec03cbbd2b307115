import * as v from "valibot";
import { type Note, ToldSchema } from "../../engine/records/key";
import { Text } from "../../engine/records/scalars";
import { parseJson } from "../../providers/fields";
import { COUNTS_KEPT_MS } from "../guard/tally";
import { PREFIX } from "./connection";
import type { Link } from "./link";

const KEY = `${PREFIX}told`;
/** Sets a field only if it still has the value that this machine last saw. */
const COMPARE_AND_SET = `if (redis.call("HGET", KEYS[1], ARGV[1]) or "") ~= ARGV[2] then return 0 end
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
  #news: Note[] = [];

  /** `beforeClaim` is to share the calls behind an alert, so that no machine hears of it before it has them. */
  constructor(
    private readonly link: Link,
    private readonly beforeClaim: () => Promise<void>,
  ) {}

  get hasNews(): boolean {
    return this.#news.length > 0;
  }

  /** What other machines have told of since the last time. */
  takeNews = () => this.#news.splice(0);

  /** Gives the function that takes in what was read, once the calls behind it are here. */
  async read(): Promise<() => void> {
    const before = new Map(this.#seen);
    const fields = await this.link.ask((client) => client.hGetAll(KEY));
    return () => {
      for (const [field, text] of Object.entries(fields)) {
        const isClaimedSince = this.#seen.get(field) !== before.get(field);
        if (isClaimedSince || text === this.#seen.get(field)) continue;
        this.#seen.set(field, text);
        const note = parseJson(text);
        // That a trouble has ended is for each machine to see, or one that knows less could have it told again and again.
        if (v.is(NoteSchema, note) && note.told) this.#news.push(shifted(note, -this.link.state.clockAheadMs));
      }
    };
  }

  forget = () => this.#seen.clear();

  /** Whether this machine is to post the alert. With the server away it is, since twice is better than never. */
  async claim([first, ...others]: Note[]): Promise<boolean> {
    if (!first) return true;
    if (this.#news.some((note) => fieldOf(note) === fieldOf(first))) return false;
    // What is read during the wait was not known when the alert fell due, and must make the claim fail.
    const known = this.#seen.get(fieldOf(first));
    const isOurs = await this.beforeClaim()
      .then(() => this.#set(first, known))
      .catch(() => true);
    if (isOurs) this.share(others);
    return isOurs;
  }

  claimOnce(topic: string): Promise<boolean> {
    const expiration = { type: "PX", value: COUNTS_KEPT_MS } as const;
    const claiming = this.link.ask((client) => client.set(PREFIX + topic, "", { condition: "NX", expiration }));
    return claiming.then(Boolean, () => true);
  }

  share(notes: Note[]): void {
    for (const note of notes) this.#set(note, this.#seen.get(fieldOf(note))).catch(() => {});
  }

  async #set(note: Note, known: string | undefined): Promise<boolean> {
    const field = fieldOf(note);
    const text = JSON.stringify(shifted(note, this.link.state.clockAheadMs));
    const values = [field, known ?? "", text, String(COUNTS_KEPT_MS)];
    const isSet =
      (await this.link.ask((client) => client.eval(COMPARE_AND_SET, { keys: [KEY], arguments: values }))) === 1;
    if (isSet) this.#seen.set(field, text);
    return isSet;
  }
}
