import { rmSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import sqlite from "node-sqlite3-wasm";
import { parseJson } from "../../../core/providers/fields";
import { type Changes, type Range, type Storage, type Table, TIME_FIELDS } from "../../../core/records/storage";
import { concatenated } from "../../../core/utilities/lists";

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

/** A statement for each row takes a quarter longer. */
const ROWS_AT_ONCE = 32;

/** The rows of a kind with these ids. For `id IN`, SQLite would first build an index of the ids. */
const AMONG = "json_each(CAST(?2 AS TEXT)) AS wanted CROSS JOIN records ON kind = ?1 AND records.id = wanted.value";

/** The library would encode a text one character at a time. */
const bytesOf = (value: object) => Buffer.from(JSON.stringify(value));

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
    return this.#all(`SELECT records.id, records.json FROM ${AMONG}`, table, bytesOf(ids)).map(rowOf);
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
        const stored: object[] = [];
        for (const [id, row] of rows) {
          if (row) stored.push(row);
          else deleted.push(id);
        }
        // First, so that there is less to search, and the room is used again.
        this.#all(`DELETE FROM records WHERE rowid IN (SELECT records.rowid FROM ${AMONG})`, table, bytesOf(deleted));
        for (let at = 0; at < stored.length; at += ROWS_AT_ONCE) this.#put(table, stored.slice(at, at + ROWS_AT_ONCE));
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

  #put(table: Table, rows: object[]): void {
    const timeOf = (row: object) => Reflect.get(row, TIME_FIELDS[table] ?? "") ?? null;
    const values = concatenated(rows.map((row) => [Reflect.get(row, "id"), timeOf(row), bytesOf(row)]));
    const places = rows.map(() => "(?1, ?, ?, CAST(? AS TEXT))");
    this.#all(`REPLACE INTO records VALUES ${places.join()}`, table, ...values);
  }

  #all(sql: string, ...values: sqlite.JSValue[]) {
    const statement = this.#statements.get(sql) ?? this.#database.prepare(sql);
    // One that has failed cannot be used again.
    this.#statements.delete(sql);
    const rows = statement.all(values);
    this.#statements.set(sql, statement);
    return rows;
  }
}
