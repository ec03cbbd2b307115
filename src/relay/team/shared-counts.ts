import { createHash } from "node:crypto";
import * as v from "valibot";
import { parseJson } from "../../providers/fields";
import { messageOf } from "../../utilities/errors";
import type { MachineSpend } from "../figures/machine-spend";
import { isLiveCount } from "../guard/entry";
import type { Team } from "../guard/guard";
import type { Turn } from "../guard/pace";
import { COUNTS_KEPT_MS, type Note, NoteSchema, type Others, type Tally } from "../guard/tally";
import { type Client, EPOCH_KEY, PREFIX } from "./connection";
import SCRIPT from "./exchange.lua?raw";
import type { Link } from "./link";

const NOTES_KEY = `${PREFIX}notes`;
const SCRIPT_HASH = createHash("sha1").update(SCRIPT).digest("hex");
/** A machine that is not heard from for this long is gone, and what it held counts as spent. */
const LEASE_MS = 10_000;
/** A change that no call waits for goes with the next exchange, or after this long. */
const TELL_AFTER_MS = 2;
const MILLIONTHS = 1e6;

const inMillionths = (credits: number) => (credits * MILLIONTHS).toFixed(0);

const ReplySchema = v.array(v.number());
const isSharedNote = (name: string) => !name.startsWith("told ");

function runScript(client: Client, request: string): Promise<unknown> {
  const options = { keys: [EPOCH_KEY], arguments: [request] };
  return client.evalSha(SCRIPT_HASH, options).catch((error) => {
    if (!messageOf(error).startsWith("NOSCRIPT")) throw error;
    return client.eval(SCRIPT, options);
  });
}

/** The tally's counts and notes, as the team has them. Each machine tells only its own, so none needs another's consent. */
export class SharedCounts implements Team, Others {
  readonly #ofOthers = new Map<string, number>();
  readonly #changed = new Set<string>();
  readonly #newNotes = new Map<string, Note>();
  /** The turns that were taken, until their calls go out. */
  readonly #turns = new Map<string, Turn>();
  readonly #sent: Turn[] = [];
  #timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly link: Link,
    private readonly tally: Tally,
  ) {}

  get problem(): string | undefined {
    return this.link.fault && `its server ${this.link.fault}`;
  }

  /** With the server away, nobody can say when another machine's calls end, so none is waited for. */
  countOf = (name: string) => (this.link.fault && isLiveCount(name) ? 0 : (this.#ofOthers.get(name) ?? 0));

  onCount(name: string): void {
    this.#changed.add(name);
    this.#tellSoon();
  }

  onNote(note: Note): void {
    if (isSharedNote(note.name)) this.#newNotes.set(note.name, note);
  }

  sent(callId: string): void {
    const turn = this.#turns.get(callId);
    if (!turn) return;
    this.#turns.delete(callId);
    this.#sent.push(turn);
    this.#tellSoon();
  }

  /** For a server that may not have heard all. */
  tellAllAgain(): void {
    for (const name of this.tally.countNames()) this.#changed.add(name);
    for (const note of this.tally.notes()) this.onNote(note);
  }

  async exchange(names: string[], turn?: Turn): Promise<number> {
    for (;;) {
      const waitMs = await this.#exchange(names, turn, false);
      if (waitMs !== undefined) return waitMs;
      await this.link.restored();
    }
  }

  /** Gives other machines these values where they have told none. What they tell later replaces them. */
  async fillIn(spent: MachineSpend[]): Promise<void> {
    await this.#exchange([], undefined, true, spent);
  }

  /** Renews this machine's lease, and swaps what has been learned. */
  async sync(names: string[]): Promise<void> {
    const notes = [...this.#newNotes.values()].map((note): [string, string] => [note.name, JSON.stringify(note)]);
    this.#newNotes.clear();
    this.#turns.clear();
    const swapNotes = (client: Client) =>
      Promise.all([
        client.hVals(NOTES_KEY),
        notes.length > 0 && client.multi().hSet(NOTES_KEY, notes).pExpire(NOTES_KEY, COUNTS_KEPT_MS).exec(),
      ]);
    const [[ofOthers]] = await Promise.all([this.link.ask(swapNotes), this.#exchange(names, undefined, true)]);
    for (const note of ofOthers.map(parseJson)) {
      if (v.is(NoteSchema, note) && note.value >= 1 && isSharedNote(note.name)) this.tally.takeNote(note);
    }
  }

  #tellSoon(): void {
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      if (this.#changed.size + this.#sent.length > 0 && !this.link.fault) {
        this.#exchange([], undefined, false).catch(() => {});
      }
    }, TELL_AFTER_MS);
  }

  #valuesOf(names: string[]): Record<string, string> {
    return Object.fromEntries(names.map((name) => [name, inMillionths(this.tally.ownCountOf(name))]));
  }

  /** Undefined if the server has been emptied. */
  async #exchange(
    names: string[],
    turn: Turn | undefined,
    isWhole: boolean,
    ofOthers: MachineSpend[] = [],
  ): Promise<number | undefined> {
    if (this.link.isRestoring && !isWhole) return undefined;
    const changed = [...this.#changed];
    this.#changed.clear();
    const live = (isWhole ? this.tally.countNames() : changed).filter(isLiveCount);
    const read = names.filter((name) => !isLiveCount(name));
    const readLive = names.filter(isLiveCount);
    const request = JSON.stringify({
      prefix: PREFIX,
      machine: this.link.machine,
      epoch: this.link.state.epoch,
      keptMs: COUNTS_KEPT_MS,
      leaseMs: LEASE_MS,
      isWhole,
      counts: this.#valuesOf(changed.filter((name) => !isLiveCount(name))),
      ofOthers: ofOthers.map(({ machine, total, credits }) => ({ machine, total, value: inMillionths(credits) })),
      live: this.#valuesOf(live),
      sent: this.#sent.splice(0),
      turn,
      read,
      readLive,
    });
    const asking = this.link.ask(async (client) => v.parse(ReplySchema, await runScript(client, request)));
    const [waitMs, ...values] = await asking.catch((error) => {
      // The server may or may not have heard them.
      for (const name of changed) this.#changed.add(name);
      throw error;
    });
    if (waitMs === undefined) return undefined;
    for (const [index, name] of [...read, ...readLive].entries()) {
      const value = (values[index] ?? 0) / MILLIONTHS;
      if (value > 0) this.#ofOthers.set(name, value);
      else this.#ofOthers.delete(name);
    }
    if (turn && waitMs <= 0) this.#turns.set(turn.callId, turn);
    return Math.max(0, waitMs);
  }
}
