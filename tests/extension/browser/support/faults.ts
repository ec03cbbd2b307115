import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import type { World } from "./each-browser";

/** Runs statements with the background's global object as `scope`, to make a browser API fail as it can for real. */
export async function inBackground(world: World, statements: string): Promise<void> {
  await world.extension.report();
  const run = `(async (scope) => { ${statements} })`;
  if (world.name === "firefox") {
    await (await world.extension.blankPage()).evaluate(`chrome.runtime.getBackgroundPage().then(${run})`);
    return;
  }
  const target = await world.session.browser.waitForTarget((each) => each.type() === "service_worker");
  const session = await target.createCDPSession();
  const { exceptionDetails } = await session.send("Runtime.evaluate", {
    expression: `${run}(self)`,
    awaitPromise: true,
  });
  await session.detach();
  if (exceptionDetails) throw new Error(exceptionDetails.exception?.description);
}

/** Runs statements in an extension page, with `result(request)` to await IndexedDB and `open(version?, upgrade?)`. */
export async function withDatabase(world: World, statements: string) {
  const text = await (await world.extension.blankPage()).evaluate(`(async () => {
    const result = (request) => new Promise((resolve, reject) => {
      request.onsuccess = () => resolve(request.result);
      request.onerror = () => reject(request.error);
    });
    const opened = [];
    const open = async (version, upgrade) => {
      const request = indexedDB.open("quota-watch", version);
      request.onupgradeneeded = () => upgrade(request.result);
      opened.push(await result(request));
      return opened.at(-1);
    };
    try {
      return JSON.stringify((await (async () => { ${statements} })()) ?? null);
    } finally {
      for (const database of opened) database.close();
    }
  })()`);
  return JSON.parse(text as string);
}

/** The whole database: its version, and each table's indexes and rows. */
export const dumpDatabase = (world: World) =>
  withDatabase(
    world,
    `const database = await open();
    const transaction = database.transaction(database.objectStoreNames);
    const tables = {};
    for (const name of database.objectStoreNames) {
      const store = transaction.objectStore(name);
      const indexes = [...store.indexNames].map((index) => store.index(index));
      tables[name] = {
        keyPath: store.keyPath,
        indexes: indexes.map(({ name, keyPath, multiEntry }) => ({ name, keyPath, multiEntry })),
        rows: await result(store.getAll()),
      };
    }
    return { version: database.version, tables };`,
  );

/** Puts a dump in place of the database, and has the background start afresh on it. */
export async function replaceDatabase(world: World, dump: object): Promise<void> {
  await withDatabase(
    world,
    `const { version, tables } = ${JSON.stringify(dump)};
    // Asked for together, so that the background cannot make a new one in between.
    indexedDB.deleteDatabase("quota-watch");
    await open(version, (database) => {
      for (const [name, { keyPath, indexes, rows }] of Object.entries(tables)) {
        const store = database.createObjectStore(name, { keyPath });
        for (const { name, keyPath, multiEntry } of indexes) store.createIndex(name, keyPath, { multiEntry });
        for (const row of rows) store.put(row);
      }
    });`,
  );
  await world.extension.stopBackground();
}

export async function expectPopupToSay(world: World, words: RegExp): Promise<void> {
  const popup = await world.extension.openPopup();
  await expect.poll(() => popup.evaluate(() => document.body.textContent)).toMatch(words);
  await popup.close();
}

/** The files of the browser's profile that hold a text, in either of the encodings that a browser stores. */
export const filesHolding = ({ session }: World, text: string) =>
  readdirSync(session.profileDir, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => join(parentPath, name))
    .filter((path) => {
      try {
        const bytes = readFileSync(path);
        return bytes.includes(text) || bytes.includes(text, 0, "utf16le");
      } catch {
        // The running browser has removed it.
        return false;
      }
    });
