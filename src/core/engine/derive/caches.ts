import type { Context } from "../../records/context";
import { noteStale } from "../../records/observations";
import { EVERY_ROW, EVERY_ROW_IN_PARTS } from "../../records/storage";
import { lowest } from "../../utilities/lists";
import { QUARTER_MS } from "../../utilities/time";
import { accountsOf } from "./accounts";
import { updateBalances } from "./balances";
import { noteRegrouped, updateDays } from "./days";

const MAX_CALL_CHANGES = 30;

/** Tells open views that the history has changed, and the calls from `from` on. */
export function noteRevision({ store }: Context, from: number): void {
  const revision = store.profile.revision + 1;
  const changes = store.profile.callChanges.filter((change) => change.from < from);
  if (Number.isFinite(from)) changes.push({ revision, from });
  // The two oldest become one, which can only make a view read more than it had to.
  const [oldest, second] = changes;
  if (oldest && second && changes.length > MAX_CALL_CHANGES) changes.splice(0, 2, { ...second, from: oldest.from });
  store.changeProfile({ revision, callChanges: changes });
}

/** Everything that is derived from the facts: days from calls, and then balances from days and keys. */
export async function updateCaches(context: Context): Promise<void> {
  const accounts = accountsOf(context);
  noteRegrouped(context, accounts);
  const staleFrom = lowest(context.store.inMemory("stale"), ({ quarter }) => quarter * QUARTER_MS);
  const changed = await updateDays(context);
  const hasChanged = await updateBalances(context, accounts, changed);
  if (hasChanged || Number.isFinite(staleFrom)) noteRevision(context, staleFrom);
}

/** So that the next update makes them all from the facts. */
export async function discardCaches({ store }: Context): Promise<void> {
  store.dropScratch();
  for (const day of await store.read("days", EVERY_ROW)) if (!day.frozen) store.delete("days", day.id);
  for (const table of ["balances", "pools"] as const) {
    for (const { id } of await store.read(table, EVERY_ROW)) store.delete(table, id);
  }
  // By id, so that a row with a damaged date is met too.
  for (const table of ["calls", "readings"] as const) {
    for (const range of EVERY_ROW_IN_PARTS) {
      for (const seen of await store.read(table, range)) noteStale(store, seen, seen.startedAt);
    }
  }
}
