import type { AccountReport } from "../../../core/figures/figures";
import type { Report } from "../../../core/formats/report";
import { providerNameIn } from "../../../core/words/account";
import { describeRelayCap, describeSites } from "../../../core/words/stop";
import { accountTitle } from "../../../core/words/units";
import { ActionButton } from "./actions";
import { send } from "./send";

/** Lifts an account's stop for the day, or says that it is lifted and puts it back. */
export function StopControl({ account }: { account: AccountReport }) {
  const { id, stoppedUntil, stopAtBudget, resumedUntil } = account;
  const isResumed = stopAtBudget && resumedUntil !== null;
  if (!stoppedUntil && !isResumed) return null;
  // One button for both, so that the keyboard's focus stays on it.
  return (
    <div class="row choices">
      {isResumed && <span class="muted">Resumed until midnight</span>}
      <ActionButton key="stop" action={() => send({ type: "update-account", account: id, resumeToday: !isResumed })}>
        {isResumed ? "Stop again" : "Resume for today"}
      </ActionButton>
    </div>
  );
}

export const describeCapIn = (report: Report, cap: Report["relayGuard"]["caps"][number]) =>
  `Scripts’ calls to ${providerNameIn(report, cap.provider)}${cap.keyEnding ? " with one key" : ""} ${cap.isRefusing ? "are stopped" : "have a cap"}. ${describeRelayCap(cap)}`;

/** For an account that is stopped at its own budget. */
export function describeStop(account: AccountReport): string {
  const { stoppedSites, stop } = account;
  const callers = [stoppedSites.length > 0 && describeSites(stoppedSites), stop?.stopsScripts && "scripts"];
  return `${accountTitle(account)} is at its budget. Paid calls from ${callers.filter(Boolean).join(", and from ")} are stopped until midnight.`;
}

/** For the question before these accounts are deleted. Empty if none of them stops calls. */
export function describeStopsEnding(accounts: readonly AccountReport[]): string {
  const stopping = accounts.filter(({ stop }) => stop);
  if (stopping.length === 0) return "";
  const isStopped = stopping.some(({ stoppedUntil }) => stoppedUntil);
  return ` The stop at the daily budget ends too${isStopped ? ", so the calls that it is blocking will go through" : ""}.`;
}
