import browser from "webextension-polyfill";
import { type Format1Table, type Migration, migrateProfile } from "../../core/earlier-releases/format-1/profile";
import type { Engine } from "../../core/engine/engine";
import { SAVED_REPORT_KEY, SAVED_TOTALS_KEY } from "../../core/formats/report";
import { clearStores, type Database, FILES, FORMAT_1_PREFIX } from "../storage/database";

export interface BrowserRun {
  /** Request ids are unique only within a run. */
  id: string;
  /** The browser or the extension has started since the background last ran. */
  isNew: boolean;
}

/** Session storage outlasts the background's suspension, and nothing more. */
export async function findBrowserRun(): Promise<BrowserRun> {
  const { runId } = await browser.storage.session.get("runId");
  if (typeof runId === "string") return { id: runId, isNew: false };
  const id = crypto.randomUUID().slice(-12);
  await browser.storage.session.set({ runId: id });
  return { id, isNew: true };
}

/** The old tables are emptied last, so a migration that is cut short runs again. */
async function takeInFormat1(database: Database, migration: Migration): Promise<void> {
  const names = [...database.objectStoreNames].filter((name) => name.startsWith(FORMAT_1_PREFIX));
  const rows = await Promise.all(names.map((name) => database.getAll(name)));
  if (rows.every((table) => table.length === 0)) return;
  const tables = Object.fromEntries(names.map((name, index) => [name.slice(FORMAT_1_PREFIX.length), rows[index]]));
  await migrateProfile(tables as Record<Format1Table, unknown[]>, migration);
  await clearStores(database, names);
}

/** What must be done before the engine takes any event. */
export async function startUp(
  database: Database,
  run: BrowserRun,
  migration: Migration & { engine: Engine },
): Promise<void> {
  await takeInFormat1(database, migration);
  if (!run.isNew) return;
  await migration.engine.apply({ type: "started" });
  const stored = Object.keys(await browser.storage.local.get());
  const isOfOlderRelease = (key: string) =>
    key.startsWith("report") && ![SAVED_REPORT_KEY, SAVED_TOTALS_KEY].includes(key);
  await browser.storage.local.remove(stored.filter(isOfOlderRelease));
  // A closed page never came back for these.
  await clearStores(database, [FILES]);
}
