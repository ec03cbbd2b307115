import { type IDBPDatabase, openDB } from "idb";
import { FORMAT_VERSION, INDEXES } from "../core/records/format";

const DATABASE_NAME = "quota-watch";
const FILES = "files";

export type Database = IDBPDatabase;

/** Rejects with a `VersionError`, and touches nothing, if a later release wrote the data. Only the background writes records. */
export async function openDatabase(onClosed?: () => void): Promise<Database> {
  const database = await openDB(DATABASE_NAME, FORMAT_VERSION, {
    upgrade(created) {
      created.createObjectStore(FILES);
      for (const [table, indexes] of Object.entries(INDEXES)) {
        const store = created.createObjectStore(table, { keyPath: "id" });
        for (const [name, path] of Object.entries(indexes)) {
          store.createIndex(name, path, { multiEntry: typeof path === "string" });
        }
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

/** Leaves a file for the other side of a message, which could not carry it. */
export async function leaveFile(database: Database, file: Blob): Promise<string> {
  const fileId = crypto.randomUUID();
  await database.put(FILES, file, fileId);
  return fileId;
}

export async function takeFile(database: Database, fileId: string): Promise<Blob | undefined> {
  const file: Blob | undefined = await database.get(FILES, fileId);
  await database.delete(FILES, fileId);
  return file;
}

/** For files that a closed page never came back for. */
export const discardFiles = (database: Database) => database.clear(FILES);
