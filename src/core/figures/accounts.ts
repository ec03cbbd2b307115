import type { AccountReport, Status } from "./figures";

// What follows from an account's figures alone, for the pages and the command alike.

/** With a balance, spend that no call showed is in the total too. Without one, the total is only what was seen. */
export const isAllSpendKnown = ({ remaining, unknownSpend }: AccountReport) =>
  remaining !== null && !remaining.atMost && unknownSpend === null;

/** With no ending, any account has. */
export const hasKeyEnding = ({ keyHints }: Pick<AccountReport, "keyHints">, ending: string | undefined) =>
  !ending || keyHints.some((hint) => hint.toLowerCase().endsWith(ending.toLowerCase()));

/** Each pair that may share a balance, the newer account first. */
export function sharingQuestions(accounts: readonly AccountReport[]): [AccountReport, AccountReport][] {
  const oldestFirst = accounts.toSorted((a, b) => a.firstSeenAt.localeCompare(b.firstSeenAt));
  return oldestFirst.flatMap((account, index) =>
    oldestFirst
      .slice(0, index)
      .filter(({ id }) => account.mayShareWith.includes(id))
      .map((older): [AccountReport, AccountReport] => [account, older]),
  );
}

export const activeIncident = ({ incidents, status }: AccountReport) =>
  incidents.find(({ id }) => id === status.incidentId);

/** Hiding an account never hides a stop, nor the way to undo its lifting. */
export const isShown = ({ hidden, status, stop, stopAtBudget, resumedUntil }: AccountReport) =>
  !hidden || status.kind === "stopped" || (stop !== null && stop.room <= 0) || (stopAtBudget && resumedUntil !== null);

/** Not while cheaper calls still go through, nor where the zero is only an estimate. */
export function isOutOfCredits(account: AccountReport): boolean {
  const { level, kind } = account.status;
  return level === "blocked" && (kind === "empty" || activeIncident(account)?.cause === "out-of-credits");
}

/** A tick is only for what is known to be fine: a balance that can be trusted, and that lasts even at a fast pace. */
export function iconOf({ status, forecast }: AccountReport): Status["level"] | "info" {
  const isKnownToLast = status.kind === "ok" && forecast && !forecast.assumesAllSeen && !forecast.sureUntil;
  return status.level === "ok" && !isKnownToLast ? "info" : status.level;
}

/** The reset, or else the end of the local month. */
export function monthEndOf({ resetsAt }: AccountReport, now: number): number {
  const today = new Date(now);
  return resetsAt ? Date.parse(resetsAt) : new Date(today.getFullYear(), today.getMonth() + 1).getTime();
}

const LEVELS: readonly Status["level"][] = ["ok", "warning", "throttled", "blocked"];

/** Below 0 for an idle account. Pressure comes and goes by the second, and the list must not jump with it. */
export function severityOf({ status: { kind, level } }: AccountReport): number {
  if (kind === "idle") return -1;
  return kind === "near-cap" ? 0 : LEVELS.indexOf(level);
}

/** The account in most trouble first. Of two that are equally fine today, that is one whose credits will run out. */
export const byTrouble = (a: AccountReport, b: AccountReport) =>
  severityOf(b) - severityOf(a) || Number(b.runsOutAt !== null) - Number(a.runsOutAt !== null);
