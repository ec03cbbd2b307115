import type { IncidentReport } from "../figures/figures";
import type { Cause, ProviderInfo } from "../providers/provider";
import { RUN_WINDOW_MS } from "../records/outcome";
import { SECOND_MS } from "../utilities/time";
import { formatCredits, formatWait, perWindow, plural } from "./units";

export const TOO_DEAR = "Not enough for that call";
export const WAIT_IS_OVER = "You can retry now: the wait is over.";
export const PACE_COMMAND = "quota-watch set --pace";

const WORDS: Record<Cause, { title: string; advice: string }> = {
  rate: { title: "Too fast", advice: "Send calls more slowly." },
  concurrency: { title: "Too many at once", advice: "Keep fewer calls going at once." },
  "run-quota": { title: "No runs left", advice: "Wait until older runs are 30 days old, or upgrade." },
  "out-of-credits": { title: "Out of credits", advice: "Top up, since retrying will not help." },
  overloaded: { title: "The service is overloaded", advice: "Retry with a growing delay." },
  throttled: { title: "Throttled", advice: "The reply gave no reason, so wait and then send calls more slowly." },
  "bad-key": { title: "The key was refused", advice: "Check the key, since retrying will not help." },
  account: { title: "The account needs attention", advice: "Check the account on the provider's site." },
  "target-unreachable": {
    title: "The target page could not be reached",
    advice: "Skip that page or reach it another way, since retrying rarely helps.",
  },
  "server-error": { title: "The service had an error", advice: "Retry with a growing delay." },
  "no-reply": {
    title: "Calls get no reply",
    advice: "Check the network and then the provider, since calls that time out may still be billed.",
  },
};

/** An incident's figures, and what its words need besides. */
export interface Explained
  extends Pick<IncidentReport, "cause" | "limit" | "peak" | "fitsEveryMs" | "fitsAtOnce" | "isShared" | "retryAt"> {
  /** Of a rate limit. */
  windowMs: number | undefined;
  heaviest: number;
  runsAt: readonly number[];
  fromScript?: boolean;
  /** What the refusal said was left. */
  balance?: number;
}

type Refused = { cause: Cause; limit?: number | null; balance?: number };

export const titleOf = ({ cause, balance }: Refused) =>
  cause === "out-of-credits" && balance ? TOO_DEAR : WORDS[cause].title;

/** For one refused call, or an incident of which only the limit is known. */
export function describeRefusal(refused: Refused, windowMs: number | undefined): string {
  const { cause, limit } = refused;
  const title = titleOf(refused);
  if (limit === undefined || limit === null) return title;
  if (cause === "throttled") return `${title}: the limit is ${formatCredits(limit)}`;
  const span = cause === "run-quota" ? " in 30 days" : windowMs ? ` ${perWindow(windowMs)}` : "";
  return `${title}: your plan allows ${formatCredits(limit)}${span}`;
}

function describeSent({ cause, windowMs, heaviest }: Explained, peak: number): string {
  if (cause === "concurrency") return `You had ${plural(peak, "call")} going at once`;
  const span = perWindow(windowMs ?? 0).replace(/^(?=an? )/, "in ");
  return heaviest > 1
    ? `Your calls counted as ${formatCredits(peak)} ${span}`
    : `You sent ${plural(peak, "call")} ${span}`;
}

export function headlineOf(incident: Explained): string {
  const { cause, peak, limit, isShared, windowMs } = incident;
  if (isShared) {
    const allowed = `${formatCredits(limit ?? 0)} ${windowMs ? perWindow(windowMs) : "at once"}`;
    return `Your plan allows ${allowed}. You sent ${formatCredits(peak ?? 0)}, and other programs are using the limit too`;
  }
  // A peak within the limit would contradict the refusal. Calls that are still to be told of will raise it.
  if (peak === null || peak <= (limit ?? 1) || cause === "overloaded") return describeRefusal(incident, windowMs);
  const sent = describeSent(incident, peak);
  return limit === null ? `${titleOf(incident)}. ${sent}` : `${sent}. Your plan allows ${formatCredits(limit)}`;
}

/** Rounds up, so that a pace is never too quick. */
const formatGap = (gapMs: number) => (gapMs < SECOND_MS ? `${gapMs} ms` : `${Math.ceil(gapMs / 100) / 10} s`);

/** Without its full stop. Undefined if the calls seen do not say what would fit. */
function describeWhatFits({ fitsEveryMs, fitsAtOnce, heaviest, windowMs = 0, retryAt }: Explained): string | undefined {
  if (fitsAtOnce !== null) return `Keep at most ${plural(fitsAtOnce, "call")} going at once`;
  if (fitsEveryMs === null) return undefined;
  // The provider's wait makes room for one call, and the rest of the burst is still in the window then.
  const leave = retryAt !== null && windowMs > SECOND_MS ? `After a pause of ${formatWait(windowMs)}, leave` : "Leave";
  const weight = heaviest > 1 ? `, as the heaviest counts as ${formatCredits(heaviest)}` : "";
  return `${leave} ${formatGap(fitsEveryMs)} between calls${weight}`;
}

function describeNextRun({ limit, runsAt }: Explained): string | undefined {
  const oldestAt = limit ? runsAt.at(-limit) : undefined;
  if (oldestAt === undefined) return undefined;
  const date = new Date(oldestAt + RUN_WINDOW_MS).toLocaleString(undefined, {
    dateStyle: "medium",
    timeStyle: "short",
  });
  return `Wait until just after ${date}, when the oldest of your ${plural(limit ?? 0, "run")} stops counting, or upgrade.`;
}

/** One sentence. */
export function adviceOf(provider: ProviderInfo, incident: Explained): string {
  const { cause, limit, heaviest, isShared, fromScript } = incident;
  const ownAdvice = provider.advice[cause];
  if (ownAdvice) return ownAdvice;
  if (isShared) return "Slow the other programs down, or upgrade.";
  if (cause === "rate" && limit && heaviest > limit) {
    return `Ask for less in each call or upgrade, since one of them counts as ${formatCredits(heaviest)}.`;
  }
  const fits = describeWhatFits(incident);
  if (!fits) return describeNextRun(incident) ?? WORDS[cause].advice;
  return fromScript ? `${fits}, or let Quota Watch pace your scripts: ${PACE_COMMAND}` : `${fits}.`;
}

type Waiting = Pick<IncidentReport, "cause" | "retryAt" | "clearsBy">;

/** When an incident's wait is over, by the provider's word or else by its window. */
export const waitEndOf = ({ retryAt, clearsBy }: Waiting) => Date.parse(retryAt ?? clearsBy ?? "");

/** Undefined if no wait is known, or it is over. Where retrying will not help, the wait is for something else. */
export function describeWait(incident: Waiting, now: number): string | undefined {
  const { cause, retryAt } = incident;
  const waitMs = waitEndOf(incident) - now;
  if (!(waitMs > 0)) return undefined;
  const wait = formatWait(waitMs);
  if (retryAt === null) return `Clears within ${wait}`;
  if (cause === "out-of-credits") return `Resets in ${wait}`;
  return cause === "bad-key" || cause === "account" ? `Refused for another ${wait}` : `Retry in ${wait}`;
}
