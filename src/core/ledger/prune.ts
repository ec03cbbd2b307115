import type { Table } from "../records/tables";
import { DAY_MS, HOUR_MS, utcDayOf } from "../time";
import { dayPrefix } from "../totals/columns";
import type { Ledger } from "./ledger";
import type { Query } from "./storage";

export const CALLS_KEPT_MS = 30 * DAY_MS;
export const TOTALS_KEPT_MS = 400 * DAY_MS;
export const MAX_CALLS = 100_000;
const MAX_INCIDENTS = 20_000;
const PRUNE_EVERY_CALLS = 1_000;

export const isPruningDue = (ledger: Ledger) =>
  ledger.addedCalls >= PRUNE_EVERY_CALLS || Math.abs(ledger.now() - ledger.profile.prunedAt) > 6 * HOUR_MS;

/** Drops what is past its keeping time or number. Totals do not depend on single calls, so they stay exact. */
export async function prune(ledger: Ledger): Promise<void> {
  // Calls must have had their say on the balance before they go.
  await ledger.settle();
  const { store } = ledger;
  const now = ledger.now();

  async function drop<T extends Table>(table: T, query: Query) {
    const rows = await store.query(table, query);
    for (const { id } of rows) store.delete(table, id);
    return rows;
  }

  async function dropOldest<T extends "calls" | "incidents">(table: T, before: number, max: number) {
    const expired = await drop(table, { index: "time", to: before });
    const excess = (await store.storedCount(table)) - expired.length - max;
    return (excess > 0 ? await drop(table, { index: "time", limit: excess }) : expired).at(-1);
  }

  const lastDropped = await dropOldest("calls", now - CALLS_KEPT_MS, MAX_CALLS);
  await dropOldest("incidents", now - TOTALS_KEPT_MS, MAX_INCIDENTS);
  await drop("readings", { index: "time", to: now - CALLS_KEPT_MS });
  for (const table of ["totals", "balances"] as const) {
    await drop(table, { to: dayPrefix(utcDayOf(now - TOTALS_KEPT_MS)) });
  }

  const horizon = Math.max(ledger.profile.horizon, now - CALLS_KEPT_MS, (lastDropped?.startedAt ?? 0) + 1);
  ledger.addedCalls = 0;
  ledger.saveProfile({ prunedAt: now, horizon: Math.min(horizon, now) });
}
