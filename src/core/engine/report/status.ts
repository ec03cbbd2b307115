import type { AccountFigures, IncidentReport, Pressure, Status } from "../../figures/figures";
import { isLackOfRoom } from "../../records/outcome";
import { describeNearLimit, idleWords, OUT_OF_CREDITS, renewalAdvice, tooDearWords } from "../../words/status";
import { isLasting } from "./limits";
import type { Warning } from "./warnings";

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

function nearCap(pressure: Pressure): string | undefined {
  const span = (["inFlight", "minute", "second"] as const).find((name) => {
    const { used, cap } = pressure[name];
    return cap && used >= cap * NEAR_CAP_SHARE;
  });
  return span && describeNearLimit(pressure, span);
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
  if (successorLabel || isIdle) return { level: "ok", kind: "idle", ...idleWords(successorLabel), incidentId: null };
  if (incident) {
    const { cause, headline, advice, id: incidentId } = incident;
    if (isTooDear) return { level: "warning", kind: "incident", ...tooDearWords(figures), incidentId };
    const level = levelOf(cause);
    if (cause !== "out-of-credits") return { level, kind: "incident", headline, advice, incidentId };
    const remedy = figures.resetsToday ? renewalAdvice(figures) : advice;
    return { level, kind: "incident", headline: OUT_OF_CREDITS, advice: remedy, incidentId };
  }
  const headline = nearCap(figures.pressure);
  const calm = { headline: headline ?? "", advice: null, incidentId: null };
  return (
    crossed[0] ?? (headline ? { level: "warning", kind: "near-cap", ...calm } : { level: "ok", kind: "ok", ...calm })
  );
}
