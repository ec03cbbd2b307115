import type { Ledger } from "../ledger/ledger";
import type { Account } from "../records/account";
import { accountTitle } from "../report/account-identity";
import type { AccountReport } from "../report/report";
import {
  isOverBudget,
  LOW_SHARE,
  lowThreshold,
  msUntilEmpty,
  RUNNING_OUT_MS,
  VERY_LOW_SHARE,
  WARNINGS,
  type Words,
} from "../report/status";
import type { AlertKind } from "../settings";
import { localDate } from "../time";
import type { Alert } from "./alert";

interface Crossing {
  name: string;
  kind: AlertKind;
  isCrossed: boolean;
  /** Clearly back on the safe side, so that a figure that hovers, or is merely unknown, does not arm it again. */
  isClear: boolean;
  /** A crossing in a new month or on a new day is a new crossing. */
  occasion: number;
  words(): Words;
}

const CLEAR_MARGIN = 1.1;

/** Those about the balance come worst first. */
function crossingsOf(report: AccountReport, now: number): { balance: Crossing[]; pace: Crossing[] } {
  const left = report.remaining?.credits;
  const occasion = report.resetsAt === null ? 0 : Date.parse(report.resetsAt);
  const untilEmptyMs = msUntilEmpty(report, now);
  const low = (name: string, threshold: number): Crossing => ({
    name,
    kind: "low-balance",
    isCrossed: left !== undefined && left <= threshold,
    isClear: left !== undefined && left > threshold * CLEAR_MARGIN,
    occasion,
    words: () => (left === 0 && !report.bill ? WARNINGS.empty(report) : WARNINGS.low(report, now)),
  });
  const crossing = (kind: AlertKind & keyof typeof WARNINGS, isCrossed: boolean, isClear: boolean): Crossing => ({
    name: kind,
    kind,
    isCrossed,
    isClear,
    occasion,
    words: () => WARNINGS[kind](report, now),
  });
  const isCalm = report.runaway === null;
  return {
    balance: [
      crossing("overage", report.overageUsd > 0, (left ?? 0) > 0),
      low("very-low", lowThreshold(report, VERY_LOW_SHARE)),
      low("low", lowThreshold(report, LOW_SHARE)),
      crossing("running-out", untilEmptyMs <= RUNNING_OUT_MS, !!report.forecast && untilEmptyMs > 2 * RUNNING_OUT_MS),
    ],
    pace: [
      { ...crossing("budget", isOverBudget(report), !isOverBudget(report)), occasion: Date.parse(localDate(now)) },
      crossing("runaway", !isCalm, isCalm),
    ],
  };
}

/** Gives an alert for each threshold that has just been crossed, and records it so that no restart repeats it. */
export function crossingAlerts(ledger: Ledger, account: Account, report: AccountReport, now: number): Alert[] {
  function isNew({ name, kind, isCrossed, isClear, occasion }: Crossing): boolean {
    const alertedFor = account.alerted[name];
    if (isCrossed ? alertedFor === occasion : !isClear || alertedFor === undefined) return false;
    if (isCrossed) account.alerted[name] = occasion;
    else delete account.alerted[name];
    ledger.accounts.save(account);
    return isCrossed && !ledger.profile.settings.alertsOff.includes(kind);
  }

  const { balance, pace } = crossingsOf(report, now);
  // One fall is one notice. A refusal has had its own, and a shared balance has its holder's.
  const isTold = report.sharesBalanceWith !== null || (report.status.level === "blocked" && !!report.status.incidentId);
  const crossed = [...balance.filter(isNew).slice(0, isTold ? 0 : 1), ...pace.filter(isNew)];
  return crossed.map(({ kind, words }) => {
    const { headline, advice } = words();
    return { kind, accountId: account.id, title: accountTitle(report), message: `${headline}. ${advice ?? ""}`.trim() };
  });
}
