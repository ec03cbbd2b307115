import { hostname } from "node:os";
import * as v from "valibot";
import { moved } from "../../engine/changes/clock";
import { CallSchema } from "../../engine/records/call";
import { Text } from "../../engine/records/scalars";
import { JOURNAL_PAGE_SIZE } from "../../formats/relay";
import { parseJson } from "../../providers/fields";
import { DAY_MS } from "../../utilities/time";
import type { JournalCall } from "../control/control";
import type { Journal } from "../data-folder/journal";
import { PREFIX } from "./connection";
import type { Link } from "./link";

const KEY = `${PREFIX}calls`;
/** The journal's own bounds. */
const KEPT_MS = 30 * DAY_MS;
const MAX_CALLS = 250_000;

const SharedCallSchema = v.object({ ...CallSchema.entries, journal: Text, runIds: v.optional(v.array(Text)) });
const EntrySchema = v.object({
  name: v.pipe(Text, v.regex(/^\P{C}*$/u)),
  number: v.pipe(v.string(), v.transform(Number), v.safeInteger()),
  call: v.pipe(v.string(), v.transform(parseJson), SharedCallSchema),
});

function shifted(call: JournalCall, byMs: number): JournalCall {
  if (byMs === 0) return call;
  const limits = (["rateLimit", "inFlightLimit", "quota"] as const).map((name) => {
    const limit = call[name];
    return [name, limit?.resetAt === undefined ? limit : { ...limit, resetAt: limit.resetAt + byMs }];
  });
  return { ...moved(call, (at) => at + byMs), ...Object.fromEntries(limits) };
}

/**
 * Each machine adds its own calls to one stream, dated by the server's clock, and copies the others' into its journal, dated
 * by its own. A call that is shared twice is known by its machine's journal number.
 */
export class SharedCalls {
  /** How many entries could not be read. */
  unread = 0;

  constructor(
    private readonly link: Link,
    private readonly journal: Journal,
    private readonly onCall: (call: JournalCall) => void,
  ) {}

  async push(): Promise<void> {
    const { state, machine } = this.link;
    const last = this.journal.lastNumber;
    while (state.sharedUpTo < last && this.journal.hasAfter(state.sharedUpTo)) {
      const { epoch } = state;
      const { entries, cursor } = await this.journal.readNumbered(state.sharedUpTo);
      const own = entries.filter(({ call }) => Object(call).journal === machine);
      if (own.length > 0) {
        await this.#add(own as { number: number; call: JournalCall }[]);
        await this.link.countWrite();
      }
      // Otherwise the server was emptied meanwhile, and all is to be shared again.
      if (state.epoch === epoch) state.sharedUpTo = cursor;
    }
  }

  /** Takes one page. Gives whether there may be more. */
  async pull(): Promise<boolean> {
    const { state } = this.link;
    const { epoch, readUpTo } = state;
    const page =
      (await this.link.ask((client) => client.xRange(KEY, `(${readUpTo}`, "+", { COUNT: JOURNAL_PAGE_SIZE }))) ?? [];
    if (state.epoch !== epoch) return true;
    for (const { id, message } of page) {
      state.readUpTo = id;
      this.#take(message);
    }
    return page.length === JOURNAL_PAGE_SIZE;
  }

  /** A journal number is at least the time at which its file began, so an old one is of a machine that is long gone. */
  forgetOldMachines(): void {
    const { machines } = this.link.state;
    for (const [id, { upTo }] of Object.entries(machines)) if (upTo < Date.now() - 2 * KEPT_MS) delete machines[id];
  }

  #add(entries: { number: number; call: JournalCall }[]): Promise<unknown> {
    const { clockAheadMs } = this.link.state;
    return this.link.ask((client) => {
      const adding = client.multi();
      for (const { number, call } of entries) {
        adding.xAdd(KEY, "*", {
          name: hostname(),
          number: String(number),
          call: JSON.stringify(shifted(call, clockAheadMs)),
        });
      }
      adding.xTrim(KEY, "MAXLEN", MAX_CALLS, { strategyModifier: "~" });
      adding.xTrim(KEY, "MINID", Date.now() + clockAheadMs - KEPT_MS, { strategyModifier: "~" });
      return adding.pExpire(KEY, KEPT_MS).exec();
    });
  }

  #take(message: unknown): void {
    const { state, machine } = this.link;
    const { success, output } = v.safeParse(EntrySchema, message);
    if (!success || output.call.journal in Object.prototype) return void this.unread++;
    const { name, number, call } = output;
    if (call.journal === machine || number <= (state.machines[call.journal]?.upTo ?? 0)) return;
    state.machines[call.journal] = { name, upTo: number };
    const byOwnClock = shifted(call, -state.clockAheadMs);
    this.onCall(byOwnClock);
    this.journal.append(byOwnClock);
  }
}
