import * as v from "valibot";
import { upgradedDay, upgradedKeys } from "../../earlier-releases/keys-and-days";
import { parseJson } from "../../providers/fields";
import type { Context } from "../../records/context";
import { newKey } from "../../records/key";
import { noteStale, replaceObserved } from "../../records/observations";
import { EVERY_ROW, type Table } from "../../records/storage";
import { SCHEMAS } from "../../records/tables";
import { DAY_MS } from "../../utilities/time";
import { learn, setAside, takeForeignCalls } from "./intake";
import { restoreKey } from "./restore-key";

const CACHES: Table[] = ["stale", "pools", "balances", "jobs"];

/** Deals with the rows that the store could not read: a fact is set aside, and a cache is made again. */
export function sortOutUnreadable(context: Context): void {
  const { store } = context;
  for (const { table, row } of store.unreadable.splice(0)) {
    const isCache = CACHES.includes(table) || (table === "days" && String(row.id).endsWith("|kept"));
    if (!store.peek(table, row.id)) store.delete(table, row.id);
    // A whole key has no place among records that go into backups.
    if (!isCache && table !== "tracking" && table !== "aside") {
      setAside(context, table, table === "profile" ? { ...row, host: undefined, salt: undefined } : row);
    }
    // A key's next call brings back its ending.
    const [provider = ""] = String(row.id).split(":");
    if (table === "keys" && context.providers.has(provider)) {
      learn(store, { ...newKey(provider, row.id, context.now), worked: true });
    }
    store.changeProfile({ derivedBy: "" });
  }
}

/** Gives false if the record still cannot be read. */
async function takeIn(context: Context, table: string, record: unknown): Promise<boolean> {
  const { store, providers } = context;
  if (!providers.has(Reflect.get(Object(record), "provider"))) return false;
  if (table === "calls" && v.is(SCHEMAS.calls, record)) {
    await takeForeignCalls(context, [record], true);
  } else if (table === "readings" && v.is(SCHEMAS.readings, record)) {
    replaceObserved(context, undefined, record);
  } else if (table === "keys" && v.is(SCHEMAS.keys, record)) {
    for (const key of upgradedKeys([record])) restoreKey(context, key, true);
  } else if (table === "days" && v.is(SCHEMAS.days, record)) {
    store.put(table, upgradedDay(record));
    noteStale(store, record, record.day * DAY_MS);
  } else {
    return false;
  }
  return true;
}

/** Takes in what has become readable. */
export async function retrySetAside(context: Context): Promise<void> {
  for (const { id, table, json } of await context.store.read("aside", EVERY_ROW)) {
    if (await takeIn(context, table, parseJson(json))) context.store.delete("aside", id);
  }
}
