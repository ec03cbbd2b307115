import { hostname } from "node:os";
import * as v from "valibot";
import { moved } from "../../../core/engine/changes/clock";
import { parseJson } from "../../../core/providers/fields";
import { CallSchema } from "../../../core/records/call";
import { Text } from "../../../core/records/scalars";
import { sparseReader } from "../../../core/records/sparse";
import { DAY_MS } from "../../../core/utilities/time";
import type { JournalCall } from "../control/control";
import { type Client, PREFIX } from "./connection";
import type { Link } from "./link";

export const FIRST_STREAM_ID = "0-0";
/** As long as the journal keeps them. */
const KEPT_MS = 30 * DAY_MS;

const readCall = sparseReader(v.object({ ...CallSchema.entries, journal: Text, runIds: v.optional(v.array(Text)) }));
/** `name` is the machine's host name. Release 0.3 names no `relay`. */
const EntrySchema = v.object({
  name: v.pipe(v.string(), v.maxLength(255), v.regex(/^\P{C}*$/u)),
  relay: v.optional(Text),
  call: v.string(),
});

function shifted(call: JournalCall, byMs: number): JournalCall {
  if (byMs === 0) return call;
  const limits = (["rateLimit", "inFlightLimit", "quota"] as const).map((name) => {
    const limit = call[name];
    return [name, limit?.resetAt === undefined ? limit : { ...limit, resetAt: limit.resetAt + byMs }];
  });
  return { ...moved(call, (at) => at + byMs), ...Object.fromEntries(limits) };
}

/** Calls on the server, where they are dated by its clock. Here they are dated by this machine's. */
export class CallStream {
  /** How many entries could not be read. */
  unread = 0;
  readonly #key: string;

  constructor(
    private readonly link: Link,
    name: string,
    private readonly maxCalls: number,
  ) {
    this.#key = PREFIX + name;
  }

  /** Gives the id of the last entry. */
  async add(client: Client, calls: JournalCall[]): Promise<string> {
    const { relay, state } = this.link;
    const name = hostname();
    const adding = client.multi();
    for (const call of calls) {
      adding.xAdd(this.#key, "*", { name, relay, call: JSON.stringify(shifted(call, state.clockAheadMs)) });
    }
    adding.xTrim(this.#key, "MAXLEN", this.maxCalls, { strategyModifier: "~" });
    adding.xTrim(this.#key, "MINID", Date.now() + state.clockAheadMs - KEPT_MS, { strategyModifier: "~" });
    const replies = await adding.pExpire(this.#key, KEPT_MS).exec();
    return String(replies[calls.length - 1]);
  }

  /** An entry with no call, at which a reader of an emptied stream can leave off. Gives its id. */
  addBookmark = async (client: Client) => {
    const [id] = await client.multi().xAdd(this.#key, "*", { bookmark: "" }).pExpire(this.#key, KEPT_MS).exec();
    return String(id);
  };

  /** That id, if its entry is still there, or else the next that is. */
  firstFrom = async (client: Client, id: string) => (await client.xRange(this.#key, id, "+", { COUNT: 1 }))?.[0]?.id;

  /** The other relays' calls among the next entries. Each one's `journal` gains its host's name, which copies of a folder need. */
  async read(client: Client, after: string, count: number) {
    const page = (await client.xRange(this.#key, `(${after}`, "+", { COUNT: count })) ?? [];
    const calls: JournalCall[] = [];
    for (const { message } of page) {
      if ("bookmark" in message) continue;
      const call = v.is(EntrySchema, message) && readCall(parseJson(message.call));
      if (!call) this.unread++;
      if (!call || message.relay === this.link.relay) continue;
      call.journal += `@${message.name}`;
      calls.push(shifted(call, -this.link.state.clockAheadMs));
    }
    return { calls, upTo: page.at(-1)?.id ?? after, hasMore: page.length === count };
  }
}
