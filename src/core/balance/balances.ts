import { providerById } from "../../providers/registry";
import type { Accounts } from "../ledger/accounts";
import { steadyTime } from "../ledger/steady-clock";
import type { Store } from "../ledger/store";
import type { Account } from "../records/account";
import type { Mark } from "../records/balance";
import type { Call } from "../records/call";
import type { Profile } from "../records/profile";
import { canHaveBalance } from "../report/account-identity";
import { nextReset } from "../report/period";
import { loadEntries } from "./entries";
import { MarkBook } from "./mark-book";
import { sweep } from "./sweep";
import { appendThinned } from "./thin-marks";
import { findTwins } from "./twins";
import { loadWholeHistory } from "./whole-history";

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
  readonly #profile: () => Profile;

  constructor(store: Store, accounts: Accounts, profile: () => Profile) {
    this.#store = store;
    this.#accounts = accounts;
    this.#profile = profile;
    this.book = new MarkBook(store);
  }

  load(now: number): Promise<void> {
    const accountIds = this.#accounts.all().map(({ id }) => id);
    return this.book.load(accountIds, now);
  }

  /** The balance that the account draws on, unless it is unknown or has lapsed. */
  latest = (account: Account, now: number) => this.#latest(account, steadyTime(this.#profile(), now));

  noteChange(account: Account, { charge, balance }: Call): void {
    if (charge && (balance !== undefined || this.#latest(account, charge.from))) this.replayFrom(account, charge.from);
  }

  replayFrom(account: Account, at: number): void {
    if (!canHaveBalance(account)) return;
    const holder = this.#accounts.byId(account.sharesBalanceWith ?? account.id) ?? account;
    holder.replayFrom = Math.min(holder.replayFrom ?? at, at);
    this.#accounts.save(holder);
  }

  async settle(now: number): Promise<void> {
    const falls = new Map<Account, Mark>();
    for (const holder of this.#accounts.all()) {
      if (holder.replayFrom === undefined) continue;
      const { kept, swept } = await this.#sweepFrom(holder, this.#accounts.poolOf(holder), holder.replayFrom);
      this.#commit(holder, kept, swept, now);
      const fall = swept.findLast(({ elsewhere }) => elsewhere);
      if (fall) falls.set(holder, fall);
    }
    for (const [holder, fall] of falls) if (!holder.sharesBalanceWith) await this.#poolWithTwins(holder, fall, now);
  }

  async takeMarks(accounts: Iterable<Account>): Promise<Mark[]> {
    return (await Promise.all([...accounts].map(({ id }) => this.book.take(id)))).flat();
  }

  /** Sweeps all of history afresh, after the keys that draw on a balance have changed. Take the old marks first. */
  async rebuild(holder: Account, oldMarks: readonly Mark[], now: number): Promise<void> {
    const { horizon } = this.#profile();
    const entries = await loadWholeHistory(this.#store, this.#accounts.poolOf(holder), oldMarks, horizon);
    this.#commit(holder, [], sweep([], 0, entries, lapseRuleOf(holder)), now);
  }

  #latest(account: Account, steadyAt: number): Mark | undefined {
    const mark = this.book.recent(account.sharesBalanceWith ?? account.id).at(-1);
    return mark && !lapseRuleOf(account)(mark.seenAt, steadyAt) ? mark : undefined;
  }

  #commit(holder: Account, kept: readonly Mark[], swept: readonly Mark[], now: number): void {
    this.book.update(holder.id, appendThinned(kept, swept, now));
    holder.replayFrom = undefined;
    this.#accounts.save(holder);
  }

  async #sweepFrom(holder: Account, pool: readonly Account[], changedAt: number) {
    const marks = this.book.recent(holder.id);
    // A mark whose calls have been dropped could not be made again.
    const keptCount = marks.findLastIndex(({ at, since }) => at < changedAt || since < this.#profile().horizon) + 1;
    const kept = marks.slice(0, keptCount);
    const last = kept.at(-1);
    const hasLapsed = lapseRuleOf(holder);
    const firstRedone = Math.min(changedAt, marks[keptCount]?.since ?? changedAt);
    const resumeAt = last && !hasLapsed(last.seenAt, firstRedone) ? last.at : Math.max(last?.at ?? 0, firstRedone - 1);
    const entries = await loadEntries(this.#store, pool, resumeAt);
    return { kept, swept: sweep(kept, resumeAt, entries, hasLapsed) };
  }

  /** Pooling accounts that draw on one balance keeps a call from counting twice. */
  async #poolWithTwins(holder: Account, fall: Mark, now: number): Promise<void> {
    const poolOf = (group: Account[]) => group.flatMap((account) => this.#accounts.poolOf(account));
    const twins = await findTwins(this.#accounts, this.book, holder, fall, async (others) => {
      const { swept } = await this.#sweepFrom(holder, poolOf([holder, ...others]), fall.elsewhereFrom ?? fall.at);
      // With a call in flight a fall is only held back, which leaves `low` above `high`.
      return swept.every(({ elsewhere, topUp, low, high }) => !elsewhere && !topUp && low <= high);
    });
    if (twins.length === 0) return;
    const group = [holder, ...twins];
    const first = group.reduce((a, b) => (b.firstSeenAt < a.firstSeenAt ? b : a));
    for (const account of poolOf(group.filter((account) => account !== first))) {
      this.#accounts.save(Object.assign(account, { sharesBalanceWith: first.id }));
    }
    await this.rebuild(first, await this.takeMarks(group), now);
  }
}
