import type { AccountFigures, Status } from "../../figures/figures";
import type { ProviderInfo } from "../../providers/provider";
import type { AlertKind } from "../../records/settings";
import { DAY_MS, localDate } from "../../utilities/time";
import { lowWords, overageWords, refusedKeyWords, runawayWords, runOutWords, type Words } from "../../words/status";
import { blockedByWords, describeBudget, relayCapWords, stopWords } from "../../words/stop";
import type { Cycle } from "../derive/cycles";

/** A line that an account's figures can cross. The status and the alerts both go by these. */
export interface Warning {
  kind: Status["kind"];
  /** While the line is crossed. */
  words: Words | false;
  /** Absent for a warning that only shows. */
  notice?: Notice;
}

/** How a crossing is told, once. */
interface Notice {
  /** Its name among the things told. */
  topic: string;
  alert: AlertKind;
  /** Clearly back on the safe side, so that a figure that hovers, or is merely unknown, is not told of again. */
  isClear: boolean;
  /** A crossing in a new cycle or on a new day is a new crossing. */
  occasion: number;
}

/** Of a full gauge. */
const LOW_SHARES = { "very-low": 0.05, low: 0.2 };
/** A balance that hovers at a line is told of again only after it has been this far above it. */
const CLEAR_MARGIN = 1.1;
export const RUNNING_OUT_MS = 3 * DAY_MS;

export const isOverBudget = ({ dailyBudget, spentToday }: AccountFigures) =>
  dailyBudget !== null && spentToday > dailyBudget;

type NoticeTerms = Partial<Notice> & Pick<Notice, "alert" | "occasion">;

const warning = (kind: Warning["kind"], words: Warning["words"], notice: NoticeTerms): Warning => ({
  kind,
  words,
  notice: { topic: kind, isClear: !words, ...notice },
});

/** Worst first. */
export function balanceWarnings(figures: AccountFigures, provider: ProviderInfo, cycle: Cycle, now: number): Warning[] {
  const { remaining, allowance, overageCredits, runsOutAt, runaway, forecast } = figures;
  // The day of a renewal is the end of the old cycle until a balance says otherwise.
  const renewal = cycle.isRenewalDay ? cycle.from : cycle.to;
  const occasion = Number.isFinite(renewal) ? renewal : 0;
  // An unknown balance is on neither side of any line.
  const left = remaining?.credits ?? Number.NaN;
  const low = Object.entries(LOW_SHARES).map(([topic, share]) => {
    // The user's own number replaces the shares of the allowance. With no gauge at all, whatever is left is little.
    const line = figures.lowBalanceCredits ?? (allowance === null ? left : allowance * share);
    const words = left <= line && lowWords(figures, cycle, now);
    return warning("low", words, { alert: "low-balance", occasion, topic, isClear: left > line * CLEAR_MARGIN });
  });
  const lastsMs = runsOutAt === null ? Number.POSITIVE_INFINITY : Date.parse(runsOutAt) - now;
  const runOut = lastsMs <= RUNNING_OUT_MS && runOutWords(figures, now + lastsMs, now);
  const lastsLong = forecast !== null && lastsMs > 2 * RUNNING_OUT_MS;
  const overage = overageCredits > 0 && overageWords(figures, provider);
  return [
    warning("overage", overage, { alert: "overage", occasion, isClear: left > 0 }),
    ...low,
    warning("runaway", runaway !== null && runawayWords(runaway), { alert: "runaway", occasion }),
    warning("running-out", runOut, { alert: "running-out", occasion, isClear: lastsLong }),
  ];
}

/** Worst first. */
export function ownWarnings(figures: AccountFigures, now: number): Warning[] {
  const { spentToday, dailyBudget, stopAtBudget, stop, blockedBy, relayCaps, keys } = figures;
  const today = Date.parse(localDate(now));
  const atBudget = stop !== null && stopWords(figures, stop);
  // The calls under way may yet fail, and leave room.
  const isSettled = stop?.stopsScripts || spentToday + (stop?.unpricedCredits ?? 0) >= (dailyBudget ?? 0);
  const refusingCap = relayCaps.find(({ isRefusing }) => isRefusing);
  const over = isOverBudget(figures) && { headline: describeBudget(spentToday, dailyBudget ?? 0), advice: null };
  return [
    warning("stopped", atBudget, { alert: "budget", occasion: today, isClear: !atBudget || !isSettled }),
    // A cap is told of once for its provider, and a stop by the account whose stop it is.
    { kind: "stopped", words: refusingCap !== undefined && relayCapWords(refusingCap) },
    { kind: "stopped", words: blockedBy !== null && blockedByWords(blockedBy) },
    // With the stop on, that is the one notice of the budget.
    warning("budget", over, { alert: "budget", occasion: today, isClear: !over || stopAtBudget }),
    warning("tracking-stopped", refusedKeyWords(keys), { alert: "error", occasion: 0 }),
  ];
}

/** Those that are told of, each with its words. */
export const noticesOf = (warnings: readonly Warning[]) =>
  warnings.flatMap(({ words, notice }) => (notice ? { ...notice, words } : []));
