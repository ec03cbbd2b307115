/** Each table, with the field that dates its rows. Those with none are small, and are always in memory. */
export const TIME_FIELDS = {
  profile: undefined,
  keys: undefined,
  tracking: undefined,
  stale: undefined,
  /** One row for each account's balance. The name is the stored format's. */
  pools: undefined,
  calls: "startedAt",
  readings: "startedAt",
  jobs: "seenAt",
  days: "day",
  balances: "day",
  aside: "at",
} as const;

export type Table = keyof typeof TIME_FIELDS;
export const TABLES = Object.keys(TIME_FIELDS) as Table[];

/** Rows by id or by time, from `from` up to but not including `to`. */
export type Range = { by: "id"; from: string; to: string } | { by: "time"; from: number; to: number };

export const EVERY_ROW: Range = { by: "id", from: "", to: "\uffff" };

const PART_STARTS = ["", ..."123456789abcdef"];

/** Most ids begin with a random hexadecimal digit, so each of these holds a small share of a large table. */
export const EVERY_ROW_IN_PARTS: Range[] = PART_STARTS.map((from, index) => ({
  by: "id",
  from,
  to: PART_STARTS[index + 1] ?? "\uffff",
}));

export function isInRange(table: Table, row: object, { by, from, to }: Range): boolean {
  const place = Reflect.get(row, by === "id" ? by : (TIME_FIELDS[table] ?? "id"));
  return place >= from && place < to;
}

/** By table and id. Undefined deletes the row. */
export type Changes = Map<Table, Map<string, object | undefined>>;

/** What the engine needs of a database. Reads must see every write that began before them. */
export interface Storage {
  /** Those of the rows that it has, in no particular order. */
  get(table: Table, ids: readonly string[]): Promise<unknown[]>;
  read(table: Table, range: Range): Promise<unknown[]>;
  count(table: Table): Promise<number>;
  /** All or nothing. */
  write(changes: Changes): Promise<void>;
  clear(): Promise<void>;
}

/** The storage failed, as opposed to the engine. Its `cause` is the storage's own error. */
export class StorageError extends Error {}
