import { setImmediate } from "node:timers/promises";
import { JOURNAL_PAGE_SIZE } from "../../../core/formats/relay";
import { jobIdsOf } from "../../../core/records/job-cost";
import { oneAtATime } from "../../../core/utilities/queue";
import { MINUTE_MS } from "../../../core/utilities/time";
import type { JournalCall } from "../control/control";
import type { RelayFigures } from "../figures/relay-figures";
import { withRoomyHeap } from "../figures/v8-settings";
import { CallStream, FIRST_STREAM_ID } from "./call-stream";
import { type Client, Connection } from "./connection";
import { KnownCalls } from "./known-calls";
import type { Link } from "./link";

const MAX_CALLS = 250_000;
const MAX_POLLS = 1_000;
const PATIENCE_MS = 10_000;
const IDLE_MS = MINUTE_MS;
/** Pages are sized to take about this long, since on a slow link a capped call waits behind one. */
const PAGE_MS = 250;
const LEAST_PAGE = 25;

type Numbered = { number: number; call: JournalCall };

function nextPageSize(size: number, askedAt: number): number {
  const fitting = Math.round((size * PAGE_MS) / (performance.now() - askedAt));
  return Math.max(LEAST_PAGE, Math.min(fitting, 2 * size, JOURNAL_PAGE_SIZE));
}

/**
 * The team's history, on a connection of its own. Each relay adds its folder's calls, and copies the others' into its journal
 * only when asked to. A poll of another machine's job also goes into a short stream, by which that machine's cap settles.
 */
export class SharedCalls {
  /** How many calls the fetch that is under way has brought. */
  fetched = 0;
  readonly #connection: Connection;
  readonly #calls: CallStream;
  readonly #polls: CallStream;
  readonly #known: KnownCalls;
  /** Calls may be shared again after a loss, but a poll that adds work to a job must count once. */
  #pollsSharedUpTo: number;
  #mayBeLost = false;
  #idleTimer: NodeJS.Timeout | undefined;
  #hasClosed = false;

  constructor(
    private readonly link: Link,
    url: string,
    private readonly figures: RelayFigures,
  ) {
    this.#connection = new Connection(url, PATIENCE_MS);
    this.#calls = new CallStream(link, "calls", MAX_CALLS);
    this.#polls = new CallStream(link, "polls", MAX_POLLS);
    this.#known = new KnownCalls(figures.journal);
    this.#pollsSharedUpTo = link.state.sharedUpTo || figures.journal.lastNumber;
  }

  get unread(): number {
    return this.#calls.unread;
  }

  /** The next push shares all calls again, if the server turns out to have lost them. */
  putBack(): void {
    this.#mayBeLost = true;
  }

