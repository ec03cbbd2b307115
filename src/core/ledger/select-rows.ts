import { INDEXES } from "../records/format";
import type { Table } from "../records/tables";
import type { Query, SortKey } from "./storage";

export function compareKeys(a: SortKey, b: SortKey): number {
  if (typeof a !== "object" || typeof b !== "object") return a < b ? -1 : Number(a > b);
  return a.reduce<number>((order, part, at) => order || compareKeys(part, b[at] ?? part), 0);
}

const valueAt = (row: object, path: string) =>
  path.split(".").reduce<unknown>((value, name) => value && Reflect.get(value as object, name), row);

/** As in IndexedDB, a row without the indexed value is not in the index, and a row with a list is there for each entry. */
export function sortKeysOf(row: object, path: string | string[]): SortKey[] {
  if (typeof path === "string") return [valueAt(row, path) ?? []].flat() as SortKey[];
  const parts = path.map((part) => valueAt(row, part));
  return parts.includes(undefined) ? [] : [parts as SortKey];
}

/** Answers a query over rows in memory as the database would. */
export function selectRows<R extends object>(table: Table, rows: Iterable<R>, query: Query): R[] {
  const { index, from, to, limit, newestFirst } = query;
  const indexes: Record<string, string | string[]> = INDEXES[table];
  const path = (index && indexes[index]) || "id";
  const inRange = (key: SortKey) =>
    (from === undefined || compareKeys(key, from) >= 0) && (to === undefined || compareKeys(key, to) <= 0);

  const found: { row: R; key: SortKey }[] = [];
  for (const row of rows) {
    const key = sortKeysOf(row, path).find(inRange);
    if (key !== undefined) found.push({ row, key });
  }
  found.sort((a, b) => compareKeys(a.key, b.key) * (newestFirst ? -1 : 1));
  return found.slice(0, limit).map(({ row }) => row);
}
