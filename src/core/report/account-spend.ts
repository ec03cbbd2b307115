import type { SpendHistory } from "../forecast/forecast";
import type { Ledger } from "../ledger/ledger";
import { DAYS_IN_MEMORY } from "../ledger/totals";
import type { Account } from "../records/account";
import type { Mark } from "../records/balance";
import type { DayTotals } from "../records/totals";
import { DAY_MS, localDayStart, QUARTER_MS, quarterOf, utcDayOf } from "../time";
import { roundCredits } from "../totals/columns";
import { wasWatched } from "../totals/coverage";
import { creditsOf, emptySums, forEachCredit, type Sums, sumTotals } from "../totals/sum-totals";

const SPARKLINE_DAYS = 14;
const HISTORY_QUARTERS = ((DAYS_IN_MEMORY - 1) * DAY_MS) / QUARTER_MS;

export interface Tally {
  /** Over the period. Spend elsewhere has no endpoint. */
  byEndpoint: Map<string | undefined, Sums>;
  /** Credits from every source, by the quarter hour, ending with the present one. */
  quarters: Float64Array;
  /** The sum of `quarters`. */
  credits: number;
  hasElsewhere: boolean;
}

function add(tally: Tally, days: DayTotals[], marks: readonly Mark[], from: number, now: number): Tally {
  const { byEndpoint, quarters } = tally;
  sumTotals(days, marks, (origin) => {
    const sums = byEndpoint.get(origin?.endpoint) ?? emptySums();
    byEndpoint.set(origin?.endpoint, sums);
    return (at) => (at >= from ? sums : undefined);
  });
  const firstQuarter = quarterOf(now) - HISTORY_QUARTERS;
  forEachCredit(days, marks, (quarter, credits) => {
    // After the clock steps back, the latest spend is dated ahead of it.
    const index = Math.min(quarter - firstQuarter, HISTORY_QUARTERS);
    if (index < 0) return;
    quarters[index] = (quarters[index] ?? 0) + credits;
    tally.credits += credits;
  });
  tally.hasElsewhere ||= marks.some(({ elsewhere }) => elsewhere);
  return tally;
}

const pastTallies = new WeakMap<Account, { stamp: unknown[]; tally: Tally }>();

/** Past days rarely change, so they are added up once a quarter hour, and only today for each report. */
export function tallySpend(ledger: Ledger, account: Account, from: number, now: number): Tally {
  const today = utcDayOf(now);
  const days = ledger.totals.recent(account);
  const marks = ledger.balances.book.recent(account.id);
  const pastDays = days.filter(({ day }) => day < today);
  const pastMarkCount = marks.findLastIndex(({ at }) => utcDayOf(at) < today) + 1;

  // A change to any mark makes all later ones anew, so the last stands for them all.
  const stamp: unknown[] = [quarterOf(now), pastMarkCount, marks[pastMarkCount - 1]];
  for (const day of pastDays) stamp.push(day, day.revision);
  let past = pastTallies.get(account);
  if (past?.stamp.length !== stamp.length || past.stamp.some((part, index) => part !== stamp[index])) {
    const quarters = new Float64Array(HISTORY_QUARTERS + 1);
    const empty = { byEndpoint: new Map(), quarters, credits: 0, hasElsewhere: false };
    past = { stamp, tally: add(empty, pastDays, marks.slice(0, pastMarkCount), from, now) };
    pastTallies.set(account, past);
  }

  const byEndpoint = new Map([...past.tally.byEndpoint].map(([endpoint, sums]) => [endpoint, { ...sums }]));
  const laterDays = days.filter(({ day }) => day >= today);
  const copy = { ...past.tally, byEndpoint, quarters: past.tally.quarters.slice() };
  return add(copy, laterDays, marks.slice(pastMarkCount), from, now);
}

/** The period's sums, and what a paid call has usually cost in it. */
export function periodSpend({ byEndpoint }: Tally) {
  const all = [...byEndpoint.values()];
  const total = (column: keyof Sums, sums = all) => roundCredits(sums.reduce((sum, each) => sum + each[column], 0));
  const paid = all.filter((sums) => sums.calls > 0 && creditsOf(sums) > 0);
  const paidCalls = total("calls", paid) - total("failures", paid) - total("unpriced", paid);
  return {
    calls: total("calls"),
    unpricedCalls: total("unpriced"),
    spent: { reported: total("reported"), estimated: total("estimated"), elsewhere: total("elsewhere") },
    usualCost: paidCalls > 0 ? (total("reported") + total("estimated")) / paidCalls : undefined,
  };
}

export type CountedHistory = SpendHistory & { credits: number };

/** All the credits that these accounts spent, by the quarter hour. */
export function spendHistory(ledger: Ledger, tallies: [Account, Tally][], now: number): CountedHistory {
  const firstQuarter = quarterOf(now) - HISTORY_QUARTERS;
  const firstSeenAt = Math.min(now, ...tallies.map(([account]) => account.firstSeenAt));
  const startAt = Math.max(firstSeenAt, firstQuarter * QUARTER_MS);
  const quarters = tallies
    .map(([, tally]) => tally.quarters.subarray(quarterOf(startAt) - firstQuarter))
    .reduce((sums, each) => sums.map((credits, index) => credits + (each[index] ?? 0)));
  // Where scripts spend too, the time since the last balance is a gap, not a lull.
  const [holder] = tallies.find(([, { hasElsewhere }]) => hasElsewhere) ?? [];
  const seenAt = holder && ledger.balances.book.recent(holder.id).at(-1)?.seenAt;
  const credits = tallies.reduce((sum, [, tally]) => sum + tally.credits, 0);
  return { startAt, quarters, credits, knownUntil: Math.max(startAt, Math.min(now, seenAt ?? now)) };
}

export function dailySpend(ledger: Ledger, { startAt, quarters }: SpendHistory, now: number): (number | null)[] {
  const indexOf = (at: number) => Math.min(Math.max(0, quarterOf(at) - quarterOf(startAt)), quarters.length);
  let to = localDayStart(now, 1 - SPARKLINE_DAYS);
  return Array.from({ length: SPARKLINE_DAYS }, (_, day) => {
    const from = to;
    to = localDayStart(now, day + 2 - SPARKLINE_DAYS);
    let credits = 0;
    for (let index = indexOf(from), end = indexOf(to); index < end; index++) credits += quarters[index] ?? 0;
    return credits > 0 || wasWatched({ from, to }, startAt, ledger.profile.gaps) ? roundCredits(credits) : null;
  });
}
