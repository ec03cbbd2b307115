import { type FittingLimit, type GuardRefusal, LONGEST_CAP_WAIT_MS } from "../figures/caps";
import { codeOf } from "../utilities/errors";
import { describeCap, describeCounts, howToChange, whenItLifts } from "./caps";
import { formatCredits, formatWait } from "./units";

export const REFUSED_WORDS = "Quota Watch refused this call";

function whyCapRefused(
  { cap, bound = 0, isFull }: Extract<GuardRefusal, { reason: "cap" }>,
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

export function whyRefused(refusal: GuardRefusal, limit?: FittingLimit): string {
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

export const withHowToChange = (refusal: GuardRefusal, why: string) =>
  refusal.reason === "cap" ? `${why}. ${howToChange(refusal.cap)}` : why;

/** What the user is told of it. */
export const describeStopByCap = (refusal: GuardRefusal, why: string) =>
  `${REFUSED_WORDS}: ${withHowToChange(refusal, why)}.`;

/** What the refused client is told. */
export const describeRefusalToClient = ({ reason }: GuardRefusal, why: string) =>
  `${REFUSED_WORDS}: ${why}.${reason === "pace" ? "" : " Stop, and tell the user."}`;
