import { rmSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import sqlite from "node-sqlite3-wasm";
import { parseJson } from "../../../core/providers/fields";
import { type Changes, type Range, type Storage, type Table, TIME_FIELDS } from "../../../core/records/storage";

/**
 * The journal holds every call anyway, so a power cut may cost the last writes, as long as it leaves the rest whole.
 * Ids are random, so a page of calls touches the whole index, which the cache (in kB) and the log (in pages) must hold.
 */
const SET_UP = `
  PRAGMA locking_mode = EXCLUSIVE;
  PRAGMA journal_mode = WAL;
  PRAGMA synchronous = NORMAL;
  PRAGMA cache_size = -8000;
  PRAGMA wal_autocheckpoint = 8000;
  CREATE TABLE IF NOT EXISTS records (kind TEXT, id TEXT, time REAL, json TEXT, PRIMARY KEY (kind, id));
  CREATE INDEX IF NOT EXISTS by_time ON records (kind, time);`;

const AMONG = "kind = ? AND id IN (SELECT value FROM json_each(?))";

const rowOf = ({ id, json }: Record<string, unknown>) => parseJson(String(json)) ?? { id };

/** The engine's storage, in one SQLite file. Its folder must be locked. */
export class SqliteStorage implements Storage {
  readonly #database: sqlite.Database;
  readonly #statements = new Map<string, sqlite.Statement>();

  constructor(path: string) {
    // SQLite's own lock is a folder here, which a kill leaves behind.
    rmSync(`${path}.lock`, { recursive: true, force: true });
    // It has no option for the rights of what it makes.
    process.umask(0o077);
    this.#database = new sqlite.Database(path);
    this.#database.exec(SET_UP);
  }

  async get(table: Table, ids: readonly string[]): Promise<unknown[]> {
    return this.#all(`SELECT id, json FROM records WHERE ${AMONG}`, table, JSON.stringify(ids)).map(rowOf);
  }

  async read(table: Table, { by, from, to }: Range): Promise<unknown[]> {
    // SQLite never waits, so a long task of the engine's would otherwise hold up every call until it ended.
    await setImmediate();
    const rows = this.#all(`SELECT id, json FROM records WHERE kind = ? AND ${by} >= ? AND ${by} < ?`, table, from, to);
    return rows.map(rowOf);
  }

  count = async (table: Table) =>
    Number(this.#all("SELECT count(*) AS count FROM records WHERE kind = ?", table)[0]?.count);

  async write(changes: Changes): Promise<void> {
    this.#database.exec("BEGIN");
    try {
      for (const [table, rows] of changes) {
        const deleted: string[] = [];
        for (const [id, row] of rows) {
          const time = (row && Reflect.get(row, TIME_FIELDS[table] ?? "")) ?? null;
          if (row) this.#all("REPLACE INTO records VALUES (?, ?, ?, ?)", table, id, time, JSON.stringify(row));
          else deleted.push(id);
        }
        this.#all(`DELETE FROM records WHERE ${AMONG}`, table, JSON.stringify(deleted));
      }
      this.#database.exec("COMMIT");
    } finally {
      if (this.#database.inTransaction) this.#database.exec("ROLLBACK");
    }
  }

  clear = async () => this.#database.exec("DELETE FROM records");

  close(): void {
    for (const statement of this.#statements.values()) statement.finalize();
    this.#database.close();
  }

  #all(sql: string, ...values: (string | number | null)[]) {
    const statement = this.#statements.get(sql) ?? this.#database.prepare(sql);
    // One that has failed cannot be used again.
    this.#statements.delete(sql);
    const rows = statement.all(values);
    this.#statements.set(sql, statement);
    return rows;
  }
}
