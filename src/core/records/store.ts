import * as v from "valibot";
import { type Added, NOTHING_ADDED } from "../providers/added";
import { concatenated, getOrMake } from "../utilities/lists";
import { Queue } from "../utilities/queue";
import { ADDED_ID, PROFILE_ID, type Profile } from "./profile";
import { type Changes, EVERY_ROW, isInRange, type Range, type Storage, StorageError, type Table } from "./storage";
import { type Row, SCHEMAS } from "./tables";

type Rows = Map<string, object | undefined>;

function rowsOf(changes: Changes, table: Table): Rows {
  return getOrMake(changes, table, () => new Map());
}

function copyInto(target: Changes, source: Changes): Changes {
  for (const [table, rows] of source) {
    const targetRows = rowsOf(target, table);
    for (const [id, row] of rows) targetRows.set(id, row);
  }
  return target;
}

async function fromStorage<Result>(ask: () => Promise<Result>): Promise<Result> {
  try {
    return await ask();
  } catch (cause) {
    throw new StorageError(cause instanceof Error ? cause.message : "The write was aborted", { cause });
  }
}

/**
 * The engine's rows. None is changed in place.
 *
 * - Tasks run one at a time, and one that throws leaves no trace.
 * - Only whole tasks are written, however the host is stopped. A failed write loses nothing: it goes out with the next.
 * - Reads see unwritten changes. A row that fails its schema is not given, but left in `unreadable`.
 * - The small tables and the recent rows of the others are in memory, so that a call needs no reading of history.
 */
export class Store {
  readonly unreadable: { table: Table; row: { id: string } }[] = [];

  readonly #storage: Storage;
  #staged: Changes = new Map();
  #unwritten: Changes = new Map();
  #inFlight: Changes = new Map();
  #memory: Changes = new Map();
  /** What memory held before the task under way. */
  #replaced: Changes = new Map();
  /** Memory holds every row from this time on. */
  readonly #heldFrom = new Map<Table, number>();
  readonly #counts = new Map<Table, number>();
  readonly #scratch = new Map<() => object, object>();
  readonly #tasks = new Queue();
  readonly #writes = new Queue();

  constructor(storage: Storage) {
    this.#storage = storage;
  }

  run<Result>(task: () => Result | Promise<Result>): Promise<Result> {
    return this.#tasks.add(async () => {
      try {
        const result = await task();
        copyInto(this.#unwritten, this.#staged);
        return result;
      } catch (error) {
        for (const [table, rows] of this.#replaced) for (const [id, row] of rows) this.#remember(table, id, row);
        this.#counts.clear();
        this.dropScratch();
        throw error;
      } finally {
        this.#staged = new Map();
        this.#replaced = new Map();
      }
    });
  }

