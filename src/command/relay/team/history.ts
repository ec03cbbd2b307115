import { setTimeout as sleep } from "node:timers/promises";
import { MINUTE_MS } from "../../../core/utilities/time";
import type { RelayFigures } from "../figures/relay-figures";
import { faultOf } from "./faults";
import { gathering, type Link } from "./link";
import { SharedCalls } from "./shared-calls";

const GATHER_MS = 500;
const RETRY_MS = MINUTE_MS;
/** A paired extension asks again within this time. */
const FOLLOWED_MS = 2 * MINUTE_MS;
/** It gets the rest of a long history as that comes. */
const FOLLOWER_WAITS_MS = 1_000;
const PROBLEM = "team's calls";

export interface Wishes {
  /** Whether the others' calls are wanted as they come. */
  wantsCalls(): boolean;
  /** Called when some have come. */
  onCalls(): void;
}

/** When calls go each way: this machine's soon after they end, and the others' only for one who asks to see them. */
export class History {
  readonly calls: SharedCalls;
  #mayHaveNews = true;
  #followedUntil = 0;

  constructor(
    private readonly link: Link,
    url: string,
    private readonly figures: RelayFigures,
    private readonly wishes: Wishes,
  ) {
    this.calls = new SharedCalls(link, url, figures);
    figures.journal.on("append", this.#shareSoon);
  }

  /** After a time without the server. */
  resume(): void {
    this.#shareSoon();
    this.noteNews();
  }

  putBack(): void {
    this.calls.putBack();
    this.#shareSoon();
  }

  /** Another machine has shared calls. */
  noteNews(): void {
    this.#mayHaveNews = true;
    if (this.wishes.wantsCalls() || performance.now() < this.#followedUntil) void this.fetch();
  }

  /** For each request of a paired extension. */
  async follow(): Promise<void> {
    this.#followedUntil = performance.now() + FOLLOWED_MS;
    if (this.#mayHaveNews) await Promise.race([this.fetch(), sleep(FOLLOWER_WAITS_MS)]);
  }

  /** Gives whether the team has all of this folder's calls so far. */
  async share(): Promise<boolean> {
    const last = this.figures.journal.lastNumber;
    if (!this.link.fault) await this.calls.push().catch(this.#shareLater);
    this.link.saveIfPossible();
    return this.link.state.sharedUpTo >= last;
  }

  /** All that are new, or those since a time. */
  async fetch(since?: number): Promise<void> {
    if (this.link.fault) return;
    if (!since) this.#mayHaveNews = false;
    try {
      await (since ? this.calls.fetchSince(since) : this.calls.fetch());
      this.figures.noteProblem(PROBLEM);
    } catch (error) {
      this.#mayHaveNews = true;
      const words = `Some calls of the other machines are missing here, since the team's server ${faultOf(error).message}.`;
      this.figures.noteProblem(PROBLEM, words);
    }
    this.link.saveIfPossible();
    if (this.calls.fetched > 0) this.wishes.onCalls();
  }

  close(): void {
    this.figures.journal.off("append", this.#shareSoon);
    this.figures.noteProblem(PROBLEM);
    this.calls.close();
  }

  readonly #shareSoon = gathering(GATHER_MS, () => this.share());
  readonly #shareLater = gathering(RETRY_MS, () => this.share());
}
