import { emptySums, fallsInSum, type Sums, sumTotals } from "../engine/derive/totals";
import type { AccountReport } from "../figures/figures";
import type { BalanceDay } from "../records/balance";
import type { Day } from "../records/day";
import { getOrMake, groupBy, roundCredits } from "../utilities/lists";
import { localDate, toIso } from "../utilities/time";

export type CsvCell = string | number | null | undefined;

const BYTE_ORDER_MARK = "\uFEFF";

/** A spreadsheet would run it as a formula, or turn it into a number or a date and lose its spelling. */
const wouldNotStayText = (text: string) => /^\s*[=+\-@＝＋－＠]|^[\t\r\n]|^(?=[\d.,/eE -]{1,9}$)\d|^\d+$/.test(text);

function formatCell(cell: CsvCell): string {
  if (typeof cell !== "string") return String(cell ?? "");
  const text = wouldNotStayText(cell) ? `'${cell}` : cell;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** The byte order mark is what makes Excel read the file as UTF-8. */
export function toCsv(header: readonly string[], rows: Iterable<readonly CsvCell[]>): string {
  const lines = [header.join(",")];
  for (const row of rows) lines.push(row.map(formatCell).join(","));
  return `${BYTE_ORDER_MARK}${lines.join("\r\n")}\r\n`;
}

const TOTALS_HEADER = [
  "time",
  "provider",
  "account",
  "endpoint",
  "site",
  "calls",
  "reported",
  "estimated",
  "elsewhere",
  "unpriced_calls",
  "failed_calls",
  "local_date",
  "maybe_shared",
];

/** One row for each quarter hour, account, endpoint and site. Spend elsewhere has neither endpoint nor site. */
export function totalsCsv(
  accounts: readonly AccountReport[],
  history: { days: Day[]; balances: BalanceDay[] },
): string {
  const daysOf = groupBy(history.days, ({ keyId }) => keyId);
  const rowsAt = new Map<number, { names: CsvCell[]; sums: Sums }[]>();

  for (const account of accounts) {
    const { provider, label, keys } = account;
    const lines = new Map<string, Map<number, Sums>>();
    sumTotals(
      keys.flatMap((key) => daysOf.get(key.id) ?? []),
      fallsInSum(history.balances, account, accounts),
      (origin) => {
        const names = [provider, label, origin?.endpoint, origin?.site];
        const lineId = JSON.stringify(names);
        const line = getOrMake(lines, lineId, () => new Map<number, Sums>());
        return (at) => {
          if (line.has(at)) return line.get(at);
          const sums = emptySums();
          line.set(at, sums);
          getOrMake(rowsAt, at, () => []).push({ names, sums });
          return sums;
        };
      },
    );
  }

  function* rows() {
    for (const [at, entries] of [...rowsAt].sort(([a], [b]) => a - b)) {
      const time = toIso(at);
      const date = localDate(at);
      for (const { names, sums } of entries) {
        const credits = [sums.reported, sums.estimated, sums.elsewhere].map(roundCredits);
        yield [
          time,
          ...names,
          sums.calls,
          ...credits,
          sums.unpriced,
          sums.failures,
          date,
          roundCredits(sums.maybeShared),
        ];
      }
    }
  }
  return toCsv(TOTALS_HEADER, rows());
}
