import * as v from "valibot";
import { type Row, SCHEMAS, type Table } from "../records/tables";
import { selectRows } from "./select-rows";
import type { Changes, Query, Storage } from "./storage";

/**
 * Rows, written behind.
 *
 * - Tasks run one at a time, and a write begins only between two of them. What is stored is therefore always the
 *   result of whole tasks, however the browser is stopped.
 * - One write is in flight, and the next gathers behind it. A failed write loses nothing: it goes out with the next.
 * - Reads see unwritten changes, and never a damaged row.
 */
export class Store {
  /** Why the last write failed, until one succeeds. */
  failure: unknown;
  onDamage = () => {};
  onFailureChange = () => {};

  readonly #storage: Storage;
  #unwritten: Changes = new Map();
  #inFlight: Changes = new Map();
  #writing: Promise<void> | undefined;
  #lastTask: Promise<unknown> = Promise.resolve();

  constructor(storage: Storage) {
    this.#storage = storage;
  }

  run<Result>(task: () => Result | Promise<Result>): Promise<Result> {
    const result = this.#lastTask.then(task);
    this.#lastTask = result.catch(() => {}).then(() => this.failure || this.#write());
    return result;
  }

  /** Resolves once every task so far is stored, and rejects if it cannot be. After a failure, only this writes again. */
  async save(): Promise<void> {
    await this.run(async () => {
      await this.#writing;
      this.#write();
    });
    await this.#writing;
    if (this.failure) throw this.failure;
  }

  put<T extends Table>(table: T, row: Row<T>): void {
    changesTo(this.#unwritten, table).set(row.id, row);
  }

  delete(table: Table, id: string): void {
    changesTo(this.#unwritten, table).set(id, undefined);
  }

  unwrittenCount = (table: Table) => this.#unwritten.get(table)?.size ?? 0;

  storedCount = (table: Table) => this.#storage.count(table);

  async get<T extends Table>(table: T, id: string): Promise<Row<T> | undefined> {
    const changes = [this.#unwritten, this.#inFlight].map((batch) => batch.get(table)).find((rows) => rows?.has(id));
    if (changes) return changes.get(id) as Row<T> | undefined;
    const row = await this.#storage.get(table, id);
    return row !== undefined && this.#isSound(table, row) ? row : undefined;
  }

  async query<T extends Table>(table: T, query: Query = {}): Promise<Row<T>[]> {
    const changes = new Map([...(this.#inFlight.get(table) ?? []), ...(this.#unwritten.get(table) ?? [])]);
    const limit = query.limit && query.limit + changes.size;
    const stored = (await this.#storage.query(table, { ...query, limit })).filter(
      (row): row is Row<T> => !changes.has(idOf(row)) && this.#isSound(table, row),
    );
    const changed = selectRows(table, [...changes.values()].filter(Boolean) as Row<T>[], query);
    return changed.length > 0 ? selectRows(table, [...stored, ...changed], query) : stored.slice(0, query.limit);
  }

  async clear(): Promise<void> {
    await this.#writing;
    await this.#storage.clear();
    this.#unwritten = new Map();
  }

  #isSound<T extends Table>(table: T, row: unknown): row is Row<T> {
    if (v.is(SCHEMAS[table], row)) return true;
    this.delete(table, idOf(row));
    this.onDamage();
    return false;
  }

  #write(): void {
    if (this.#writing || (this.#unwritten.size === 0 && !this.failure)) return;
    this.#inFlight = this.#unwritten;
    this.#unwritten = new Map();
    const write = async () => this.#storage.write(this.#inFlight);
    this.#writing = write().then(
      () => this.#finishWrite(undefined),
      (error: unknown) => this.#finishWrite(error ?? new Error("The write was aborted")),
    );
  }

  #finishWrite(failure: unknown): void {
    if (failure) {
      for (const [table, rows] of this.#inFlight) {
        this.#unwritten.set(table, new Map([...rows, ...changesTo(this.#unwritten, table)]));
      }
    }
    const changed = Boolean(failure) !== Boolean(this.failure);
    this.failure = failure;
    this.#inFlight = new Map();
    this.#writing = undefined;
    if (changed) this.onFailureChange();
    if (!failure && this.#unwritten.size > 0) void this.run(() => {});
  }
}

const idOf = (row: unknown) => (row as { id: string }).id;

function changesTo(changes: Changes, table: Table) {
  const rows = changes.get(table) ?? new Map<string, object | undefined>();
  changes.set(table, rows);
  return rows;
}
