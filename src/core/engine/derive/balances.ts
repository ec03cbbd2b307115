import type { Provider } from "../../providers/provider";
import type { BalanceDay, Closing, Left, Range } from "../../records/balance";
import { type Context, firstRecentDay } from "../../records/context";
import { type Day, dayId } from "../../records/day";
import { type Key, planChoicesOf, typedBalancesOf } from "../../records/key";
import { canHaveBalance } from "../../records/key-kinds";
import { BALANCES, CHARGES, FALLS, type Fall, POINTS, type Point } from "../../records/packed";
import { byId, concatenated, groupBy, isSame, lowest } from "../../utilities/lists";
import { DAY_MS, QUARTER_MS, utcDayOf } from "../../utilities/time";
import type { Account } from "./accounts";
import { followMonth } from "./allowance";
import { type Cycles, cyclesOf } from "./cycles";
import type { ChangedDays } from "./days";
import { followDay, widened } from "./prepaid";

/** A balance's facts from `firstDay` on, and where it stood as that day began. */
interface Stretch {
  provider: Provider;
  keys: Key[];
  cycles: Cycles;
  days: Day[];
  firstDay: number;
  opening: Closing | undefined;
}

interface Followed {
  days: { day: number; falls: Fall[]; points: Point[]; closing?: Closing }[];
  left?: Left;
  range?: Range;
}

const TYPED = { quarter: 0, lagMs: 0, own: 0, typed: true };

export const typedAsBalances = (keys: readonly Key[]) =>
  typedBalancesOf(keys).map(({ at, credits }) => ({ ...TYPED, from: at, to: at, credits }));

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

function followPrepaid({ provider, keys, cycles, days, firstDay, opening }: Stretch): Followed {
  const rows = groupBy(days, ({ day }) => day);
  const typed = groupBy(typedAsBalances(keys), ({ to }) => utcDayOf(to));
  const due = [...rows.keys(), ...typed.keys(), ...cycles.namedEnds.map(utcDayOf)].filter((day) => day >= firstDay);
  const followed: Followed["days"] = [];
  let closing = opening;
  /** The first day from this one on that has facts of its own, or that the day before has left something to settle. */
  function nextDay(from: number): number {
    const { balances = [], charges = [] } = closing ?? {};
    const hasLeftOvers = balances.length > 0 || CHARGES.unpack(charges).some((charge) => charge.from >= from * DAY_MS);
    return hasLeftOvers ? from : lowest(due.filter((day) => day >= from));
  }
  for (let day = nextDay(firstDay); Number.isFinite(day); day = nextDay(day + 1)) {
    const balances = (rows.get(day) ?? []).flatMap((row) => BALANCES.unpack(row.balances)).concat(typed.get(day) ?? []);
    const added = { charges: chargesIn(rows.get(day)), balances };
    const result = followDay(day, closing, added, { lagMs: provider.balanceLagMs, cycles });
    closing = result.closing;
    followed.push({ day, ...result });
  }
  return { days: followed, left: closing?.state?.left, range: closing?.range };
}

function followAllowance({ provider, keys, cycles, days, firstDay, opening }: Stretch): Followed {
  const monthOf = (at: number) => cycles.at(at).from;
  const charges = [...CHARGES.unpack(opening?.charges ?? []), ...chargesIn(days)];
  // A job's cost counts in the month in which it was seen to grow.
  const landedIn = groupBy(charges, ({ to }) => monthOf(to));
  const typed = groupBy(typedBalancesOf(keys), ({ at }) => monthOf(at));
  const starts = [...new Set([...days.map(({ day }) => monthOf(day * DAY_MS)), ...landedIn.keys(), ...typed.keys()])];
  const months = starts
    .filter((from) => from >= firstDay * DAY_MS)
    .sort((a, b) => a - b)
    .map((from) => {
      const cycle = cycles.at(from);
      const made = planChoicesOf(keys).filter(({ at }) => at < cycle.to);
      const choices = made.slice(made.findLastIndex(({ plan }) => plan === null) + 1);
      const month = { ...cycle, choices, charges: landedIn.get(from) ?? [], typed: typed.get(from) ?? [] };
      const reachingOn = charges.filter(({ quarter, to }) => quarter * QUARTER_MS < cycle.to && to >= cycle.to);
      return { ...followMonth(provider, month), lastDay: utcDayOf(cycle.to - 1), reachingOn };
    });
  const falls = groupBy(concatenated(months.map((month) => month.falls)), ({ to }) => utcDayOf(to));
  const points = groupBy(concatenated(months.map((month) => month.points)), ({ at }) => utcDayOf(at));
  const closings = new Map<number, Closing>();
  for (const { lastDay, reachingOn } of months) {
    if (reachingOn.length > 0) closings.set(lastDay, { charges: CHARGES.pack(reachingOn), balances: [] });
  }
  const followedDays = [...new Set([...points.keys(), ...closings.keys()])].sort((a, b) => a - b);
  return {
    days: followedDays.map((day) => ({
      day,
      points: points.get(day) ?? [],
      falls: falls.get(day) ?? [],
      closing: closings.get(day),
    })),
    left: months.at(-1)?.left,
    // A month's first typed balance tells of all that has gone since the allowance was whole.
    range: widened(
      undefined,
      typedBalancesOf(keys).flatMap(({ at, credits }) => [credits, cycles.at(at).size ?? credits]),
    ),
  };
}

