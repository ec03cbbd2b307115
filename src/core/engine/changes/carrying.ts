import type { Closing } from "../../records/balance";
import type { Context } from "../../records/context";
import { dayId } from "../../records/day";
import type { Store } from "../../records/store";
import { accountsOf } from "../derive/accounts";
import { carriedBy } from "../derive/balances";

const NOTHING_KNOWN: Closing = { charges: [], balances: [] };

/**
 * A balance can rest on one that was seen or typed longer ago than days are kept. So before its first days go, where it stood
 * after them becomes a fact on its keys, from which it is followed from then on.
 */
export async function carryBalancesTo(context: Context, firstKeptDay: number): Promise<void> {
  const { store } = context;
  for (const { id, keys } of accountsOf(context)) {
    const carriedDay = carriedBy(keys)?.day ?? 0;
    const days = store.peek("pools", id)?.days.filter((day) => day >= carriedDay) ?? [];
    const lastAged = days.findLast((day) => day < firstKeptDay);
    if (lastAged === undefined) continue;
    // In a profile that an earlier release has aged, only the next day's row is left to say where the balance stood.
    const nextDay = days.find((day) => day >= firstKeptDay);
    const agedRow = await store.get("balances", dayId(id, lastAged));
    const row = agedRow ?? (nextDay === undefined ? undefined : await store.get("balances", dayId(id, nextDay)));
    const closing = row?.closing ?? NOTHING_KNOWN;
    const day = Math.max(firstKeptDay, (row?.day ?? 0) + 1);
    for (const key of keys) store.put("keys", { ...key, carried: { day, closing } });
  }
}

/** For a typed balance that is removed. What came before it has aged out, so the balance is unknown again. */
export function dropCarriedFrom(store: Store, typedAt: number): void {
  for (const key of store.inMemory("keys")) {
    if (key.carried?.closing.state?.left.seenAt === typedAt) {
      store.put("keys", { ...key, carried: { ...key.carried, closing: NOTHING_KNOWN } });
    }
  }
}
