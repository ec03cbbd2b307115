import { groupBy, highest } from "../../utilities/lists";
import { DAY_MS, HOUR_MS, localDayStart, MINUTE_MS, QUARTER_MS } from "../../utilities/time";
import { accountTitle } from "../../utilities/words";
import type { Incident } from "../derive/incidents";
import type { Note, Told } from "../records/key";
import { isThrottle } from "../records/outcome";
import type { AlertKind, Settings } from "../records/settings";
import type { Reported } from "./account-report";
import { describeWait, incidentReport, retryAtOf } from "./incident-words";
import { hasPassedSince, isLasting } from "./limits";
import { severityOf } from "./status";
import { relayCapWords } from "./stop-words";
import { isOverBudget, RUNNING_OUT_MS, type Warning } from "./warnings";

export interface Alert {
  kind: AlertKind;
  accountId: string;
  incidentId?: string;
  title: string;
  message: string;
  /** To be applied once it has been shown. Until then it stays due. */
  notes: Note[];
}

export interface Alerts {
  due: Alert[];
  /** To be applied whatever is shown. */
  notes: Note[];
  /** When time alone will next change a status or bring an alert. Infinity while all is well, so that nothing wakes. */
  nextAt: number;
}

const SHORTEST_QUIET_MS = MINUTE_MS;
const LONGEST_QUIET_MS = 30 * MINUTE_MS;
/** An incident that is over by now is still news for this long, since a relay's calls can take half a minute to come. */
const FRESH_MS = 2 * MINUTE_MS;
/** How long a refusal waits for the body that names its cause. */
export const BODY_WAIT_MS = 300;
const SAME_TROUBLE_MS = 7 * DAY_MS;

const toldOf = ({ account }: Reported, topic: string): Told | undefined =>
  account.keys.flatMap(({ told }) => told?.[topic] ?? []).sort((a, b) => b.at - a.at)[0];

function wasTold(reported: Reported, { cause, firstAt, status }: Incident): boolean {
  // A body that comes late can give a 429 another cause, which is no reason to interrupt again.
  const topics = status === 429 ? [cause, "throttled"] : [cause];
  // Of merged keys, the one that was told of last need not have had the latest incident.
  const toldOfAnyKey = reported.account.keys.flatMap(({ told }) => topics.flatMap((topic) => told?.[topic] ?? []));
  if (firstAt <= highest(toldOfAnyKey, ({ upTo }) => upTo)) return true;
  // A trouble that waiting does not cure is the same one until a call has gone through, or credits are back.
  const { upTo, hasEnded } = toldOf(reported, cause) ?? {};
  const isSameCycle = (upTo ?? 0) >= reported.balance.cycle.from;
  return (
    upTo !== undefined &&
    !hasEnded &&
    isLasting(cause) &&
    isSameCycle &&
    firstAt - upTo < SAME_TROUBLE_MS &&
    !hasPassedSince(reported, cause, upTo)
  );
}

/** The quiet time doubles while incidents keep coming, and starts over after a calm. */
function nextQuietMs(told: Told | undefined, now: number): number {
  const quietMs = told?.quietMs ?? 0;
  const keepsComing = told && now - told.at < quietMs + LONGEST_QUIET_MS;
  return keepsComing ? Math.min(Math.max(2 * quietMs, SHORTEST_QUIET_MS), LONGEST_QUIET_MS) : SHORTEST_QUIET_MS;
}

type Due = Omit<Alert, "accountId" | "title">;

function incidentAlerts(reported: Reported, wakeAt: (at: number) => void): Due[] {
  const { report, incidents, provider, now } = reported;
  const note = (topic: string, told: Told): Note[] => [{ accountId: report.id, topic, told }];
  const isReady = (at: number) => at <= now || void wakeAt(at);

  return incidents.flatMap(({ incident, until }): Due | [] => {
    const { id: incidentId, cause, firstAt, lastAt } = incident;
    const retryAt = retryAtOf(incident, provider, report.plan);
    const isNews = until > now || Math.abs(now - lastAt) <= FRESH_MS;
    if (isNews && !wasTold(reported, incident)) {
      const told = toldOf(reported, cause);
      const quietUntil = told && told.at <= now ? told.at + (told.quietMs ?? 0) : 0;
      if (!isReady(Math.max(quietUntil, incident.unread ? Math.min(firstAt, now) + BODY_WAIT_MS : 0))) return [];
      const words = incidentReport(incident, provider, report.plan);
      const { headline, advice } = report.status.incidentId === incidentId ? report.status : words;
      // A short wait may have run out while the body was awaited, and is still worth knowing.
      const waitMs = retryAt === undefined ? 0 : retryAt - (retryAt - now > MINUTE_MS ? now : Math.min(now, lastAt));
      const message = `${headline}. ${waitMs > 0 ? `${describeWait(cause, waitMs)}. ` : ""}${advice}`;
      const notes = note(cause, { at: now, upTo: lastAt, quietMs: nextQuietMs(told, now) });
      return { kind: isThrottle(cause) ? "throttle" : "error", incidentId, message, notes };
    }

    const isLongWait =
      isThrottle(cause) && retryAt !== undefined && (incident.longWait || retryAt - lastAt > MINUTE_MS);
    const isOwed =
      isLongWait && lastAt > (toldOf(reported, "retry")?.upTo ?? 0) && !hasPassedSince(reported, cause, lastAt);
    if (!isOwed || !isReady(retryAt) || now - retryAt > FRESH_MS || report.status.level === "blocked") return [];
    const notes = note("retry", { at: now, upTo: lastAt });
    return { kind: "retry", incidentId, message: "You can retry now: the wait is over.", notes };
  });
}

