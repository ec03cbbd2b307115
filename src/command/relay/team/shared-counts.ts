import { setTimeout as sleep } from "node:timers/promises";
import * as v from "valibot";
import { parseJson } from "../../../core/providers/fields";
import { roundCredits } from "../../../core/utilities/lists";
import { HOUR_MS } from "../../../core/utilities/time";
import { isLiveCount } from "../guard/entry";
import type { Team } from "../guard/guard";
import type { Turn } from "../guard/pace";
import type { Note, Others, Tally } from "../guard/tally";
import { PREFIX, scriptOf, TEAM_KEY } from "./connection";
import SOURCE from "./exchange.lua?raw";
import { ServerFault } from "./faults";
import { type Ledger, type NamedShare, PartsSchema } from "./ledger";
import { gathering, type Link } from "./link";
import { RESTORING_MS } from "./meeting";
import type { SharedNotes } from "./shared-notes";

/** A relay that holds something and is not heard from for this long is gone, and what it held counts as spent. */
const LEASE_MS = 10_000;
/** A change that no call waits for goes with the next exchange, or after this long. */
const TELL_AFTER_MS = 2;

/** As long as a hold can last. */
const WATCHED_MS = HOUR_MS;

const runExchange = scriptOf(SOURCE);

// A call touches several counts, so what travels with each goes as a list, without its fields' names.
function asList({ name, relay, value, receipt }: NamedShare, ownRelay: string, epoch: string) {
  // A receipt of another epoch is older than all that the server remembers.
  const stamp = receipt?.epoch === epoch ? receipt.stamp : 0;
  const listed = [name, value, stamp, receipt?.value ?? 0, receipt?.base ?? 0];
  return relay === ownRelay ? listed : [...listed, relay];
}
const ListedReceiptSchema = v.pipe(
  v.tuple([v.number(), v.number(), v.number()]),
  v.transform(([stamp, value, base]) => ({ stamp, value, base })),
);
const ListedPartSchema = v.pipe(
  v.tuple([v.number(), v.number()]),
  v.transform(([stamp, value]) => ({ stamp, value })),
);

/** Null if the server has another epoch or other settings than this relay knows of. */
const ReplySchema = v.nullable(
  v.object({
    notesMark: v.string(),
    writes: v.number(),
    restoringMs: v.number(),
    waitMs: v.number(),
    /** By the place of each share in the request. */
    receipts: v.record(v.string(), ListedReceiptSchema),
    /** By the place of a share in that count, which is far shorter, or else by the count's name. */
    parts: v.record(v.string(), v.record(v.string(), ListedPartSchema)),
    live: v.record(v.string(), v.number()),
  }),
);
type Reply = v.InferOutput<typeof ReplySchema>;

const StoredCountSchema = v.object({ parts: PartsSchema });

/** The tally's counts, as the team has them. Each relay tells only its own, so none needs another's consent. */
export class SharedCounts implements Team, Others {
  #liveOfOthers: Record<string, number> = {};
  readonly #ownLive = new Map<string, number>();
  readonly #changed = new Set<string>();
  /** When each count was last asked for. Every exchange reads them all, so that they and what others hold are of one moment. */
  readonly #watched = new Map<string, number>();
  #isToPutBack = true;
  /** The turns that were taken, until their calls go out. */
  readonly #turns = new Map<string, Turn>();
  readonly #sent: Turn[] = [];

  constructor(
    private readonly link: Link,
    private readonly tally: Tally,
    private readonly ledger: Ledger,
    private readonly notes: SharedNotes,
  ) {
    for (const name of tally.countNames().filter(isLiveCount)) this.onCount(name, 0);
  }

  get problem(): string | undefined {
    return this.link.fault && `its server ${this.link.fault}`;
  }

