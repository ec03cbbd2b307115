import type { AccountReport, IncidentReport, Pressure, Status } from "../../figures/figures";
import { isLackOfRoom } from "../../records/outcome";
import { TOO_DEAR } from "../../words/incident";
import { isLasting } from "./limits";
import { type AccountFigures, renewalAdvice, type Warning } from "./warnings";

/** What is true of an account now, besides its figures. */
export interface Standing {
  /** The worst that still stands. */
  incident: IncidentReport | undefined;
  /** That refusal was only for a call that costs more than is left. */
  isTooDear: boolean;
  isIdle: boolean;
  /** Of the account whose key has taken the place of this one's. */
  successorLabel: string | undefined;
  balanceWarnings: Warning[];
  ownWarnings: Warning[];
}

const NEAR_CAP_SHARE = 0.8;
const LEVELS: readonly Status["level"][] = ["ok", "warning", "throttled", "blocked"];
const SPANS = { inFlight: "at once", minute: "this minute", second: "this second" };

function nearCap(pressure: Pressure): string | undefined {
  for (const name of ["inFlight", "minute", "second"] as const) {
    const { used, cap } = pressure[name];
    if (cap && used >= cap * NEAR_CAP_SHARE) return `Near the limit: ${used} of ${cap} ${SPANS[name]}`;
  }
  return undefined;
}

function levelOf(cause: IncidentReport["cause"]): Status["level"] {
  if (isLasting(cause) && cause !== "run-quota") return "blocked";
  return isLackOfRoom(cause) ? "throttled" : "warning";
}

export function statusOf(figures: AccountFigures, standing: Standing): Status {
  const { incident, isTooDear, isIdle, successorLabel } = standing;
  const crossed = [...standing.balanceWarnings, ...standing.ownWarnings].flatMap(({ kind, words }): Status[] =>
    words ? [{ level: "warning", kind, ...words, incidentId: null }] : [],
  );
  const stopped = crossed.find(({ kind }) => kind === "stopped");
  // A relay's cap or another account's stop must not hide that the provider refuses every call.
  const isOutranked = !figures.stoppedUntil && incident !== undefined && isLasting(incident.cause) && !isIdle;
  if (stopped && !isOutranked) return stopped;
  const calm = { advice: null, incidentId: null };
  if (successorLabel) {
    const headline = `The key was refused, and ${successorLabel} took over`;
    const advice = "If both are one account, join them to count their spend together.";
    return { level: "ok", kind: "idle", headline, advice, incidentId: null };
  }
  if (isIdle) return { level: "ok", kind: "idle", headline: "Not in use lately", ...calm };
  if (incident) {
    const { cause, headline, advice, id: incidentId } = incident;
    const cheaper = `Cheaper calls still go through. ${renewalAdvice(figures)}`;
    if (isTooDear) return { level: "warning", kind: "incident", headline: TOO_DEAR, advice: cheaper, incidentId };
    const level = levelOf(cause);
    if (cause !== "out-of-credits") return { level, kind: "incident", headline, advice, incidentId };
    const remedy = figures.resetsToday ? renewalAdvice(figures) : advice;
    return { level, kind: "incident", headline: "Out of credits", advice: remedy, incidentId };
  }
  const headline = nearCap(figures.pressure) ?? "";
  return crossed[0] ?? { level: headline ? "warning" : "ok", kind: headline ? "near-cap" : "ok", headline, ...calm };
}

/** Below 0 for an idle account. Pressure comes and goes by the second, and the list must not jump with it. */
export function severityOf({ status: { kind, level } }: AccountReport): number {
  if (kind === "idle") return -1;
  return kind === "near-cap" ? 0 : LEVELS.indexOf(level);
}
