import type { Query } from "../ledger/storage";
import type { Store } from "../ledger/store";
import { DAYS_IN_MEMORY } from "../ledger/totals";
import type { Mark } from "../records/balance";
import { utcDayOf } from "../time";
import { dayPrefix } from "../totals/columns";

const idOf = (accountId: string, day: number) => `${dayPrefix(day)}|${accountId}`;

const daysOf = (accountId: string, from = 0, to = Number.MAX_VALUE): Query => ({
  index: "account",
  from: [accountId, from],
  to: [accountId, to],
});

/** Each account's marks, stored by the day. In memory: the recent days, and the last one before them. */
export class MarkBook {
  readonly #store: Store;
  #marks = new Map<string, readonly Mark[]>();

  constructor(store: Store) {
    this.#store = store;
  }

  async load(accountIds: string[], now: number): Promise<void> {
    const firstDay = utcDayOf(now) - DAYS_IN_MEMORY;
    const marksOf = async (accountId: string) => {
      const days = await Promise.all([
        this.#store.query("balances", { ...daysOf(accountId, 0, firstDay - 1), limit: 1, newestFirst: true }),
        this.#store.query("balances", daysOf(accountId, firstDay)),
      ]);
      return [accountId, days.flat().flatMap(({ marks }) => marks)] as const;
    };
    this.#marks = new Map(await Promise.all(accountIds.map(marksOf)));
  }

  recent = (accountId: string) => this.#marks.get(accountId) ?? [];

  /** Replaces the marks in memory, and stores the days in which they differ. */
  update(accountId: string, marks: readonly Mark[]): void {
    const former = this.recent(accountId);
    let same = 0;
    while (same < marks.length && marks[same] === former[same]) same++;
    const changedDays = new Set([...former.slice(same), ...marks.slice(same)].map(({ at }) => utcDayOf(at)));
    for (const day of changedDays) this.#store.delete("balances", idOf(accountId, day));

    const changed = new Map<number, Mark[]>();
    const firstDay = Math.min(...changedDays);
    for (const mark of marks.slice(marks.findLastIndex(({ at }) => utcDayOf(at) < firstDay) + 1)) {
      const day = utcDayOf(mark.at);
      if (changedDays.has(day)) (changed.get(day) ?? changed.set(day, []).get(day))?.push(mark);
    }
    for (const [day, dayMarks] of changed) {
      this.#store.put("balances", { id: idOf(accountId, day), accountId, day, marks: dayMarks });
    }
    this.#marks.set(accountId, marks);
  }

  /** Removes and gives all of an account's marks, however old. */
  async take(accountId: string): Promise<Mark[]> {
    const days = await this.#store.query("balances", daysOf(accountId));
    for (const { id } of days) this.#store.delete("balances", id);
    this.#marks.delete(accountId);
    return days.flatMap(({ marks }) => marks);
  }
}
