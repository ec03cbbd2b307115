import type { BalanceDay, Mark } from "../records/balance";
import type { Span } from "../records/profile";
import type { DayTotals } from "../records/totals";
import type { AccountReport } from "../report/report";
import { utcDayOf } from "../time";
import { wasWatched } from "../totals/coverage";
import { historyStart } from "./range";

/** The stored records, from some day up to now, oldest first. */
export interface History {
  totals: DayTotals[];
  balances: BalanceDay[];
  gaps: Span[];
}

export const keyIdsOf = (accounts: readonly AccountReport[]) =>
  new Set(accounts.flatMap(({ keys }) => keys.map(({ id }) => id)));

export const accountsByKeyId = (accounts: readonly AccountReport[]) =>
  new Map(accounts.flatMap((account) => account.keys.map(({ id }) => [id, account] as const)));

export function totalsOf({ totals }: History, account: AccountReport, { from, to }: Span): DayTotals[] {
  const keyIds = keyIdsOf([account]);
  return totals.filter(({ keyId, day }) => day >= utcDayOf(from) && day <= utcDayOf(to) && keyIds.has(keyId));
}

export const marksOf = ({ balances }: History, accountId: string | null): Mark[] =>
  balances.flatMap((day) => (day.accountId === accountId ? day.marks : []));

export const knownSince = (account: AccountReport, now: number) =>
  Math.max(Date.parse(account.firstSeenAt), historyStart(now));

export const wasAccountWatched = ({ gaps }: History, account: AccountReport, { from, to }: Span, now: number) =>
  from <= now && wasWatched({ from, to: Math.min(to, now + 1) }, knownSince(account, now), gaps);
