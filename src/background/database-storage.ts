import { unwrap, wrap } from "idb";
import type { Changes, Query, Storage } from "../core/ledger/storage";
import { TABLES } from "../core/records/format";
import type { Table } from "../core/records/tables";
import { type Database, discardFiles, openDatabase } from "../storage/database";

function rangeOf(from: unknown, to: unknown): IDBKeyRange | undefined {
  if (from === undefined) return to === undefined ? undefined : IDBKeyRange.upperBound(to);
  return to === undefined ? IDBKeyRange.lowerBound(from) : IDBKeyRange.bound(from, to);
}

/** The ledger's storage, in IndexedDB. A connection that fails or is closed is opened again at the next use. */
export class DatabaseStorage implements Storage {
  /** The browser or a newer release closed the connection, so what is stored may no longer be what was written. */
  onClosed = () => {};
  #opening: Promise<Database> | undefined;
  #open: Database | undefined;

  database(): Promise<Database> {
    const forget = () => {
      this.#opening = undefined;
      this.#open = undefined;
      this.onClosed();
    };
    this.#opening ??= openDatabase(forget).then(
      (database) => (this.#open = database),
      (error: unknown) => {
        this.#opening = undefined;
        throw error;
      },
    );
    return this.#opening;
  }

  get = async (table: Table, id: string) => (await this.database()).get(table, id);

  count = async (table: Table) => (await this.database()).count(table);

  async query(table: Table, { index, from, to, limit, newestFirst }: Query): Promise<unknown[]> {
    if (from !== undefined && to !== undefined && indexedDB.cmp(from, to) > 0) return [];
    const { store } = (await this.database()).transaction(table);
    const source = index ? store.index(index) : store;
    if (!newestFirst) return source.getAll(rangeOf(from, to), limit);
    // Finding where the newest rows begin and taking them at once is many times faster than a cursor over each.
    const newest = limit ? await source.openKeyCursor(rangeOf(from, to), "prev") : undefined;
    const firstUnwanted = limit ? await newest?.advance(limit) : undefined;
    return (await source.getAll(rangeOf(firstUnwanted?.key ?? from, to))).reverse().slice(0, limit);
  }

  async write(changes: Changes): Promise<void> {
    if (changes.size === 0) return;
    const rowsByTable = this.#open ? changes : structuredClone(changes);
    const database = this.#open ?? (await this.database());
    // Unwrapped, since a promise for each row would cost more than writing it.
    const transaction = unwrap(database).transaction([...changes.keys()], "readwrite");
    const { done } = wrap(transaction);
    try {
      for (const [table, rows] of rowsByTable) {
        const store = transaction.objectStore(table);
        for (const [id, row] of rows) {
          if (row) store.put(row);
          else store.delete(id);
        }
      }
      transaction.commit();
    } catch (error) {
      // Left alone, the rows so far would be stored without the rest.
      done.catch(() => {});
      transaction.abort();
      throw error;
    }
    await done;
  }

  async clear(): Promise<void> {
    const database = await this.database();
    const transaction = database.transaction(TABLES, "readwrite");
    const cleared = TABLES.map((table) => transaction.objectStore(table).clear());
    await Promise.all([...cleared, transaction.done, discardFiles(database)]);
  }
}
