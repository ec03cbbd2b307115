import { groupBy, lowest } from "../../utilities/lists";
import { QUARTER_MS } from "../../utilities/time";
import { type Context, firstRecentDay, knownKeys, recentDaysStart } from "../records/context";
import { noteStale } from "../records/observations";
import { EVERY_ROW, EVERY_ROW_IN_PARTS } from "../records/storage";
import { accountsOf, poolsOf } from "./accounts";
import { updateBalances } from "./balances";
import { repliesGiveBalance } from "./cycles";
import { updateDays } from "./days";
import { judgeSharing } from "./sharing";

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

/** The first recent day and the links that there were, when it was last judged which keys share a balance. */
const newJudged = () => ({ inputs: "" });

/** Everything that is derived from the facts: days from calls, then pools from days and keys, then balances from both. */
export async function updateCaches(context: Context): Promise<void> {
  const { store, providers, now } = context;
  const staleFrom = lowest(store.inMemory("stale"), ({ quarter }) => quarter * QUARTER_MS);
  const changed = await updateDays(context);

  const keys = knownKeys(context);
  const judged = store.scratch(newJudged);
  const inputs = JSON.stringify([firstRecentDay(now), keys.flatMap(({ links }) => links)]);
  for (const [provider, ofProvider] of groupBy(keys, (key) => key.provider)) {
    const isJudged = inputs === judged.inputs && !ofProvider.some(({ id }) => changed.has(id));
    if (isJudged || !repliesGiveBalance(providers.get(provider))) continue;
    const days = store.inMemory("days").filter((day) => day.provider === provider);
    judgeSharing(context, ofProvider, days, recentDaysStart(now));
  }
  judged.inputs = inputs;

  const hasChanged = await updateBalances(context, poolsOf(accountsOf(context)), changed);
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