  /** Resolves once every task so far is stored. One write is in flight, and the next gathers behind it. */
  async save(): Promise<void> {
    await this.#tasks.drained();
    await this.#afterLastWrite(async () => {
      if (this.#unwritten.size === 0) return;
      this.#inFlight = this.#unwritten;
      this.#unwritten = new Map();
      try {
        await this.#storage.write(this.#inFlight);
      } catch (error) {
        this.#unwritten = copyInto(this.#inFlight, this.#unwritten);
        throw error;
      } finally {
        this.#inFlight = new Map();
      }
    });
  }

  unwrittenCount = (table: Table) => this.#unwritten.get(table)?.size ?? 0;

  get profile(): Profile {
    return this.peek("profile", PROFILE_ID) as Profile;
  }

  get added(): Added {
    return (this.peek("profile", ADDED_ID) as Added | undefined) ?? NOTHING_ADDED;
  }

  changeProfile = (changes: Partial<Profile>) => this.put("profile", { ...this.profile, ...changes });

  put<T extends Table>(table: T, row: Row<T>): void {
    this.#stage(table, row.id, row);
  }

  delete(table: Table, id: string): void {
    this.#stage(table, id, undefined);
  }

  /** From memory alone. */
  peek = <T extends Table>(table: T, id: string) => this.#memory.get(table)?.get(id) as Row<T> | undefined;

  inMemory = <T extends Table>(table: T) => [...(this.#memory.get(table)?.values() ?? [])] as Row<T>[];

  get = async <T extends Table>(table: T, id: string) => (await this.getAll(table, [id])).get(id);

  /** Those that there are, by id. */
  async getAll<T extends Table>(table: T, ids: readonly string[]): Promise<Map<string, Row<T>>> {
    const layers = [this.#staged, this.#unwritten, this.#inFlight, this.#memory].flatMap(
      (each) => each.get(table) ?? [],
    );
    const found = new Map<string, Row<T>>();
    const toAskFor: string[] = [];
    for (const id of ids) {
      const layer = layers.find((rows) => rows.has(id));
      const row = layer?.get(id);
      if (row) found.set(id, row as Row<T>);
      if (!layer) toAskFor.push(id);
    }
    if (toAskFor.length === 0) return found;
    for (const row of await fromStorage(() => this.#storage.get(table, toAskFor))) {
      if (this.#isReadable(table, row)) found.set(row.id, row);
    }
    return found;
  }

  /** In no particular order. */
  async read<T extends Table>(table: T, range: Range): Promise<Row<T>[]> {
    const isWanted = (row: object | undefined): row is Row<T> => row !== undefined && isInRange(table, row, range);
    if (range.by === "time" && range.from >= (this.#heldFrom.get(table) ?? Number.POSITIVE_INFINITY)) {
      return this.inMemory(table).filter(isWanted);
    }
    const layers = [this.#staged, this.#unwritten, this.#inFlight].flatMap((changes) => changes.get(table) ?? []);
    const stored = await fromStorage(() => this.#storage.read(table, range));
    const rows = stored.filter(
      (row): row is Row<T> => !layers.some((layer) => layer.has((row as Row<T>).id)) && this.#isReadable(table, row),
    );
    const unwritten = layers.map((layer, depth) => {
      const newer = layers.slice(0, depth);
      return [...layer.values()].filter(isWanted).filter(({ id }) => !newer.some((each) => each.has(id)));
    });
    return concatenated([rows, ...unwritten]);
  }

  /** Counted again after each change, so only for a table that rarely changes. */
  async count(table: Table): Promise<number> {
    const isWritten = [this.#staged, this.#unwritten, this.#inFlight].every((changes) => !changes.has(table));
    const counted = async () =>
      isWritten ? fromStorage(() => this.#storage.count(table)) : (await this.read(table, EVERY_ROW)).length;
    const count = this.#counts.get(table) ?? (await counted());
    this.#counts.set(table, count);
    return count;
  }

  between = <T extends Table>(table: T, from: number, to = Number.MAX_VALUE) =>
    this.read(table, { by: "time", from, to });

  /** Keeps the rows from this time on in memory, and lets go of older ones. Without a time, it keeps them all. */
  async hold(table: Table, from = Number.NEGATIVE_INFINITY): Promise<void> {
    if (from === this.#heldFrom.get(table)) return;
    const rows = await (Number.isFinite(from) ? this.between(table, from) : this.read(table, EVERY_ROW));
    const kept = this.inMemory(table).filter((row) => this.#belongsInMemory(table, row, from));
    this.#memory.set(table, new Map([...kept, ...rows].map((row) => [row.id, row])));
    this.#heldFrom.set(table, from);
  }

  /** What is remembered between tasks only to save work, under the function that begins it. A failed task drops it. */
  scratch = <Work extends object>(begin: () => Work) => getOrMake(this.#scratch, begin, () => begin()) as Work;

  dropScratch = () => this.#scratch.clear();

  /** For when the storage may no longer hold what was written to it. */
  forget(): void {
    this.#memory = new Map();
    this.#heldFrom.clear();
    this.#counts.clear();
    this.dropScratch();
  }

  /** Call it within a task, before any change. */
  clear(): Promise<void> {
    return this.#afterLastWrite(async () => {
      await this.#storage.clear();
      this.#unwritten = new Map();
      this.forget();
    });
  }

  #afterLastWrite(write: () => Promise<void>): Promise<void> {
    return this.#writes.add(() => fromStorage(write));
  }

  #stage(table: Table, id: string, row: object | undefined): void {
    rowsOf(this.#staged, table).set(id, row);
    this.#counts.delete(table);
    const from = this.#heldFrom.get(table);
    const before = this.peek(table, id);
    const after = row && from !== undefined && this.#belongsInMemory(table, row, from) ? row : undefined;
    if (before === after) return;
    if (!this.#replaced.get(table)?.has(id)) rowsOf(this.#replaced, table).set(id, before);
    this.#remember(table, id, after);
  }

  #remember(table: Table, id: string, row: object | undefined): void {
    if (row) rowsOf(this.#memory, table).set(id, row);
    else this.#memory.get(table)?.delete(id);
  }

  /** A slow call stays for a while after its end, since its body is still to come. */
  #belongsInMemory = (table: Table, row: object, from: number) =>
    !Number.isFinite(from) ||
    isInRange(table, row, { by: "time", from, to: Number.MAX_VALUE }) ||
    Reflect.get(row, "endedAt") >= from;

  #isReadable<T extends Table>(table: T, row: unknown): row is Row<T> {
    if (v.is(SCHEMAS[table], row)) return true;
    this.unreadable.push({ table, row: row as { id: string } });
    return false;
  }
}
