import { isThrottle } from "../engine/records/outcome";
import type { AccountReport } from "../engine/report/report";
import {
  describeChange,
  describeLeft,
  describeSource,
  describeSpent,
  formatAge,
  providerNameIn,
} from "../formats/account-words";
import type { RelayReport } from "../relay/control/control";
import { guardedLines } from "../relay/guard/guarded";
import { localZone } from "../relay/guard/periods";
import { accountTitle, formatCredits, plural } from "../utilities/words";
import type { Given } from "./arguments/options";
import { readReport } from "./figures";
import { capLine, sharingLines, statusWords } from "./lines";
import { tableLines } from "./table";

const THROTTLES_SHOWN = 5;

function rowOf(account: AccountReport, now: number): string[] {
  const { remaining, unpricedCalls } = account;
  return [
    accountTitle(account),
    describeLeft(account),
    remaining ? describeSource(remaining, now) : "",
    formatCredits(account.spentToday),
    describeSpent(account),
    formatCredits(account.calls) + (unpricedCalls > 0 ? ` (${formatCredits(unpricedCalls)} unpriced)` : ""),
    statusWords(account, now),
  ];
}

function throttleLines(accounts: AccountReport[], now: number): string[] {
  const latest = accounts
    .flatMap((account) => account.incidents.map((incident) => ({ account, ...incident })))
    .filter(({ cause }) => isThrottle(cause))
    .toSorted((a, b) => b.lastAt.localeCompare(a.lastAt))
    .slice(0, THROTTLES_SHOWN);
  const rows = latest.map(({ account, lastAt, count, headline }) => [
    formatAge(lastAt, now),
    accountTitle(account),
    plural(count, "call"),
    headline,
  ]);
  return rows.length > 0 ? ["Last throttles", ...tableLines(rows), ""] : [];
}

/** The popup's answers. */
export function statusTable(report: RelayReport): string {
  const { accounts, problems, running, pacing, setAside, generatedAt, zone } = report;
  const now = Date.parse(generatedAt);
  const today = zone === undefined || zone === localZone() ? "Today" : `Today in ${zone}`;
  const header = ["Account", "Left", "Source", today, "Spent", "Calls", "Status"];
  const table = tableLines([header, ...accounts.map((account) => rowOf(account, now))]);
  return [
    ...(accounts.length > 0 ? table : ["No call has been seen. Start a script with: quota-watch run -- COMMAND"]),
    "",
    ...throttleLines(accounts, now),
    ...sharingLines(report),
    ...report.caps.map((cap) => capLine(report, cap)),
    ...guardedLines(report.guarded, (provider) => providerNameIn(report, provider)),
    ...report.changes.map(describeChange),
    ...problems.map(({ message }) => message),
    ...(setAside.count > 0
      ? [`Records that could not be read, and are set aside: ${formatCredits(setAside.count)}.`]
      : []),
    `${pacing ? "Calls are paced. " : ""}The relay is ${running ? "" : "not "}running.`,
  ].join("\n");
}

export async function status(given: Given): Promise<void> {
  const report = await readReport(given);
  console.log(given.values.json ? JSON.stringify(report, null, 2) : statusTable(report));
}
