import type { AccountReport } from "../../core/figures/figures";
import { isThrottle } from "../../core/records/outcome";
import { type CapReport, coversKey } from "../../core/records/relay-guard";
import { lowest } from "../../core/utilities/lists";
import {
  describeChange,
  describeLeft,
  describeSource,
  describeSpent,
  formatAge,
  providerNameIn,
} from "../../core/words/account";
import { describeCap, howToChange } from "../../core/words/caps";
import { accountTitle, capitalized, formatCredits, plural } from "../../core/words/units";
import type { RelayReport } from "../relay/control/control";
import { describeGuarded } from "../relay/guard/guarded";
import { localZone } from "../relay/guard/periods";
import type { Given } from "./arguments/options";
import { inFolderOfRun, readReport } from "./common/figures";
import { capLines, missedLines, sharingLines, statusWords } from "./common/lines";
import { tableLines } from "./common/table";

const THROTTLES_SHOWN = 5;
const SENDERS_SHOWN = 3;

function rowOf(account: AccountReport, now: number): string[] {
  const { remaining, unpricedCalls } = account;
  return [
    accountTitle(account),
    describeLeft(account),
    remaining ? describeSource(remaining, now) : "",
    formatCredits(account.spentToday),
    describeSpent(account, now),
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
    `${plural(count, "call")} refused`,
    headline,
  ]);
  const [newest] = latest;
  if (!newest) return [];
  const senders = newest.senders
    .slice(0, SENDERS_SHOWN)
    .map(({ site, endpoint, count }) => `${site} ${endpoint} (${formatCredits(count)})`);
  const others = newest.senders.length > SENDERS_SHOWN ? ", and others" : "";
  const sentBy = senders.length > 0 ? [`The last one refused ${senders.join(", ")}${others}.`] : [];
  return ["Last throttles", ...tableLines(rows), ...sentBy, newest.advice, ""];
}

/** The engine knows nothing of this relay's own guard, which may be refusing every paid call of an account. */
function withStops(report: RelayReport): RelayReport {
  function statusOf({ provider, keys, status }: AccountReport): AccountReport["status"] {
    const caps = report.caps.filter((cap) => cap.provider === provider && keys.some((key) => coversKey(cap, key)));
    const full = caps.find(({ room }) => room === 0);
    const why = full ? describeCap(full) : caps.length > 0 && report.capFault;
    if (!why || status.level === "blocked") return status;
    const headline = full ? "Stopped by a cap" : `Stopped: ${why}`;
    return { level: "blocked", kind: "stopped", headline, advice: `${capitalized(why)}.`, incidentId: null };
  }
  return { ...report, accounts: report.accounts.map((account) => ({ ...account, status: statusOf(account) })) };
}

function guardLines(report: RelayReport): string[] {
  const hasRefused = ({ provider, room }: CapReport) =>
    room === 0 || report.guarded.some((guarded) => guarded.provider === provider && guarded.refused.cap > 0);
  const describe = (cap: CapReport) => describeCap(cap) + (hasRefused(cap) ? `. ${howToChange(cap)}` : "");
  const answers = report.guarded.flatMap((guarded) =>
    describeGuarded([guarded]).map((words) => `${providerNameIn(report, guarded.provider)}: ${words}.`),
  );
  return [...capLines(report, report.caps, describe), ...answers];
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
    ...guardLines(report),
    ...report.changes.map(describeChange),
    ...problems.map(({ message }) => message),
    ...missedLines(report, { from: lowest(accounts, ({ periodStart }) => Date.parse(periodStart)), to: now }),
    ...(setAside.count > 0
      ? [`Records that could not be read, and are set aside: ${formatCredits(setAside.count)}.`]
      : []),
    `${pacing ? "Calls are paced. " : ""}The relay is ${running ? "" : "not "}running.`,
  ].join("\n");
}

export async function status(given: Given): Promise<void> {
  const report = withStops(await readReport(inFolderOfRun(given)));
  console.log(given.values.json ? JSON.stringify(report, null, 2) : statusTable(report));
}
