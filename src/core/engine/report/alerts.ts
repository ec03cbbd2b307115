import { severityOf } from "../../figures/accounts";
import type { AccountReport, RelayCap } from "../../figures/figures";
import type { Context } from "../../records/context";
import type { Note, Told } from "../../records/key";
import { isLackOfRoom } from "../../records/outcome";
import type { AlertKind, Settings } from "../../records/settings";
import { groupBy, highest, isSame, lowest } from "../../utilities/lists";
import { DAY_MS, HOUR_MS, localDayStart, MINUTE_MS, QUARTER_MS } from "../../utilities/time";
import { describeWait, WAIT_IS_OVER, waitEndOf } from "../../words/incident";
import { relayCapWords } from "../../words/stop";
import { accountTitle } from "../../words/units";
import type { Incident } from "../derive/incidents";
import type { Reported } from "./account-report";
import { incidentReport, retryAtOf } from "./incident-report";
import { hasPassedSince, isLasting } from "./limits";
import { standingCaps } from "./relay-caps";
import { isOverBudget, noticesOf, RUNNING_OUT_MS } from "./warnings";

export interface Alert {
  kind: AlertKind;
  /** Absent for one about a provider. */
  accountId?: string;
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

function messageOf({ report, setting, now }: Reported, incident: Incident): string {
  const explained = incidentReport(incident, setting);
  const { headline, advice } = report.status.incidentId === incident.id ? report.status : explained;
  // A short wait may have run out while the body was awaited, and is still worth knowing.
  const waitFrom = waitEndOf(explained) - now > MINUTE_MS ? now : Math.min(now, incident.lastAt);
  return [headline, describeWait(explained, waitFrom), advice].filter(Boolean).join(". ");
}

/** An alert that may not be shown before an instant. */
type Pending = Due & { from: number };

function refusalAlert(reported: Reported, incident: Incident): Pending {
  const { report, now } = reported;
  const { id: incidentId, cause, firstAt, lastAt } = incident;
  const before = toldOf(reported, cause);
  const quietUntil = before && before.at <= now ? before.at + (before.quietMs ?? 0) : 0;
  const bodyAwaitedUntil = incident.unread ? Math.min(firstAt, now) + BODY_WAIT_MS : 0;
  const told = { at: now, upTo: lastAt, quietMs: nextQuietMs(before, now) };
  return {
    kind: isLackOfRoom(cause) ? "throttle" : "error",
    incidentId,
    message: messageOf(reported, incident),
    notes: [{ accountId: report.id, topic: cause, told }],
    from: Math.max(quietUntil, bodyAwaitedUntil),
  };
}

/** Only after a long wait, and only if no call has shown the way to be free. */
function retryAlert(reported: Reported, incident: Incident): Pending | undefined {
  const { report, setting, now } = reported;
  const { id: incidentId, cause, lastAt } = incident;
  const retryAt = retryAtOf(incident, setting);
  if (!isLackOfRoom(cause) || retryAt === undefined) return undefined;
  const isLongWait = incident.longWait || retryAt - lastAt > MINUTE_MS;
  const isUntold = lastAt > (toldOf(reported, "retry")?.upTo ?? 0);
  if (!isLongWait || !isUntold || hasPassedSince(reported, cause, lastAt)) return undefined;
  const isPointless = now - retryAt > FRESH_MS || report.status.level === "blocked";
  if (retryAt <= now && isPointless) return undefined;
  const notes = [{ accountId: report.id, topic: "retry", told: { at: now, upTo: lastAt } }];
  return { kind: "retry", incidentId, message: WAIT_IS_OVER, notes, from: retryAt };
}

function incidentAlerts(reported: Reported): Pending[] {
  const { incidents, now } = reported;
  return incidents.flatMap(({ incident, until }) => {
    const isNews = until > now || Math.abs(now - incident.lastAt) <= FRESH_MS;
    if (isNews && !wasTold(reported, incident)) return refusalAlert(reported, incident);
    return retryAlert(reported, incident) ?? [];
  });
}

/** A trouble that is clearly over may be told of again. */
function notesOfEndedTroubles(reported: Reported): Note[] {
  const { report, balanceWarnings, ownWarnings } = reported;
  const cleared = noticesOf([...balanceWarnings, ...ownWarnings]).filter(
    ({ topic, isClear }) => isClear && toldOf(reported, topic),
  );
  const notes: Note[] = cleared.map(({ topic }) => ({ accountId: report.id, topic }));
  const emptied = toldOf(reported, "out-of-credits");
  const isAboveLow = noticesOf(balanceWarnings).some(({ topic, isClear }) => topic === "low" && isClear);
  if (emptied && !emptied.hasEnded && isAboveLow && report.status.kind === "ok") {
    notes.push({ accountId: report.id, topic: "out-of-credits", told: { ...emptied, hasEnded: true } });
  }
  return notes;
}

/** The instants at which time alone may change an account's status. */
function statusChangesAt(reported: Reported): number[] {
  const { report, now } = reported;
  const instants = reported.incidents.map(({ until }) => until);
  if (report.stoppedUntil || report.resumedUntil) instants.push(localDayStart(now, 1));
  if (report.snoozedUntil) instants.push(Date.parse(report.snoozedUntil));
  // With no call to bring a report, only time brings the warning, and the next cycle may bring one of its own.
  if (reported.isSpentUnseen && !reported.isIdle) {
    const warnAt = report.runsOutAt ? Date.parse(report.runsOutAt) - RUNNING_OUT_MS : reported.balance.cycle.to;
    instants.push(Math.ceil(Math.max(warnAt, now + 1) / HOUR_MS) * HOUR_MS);
  }
  // Every midnight and every reset falls on a quarter hour.
  const stepMs = report.runaway || isOverBudget(report) ? QUARTER_MS : HOUR_MS;
  if (severityOf(report) > 0) instants.push((Math.floor(now / stepMs) + 1) * stepMs);
  return instants;
}

type Crossing = ReturnType<typeof noticesOf>[number];

function alertsFor(reported: Reported, settings: Settings): Alerts {
  const { report, balanceWarnings, ownWarnings, now } = reported;
  const notes = notesOfEndedTroubles(reported);
  const pending = mayAlert(reported) ? incidentAlerts(reported) : [];
  const instants = [...statusChangesAt(reported), ...pending.map(({ from }) => from)];
  const nextAt = lowest(instants.filter((at) => at > now));
  if (!mayAlert(reported)) return { due: [], notes, nextAt };

  const isOn = (kind: AlertKind) => !settings.alertsOff.includes(kind);
  const isNew = ({ words, isClear, alert, topic, occasion }: Crossing) =>
    words && !isClear && isOn(alert) && toldOf(reported, topic)?.occasion !== occasion;
  const noteOf = ({ topic, occasion }: Crossing): Note => ({
    accountId: report.id,
    topic,
    told: { at: now, occasion },
  });
  /** In the words of the first, which is the worst. */
  function oneAlertFor(warnings: Crossing[]): Due[] {
    const [worst] = warnings;
    if (!worst?.words) return [];
    const message = `${worst.words.headline}. ${worst.words.advice ?? ""}`.trim();
    return [{ kind: worst.alert, message, notes: warnings.map(noteOf) }];
  }

  const due: Due[] = pending
    .filter(({ kind, from }) => isOn(kind) && from <= now)
    .map(({ from: _, ...alert }) => alert);
  // One fall is one notice, however many thresholds it crosses; and a refusal for want of credits is that notice.
  const crossed = noticesOf(balanceWarnings).filter(isNew);
  const refusal = reported.incident?.cause === "out-of-credits" ? reported.incidents[0]?.incident : undefined;
  if (refusal && wasTold(reported, refusal)) {
    notes.push(...crossed.map(noteOf));
  } else if (refusal && isOn("throttle")) {
    due.find(({ incidentId }) => incidentId === refusal.id)?.notes.push(...crossed.map(noteOf));
  } else {
    due.push(...oneAlertFor(crossed));
  }
  due.push(
    ...noticesOf(ownWarnings)
      .filter(isNew)
      .flatMap((warning) => oneAlertFor([warning])),
  );
  return { due: due.map((alert) => ({ ...alert, accountId: report.id, title: accountTitle(report) })), notes, nextAt };
}

const isSilenced = ({ muted, snoozedUntil }: AccountReport) => muted || snoozedUntil !== null;
const mayAlert = (reported: Reported) => !isSilenced(reported.report) && !reported.isIdle;

/** A cap is on a provider's keys, which may have no account yet. It is told of once for each period and size. */
function capAlerts({ store, providers, shipped, now }: Context, accounts: readonly Reported[]): Alert[] {
  const { profile } = store;
  if (profile.settings.alertsOff.includes("budget")) return [];
  const topicOf = ({ provider, per, keyEnding }: RelayCap) => ["cap", provider, per, keyEnding].join(" ").trim();
  const toldOfCap = ({ liftsAt, credits }: RelayCap) => ({ upTo: Date.parse(liftsAt ?? ""), occasion: credits });
  const isUntold = (cap: RelayCap) => {
    const { upTo, occasion } = profile.told?.[topicOf(cap)] ?? {};
    return !isSame({ upTo, occasion }, toldOfCap(cap));
  };
  const untold = standingCaps(profile, now).filter((cap) => cap.isRefusing && isUntold(cap));
  return [...groupBy(untold, ({ provider }) => provider)].flatMap(([provider, caps]) => {
    const capped = accounts.filter(({ report }) => report.provider === provider && report.relayCaps.length > 0);
    if (capped.length > 0 && capped.every(({ report }) => isSilenced(report))) return [];
    const { headline, advice } = relayCapWords(caps[0]);
    return {
      kind: "budget",
      title: (providers.get(provider) ?? shipped.presets.find(({ id }) => id === provider))?.name ?? provider,
      message: `${headline}. ${advice}`,
      notes: caps.map((cap) => ({ topic: topicOf(cap), told: { at: now, ...toldOfCap(cap) } })),
    };
  });
}

/** What is worth an interruption now. An alert that was not shown stays due for as long as its trouble stands. */
export function alertsOf(context: Context, accounts: readonly Reported[]): Alerts {
  const ofAccounts = accounts.map((reported) => alertsFor(reported, context.store.profile.settings));
  return {
    due: [...ofAccounts.flatMap(({ due }) => due), ...capAlerts(context, accounts)],
    notes: ofAccounts.flatMap(({ notes }) => notes),
    nextAt: lowest(ofAccounts, ({ nextAt }) => nextAt),
  };
}
