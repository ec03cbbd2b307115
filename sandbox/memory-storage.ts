import { compareKeys, sortKeysOf } from "../src/core/ledger/select-rows";
import type { Changes, Query, SortKey, Storage } from "../src/core/ledger/storage";
import { INDEXES, TABLES } from "../src/core/records/format";
import type { Table } from "../src/core/records/tables";

interface Entry {
  key: SortKey;
  id: string;
}

/** A splice moves at most this many entries, however long the index. */
const MAX_BLOCK_LENGTH = 512;

function countWhile<Item>(sorted: Item[], isBefore: (item: Item) => boolean): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (isBefore(sorted[middle] as Item)) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Kept sorted, so that a query costs what it finds and not what is stored, as in IndexedDB. */
class Index {
  /** None is empty. */
  readonly #blocks: Entry[][] = [];

  constructor(readonly path: string | string[]) {}

  change(id: string, row: object, how: "add" | "remove"): void {
    for (const key of sortKeysOf(row, this.path)) {
      const isBefore = (entry: Entry) => (compareKeys(entry.key, key) || compareKeys(entry.id, id)) < 0;
      const at = Math.max(0, Math.min(this.#blockOf(isBefore), this.#blocks.length - 1));
      const block = this.#blocks[at] ?? [];
      this.#blocks[at] = block;
      if (how === "add") block.splice(countWhile(block, isBefore), 0, { key, id });
      else block.splice(countWhile(block, isBefore), 1);
      if (block.length === 0) this.#blocks.splice(at, 1);
      if (block.length > MAX_BLOCK_LENGTH) this.#blocks.splice(at + 1, 0, block.splice(MAX_BLOCK_LENGTH / 2));
    }
  }

  ids({ from, to, limit, newestFirst }: Query): string[] {
    const isBelow = ({ key }: Entry) => from !== undefined && compareKeys(key, from) < 0;
    const isNotAbove = ({ key }: Entry) => to === undefined || compareKeys(key, to) <= 0;
    const found = this.#blocks
      .slice(this.#blockOf(isBelow), this.#blockOf(isNotAbove) + 1)
      .flatMap((block) => block.slice(countWhile(block, isBelow), countWhile(block, isNotAbove)));
    return (newestFirst ? found.reverse() : found).slice(0, limit).map(({ id }) => id);
  }

  #blockOf = (isBefore: (entry: Entry) => boolean) =>
    countWhile(this.#blocks, (block) => isBefore(block.at(-1) as Entry));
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
          if (former) index.change(id, former, "remove");
          if (row) index.change(id, row, "add");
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
