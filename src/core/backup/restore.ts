import { fillDetails } from "../ledger/account-changes";
import type { Ledger } from "../ledger/ledger";
import { CALLS_KEPT_MS, TOTALS_KEPT_MS } from "../ledger/prune";
import type { Restored } from "../messages";
import type { Account } from "../records/account";
import type { Mark } from "../records/balance";
import type { Call } from "../records/call";
import type { Row } from "../records/tables";
import { utcDayOf } from "../time";
import type { Backup } from "./backup-file";

/**
 * Restoring merges, and never adds figures up. Each record has an id that it keeps in every profile, and of two copies
 * the later one wins. So a second restore, or a restore into the profile that wrote the backup, changes nothing.
 */

const progressOf = ({ endedAt, body, costBasis }: Call) =>
  Number(endedAt !== undefined) + Number(body !== undefined) + Number(costBasis !== "unpriced");

const isFurtherOn = (call: Call, known: Call) =>
  (progressOf(call) - progressOf(known) || call.credits - known.credits) > 0;

/** Gives the account here that the backup's account became. */
function restoreAccount({ accounts }: Ledger, theirs: Account): Account {
  const known = theirs.keys.map(({ id }) => accounts.ofKey(id)).find(Boolean);
  // A book of its own, so that calls made here never change totals that the other profile goes on changing.
  const keys = theirs.keys
    .filter(({ id }) => !accounts.ofKey(id))
    .map(({ id, hint, calls, worked }) => ({ ...accounts.newKey(id, hint), calls, worked }));
  const account = known ?? { ...theirs, keys: [], keepNextKey: undefined };
  account.keys.push(...keys);
  accounts.save(account);
  return account;
}

export async function restoreBackup(ledger: Ledger, backup: Backup): Promise<Restored> {
  await ledger.settle();
  const { store, accounts, balances, profile } = ledger;
  const now = ledger.now();
  const horizon = Math.max(profile.horizon, now - CALLS_KEPT_MS);
  const changedKeyIds = new Set<string>();
  const hasNews = ({ keys }: Account) => keys.some(({ id }) => changedKeyIds.has(id));

  /** Reads only: nothing is changed until every read has succeeded. */
  async function newsIn<T extends "calls" | "readings" | "incidents" | "totals">(
    table: T,
    rows: Row<T>[],
    isLater: (row: Row<T>, known: Row<T>) => boolean,
  ) {
    const knownRows = new Map((await store.query(table)).map((row) => [row.id, row]));
    const news = rows.filter((row) => {
      const known = knownRows.get(row.id);
      return !known || isLater(row, known);
    });
    for (const { keyId } of news) changedKeyIds.add(keyId);
    return news;
  }

  const firstDay = utcDayOf(now - TOTALS_KEPT_MS);
  const [calls, readings, incidents, totals] = await Promise.all([
    newsIn(
      "calls",
      backup.calls.filter(({ startedAt }) => startedAt >= horizon),
      isFurtherOn,
    ),
    newsIn(
      "readings",
      backup.readings.filter(({ to }) => to >= now - CALLS_KEPT_MS),
      () => false,
    ),
    newsIn(
      "incidents",
      backup.incidents.filter(({ lastAt }) => lastAt >= now - TOTALS_KEPT_MS),
      (a, b) => a.count > b.count,
    ),
    newsIn(
      "totals",
      backup.totals.filter(({ day }) => day >= firstDay),
      (a, b) => a.revision > b.revision,
    ),
  ]);

  const knownAccounts = new Set(accounts.all());
  const restored = backup.accounts.map((theirs) => ({ theirs, ours: restoreAccount(ledger, theirs) }));
  for (const call of calls) store.put("calls", call);
  for (const reading of readings) store.put("readings", reading);
  for (const incident of incidents) store.put("incidents", { ...incident, announced: "retry" });
  for (const day of totals) store.put("totals", day);

  for (const [journal, cursor] of Object.entries(backup.journalCursors)) {
    profile.journalCursors[journal] = Math.max(cursor, profile.journalCursors[journal] ?? 0);
  }
  if (changedKeyIds.size > 0) {
    const gaps = knownAccounts.size === 0 ? backup.gaps : profile.gaps;
    ledger.saveProfile({ gaps, horizon: Math.max(horizon, Math.min(now, backup.horizon)) });
  } else ledger.saveProfile();

  const theirMarks = new Map<Account, Mark[]>();
  for (const { theirs, ours } of restored) {
    const days = backup.balances.filter(({ accountId, day }) => accountId === theirs.id && day >= firstDay);
    theirMarks.set(ours, [...(theirMarks.get(ours) ?? []), ...days.flatMap(({ marks }) => marks)]);
    if (!knownAccounts.has(ours)) {
      const holder = ours.sharesBalanceWith && accounts.ofKey(ours.sharesBalanceWith);
      ours.sharesBalanceWith = holder ? (holder.sharesBalanceWith ?? holder.id) : undefined;
    } else if (hasNews(theirs)) fillDetails(ours, theirs);
    accounts.save(ours);
  }

  for (const holder of accounts.all().filter(({ sharesBalanceWith }) => !sharesBalanceWith)) {
    const pool = accounts.poolOf(holder);
    const marks = pool.flatMap((account) => theirMarks.get(account) ?? []);
    if (!knownAccounts.has(holder)) balances.book.update(holder.id, marks);
    else if (pool.some(hasNews)) {
      // Each side took the other's calls for spend elsewhere, so the balance is worked out again from both.
      await balances.rebuild(holder, [...marks, ...(await balances.takeMarks([holder]))], ledger.steady(now));
    }
  }

  ledger.addedCalls += calls.length;
  await ledger.load();
  const newAccounts = restored.filter(({ ours }) => !knownAccounts.has(ours));
  return {
    added: { accounts: newAccounts.length, calls: calls.length, incidents: incidents.length, days: totals.length },
  };
}
