import { creditsOf } from "../basics/lists";
import { accountTitle, formatCredits } from "../basics/words";
import { canHaveBalance } from "../engine/records/key-kinds";
import type { AccountReport } from "../engine/report/report";
import {
  activeIncident,
  describeLeft,
  describeOutlook,
  describeRetry,
  describeSource,
  periodName,
} from "../protocol/account-words";
import type { CapReport } from "../protocol/relay";
import type { Provider } from "../providers/provider";
import type { RelayReport } from "./base/control";
import { guardedLines } from "./guard/guarded";
import { describeCap } from "./guard/words";

/** The exit statuses of `check`. */
const [GO, STOP, UNKNOWN] = [0, 1, 3];

function statusWords(account: AccountReport, now: number): string {
  const retry = describeRetry(activeIncident(account)?.retryAt, now);
  return [account.status.headline || describeOutlook(account, now), retry].filter(Boolean).join(". ");
}

function rowOf(account: AccountReport, now: number): string[] {
  const { remaining, unpricedCalls } = account;
  return [
    accountTitle(account) + (account.sharesBalanceWith ? " (shared balance)" : ""),
    describeLeft(account),
    remaining ? describeSource(remaining, now) : "",
    formatCredits(account.spentToday),
    `${formatCredits(creditsOf(account.spent))} ${periodName(account)}`,
    formatCredits(account.calls) + (unpricedCalls > 0 ? ` (${formatCredits(unpricedCalls)} unpriced)` : ""),
    statusWords(account, now),
  ];
}

const nameOf = ({ providers }: RelayReport, provider: string) => providers.find(({ id }) => id === provider)?.name;

function capLine(report: RelayReport, cap: CapReport): string {
  const account = report.accounts.find(({ keys }) => keys.some(({ id }) => cap.keyIds?.includes(id)));
  return `${account ? accountTitle(account) : nameOf(report, cap.provider)}: ${describeCap(cap)}.`;
}

/** The popup's answers. */
export function statusTable(report: RelayReport): string {
  const { accounts, problems, running, pacing, setAside, generatedAt } = report;
  const header = ["Account", "Left", "Source", "Today", "Spent", "Calls", "Status"];
  const rows = [header, ...accounts.map((account) => rowOf(account, Date.parse(generatedAt)))];
  const widths = header.map((_, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0)));
  const table = rows.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join("  ")
      .trimEnd(),
  );
  return [
    ...(accounts.length > 0 ? table : ["No call has been seen. Start a script with: quota-watch run -- COMMAND"]),
    "",
    ...report.caps.map((cap) => capLine(report, cap)),
    ...guardedLines(report.guarded, (provider) => nameOf(report, provider)),
    ...problems.map(({ message }) => message),
    ...(setAside.count > 0
      ? [`Records that could not be read, and are set aside: ${formatCredits(setAside.count)}.`]
      : []),
    `The relay is ${running ? "" : "not "}running${pacing ? ", and paces calls" : ""}.`,
  ].join("\n");
}

export interface Question {
  provider: Provider;
  need: number | undefined;
  /** Without it, every account in use must allow the job. */
  keyEnding: string | undefined;
}

/** Whether a job may start, as an exit status and its reason. */
export function check(report: RelayReport, { provider, need, keyEnding }: Question): { status: number; words: string } {
  const now = Date.parse(report.generatedAt);
  const all = report.accounts.filter(
    (each) => each.provider === provider.id && (!keyEnding || each.keyHints.includes(keyEnding)),
  );
  // A mistyped key says nothing of the job's, once another call has followed it.
  const isLatest = ({ lastCallAt }: AccountReport) =>
    all.every((other) => (other.lastCallAt ?? "") <= (lastCallAt ?? ""));
  const accounts = all.filter((each) => isLatest(each) || (canHaveBalance(each) && each.status.kind !== "idle"));
  const about = (account: AccountReport, words: string) => `${accountTitle(account)}: ${words}`;

  const isAsked = ({ keyIds }: CapReport) =>
    !keyIds || !keyEnding || all.some(({ keys }) => keys.some(({ id }) => keyIds.includes(id)));
  const tooTight = report.caps.find(
    (cap) => cap.provider === provider.id && isAsked(cap) && (cap.room === 0 || cap.room < (need ?? 0)),
  );
  if (tooTight) return { status: STOP, words: capLine(report, tooTight) };
  const refused = accounts.find(({ status }) => status.level === "blocked" || status.level === "throttled");
  if (refused) return { status: STOP, words: about(refused, statusWords(refused, now)) };
  const balances =
    accounts.map((account) => about(account, describeLeft(account))).join("\n") ||
    `${provider.name}: no call has been seen`;
  if (!need) return { status: GO, words: balances };
  const short = accounts.find(({ remaining }) => remaining && remaining.credits < need);
  if (short) return { status: STOP, words: about(short, `${describeLeft(short)}, and ${formatCredits(need)} needed`) };
  const isKnown = accounts.length > 0 && accounts.every(({ remaining }) => remaining && !remaining.atMost);
  return { status: isKnown ? GO : UNKNOWN, words: balances };
}
