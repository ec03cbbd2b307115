import { type CsvCell, toCsv } from "../csv";
import type { Ledger } from "../ledger/ledger";
import type { Account } from "../records/account";
import { accountLabel } from "../report/account-identity";
import { localDate, toIso } from "../time";
import { roundCredits } from "../totals/columns";
import { emptySums, type Sums, sumTotals } from "../totals/sum-totals";
import { writeBackup } from "./backup-file";

/** Nothing of tracking is exported, since the keys themselves are not. */
const withoutTracking = (account: Account): Account => ({
  ...account,
  keepNextKey: undefined,
  keys: account.keys.map((key) => ({ ...key, tracking: undefined })),
});

export async function exportBackup(ledger: Ledger): Promise<string> {
  await ledger.settle();
  const { store, profile, accounts } = ledger;
  const owned = async <T extends "totals" | "calls" | "incidents" | "readings">(table: T) =>
    (await store.query(table)).filter(({ keyId }) => accounts.ofKey(keyId));
  const contents = {
    horizon: profile.horizon,
    gaps: profile.gaps,
    journalCursors: profile.journalCursors,
    accounts: accounts.all().map(withoutTracking),
    balances: await store.query("balances"),
    readings: await owned("readings"),
    incidents: await owned("incidents"),
    totals: await owned("totals"),
    calls: (await owned("calls")).map(({ fingerprint, awaiting, sentLength, ...call }) => call),
  };
  return writeBackup(contents, ledger.now());
}

const CSV_HEADER = [
  ...["time", "provider", "account", "endpoint", "site", "calls"],
  ...["reported", "estimated", "elsewhere", "unpriced_calls", "failed_calls", "local_date"],
];

/** One row for each quarter hour, account, endpoint and site. Spend elsewhere has neither endpoint nor site. */
export async function exportTotalsCsv(ledger: Ledger): Promise<string> {
  await ledger.settle();
  const [days, balances] = await Promise.all([ledger.store.query("totals"), ledger.store.query("balances")]);
  const rowsAt = new Map<number, { names: CsvCell[]; sums: Sums }[]>();

  for (const account of ledger.accounts.all()) {
    const lines = new Map<string, Map<number, Sums>>();
    const ownDays = days.filter(({ keyId }) => ledger.accounts.ofKey(keyId) === account);
    const marks = balances.flatMap((day) => (day.accountId === account.id ? day.marks : []));
    sumTotals(ownDays, marks, (origin) => {
      const names = [account.provider, accountLabel(account), origin?.endpoint, origin?.site];
      const lineId = JSON.stringify(names);
      const line = lines.get(lineId) ?? new Map<number, Sums>();
      lines.set(lineId, line);
      return (at) => {
        if (line.has(at)) return line.get(at);
        const sums = emptySums();
        line.set(at, sums);
        (rowsAt.get(at) ?? rowsAt.set(at, []).get(at))?.push({ names, sums });
        return sums;
      };
    });
  }

  function* rows() {
    for (const [at, entries] of [...rowsAt].sort(([a], [b]) => a - b)) {
      const [time, date] = [toIso(at), localDate(at)];
      for (const { names, sums } of entries) {
        const credits = [sums.reported, sums.estimated, sums.elsewhere].map(roundCredits);
        yield [time, ...names, sums.calls, ...credits, sums.unpriced, sums.failures, date];
      }
    }
  }
  return toCsv(CSV_HEADER, rows());
}
