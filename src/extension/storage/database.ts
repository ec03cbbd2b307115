import { type IDBPDatabase, openDB } from "idb";
import { FORMAT_VERSION } from "../../core/formats/stored-format";
import { TIME_FIELDS } from "../../core/records/storage";

const DATABASE_NAME = "quota-watch";
export const FILES = "files";
export const VAULT = "vault";
/** Format 1's tables wait under this prefix until the background has taken them in. */
export const FORMAT_1_PREFIX = "format-1/";

export type Database = IDBPDatabase;

/** Rejects with a `VersionError`, and touches nothing, if a later release wrote the data. Only the background writes records. */
export async function openDatabase(onClosed?: () => void): Promise<Database> {
  const database = await openDB(DATABASE_NAME, FORMAT_VERSION, {
    upgrade(opened, _from, _to, transaction) {
      for (const name of [...opened.objectStoreNames]) transaction.objectStore(name).name = FORMAT_1_PREFIX + name;
      for (const name of [FILES, VAULT]) opened.createObjectStore(name);
      for (const [table, timeField] of Object.entries(TIME_FIELDS)) {
        const store = opened.createObjectStore(table, { keyPath: "id" });
        if (timeField) store.createIndex("time", timeField);
      }
    },
    blocking() {
      database.close();
      onClosed?.();
    },
    terminated: onClosed,
  });
  return database;
}

export async function clearStores(database: Database, names: string[]): Promise<void> {
  const transaction = database.transaction(names, "readwrite");
  await Promise.all([...names.map((name) => transaction.objectStore(name).clear()), transaction.done]);
}
