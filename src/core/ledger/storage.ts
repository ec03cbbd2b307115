import type { Table } from "../records/tables";

export type SortKey = string | number | readonly (string | number)[];

/** Both bounds are inclusive. With no `index`, they apply to ids. */
export interface Query {
  index?: string;
  from?: SortKey;
  to?: SortKey;
  limit?: number;
  newestFirst?: boolean;
}

/** By table and id. Undefined deletes the row. */
export type Changes = Map<Table, Map<string, object | undefined>>;

/** What the ledger needs of a database. Reads must see every write that began before them. */
export interface Storage {
  get(table: Table, id: string): Promise<unknown>;
  query(table: Table, query: Query): Promise<unknown[]>;
  count(table: Table): Promise<number>;
  /** All or nothing. Must copy the rows before it first yields, since they go on changing. */
  write(changes: Changes): Promise<void>;
  clear(): Promise<void>;
}

export const ofKey = (keyId: string, from = 0, to = Number.MAX_VALUE): Query => ({
  index: "key",
  from: [keyId, from],
  to: [keyId, to],
});
