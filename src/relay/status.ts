import { creditsOf } from "../basics/lists";
import { HOUR_MS } from "../basics/time";
import { accountTitle, formatCredits } from "../basics/words";
import { canHaveBalance } from "../engine/records/key-kinds";
import type { AccountReport } from "../engine/report/report";
import {
  activeIncident,
  describeChange,
  describeLeft,
  describeOutlook,
  describeRetry,
  describeSource,
  formatAge,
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
    ...report.changes.map(describeChange),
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

/**
 * An upgrade or a top-up shows only in the next paid call, which `check` would be keeping back. So a refusal or an empty
 * balance stops jobs only for this long after it was last seen.
 */
const CONFIRMED_FOR_MS = HOUR_MS;

/** When the provider last said that the account is blocked, if it is. */
function blockedAt(account: AccountReport): string | undefined {
  const { status, remaining } = account;
  if (status.level !== "blocked" || status.kind === "stopped") return undefined;
  return activeIncident(account)?.lastAt ?? remaining?.asOf;
}

/** The accounts that a job may use. A key that has given way to another says nothing of the job's. */
function inUse(all: readonly AccountReport[], now: number): AccountReport[] {
  const isLatest = ({ lastCallAt }: AccountReport) =>
    all.every((other) => (other.lastCallAt ?? "") <= (lastCallAt ?? ""));
  const hasGivenWay = ({ lastCallAt }: AccountReport) =>
    lastCallAt !== null &&
    now - Date.parse(lastCallAt) > CONFIRMED_FOR_MS &&
    all.some((other) => other.kind === "key" && other.firstSeenAt > lastCallAt);
  return all.filter(
    (each) => isLatest(each) || (canHaveBalance(each) && each.status.kind !== "idle" && !hasGivenWay(each)),
  );
}

/** What is known of the credits of an account that is not refusing calls. */
function standingOf(account: AccountReport, now: number): { words: string; credits?: number; isSure?: boolean } {
  const { remaining, status } = account;
  const refusedAt = blockedAt(account);
  if (refusedAt)
    return {
      words: `balance unknown. "${status.headline}" was last seen ${formatAge(refusedAt, now)}, and may be over`,
    };
  if (!remaining) return { words: describeLeft(account) };
  if (remaining.credits === 0 && !account.hasOverage)
    return { words: "balance unknown. The credits seem used up, but no call has been refused for that" };
  const words =
    remaining.credits > 0 ? describeLeft(account) : "the plan's credits are used up, and calls go on as overage";
  return { words, credits: remaining.credits, isSure: !remaining.atMost };
}

/** Whether a job may start, as an exit status and its reason. */
export function check(report: RelayReport, { provider, need, keyEnding }: Question): { status: number; words: string } {
  const now = Date.parse(report.generatedAt);
  const all = report.accounts.filter(
    (each) => each.provider === provider.id && (!keyEnding || each.keyHints.includes(keyEnding)),
  );
  const accounts = inUse(all, now);
  const about = (account: AccountReport, words: string) => `${accountTitle(account)}: ${words}`;

  const isAsked = ({ keyIds }: CapReport) =>
    !keyIds || !keyEnding || all.some(({ keys }) => keys.some(({ id }) => keyIds.includes(id)));
  const tooTight = report.caps.find(
    (cap) => cap.provider === provider.id && isAsked(cap) && (cap.room === 0 || cap.room < (need ?? 0)),
  );
  if (tooTight) return { status: STOP, words: capLine(report, tooTight) };

  function isRefusing(account: AccountReport): boolean {
    const since = blockedAt(account);
    if (since) return now - Date.parse(since) <= CONFIRMED_FOR_MS;
    return account.status.level === "blocked" || account.status.level === "throttled";
  }
  const refused = accounts.find(isRefusing);
  if (refused) return { status: STOP, words: about(refused, statusWords(refused, now)) };
  // With `--key`, an account that is idle only because its key was replaced is still asked about.
  const dead = accounts.find(({ replacedBy }) => replacedBy);
  if (dead) return { status: STOP, words: about(dead, dead.status.headline) };

  const standings = accounts.map((account) => ({ account, ...standingOf(account, now) }));
  const balances =
    standings.map(({ account, words }) => about(account, words)).join("\n") ||
    `${provider.name}: no call has been seen`;
  if (!need) return { status: GO, words: balances };
  const short = standings.find(({ credits }) => credits !== undefined && credits < need)?.account;
  if (short) return { status: STOP, words: about(short, `${describeLeft(short)}, and ${formatCredits(need)} needed`) };
  const isKnown = standings.length > 0 && standings.every(({ isSure }) => isSure);
  return { status: isKnown ? GO : UNKNOWN, words: balances };
}
