import { type Changes, isInRange, type Range, type Storage, TABLES, type Table } from "../src/core/records/storage";

const emptyTables = () =>
  Object.fromEntries(TABLES.map((table) => [table, new Map()])) as Record<Table, Map<string, object>>;

/** The engine's storage without a browser. It shares rows with the engine, which changes none in place. */
export class MemoryStorage implements Storage {
  /** How many rows have been read, for checking that work is bounded without timing it. */
  rowsRead = 0;
  tables = emptyTables();

  async get(table: Table, ids: readonly string[]): Promise<unknown[]> {
    this.rowsRead += ids.length;
    return ids.flatMap((id) => this.tables[table].get(id) ?? []);
  }

  async read(table: Table, range: Range): Promise<unknown[]> {
    const found: object[] = [];
    for (const row of this.tables[table].values()) if (isInRange(table, row, range)) found.push(row);
    this.rowsRead += found.length;
    return found;
  }

  count = async (table: Table) => this.tables[table].size;

  async write(changes: Changes): Promise<void> {
    for (const [table, rows] of changes) {
      for (const [id, row] of rows) {
        if (row) this.tables[table].set(id, row);
        else this.tables[table].delete(id);
      }
    }
  }

  async clear(): Promise<void> {
    this.tables = emptyTables();
  }
}