function alertsFor(reported: Reported, alertsOnBalance: boolean, settings: Settings, alerts: Alerts): void {
  const { report, balanceWarnings: balance, ownWarnings: own, now } = reported;
  const noteOf = ({ topic, occasion }: Warning): Note => ({ accountId: report.id, topic, told: { at: now, occasion } });
  for (const { topic, isClear } of [...balance, ...own]) {
    if (isClear && toldOf(reported, topic)) alerts.notes.push({ accountId: report.id, topic });
  }
  const emptied = toldOf(reported, "out-of-credits");
  const isRefilled = report.status.kind === "ok" && balance.some(({ topic, isClear }) => topic === "low" && isClear);
  if (emptied && !emptied.hasEnded && isRefilled) {
    alerts.notes.push({ accountId: report.id, topic: "out-of-credits", told: { ...emptied, hasEnded: true } });
  }
  const wakeAt = (at: number) => {
    alerts.nextAt = Math.min(alerts.nextAt, at > now ? at : Number.POSITIVE_INFINITY);
  };
  for (const { until } of reported.incidents) wakeAt(until);
  if (report.stoppedUntil || report.resumedUntil) wakeAt(localDayStart(now, 1));
  if (report.snoozedUntil) wakeAt(Date.parse(report.snoozedUntil));
  // With no call to bring a report, only time brings the warning, and the next cycle may bring one of its own.
  if (reported.isSpentUnseen && !reported.isIdle) {
    const warnAt = report.runsOutAt ? Date.parse(report.runsOutAt) - RUNNING_OUT_MS : reported.balance.cycle.to;
    wakeAt(Math.ceil(Math.max(warnAt, now + 1) / HOUR_MS) * HOUR_MS);
  }
  // Every midnight and every reset falls on a quarter hour.
  const stepMs = report.runaway || isOverBudget(report) ? QUARTER_MS : HOUR_MS;
  if (severityOf(report) > 0) wakeAt((Math.floor(now / stepMs) + 1) * stepMs);
  if (!mayAlert(reported)) return;

  const isOn = (kind: AlertKind) => !settings.alertsOff.includes(kind);
  const isNew = ({ words, isClear, alert, topic, occasion }: Warning) =>
    words && !isClear && isOn(alert) && toldOf(reported, topic)?.occasion !== occasion;
  const told = ([worst, ...rest]: Warning[]): Due[] => {
    if (!worst?.words) return [];
    const message = `${worst.words.headline}. ${worst.words.advice ?? ""}`.trim();
    return [{ kind: worst.alert, message, notes: [worst, ...rest].map(noteOf) }];
  };
  const due = incidentAlerts(reported, wakeAt).filter(({ kind }) => isOn(kind));
  // One fall is one notice, however many thresholds it crosses; and a refusal for want of credits is that notice.
  const fall = alertsOnBalance ? balance.filter(isNew) : [];
  const refusal = reported.incident?.cause === "out-of-credits" ? reported.incidents[0]?.incident : undefined;
  if (refusal && wasTold(reported, refusal)) {
    alerts.notes.push(...fall.map(noteOf));
  } else if (refusal && isOn("throttle")) {
    due.find(({ incidentId }) => incidentId === refusal.id)?.notes.push(...fall.map(noteOf));
  } else {
    due.push(...told(fall));
  }
  due.push(...own.filter(isNew).flatMap((warning) => told([warning])));
  alerts.due.push(...due.map((alert) => ({ ...alert, accountId: report.id, title: accountTitle(report) })));
}

const isSilenced = ({ report }: Reported) => report.muted || report.snoozedUntil !== null;
const mayAlert = (reported: Reported) => !isSilenced(reported) && !reported.isIdle;

/** A relay's cap is on all of a provider's accounts, and is told of once for each period and size. */
function capAlerts(accounts: readonly Reported[]): Alert[] {
  const capped = accounts.flatMap((reported) =>
    reported.report.relayCaps.filter(({ isRefusing }) => isRefusing).map((cap) => ({ reported, cap })),
  );
  const byProvider = groupBy(capped, ({ cap }) => cap.provider);
  return [...byProvider.values()].flatMap((all): Alert | [] => {
    const marks = all.map(({ reported, cap }) => ({
      reported,
      cap,
      topic: `cap-${cap.per}`,
      told: { at: reported.now, upTo: Date.parse(cap.liftsAt ?? ""), occasion: cap.credits },
    }));
    const wasTold = ({ topic, told }: (typeof marks)[number]) =>
      all.some(({ reported }) => {
        const before = toldOf(reported, topic);
        return before?.upTo === told.upTo && before.occasion === told.occasion;
      });
    const news = marks.find((mark) => !wasTold(mark) && !isSilenced(mark.reported));
    if (!news) return [];
    const { headline, advice } = relayCapWords(news.cap);
    const { report } = news.reported;
    const notes = marks.map(({ reported, topic, told }) => ({ accountId: reported.report.id, topic, told }));
    return {
      kind: "budget",
      accountId: report.id,
      title: accountTitle(report),
      message: `${headline}. ${advice}`,
      notes,
    };
  });
}

/** What is worth an interruption now. An alert that was not shown stays due for as long as its trouble stands. */
export function alertsOf(accounts: readonly Reported[], settings: Settings): Alerts {
  const alerts: Alerts = { due: [], notes: [], nextAt: Number.POSITIVE_INFINITY };
  const alertingIds = new Set(accounts.filter(mayAlert).map(({ report }) => report.id));
  for (const reported of accounts) {
    // A shared balance is told of once, by the first of its accounts that may alert.
    const firstToAlert = reported.pool.find(({ id }) => alertingIds.has(id));
    alertsFor(reported, firstToAlert?.id === reported.report.id, settings, alerts);
  }
  if (!settings.alertsOff.includes("budget")) alerts.due.push(...capAlerts(accounts));
  return alerts;
}
