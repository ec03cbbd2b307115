import { capTarget } from "../../command/relay/control/control";
import type { FittingLimit } from "../../command/relay/guard/bounds";
import { LONGEST_CAP_WAIT_MS, type Refusal } from "../../command/relay/guard/guard";
import { type CapReport, REFUSED_WORDS } from "../formats/relay";
import { codeOf } from "../utilities/errors";
import { roundCredits } from "../utilities/lists";
import { formatCredits, formatWait, plural } from "./units";

const NEAR_SHARE = 0.8;
const PERIODS = { day: "today", budget: "today", month: "this month", run: "in this run" };

function whoseSpend({ per, keyEnding, script }: CapReport): string {
  if (script !== undefined) return `${PERIODS[per]} by ${script}`;
  return keyEnding === undefined ? PERIODS[per] : `${PERIODS[per]} with key …${keyEnding}`;
}

function nameOf({ per, keyEnding, script, isOfRun }: CapReport): string {
  if (per === "budget") return "the account's budget";
  if (per === "run" || script !== undefined) return "its cap";
  if (isOfRun) return "this run's cap";
  return keyEnding === undefined ? "the cap" : "its cap";
}

function whenItLifts({ per, zone }: CapReport): string {
  if (per === "month") return "on the 1st, UTC";
  if (per === "run") return "with the next run";
  return zone ? `at midnight in ${zone}` : "at midnight";
}

/** For the user alone. A refused client may be a model with a shell. */
export function howToChange(cap: CapReport): string {
  const { per, script, isOfRun } = cap;
  if (per === "budget") return "Raise it, or choose Resume for today, in the extension";
  if (per === "run" || script !== undefined) return "Raise it with --max-credits, or leave that out";
  if (isOfRun) return "Raise it with the run's --cap, or leave that out";
  return `Raise it with quota-watch set --cap ${capTarget(cap)}=N/${per}, or lift it with --cap ${capTarget(cap)}=none`;
}

export const isPassed = ({ spent, credits }: CapReport) => spent > credits;
/** One that is full already is told of as it refuses. */
export const isNear = ({ spent, credits, room }: CapReport) =>
  room > 0 && roundCredits(spent - credits * NEAR_SHARE) >= 0;

function describeCounts(cap: CapReport, room = ""): string {
  const { credits, spent, held, unpriced } = cap;
  const amounts = `${plural(spent, "credit")} spent${held > 0 ? ` and ${formatCredits(held)} held` : ""}`;
  const within = cap.room === 0 ? "at" : "under";
  const standing = isPassed(cap) ? `${formatCredits(roundCredits(spent - credits))} over` : within;
  const sentences = [`${amounts} ${whoseSpend(cap)}, ${standing} ${nameOf(cap)} of ${formatCredits(credits)}${room}`];
  if (unpriced > 0) {
    sentences.push(`${plural(unpriced, "call")} of unknown cost went under it, so more may have been spent`);
  }
  return sentences.join(". ");
}

export function describeCap(cap: CapReport): string {
  if (cap.room === 0) return `${describeCounts(cap)}. That stops paid calls, and lifts ${whenItLifts(cap)}`;
  const counts = describeCounts(cap, `, with room for ${formatCredits(cap.room)}`);
  return cap.zone ? `${counts}. The day is that of ${cap.zone}` : counts;
}

export const describeNearCap = (cap: CapReport) =>
  `${Math.floor(roundCredits((cap.spent / cap.credits) * 100))}% of a cap is spent: ${describeCap(cap)}`;

function whyCapRefused(
  { cap, bound = 0, isFull }: Extract<Refusal, { reason: "cap" }>,
  limit: FittingLimit | undefined,
): string {
  if (cap.room === 0) return describeCap(cap);
  if (!isFull) {
    return `${describeCounts(cap)}. The calls in flight did not end within ${formatWait(LONGEST_CAP_WAIT_MS)}`;
  }
  const fitting = limit?.(cap.room);
  const smaller = fitting ? `, but would fit with ${fitting.option}: ${fitting.value}` : "";
  return `${describeCounts(cap)}. The call may cost ${formatCredits(bound)}${smaller}. The cap lifts ${whenItLifts(cap)}`;
}

export function whyRefused(refusal: Refusal, limit?: FittingLimit): string {
  switch (refusal.reason) {
    case "unwritable":
      return `under a cap a call is first written to disk, and that failed (${codeOf(refusal.error)})`;
    case "deleted":
      return "the data folder was deleted during this run, and with it what its caps had counted";
    case "team":
      return `under a cap a call is first counted with the team, and ${refusal.problem}`;
    case "pace":
      return `the wait for the provider's limit is too long. Retry in ${formatWait(refusal.retryInMs)}`;
    case "cap":
      return whyCapRefused(refusal, limit);
  }
}

export const withHowToChange = (refusal: Refusal, why: string) =>
  refusal.reason === "cap" ? `${why}. ${howToChange(refusal.cap)}` : why;

/** What the user is told of it. */
export const describeStopByCap = (refusal: Refusal, why: string) =>
  `${REFUSED_WORDS}: ${withHowToChange(refusal, why)}.`;

/** What the refused client is told. */
export const describeRefusal = ({ reason }: Refusal, why: string) =>
  `${REFUSED_WORDS}: ${why}.${reason === "pace" ? "" : " Stop, and tell the user."}`;