/** The latest that any of the keys has kept from the days that have aged out. */
export const carriedBy = (keys: readonly Key[]) =>
  keys
    .flatMap(({ carried }) => carried ?? [])
    .sort((a, b) => a.day - b.day)
    .at(-1);

function rowOf(accountId: string, { day, falls, points, closing }: Followed["days"][number]): BalanceDay {
  const undated = falls.filter(({ isUndated }) => isUndated);
  return {
    id: dayId(accountId, day),
    keyId: accountId,
    day,
    falls: FALLS.pack(falls.filter(({ isUndated }) => !isUndated)),
    undatedFalls: undated.length > 0 ? FALLS.pack(undated) : undefined,
    points: POINTS.pack(points),
    closing,
  };
}

async function updateBalance(context: Context, account: Account, changed: ChangedDays): Promise<boolean> {
  const { store, providers } = context;
  const { id, provider: providerId } = account;
  const provider = providers.get(providerId) as Provider;
  const keys = account.keys.toSorted(byId);
  const cycles = cyclesOf(provider, keys);
  const inputs = JSON.stringify([keys.map((key) => [key.id, key.typed, key.plans]), cycles.outline]);
  const known = store.peek("pools", id);
  const changedDay =
    known?.inputs === inputs ? lowest(keys, (key) => changed.get(key.id) ?? Number.POSITIVE_INFINITY) : 0;
  if (!Number.isFinite(changedDay)) return false;

  const carried = carriedBy(keys);
  const earliestDay = carried?.day ?? 0;
  const settledDays = known?.days.filter((day) => day >= earliestDay && day < changedDay) ?? [];
  // A prepaid balance resumes where a day closed; an allowance begins anew with each month.
  const { isAllowance, from, to } = cycles.at(Math.max(changedDay, earliestDay) * DAY_MS);
  // A month whose first days have aged out would take their calls for spend elsewhere.
  const monthStart = from < earliestDay * DAY_MS ? to : from;
  const firstDay = isAllowance ? utcDayOf(monthStart) : (settledDays.at(-1) ?? earliestDay - 1) + 1;
  const opening = settledDays.includes(firstDay - 1)
    ? (await store.get("balances", dayId(id, firstDay - 1)))?.closing
    : carried?.closing;
  const days = await daysOf(context, keys, isAllowance ? firstDay : Math.max(changedDay, firstDay));
  const followed = (isAllowance ? followAllowance : followPrepaid)({ provider, keys, cycles, days, firstDay, opening });

  const keptDays = new Set([...settledDays.filter((day) => day < firstDay), ...followed.days.map(({ day }) => day)]);
  for (const day of known?.days ?? []) if (!keptDays.has(day)) store.delete("balances", dayId(id, day));
  for (const row of followed.days.map((day) => rowOf(id, day))) {
    const before = row.day < changedDay ? store.peek("balances", row.id) : undefined;
    if (!before || !isSameDay(row, before)) store.put("balances", row);
  }
  store.put("pools", {
    id,
    inputs,
    keyIds: keys.map((key) => key.id),
    days: [...keptDays],
    left: followed.left,
    range: followed.range,
  });
  return true;
}

const isSameDay = (a: BalanceDay, b: BalanceDay) =>
  isSame([a.falls, a.undatedFalls, a.closing], [b.falls, b.undatedFalls, b.closing]) &&
  a.points.length === b.points.length &&
  a.points.every((number, at) => number === b.points[at]);

/** Works each balance out again from its earliest change. Gives true if there was any. */
export async function updateBalances(
  context: Context,
  accounts: readonly Account[],
  changed: ChangedDays,
): Promise<boolean> {
  const { store } = context;
  const withBalance = accounts.filter(canHaveBalance);
  const accountIds = new Set(withBalance.map(({ id }) => id));
  const gone = store.inMemory("pools").filter(({ id }) => !accountIds.has(id));
  for (const { id, days } of gone) {
    for (const day of days) store.delete("balances", dayId(id, day));
    store.delete("pools", id);
  }
  let hasChanged = gone.length > 0;
  for (const account of withBalance) {
    const wasUpdated = await updateBalance(context, account, changed);
    hasChanged ||= wasUpdated;
  }
  return hasChanged;
}