  /** Only then can a total that this relay has seen fall again. */
  get areOthersHolding(): boolean {
    return Object.keys(this.#liveOfOthers).length > 0;
  }

  countOf(name: string): number {
    // With the server away, nobody can say when another machine's calls end, so none is waited for.
    if (isLiveCount(name)) return this.link.fault ? 0 : (this.#liveOfOthers[name] ?? 0);
    return Math.max(0, roundCredits(this.ledger.totalOf(name) - this.tally.ownCountOf(name)));
  }

  onCount(name: string, change: number): void {
    if (!isLiveCount(name)) this.ledger.add(name, change);
    else if (this.tally.ownCountOf(name) > 0) this.#ownLive.set(name, this.tally.ownCountOf(name));
    else this.#ownLive.delete(name);
    this.#changed.add(name);
    this.#tellSoon();
  }

  onNote = (note: Note) => this.notes.share(note);

  /** For spend that no relay has counted under this name. */
  raise(name: string, value: number): void {
    const missing = roundCredits(value - this.ledger.totalOf(name));
    if (missing > 0) this.onCount(name, missing);
  }

  sent(callId: string): void {
    const turn = this.#turns.get(callId);
    if (!turn) return;
    this.#turns.delete(callId);
    this.#sent.push(turn);
    this.#tellSoon();
  }

  /** For a server that may not have all that this folder knows. It goes with the very next exchange. */
  putBack(): void {
    this.#isToPutBack = true;
  }

  /** Gives the names of all counts that have been asked for lately. */
  watch(names: string[]): string[] {
    const now = performance.now();
    for (const name of names) if (!isLiveCount(name)) this.#watched.set(name, now);
    for (const [name, askedAt] of this.#watched) if (now - askedAt > WATCHED_MS) this.#watched.delete(name);
    return [...this.#watched.keys()];
  }

  async exchange(names: string[], turn?: Turn): Promise<number> {
    for (;;) {
      if (this.link.fault) throw new ServerFault(this.link.fault);
      const reply = await this.#exchange(names, turn);
      if (!reply) await this.link.sync();
      else if (reply.restoringMs > 0) await sleep(reply.restoringMs);
      else return reply.waitMs;
    }
  }

  /** Tells and learns at once, also while the others are still putting back. False if the team has changed meanwhile. */
  async swap(names: string[]): Promise<boolean> {
    return (await this.#exchange(names)) !== null;
  }

  /** Learns these counts by one plain command, which is all that an idle relay sends. False if the team has changed. */
  async glance(names: string[]): Promise<boolean> {
    const lasting = this.watch(names);
    const fields = ["mark", "live", ...lasting.map((name) => `count ${name}`)];
    const [mark, live, ...stored] = await this.link.ask((client) => client.hmGet(TEAM_KEY, fields));
    if (mark !== this.link.mark) return false;
    // What others hold would pass for spent.
    if (live) return true;
    this.#liveOfOthers = {};
    for (const [index, name] of lasting.entries()) {
      const count = parseJson(stored[index] ?? "");
      if (v.is(StoredCountSchema, count)) this.ledger.takeParts(name, count.parts);
    }
    this.ledger.save();
    return true;
  }

  async #tell(): Promise<void> {
    await this.exchange([]).catch(() => this.ledger.save());
  }

  readonly #tellSoon = gathering(TELL_AFTER_MS, () => this.#changed.size + this.#sent.length > 0 && this.#tell());

  readonly #renewLeaseSoon = gathering(LEASE_MS / 3, () => {
    this.tally.chargeOverdue();
    if (this.#ownLive.size > 0) void this.#tell();
    else this.#turns.clear();
  });

  async #exchange(names: string[], turn?: Turn): Promise<Reply> {
    const { link, ledger } = this;
    // The server answers only while its mark is this one, which stands for this epoch.
    const { mark } = link;
    const { epoch } = link.state;
    const isWhole = this.#isToPutBack;
    const changed = [...this.#changed];
    this.#isToPutBack = false;
    this.#changed.clear();
    const keys = [TEAM_KEY];
    const withWindow = (each: Turn) => ({ ...each, key: keys.push(`${PREFIX}window:${each.account}`) });
    const isForCap = names.some((name) => !isLiveCount(name));
    const request = {
      relay: link.relay,
      mark,
      leaseMs: LEASE_MS,
      restoringMs: isForCap ? RESTORING_MS : 0,
      putBack: isWhole ? ledger.allParts() : {},
      sent: this.#sent.splice(0).map(withWindow),
      turn: turn && withWindow(turn),
      read: this.watch(names),
    };
    let shares: NamedShare[] = [];
    const requestNow = () => {
      // Even a share that equals its last receipt is told, since another value may be on its way to the server.
      shares = isWhole ? ledger.allShares() : changed.flatMap((name) => ledger.ownShareOf(name) ?? []);
      const listed = shares.map((share) => asList(share, link.relay, epoch));
      return { ...request, shares: listed, live: Object.fromEntries(this.#ownLive) };
    };
    let reply: Reply = null;
    try {
      reply = await link.ask(async (client) => v.parse(ReplySchema, await runExchange(client, keys, requestNow)));
      if (reply) this.#take(reply, shares, epoch);
      if (reply && turn && reply.waitMs <= 0) this.#turns.set(turn.callId, turn);
      return reply;
    } finally {
      if (!reply) {
        this.#isToPutBack ||= isWhole;
        for (const name of changed) this.#changed.add(name);
      }
      ledger.save();
    }
  }

  #take({ notesMark, writes, parts, receipts, live }: NonNullable<Reply>, shares: NamedShare[], epoch: string): void {
    for (const [index, share] of shares.entries()) {
      const receipt = receipts[index];
      this.ledger.takeReceipt(share, receipt && { ...receipt, epoch });
    }
    for (const [place, ofCount] of Object.entries(parts)) {
      this.ledger.takeParts(shares[Number(place)]?.name ?? place, ofCount);
    }
    this.#liveOfOthers = live;
    this.link.state.writes = writes;
    if (notesMark !== this.notes.mark) this.link.syncSoon();
    this.#renewLeaseSoon();
  }
}
