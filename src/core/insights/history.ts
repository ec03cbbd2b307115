import { wasWatched } from "../engine/derive/totals";
import type { AccountReport } from "../figures/figures";
import type { BalanceDay } from "../records/balance";
import type { Day } from "../records/day";
import { type Span, utcDayOf } from "../utilities/time";
import { historyStart } from "./range";

/** The stored records, from some day up to now, oldest first. */
export interface History {
  days: Day[];
  balances: BalanceDay[];
  gaps: Span[];
}

export const keyIdsOf = (accounts: readonly AccountReport[]) =>
  new Set(accounts.flatMap(({ keys }) => keys.map(({ id }) => id)));

export const accountsByKeyId = (accounts: readonly AccountReport[]) =>
  new Map(accounts.flatMap((account) => account.keys.map(({ id }) => [id, account] as const)));

export function daysWithin({ days }: History, account: AccountReport, { from, to }: Span): Day[] {
  const keyIds = keyIdsOf([account]);
  return days.filter(({ keyId, day }) => day >= utcDayOf(from) && day <= utcDayOf(to) && keyIds.has(keyId));
}

export const knownSince = (account: AccountReport, now: number) =>
  Math.max(Date.parse(account.firstSeenAt), historyStart(now));

export const wasAccountWatched = ({ gaps }: History, account: AccountReport, { from, to }: Span, now: number) =>
  from <= now && wasWatched({ from, to: Math.min(to, now + 1) }, knownSince(account, now), gaps);
