import type { Provider } from "../../providers/provider";
import type { Context } from "../../records/context";
import { addTo, emptyDay, isEmpty, keepQuarters, keptDayId } from "../../records/day";
import { typedBalancesOf } from "../../records/key";
import { canHaveBalance } from "../../records/key-kinds";
import { noteStale, observedBetween } from "../../records/observations";
import type { Row } from "../../records/tables";
import { groupBy, highest, isSame, lowest } from "../../utilities/lists";
import { MINUTE_MS, minuteOf, QUARTER_MS, QUARTERS_PER_DAY, quarterOf } from "../../utilities/time";
import { type Account, accountsOf } from "./accounts";
import { condense, packSummary, type Summary, summarize } from "./summary";

const MINUTES_PER_QUARTER = QUARTER_MS / MINUTE_MS;

/** The earliest day that has changed, by key. */
export type ChangedDays = Map<string, number>;

type Stale = Row<"stale">;

/** The summaries of the latest quarter hours' minutes, so that a flood is not read again and again. */
const newMinutes = () => new Map<string, { quarter: number; summaries: Summary[][] }>();

async function summarizeStale(context: Context, provider: Provider, stale: Stale[]): Promise<Summary[]> {
  const { store } = context;
  const remembered = store.scratch(newMinutes);
  const quarters = [...groupBy(stale, ({ quarter }) => quarter)].map(([quarter, rows]) => {
    const id = `${provider.id}|${quarter}`;
    const known = remembered.get(id);
    const all = Array.from({ length: MINUTES_PER_QUARTER }, (_, index) => quarter * MINUTES_PER_QUARTER + index);
    const minutes = known ? [...new Set(rows.flatMap((row) => row.minutes))] : all;
    return { id, quarter, minutes, summaries: known?.summaries ?? [] };
  });
  const wanted = quarters.flatMap(({ minutes }) => minutes);
  const from = lowest(wanted) * MINUTE_MS;
  const to = (highest(wanted) + 1) * MINUTE_MS;
  const isOwn = (row: { provider: string }) => row.provider === provider.id;
  const observed = await observedBetween(store, from - provider.rateWindowMs, to);
  const byMinute = groupBy(observed.filter(isOwn), ({ startedAt }) => minuteOf(startedAt));
  const typedAt = typedBalancesOf(store.inMemory("keys").filter(isOwn)).map(({ at }) => at);
  const accountIds = new Map(accountsOf(context).flatMap(({ id, keys }) => keys.map((key) => [key.id, id])));
  const accountIdOf = (keyId: string) => accountIds.get(keyId);

  return quarters.flatMap(({ id, quarter, minutes, summaries }) => {
    const cutAt = typedAt.filter((at) => quarterOf(at) === quarter);
    for (const minute of minutes) {
      const own = byMinute.get(minute);
      const before = byMinute.get(minute - 1) ?? [];
      const inWindow = before.filter(({ startedAt }) => startedAt > minute * MINUTE_MS - provider.rateWindowMs);
      summaries[minute % MINUTES_PER_QUARTER] = own
        ? summarize(provider, minute, [...inWindow, ...own], { typedAt: cutAt, accountIdOf })
        : [];
    }
    remembered.set(id, { quarter, summaries });
    const endsAt = (quarter + 1) * QUARTER_MS;
    // A lagging balance of the next quarter reaches back into this one.
    return condense(summaries.flat(), endsAt, [...cutAt, endsAt - provider.balanceLagMs]);
  });
}

/** Gives the keys that it touched. */
async function updateDay(context: Context, provider: Provider, day: number, stale: Stale[]): Promise<Set<string>> {
  const { store } = context;
  const summaries = await summarizeStale(context, provider, stale);
  const quarters = new Set(stale.map(({ quarter }) => quarter));
  const keyIds = new Set(stale.map(({ keyId }) => keyId));
  const fresh = groupBy(summaries, (summary) => keptDayId(summary, day));
  const rows = new Map([...fresh].map(([id, [owner]]) => [id, emptyDay(owner, day)]));
  const isSettled = (quarter: number) => !quarters.has(quarter);
  for (const row of await store.between("days", day, day + 1)) {
    if (!row.frozen && (fresh.has(row.id) || keyIds.has(row.keyId))) rows.set(row.id, keepQuarters(row, isSettled));
  }
  for (const [id, rest] of rows) {
    const row = addTo(rest, fresh.get(id)?.map(packSummary) ?? []);
    if (isEmpty(row)) store.delete("days", id);
    else store.put("days", row);
    keyIds.add(row.keyId);
  }
  return keyIds;
}

/** An incident's load is found over its account's keys, so it is found again when those are others. */
export function noteRegrouped({ store }: Context, accounts: readonly Account[]): void {
  const isRegrouped = ({ id, keys }: Account) =>
    !isSame(store.peek("pools", id)?.keyIds, keys.map((key) => key.id).sort());
  const keyIds = new Set(
    accounts
      .filter(canHaveBalance)
      .filter(isRegrouped)
      .flatMap(({ keys }) => keys.map(({ id }) => id)),
  );
  for (const day of store.inMemory("days").filter(({ keyId, frozen }) => !frozen && keyIds.has(keyId))) {
    for (const { quarter } of day.refusals) {
      // The last window may reach into the next quarter hour.
      for (let minute = 0; minute <= MINUTES_PER_QUARTER; minute++)
        noteStale(store, day, quarter * QUARTER_MS + minute * MINUTE_MS);
    }
  }
}

/** A stale quarter hour is summed up afresh, so it does not matter how or in what order its calls came. */
export async function updateDays(context: Context): Promise<ChangedDays> {
  const { store, providers, now } = context;
  const changed: ChangedDays = new Map();
  const dayOf = ({ quarter }: Stale) => Math.floor(quarter / QUARTERS_PER_DAY);
  for (const [day, ofDay] of groupBy(store.inMemory("stale"), dayOf)) {
    for (const [providerId, stale] of groupBy(ofDay, ({ provider }) => provider)) {
      const provider = providers.get(providerId);
      const keyIds = provider ? await updateDay(context, provider, day, stale) : [];
      for (const keyId of keyIds) changed.set(keyId, Math.min(day, changed.get(keyId) ?? day));
    }
    for (const { id } of ofDay) store.delete("stale", id);
  }
  const remembered = store.scratch(newMinutes);
  for (const [id, { quarter }] of remembered) if (Math.abs(quarterOf(now) - quarter) > 1) remembered.delete(id);
  return changed;
}
