import { unwrap, wrap } from "idb";
import type { Changes, Range, Storage, Table } from "../../core/records/storage";
import { clearStores, type Database, openDatabase } from "../storage/database";

/** The engine's storage, in IndexedDB. A connection that fails or is closed is opened again at the next use. */
export class DatabaseStorage implements Storage {
  #opening: Promise<Database> | undefined;

  /** After `onClosed`, what is stored may no longer be what was written. */
  constructor(private readonly onClosed: () => void) {}

  database = (): Promise<Database> => {
    const forget = () => {
      this.#opening = undefined;
      this.onClosed();
    };
    this.#opening ??= openDatabase(forget).catch((error: unknown) => {
      this.#opening = undefined;
      throw error;
    });
    return this.#opening;
  };

  async get(table: Table, ids: readonly string[]): Promise<unknown[]> {
    const { store } = (await this.database()).transaction(table);
    return (await Promise.all(ids.map((id) => store.get(id)))).filter((row) => row !== undefined);
  }

  count = async (table: Table) => (await this.database()).count(table);

  async read(table: Table, { by, from, to }: Range): Promise<unknown[]> {
    if (from >= to) return [];
    const { store } = (await this.database()).transaction(table);
    return (by === "id" ? store : store.index(by)).getAll(IDBKeyRange.bound(from, to, false, true));
  }

  async write(changes: Changes): Promise<void> {
    const database = await this.database();
    // Unwrapped, since a promise for each row would cost more than writing it.
    const transaction = unwrap(database).transaction([...changes.keys()], "readwrite");
    const { done } = wrap(transaction);
    try {
      for (const [table, rows] of changes) {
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
    await clearStores(database, [...database.objectStoreNames]);
  }
}
