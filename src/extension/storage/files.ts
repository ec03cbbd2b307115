import { type Database, FILES } from "./database";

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

/** Unlike `Blob.text`, it heeds a byte order mark in both browsers, and so reads a file saved again as UTF-16. */
export function textOf(file: Blob): Promise<string> {
  const reader = new FileReader();
  return new Promise((resolve, reject) => {
    reader.onload = () => resolve(reader.result as string);
    reader.onerror = () => reject(reader.error);
    reader.readAsText(file);
  });
}
