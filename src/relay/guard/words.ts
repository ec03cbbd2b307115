import { type CapReport, REFUSED_WORDS } from "../../formats/relay";
import { codeOf } from "../../utilities/errors";
import { roundCredits } from "../../utilities/lists";
import { formatCredits, formatWait, plural } from "../../utilities/words";
import type { FittingLimit } from "./bounds";
import { LONGEST_CAP_WAIT_MS, type Refusal } from "./guard";

const NAMES = {
  day: "the daily cap",
  month: "the monthly cap",
  run: "this run's cap",
  budget: "the account's daily budget",
};

function whenItLifts({ per, zone }: CapReport): string {
  if (per === "month") return "on the 1st, UTC";
  if (per === "run") return "with the next run";
  return zone ? `at midnight in ${zone}` : "at midnight";
}

function howToChange({ per, provider }: CapReport): string {
  if (per === "run") return "Raise it with --max-credits, or leave that out";
  if (per === "budget") return "Raise it, or choose Resume for today, in the extension";
  return `Raise it with quota-watch set --cap ${provider}=N/${per}, or lift it with --cap ${provider}=none`;
}

export const isPassed = ({ spent, credits }: CapReport) => spent > credits;

function describeCounts(cap: CapReport): string {
  const { per, credits, spent, held, unpriced } = cap;
  const amounts = `${formatCredits(spent)} spent${held > 0 ? ` and ${formatCredits(held)} held` : ""}`;
  const sentences = [`${NAMES[per]} of ${plural(credits, "credit")} has ${amounts}`];
  if (isPassed(cap)) sentences.push(`It is passed by ${formatCredits(roundCredits(spent - credits))}`);
  if (unpriced > 0) {
    sentences.push(`${plural(unpriced, "call")} of unknown cost went under it, so more may have been spent`);
  }
  return sentences.join(". ");
}

export function describeCap(cap: CapReport): string {
  if (cap.room === 0) return `${describeCounts(cap)}. It stops paid calls, and lifts ${whenItLifts(cap)}`;
  return cap.zone ? `${describeCounts(cap)}. Its day is that of ${cap.zone}` : describeCounts(cap);
}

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
      return `${whyCapRefused(refusal, limit)}. ${howToChange(refusal.cap)}`;
  }
}

export const describeRefusal = (why: string) => `${REFUSED_WORDS}: ${why}.`;
