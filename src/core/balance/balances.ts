import { providerById } from "../../providers/registry";
import { type Accounts, canHaveBalance } from "../ledger/accounts";
import type { Store } from "../ledger/store";
import type { Account } from "../records/account";
import type { Mark } from "../records/balance";
import type { Call } from "../records/call";
import { nextReset } from "../report/period";
import { MINUTE_MS } from "../time";
import { loadEntries } from "./entries";
import { MarkBook } from "./mark-book";
import { sweep } from "./sweep";
import { thinMarks } from "./thin-marks";
import { loadWholeHistory } from "./whole-history";

const SAME_READING_MS = 10 * MINUTE_MS;

/** Where credits renew, a balance says nothing of the next month. */
const lapseRuleOf = (account: Account) => (seenAt: number, at: number) =>
  at >= (nextReset(providerById(account.provider), seenAt) ?? Number.POSITIVE_INFINITY);

/**
 * Keeps each balance in step with the calls. Whatever changes, early or late, the balance is swept again from the last
 * mark before it, so a late body, a finished job and a relay's backlog all take the one path.
 */
export class Balances {
  readonly book: MarkBook;
  readonly #store: Store;
  readonly #accounts: Accounts;
  readonly #horizon: () => number;

  constructor(store: Store, accounts: Accounts, horizon: () => number) {
    this.#store = store;
    this.#accounts = accounts;
    this.#horizon = horizon;
    this.book = new MarkBook(store);
  }

  load(now: number): Promise<void> {
    const accountIds = this.#accounts.all().map(({ id }) => id);
    return this.book.load(accountIds, now);
  }

  /** The balance that the account draws on, unless it is unknown or has lapsed. */
  latest(account: Account, at: number): Mark | undefined {
    const mark = this.book.recent(account.sharesBalanceWith ?? account.id).at(-1);
    return mark && !lapseRuleOf(account)(mark.seenAt, at) ? mark : undefined;
  }

  noteChange(account: Account, { charge, balance }: Call): void {
    if (charge && (balance !== undefined || this.latest(account, charge.from))) this.replayFrom(account, charge.from);
  }

  replayFrom(account: Account, at: number): void {
    if (!canHaveBalance(account)) return;
    const holder = this.#accounts.byId(account.sharesBalanceWith ?? account.id) ?? account;
    holder.replayFrom = Math.min(holder.replayFrom ?? at, at);
    this.#accounts.save(holder);
  }

  async settle(now: number): Promise<void> {
    for (const holder of this.#accounts.all()) {
      if (holder.replayFrom === undefined) continue;
      const { kept, swept } = await this.#sweepFrom(holder, this.#accounts.poolOf(holder), holder.replayFrom);
      this.#commit(holder, [...kept, ...swept], now);
      const fall = swept.findLast(({ elsewhere }) => elsewhere);
      if (fall) await this.#lookForTwin(holder, fall, now);
    }
  }

  async takeMarks(accounts: Iterable<Account>): Promise<Mark[]> {
    return (await Promise.all([...accounts].map(({ id }) => this.book.take(id)))).flat();
  }

  /** Sweeps all of history afresh, after the keys that draw on a balance have changed. Take the old marks first. */
  async rebuild(holder: Account, oldMarks: readonly Mark[], now: number): Promise<void> {
    const entries = await loadWholeHistory(this.#store, this.#accounts.poolOf(holder), oldMarks, this.#horizon());
    this.#commit(holder, sweep([], 0, entries, lapseRuleOf(holder)), now);
  }

  #commit(holder: Account, marks: readonly Mark[], now: number): void {
    this.book.update(holder.id, thinMarks(marks, now));
    holder.replayFrom = undefined;
    this.#accounts.save(holder);
  }

  async #sweepFrom(holder: Account, pool: readonly Account[], changedAt: number) {
    const marks = this.book.recent(holder.id);
    // A mark whose calls have been dropped could not be made again.
    const keptCount = marks.findLastIndex(({ at, since }) => at < changedAt || since < this.#horizon()) + 1;
    const kept = marks.slice(0, keptCount);
    const last = kept.at(-1);
    const hasLapsed = lapseRuleOf(holder);
    const firstRedone = Math.min(changedAt, marks[keptCount]?.since ?? changedAt);
    const resumeAt = last && !hasLapsed(last.seenAt, firstRedone) ? last.at : Math.max(last?.at ?? 0, firstRedone - 1);
    const entries = await loadEntries(this.#store, pool, resumeAt);
    return { kept, swept: sweep(kept, resumeAt, entries, hasLapsed) };
  }

  /** Two keys on one balance each see the other's calls as spend elsewhere. Pooling them keeps a call from counting twice. */
  async #lookForTwin(holder: Account, fall: Mark, now: number): Promise<void> {
    for (const other of this.#accounts.all()) {
      if (!mayShare(holder, other) || !(await this.#sharesBalance(holder, other, fall))) continue;
      const [first, second] = holder.firstSeenAt <= other.firstSeenAt ? [holder, other] : [other, holder];
      for (const account of this.#accounts.poolOf(second)) {
        Object.assign(account, { sharesBalanceWith: first.id, replayFrom: undefined });
        this.#accounts.save(account);
      }
      return this.rebuild(first, await this.takeMarks([first, second]), now);
    }
  }

  async #sharesBalance(holder: Account, other: Account, fall: Mark): Promise<boolean> {
    const from = fall.elsewhereFrom ?? fall.at;
    const theirs = this.book.recent(other.id).at(-1);
    const bothFellToSame = theirs?.elsewhere && theirs.seen === fall.seen && fall.seen > 0;
    if (bothFellToSame && Math.abs(theirs.seenAt - fall.seenAt) < SAME_READING_MS) return true;
    if ((other.lastCallAt ?? 0) < from - MINUTE_MS || (!theirs && other.replayFrom === undefined)) return false;

    const pool = [...this.#accounts.poolOf(holder), ...this.#accounts.poolOf(other)];
    const { swept } = await this.#sweepFrom(holder, pool, from);
    const isExplained = !swept.some(({ elsewhere, topUp }) => elsewhere || topUp);
    // With a call in flight a fall is only held back, not explained.
    const isSettled = swept.every(({ low, high }) => low <= high);
    return isExplained && isSettled && (await loadEntries(this.#store, [other], from)).observations.length > 0;
  }
}

function mayShare(a: Account, b: Account): boolean {
  const declined = a.separateFrom?.includes(b.id) || b.separateFrom?.includes(a.id);
  const knownToDiffer = a.organizationId !== undefined && b.organizationId !== undefined;
  return (
    a !== b && a.provider === b.provider && canHaveBalance(b) && !b.sharesBalanceWith && !declined && !knownToDiffer
  );
}
