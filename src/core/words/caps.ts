import { isPassed } from "../figures/caps";

import type { CapReport } from "../records/relay-guard";
import { roundCredits } from "../utilities/lists";
import { formatCredits, plural } from "./units";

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

export function whenItLifts({ per, zone }: CapReport): string {
  if (per === "month") return "on the 1st, UTC";
  if (per === "run") return "with the next run";
  return zone ? `at midnight in ${zone}` : "at midnight";
}

/** As `--cap` takes it. */
export const capTarget = ({ provider, keyEnding }: { provider: string; keyEnding?: string }) =>
  keyEnding === undefined ? provider : `${provider}:${keyEnding}`;

/** For the user alone. A refused client may be a model with a shell. */
export function howToChange(cap: CapReport): string {
  const { per, script, isOfRun } = cap;
  if (per === "budget") return "Raise it, or choose Resume for today, in the extension";
  if (per === "run" || script !== undefined) return "Raise it with --max-credits, or leave that out";
  if (isOfRun) return "Raise it with the run's --cap, or leave that out";
  return `Raise it with quota-watch set --cap ${capTarget(cap)}=N/${per}, or lift it with --cap ${capTarget(cap)}=none`;
}

export function describeCounts(cap: CapReport, room = ""): string {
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
