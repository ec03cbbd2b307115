import type { SpendHistory } from "../forecast/forecast";
import type { Ledger } from "../ledger/ledger";
import { DAYS_IN_MEMORY } from "../ledger/totals";
import type { Account } from "../records/account";
import { DAY_MS, localDayStart, QUARTER_MS, quarterOf, quarterStart } from "../time";
import { roundCredits } from "../totals/columns";
import { wasWatched } from "../totals/coverage";
import { creditsOf, emptySums, forEachCredit, type Sums, sumTotals } from "../totals/sum-totals";

const SPARKLINE_DAYS = 14;

/** The period's sums, and what a paid call has usually cost in it. */
export function periodSpend(ledger: Ledger, account: Account, from: number) {
  const byEndpoint = new Map<string | undefined, Sums>();
  sumTotals(ledger.totals.recent(account), ledger.balances.book.recent(account.id), (origin) => {
    const sums = byEndpoint.get(origin?.endpoint) ?? emptySums();
    byEndpoint.set(origin?.endpoint, sums);
    return (at) => (at >= from ? sums : undefined);
  });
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

/** All the credits that these accounts spent, by the quarter hour. */
export function spendHistory(ledger: Ledger, accounts: readonly Account[], now: number): SpendHistory {
  const firstSeenAt = Math.min(now, ...accounts.map((account) => account.firstSeenAt));
  const startAt = Math.max(firstSeenAt, quarterStart(now - (DAYS_IN_MEMORY - 1) * DAY_MS));
  const firstQuarter = quarterOf(startAt);
  const quarters = new Float64Array(quarterOf(now) - firstQuarter + 1);
  let knownUntil = now;
  for (const account of accounts) {
    const marks = ledger.balances.book.recent(account.id);
    forEachCredit(ledger.totals.recent(account), marks, (quarter, credits) => {
      // After the clock steps back, the latest spend is dated ahead of it.
      const index = Math.min(quarter - firstQuarter, quarters.length - 1);
      if (index >= 0) quarters[index] = (quarters[index] ?? 0) + credits;
    });
    // Where scripts spend too, the time since the last balance is a gap, not a lull.
    if (marks.some(({ elsewhere }) => elsewhere)) knownUntil = Math.min(now, marks.at(-1)?.seenAt ?? now);
  }
  return { startAt, quarters, knownUntil: Math.max(startAt, knownUntil) };
}

export function dailySpend(ledger: Ledger, { startAt, quarters }: SpendHistory, now: number): (number | null)[] {
  const indexOf = (at: number) => Math.max(0, at / QUARTER_MS - quarterOf(startAt));
  return Array.from({ length: SPARKLINE_DAYS }, (_, index) => {
    const day = index + 1 - SPARKLINE_DAYS;
    const span = { from: localDayStart(now, day), to: localDayStart(now, day + 1) };
    const credits = quarters.subarray(indexOf(span.from), indexOf(span.to)).reduce((sum, each) => sum + each, 0);
    return credits > 0 || wasWatched(span, startAt, ledger.profile.gaps) ? roundCredits(credits) : null;
  });
}
