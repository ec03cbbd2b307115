import { compareKeys, sortKeysOf } from "../src/core/ledger/select-rows";
import type { Changes, Query, SortKey, Storage } from "../src/core/ledger/storage";
import { INDEXES, TABLES } from "../src/core/records/format";
import type { Table } from "../src/core/records/tables";

interface Entry {
  key: SortKey;
  id: string;
}

/** Kept sorted, so that a query costs what it finds and not what is stored, as in IndexedDB. */
class Index {
  readonly #entries: Entry[] = [];

  constructor(readonly path: string | string[]) {}

  add(id: string, row: object): void {
    for (const key of sortKeysOf(row, this.path)) this.#entries.splice(this.#placeOf(key, id), 0, { key, id });
  }

  remove(id: string, row: object): void {
    for (const key of sortKeysOf(row, this.path)) this.#entries.splice(this.#placeOf(key, id), 1);
  }

  ids({ from, to, limit = Number.POSITIVE_INFINITY, newestFirst }: Query): string[] {
    const start = from === undefined ? 0 : this.#countWhile(({ key }) => compareKeys(key, from) < 0);
    const end = to === undefined ? this.#entries.length : this.#countWhile(({ key }) => compareKeys(key, to) <= 0);
    const found = newestFirst
      ? this.#entries.slice(Math.max(start, end - limit), end).reverse()
      : this.#entries.slice(start, Math.min(end, start + limit));
    return found.map(({ id }) => id);
  }

  #placeOf(key: SortKey, id: string): number {
    return this.#countWhile((entry) => (compareKeys(entry.key, key) || compareKeys(entry.id, id)) < 0);
  }

  #countWhile(isBefore: (entry: Entry) => boolean): number {
    let [low, high] = [0, this.#entries.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      const entry = this.#entries[middle];
      if (entry && isBefore(entry)) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

function emptyTable(table: Table) {
  const paths: Record<string, string | string[]> = { id: "id", ...INDEXES[table] };
  const indexes = new Map(Object.entries(paths).map(([name, path]) => [name, new Index(path)]));
  return { rows: new Map<string, object>(), indexes };
}

const emptyTables = () =>
  Object.fromEntries(TABLES.map((table) => [table, emptyTable(table)])) as Record<Table, ReturnType<typeof emptyTable>>;

/** The ledger's database without a browser. Rows are copied in and out, so that nothing unwritten can leak through. */
export class MemoryStorage implements Storage {
  /** How many rows have been read, for checking that work is bounded without timing it. */
  rowsRead = 0;
  #tables = emptyTables();

  async get(table: Table, id: string): Promise<unknown> {
    this.rowsRead++;
    return structuredClone(this.#tables[table].rows.get(id));
  }

  async query(table: Table, query: Query): Promise<unknown[]> {
    const { rows, indexes } = this.#tables[table];
    const index = indexes.get(query.index ?? "id");
    if (!index) throw new Error(`${table} has no index named ${query.index}`);
    const found = index.ids(query).map((id) => rows.get(id));
    this.rowsRead += found.length;
    return structuredClone(found);
  }

  async count(table: Table): Promise<number> {
    return this.#tables[table].rows.size;
  }

  async write(changes: Changes): Promise<void> {
    for (const [table, changed] of structuredClone(changes)) {
      const { rows, indexes } = this.#tables[table];
      for (const [id, row] of changed) {
        const former = rows.get(id);
        for (const index of indexes.values()) {
          if (former && row && index.path === "id") continue;
          if (former) index.remove(id, former);
          if (row) index.add(id, row);
        }
        if (row) rows.set(id, row);
        else rows.delete(id);
      }
    }
  }

  async clear(): Promise<void> {
    this.#tables = emptyTables();
  }
}
