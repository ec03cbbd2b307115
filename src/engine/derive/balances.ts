import { byId, concatenated, groupBy, isSame, lowest } from "../../basics/lists";
import { DAY_MS, utcDayOf, utcMonthStart } from "../../basics/time";
import type { Provider } from "../../providers/provider";
import type { BalanceDay, Closing, Left } from "../records/balance";
import { type Context, firstRecentDay } from "../records/context";
import { type Day, dayId } from "../records/day";
import { type Key, planChoicesOf, typedBalancesOf } from "../records/key";
import { BALANCES, CHARGES, FALLS, type Fall, POINTS, type Point } from "../records/packed";
import { keysOf, type Pool } from "./accounts";
import { followMonth } from "./allowance";
import type { ChangedDays } from "./days";
import { followDay } from "./prepaid";
import { typedAsBalances } from "./sharing";

interface Followed {
  days: { day: number; falls: Fall[]; points: Point[]; closing?: Closing }[];
  left?: Left;
}

/** These keys' recent days, or those from `firstDay` on, in an order that depends on nothing else. */
export async function daysOf({ store, now }: Context, keys: readonly Key[], firstDay = firstRecentDay(now)) {
  if (firstDay >= firstRecentDay(now)) {
    return (await store.between("days", firstDay))
      .filter(({ keyId }) => keys.some(({ id }) => id === keyId))
      .sort(byId);
  }
  const ofKeys = keys.map(({ id }) => store.read("days", { by: "id", from: dayId(id, firstDay), to: `${id}|~` }));
  return (await Promise.all(ofKeys)).flat().sort(byId);
}

const chargesIn = (days: readonly Day[] = []) => days.flatMap(({ charges }) => CHARGES.unpack(charges));

function followPrepaid(
  provider: Provider,
  keys: Key[],
  days: Day[],
  firstDay: number,
  opening: Closing | undefined,
): Followed {
  const rows = groupBy(days, ({ day }) => day);
  const typed = groupBy(typedAsBalances(keys), ({ to }) => utcDayOf(to));
  const due = [...rows.keys(), ...typed.keys()].filter((day) => day >= firstDay);
  const followed: Followed["days"] = [];
  let closing = opening;
  const reachesOn = (from: number) =>
    closing &&
    (closing.balances.length > 0 || CHARGES.unpack(closing.charges).some((charge) => charge.from >= from * DAY_MS));
  const firstDue = (from: number) => lowest(due, (day) => (day >= from ? day : Number.POSITIVE_INFINITY));
  const nextDay = (from: number) => (reachesOn(from) ? from : firstDue(from));
  for (let day = nextDay(firstDay); Number.isFinite(day); day = nextDay(day + 1)) {
    const balances = (rows.get(day) ?? []).flatMap((row) => BALANCES.unpack(row.balances)).concat(typed.get(day) ?? []);
    const result = followDay(day, closing, { charges: chargesIn(rows.get(day)), balances }, provider.balanceLagMs);
    closing = result.closing;
    followed.push({ day, ...result });
  }
  return { days: followed, left: closing?.state?.left };
}

function followAllowance(provider: Provider, keys: Key[], days: Day[], firstDay: number): Followed {
  const rows = groupBy(days, ({ day }) => utcMonthStart(day * DAY_MS));
  const typed = groupBy(typedBalancesOf(keys), ({ at }) => utcMonthStart(at));
  const starts = [...new Set([...rows.keys(), ...typed.keys()])].filter((from) => from >= firstDay * DAY_MS);
  const months = starts
    .sort((a, b) => a - b)
    .map((from) => {
      const to = utcMonthStart(from, 1);
      const choices = planChoicesOf(keys).filter(({ at }) => at < to);
      const charges = chargesIn(rows.get(from));
      return followMonth(provider, { from, to, choices, charges, typed: typed.get(from) ?? [] });
    });
  const falls = groupBy(concatenated(months.map((month) => month.falls)), ({ to }) => utcDayOf(to));
  const points = groupBy(concatenated(months.map((month) => month.points)), ({ at }) => utcDayOf(at));
  return {
    days: [...points].map(([day, ofDay]) => ({ day, points: ofDay, falls: falls.get(day) ?? [] })),
    left: months.at(-1)?.left,
  };
}

async function updatePool(context: Context, pool: Pool, changed: ChangedDays): Promise<boolean> {
  const { store, providers } = context;
  const [{ id, provider: providerId }] = pool;
  const provider = providers.get(providerId) as Provider;
  const keys = keysOf(pool).sort(byId);
  const inputs = JSON.stringify(keys.map((key) => [key.id, key.typed, key.plans]));
  const known = store.peek("pools", id);
  const changedDay =
    known?.inputs === inputs ? lowest(keys, (key) => changed.get(key.id) ?? Number.POSITIVE_INFINITY) : 0;
  if (!Number.isFinite(changedDay)) return false;

  const settledDays = known?.days.filter((day) => day < changedDay) ?? [];
  // A prepaid balance resumes where a day closed; an allowance begins anew with each month.
  const firstDay = provider.plans ? utcDayOf(utcMonthStart(changedDay * DAY_MS)) : (settledDays.at(-1) ?? -1) + 1;
  const opening = provider.plans || firstDay === 0 ? undefined : await store.get("balances", dayId(id, firstDay - 1));
  const days = await daysOf(context, keys, provider.plans ? firstDay : changedDay);
  const followed = (provider.plans ? followAllowance : followPrepaid)(provider, keys, days, firstDay, opening?.closing);

  const keptDays = new Set([...settledDays.filter((day) => day < firstDay), ...followed.days.map(({ day }) => day)]);
  for (const day of known?.days ?? []) if (!keptDays.has(day)) store.delete("balances", dayId(id, day));
  for (const { day, falls, points, closing } of followed.days) {
    const row = { id: dayId(id, day), keyId: id, day, falls: FALLS.pack(falls), points: POINTS.pack(points), closing };
    const before = day < changedDay ? store.peek("balances", row.id) : undefined;
    if (!before || !isSameDay(row, before)) store.put("balances", row);
  }
  store.put("pools", { id, inputs, days: [...keptDays], left: followed.left });
  return true;
}

const isSameDay = (a: BalanceDay, b: BalanceDay) =>
  isSame(a.falls, b.falls) &&
  a.points.length === b.points.length &&
  a.points.every((number, at) => number === b.points[at]);

/** Works each balance out again from its earliest change. Gives true if there was any. */
export async function updateBalances(context: Context, pools: readonly Pool[], changed: ChangedDays): Promise<boolean> {
  const { store } = context;
  const holderIds = new Set(pools.map(([{ id }]) => id));
  const gone = store.inMemory("pools").filter(({ id }) => !holderIds.has(id));
  for (const { id, days } of gone) {
    for (const day of days) store.delete("balances", dayId(id, day));
    store.delete("pools", id);
  }
  let hasChanged = gone.length > 0;
  for (const pool of pools) hasChanged = (await updatePool(context, pool, changed)) || hasChanged;
  return hasChanged;
}
