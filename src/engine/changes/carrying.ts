import { accountsOf, keysOf, poolsOf } from "../derive/accounts";
import { carriedBy } from "../derive/balances";
import type { Context } from "../records/context";
import { dayId } from "../records/day";

/**
 * A balance can rest on one that was seen or typed longer ago than days are kept. So before its first days go, where it stood
 * after them becomes a fact on its first key, from which it is followed from then on.
 */
export async function carryBalancesTo(context: Context, firstKeptDay: number): Promise<void> {
  const { store } = context;
  for (const pool of poolsOf(accountsOf(context))) {
    const [{ id, keys }] = pool;
    const carriedDay = carriedBy(keysOf(pool))?.day ?? 0;
    const days = store.peek("pools", id)?.days.filter((day) => day >= carriedDay) ?? [];
    const lastAged = days.findLast((day) => day < firstKeptDay);
    if (lastAged === undefined) continue;
    // In a profile that an earlier release has aged, only the next day's row is left to say where the balance stood.
    const nextDay = days.find((day) => day >= firstKeptDay);
    const agedRow = await store.get("balances", dayId(id, lastAged));
    const row = agedRow ?? (nextDay === undefined ? undefined : await store.get("balances", dayId(id, nextDay)));
    const closing = row?.closing ?? { charges: [], balances: [] };
    const day = Math.max(firstKeptDay, (row?.day ?? 0) + 1);
    store.put("keys", { ...keys[0], carried: { day, closing } });
  }
}