  readonly push = oneAtATime(async () => {
    const { state } = this.link;
    const { journal, identity } = this.figures;
    if (this.#mayBeLost && state.sharedUpTo > 0) await this.#goBackIfLost();
    this.#mayBeLost = false;
    const last = journal.lastNumber;
    let size = LEAST_PAGE;
    while (state.sharedUpTo < last && journal.hasAfter(state.sharedUpTo)) {
      const { entries, cursor } = await journal.readNumbered(state.sharedUpTo);
      const own = entries.filter(({ call }) => Object(call).journal === identity.journalId);
      const hasOwn = own.length > 0;
      while (own.length > 0) {
        const askedAt = performance.now();
        const page = own.splice(0, size) as Numbered[];
        await this.#add(page);
        size = nextPageSize(page.length, askedAt);
      }
      state.sharedUpTo = cursor;
      if (hasOwn) await this.link.announce("calls");
    }
  });

  readonly fetch = oneAtATime(async () => {
    await this.#noteMissed();
    await withRoomyHeap(() => this.#fetchAfter(this.link.state));
  });

  /** Only those that were shared since then, by the server's clock. The next whole fetch will know them again. */
  fetchSince = (at: number) => this.#fetchAfter({ readUpTo: `${at}-0` });

  /** Gives whether there were any. */
  async takePolls(): Promise<boolean> {
    const { state } = this.link;
    const from = state.pollsUpTo;
    for (let hasMore = true; hasMore; ) {
      const page = await this.link.ask((client) => this.#polls.read(client, state.pollsUpTo, LEAST_PAGE));
      for (const call of page.calls) this.figures.caps.holds.takePoll(call);
      state.pollsUpTo = page.upTo;
      hasMore = page.hasMore;
    }
    return state.pollsUpTo !== from;
  }

  close(): void {
    this.#hasClosed = true;
    this.#connection.close();
  }

  /** Moves `place` on with each page. */
  async #fetchAfter(place: { readUpTo: string }): Promise<void> {
    this.fetched = 0;
    for await (const page of this.#pagesAfter(place.readUpTo)) {
      const fresh = await this.#known.takeNew(page.calls);
      if (this.#hasClosed) return;
      this.#record(fresh);
      this.fetched += fresh.length;
      place.readUpTo = page.upTo;
      if (fresh.length > 0) await this.figures.keepUp();
    }
  }

  /** Each is on its way while the one before it is taken in. */
  async *#pagesAfter(id: string) {
    let page = await this.#pageAfter(id, LEAST_PAGE);
    while (page.hasMore) {
      const next = this.#pageAfter(page.upTo, page.nextSize);
      // A fault is met below, unless the reader has left by then.
      next.catch(() => {});
      // The client sends its commands at the next turn.
      await setImmediate();
      yield page;
      page = await next;
    }
    yield page;
  }

  async #pageAfter(id: string, size: number) {
    const askedAt = performance.now();
    const page = await this.#ask((client) => this.#calls.read(client, id, size));
    return { ...page, nextSize: nextPageSize(size, askedAt) };
  }

  #record(ofOthers: JournalCall[]): void {
    const { state } = this.link;
    const { journal } = this.figures;
    const hasSharedAll = !journal.hasAfter(state.sharedUpTo) && journal.unwritten.calls.length === 0;
    this.figures.record(...ofOthers);
    // That spares the next push from reading them all again.
    if (hasSharedAll) state.sharedUpTo = Math.max(state.sharedUpTo, journal.lastNumber);
  }

  async #goBackIfLost(): Promise<void> {
    const { state } = this.link;
    // Release 0.3 kept only the last entry that it had read.
    const id = state.lastSharedId ?? state.readUpTo;
    if ((await this.#firstFrom(id)) !== id) state.sharedUpTo = 0;
  }

  /** A server drops its oldest calls, and may lose any. While it has the entry where this folder left off, it has all later ones. */
  async #noteMissed(): Promise<void> {
    const { state } = this.link;
    const leftOff = state.readUpTo === FIRST_STREAM_ID ? state.firstSharedId : state.readUpTo;
    if (!leftOff) return;
    const next = (await this.#firstFrom(leftOff)) ?? (await this.#ask(this.#calls.addBookmark));
    if (next === leftOff) return;
    const timeOf = (id: string) => Number.parseInt(id, 10) - state.clockAheadMs;
    const [from, to] = [timeOf(leftOff), timeOf(next)];
    state.missed = [...(state.missed ?? []).filter((span) => span.from !== from), { from, to }];
  }

  #firstFrom = (id: string) => this.#ask((client) => this.#calls.firstFrom(client, id));

  async #add(entries: Numbered[]): Promise<void> {
    const isOfOthersJob = (call: JournalCall) =>
      call.job?.role === "follow" && !this.figures.tally.jobOf(jobIdsOf(call));
    const calls = entries.map(({ call }) => call);
    const polls = entries.flatMap(({ number, call }) =>
      number > this.#pollsSharedUpTo && isOfOthersJob(call) ? call : [],
    );
    [this.link.state.lastSharedId] = await this.#ask((client) =>
      Promise.all([this.#calls.add(client, calls), polls.length > 0 && this.#polls.add(client, polls)]),
    );
    this.link.state.firstSharedId ??= this.link.state.lastSharedId;
    this.#pollsSharedUpTo = Math.max(this.#pollsSharedUpTo, entries.at(-1)?.number ?? 0);
    if (polls.length > 0) await this.link.announce("polls");
  }

  readonly #open = oneAtATime(async () => {
    if (!this.#connection.isOpen && !this.#hasClosed) await this.#connection.open();
  });

  async #ask<Result>(question: (client: Client) => Promise<Result>): Promise<Result> {
    clearTimeout(this.#idleTimer);
    // A router may drop a silent connection, and tell neither side.
    this.#idleTimer = setTimeout(() => {
      this.#connection.close();
      this.#known.forget();
    }, IDLE_MS).unref();
    await this.#open();
    return this.#connection.ask(question);
  }
}
