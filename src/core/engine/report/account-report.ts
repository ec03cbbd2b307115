import { severityOf } from "../../figures/accounts";
import type { AccountFigures, AccountReport, Remaining } from "../../figures/figures";
import type { Provider } from "../../providers/provider";
import type { Call } from "../../records/call";
import { type Context, RECENT_DAYS } from "../../records/context";
import type { Day } from "../../records/day";
import { typedBalancesOf } from "../../records/key";
import { pausesOf } from "../../records/profile";
import { byId, groupBy, highest, reused } from "../../utilities/lists";
import { DAY_MS, isoOrNull, localDayStart, quarterOf, type Span, toIso, utcOffsetMs } from "../../utilities/time";
import { TOO_DEAR } from "../../words/incident";
import { type Account, accountLabel, accountsOf } from "../derive/accounts";
import { type Incident, incidentsOf } from "../derive/incidents";
import { periodOf, periodStart } from "../derive/plans";
import { mayShare, shownBy } from "../derive/sharing";
import { successorOf, trackingStoppedAt } from "../derive/succession";
import { fallsOf } from "../derive/totals";
import { forecastAt } from "../forecast/forecast";
import { runawayPace } from "../forecast/runaway";
import {
  type Balance,
  balanceOf,
  emptySpans,
  likelyUnseen,
  mayLackCalls,
  measuredSpans,
  remainingOf,
  scaleOf,
  uncountedInCycle,
  unknownSpendOf,
  unsettledCredits,
} from "./balance";
import { detailsOf } from "./details";
import { incidentReport, type Setting } from "./incident-report";
import { headerLimitsOf, newestByCause, pressureOf, runsOf, type Seen } from "./limits";
import { NO_OUTLOOK, outlookOf } from "./outlook";
import { overageOf } from "./overage";
import { relayCapsOf } from "./relay-caps";
import { type Spending, spendOf } from "./spend";
import { type Standing, statusOf } from "./status";
import { blockedByOf, stopOf } from "./stop";
import { balanceWarnings, ownWarnings } from "./warnings";

const MAX_INCIDENTS = 20;
/** With no call and no change in its balance for this long, an account goes last in the list, and warns of nothing. */
const IDLE_AFTER_MS = 7 * DAY_MS;

/** An account's report, with what the alerts need besides. */
export interface Reported extends Seen, Standing {
  report: AccountReport;
  incidents: ReturnType<typeof newestByCause>;
  setting: Setting;
  /** Its balance is likely to be falling, though nothing is seen. */
  isSpentUnseen: boolean;
}

interface Recent {
  accounts: Account[];
  days: Map<string, Day[]>;
  calls: Map<string, Call[]>;
  gaps: Span[];
}

const recentDaysOf = ({ days }: Recent, accounts: Account[]) =>
  accounts.flatMap(({ keys }) => keys.flatMap(({ id }) => days.get(id) ?? []));

/** The refused call may have cost more than is left. Where only a refusal tells of the balance, that must be sure. */
function isTooDear({ balance, listPrice }: Incident, { left, cycle }: Balance): boolean {
  if (!left || left.credits <= 0) return false;
  return !!balance || (listPrice === undefined ? !cycle.isAllowance : listPrice > left.credits);
}

const startsJob = ({ endpoints }: Provider, name: string) =>
  endpoints.some(({ route, job }) => job?.role === "start" && route === name);

/** What the recent days say. It is most of a report's work, so it stands until a row or the quarter hour changes. */
function pastOf(context: Context, recent: Recent, { account, provider, balance, days, now }: Seen) {
  const { store } = context;
  const rows = [provider, store.peek("pools", account.id), ...account.keys, ...days];
  const times = [quarterOf(now), utcOffsetMs(now), store.profile.gaps, store.profile.unwatched];
  return reused(account.keys[0], [...rows, ...times], () => {
    const falls = fallsOf(store.inMemory("balances"), account.id);
    const spending: Spending = { days, falls, firstSeenAt: account.firstSeenAt };
    const incidents = incidentsOf(days);
    const refusedSpans = incidents
      .filter(({ cause }) => cause === "out-of-credits")
      .map(({ firstAt, lastAt }) => ({ from: firstAt, to: lastAt }));
    const isJobStart = (endpoint: string) => startsJob(provider, endpoint);
    const spend = spendOf(spending, {
      from: periodStart(provider, now),
      measured: falls.length > 0 ? measuredSpans(context, account, balance, falls) : [],
      gaps: recent.gaps,
      empty: [...emptySpans(context, account, balance), ...refusedSpans],
      startsJob: isJobStart,
      now,
    });
    const uncounted = uncountedInCycle(balance, days, falls);
    const unsettled = (ofDays: readonly Day[], from: number) =>
      unsettledCredits(balance, provider.balanceLagMs, { ...spending, days: ofDays }, from);
    const unpricedCredits = balance.left?.seenAt === undefined ? 0 : unsettled(days, 0);
    const ofPages = days.filter(({ source }) => source === store.profile.source);
    const unpricedToday = unsettled(ofPages, localDayStart(now));
    const unknownSpend = unknownSpendOf(context, balance, days, isJobStart, unpricedCredits);
    return { ...spend, uncounted, unknownSpend, unpricedCredits, unpricedToday, incidents };
  });
}

/** The last call, choice of plan, typed balance, refusal of a tracked key or move of the balance. */
function lastSignOfUse(context: Context, { account, balance: { left } }: Seen): number {
  const ofKeys = highest(account.keys, (key) =>
    Math.max(key.firstSeenAt, key.lastCallAt ?? 0, key.plans.at(-1)?.at ?? 0, trackingStoppedAt(context, key) ?? 0),
  );
  const typedAt = typedBalancesOf(account.keys).at(-1)?.at ?? 0;
  return Math.max(ofKeys, typedAt, left?.seenAt === undefined ? 0 : left.movedAt);
}

/** All that follows from the account alone. */
function measure(context: Context, recent: Recent, account: Account) {
  const { now } = context;
  const provider = context.providers.get(account.provider) as Provider;
  const successor = successorOf(context, account, recent.accounts);
  const details = detailsOf(context, account, provider, successor);
  const balance = balanceOf(context, provider, account);
  const { cycle, left } = balance;
  const seen: Seen = { account, provider, balance, days: recentDaysOf(recent, [account]), now };
  const untoldSince = context.store.profile.host.relay?.underWaySince;
  const setting = { provider, planId: cycle.plan?.id, untoldSince };
  const past = pastOf(context, recent, seen);
  const { figures: spend, usualCost, uncounted } = past;
  const unknownSpend = mayLackCalls(context, balance) ? "missing" : past.unknownSpend;

  const newest = newestByCause(seen, past.incidents);
  const [worst] = newest.filter(({ until }) => until > now).map(({ incident }) => incident);
  const isOutOfCredits = worst?.cause === "out-of-credits";
  const wasTooDear = isOutOfCredits && isTooDear(worst, balance);
  const refusal = isOutOfCredits && !wasTooDear ? worst : undefined;
  // Where the API gives no balance, such a refusal is its one word on it.
  const isCapped = refusal && cycle.isAllowance && cycle.pastZero !== "overage" && account.kind !== "other";
  const remaining: Remaining | null = isCapped
    ? { credits: 0, source: "reported", asOf: toIso(Math.min(refusal.lastAt, now)) }
    : ((left && remainingOf(left, now)) ?? null);

  const fit = left ? forecastAt(past.habits, now) : null;
  const unseen = likelyUnseen(balance, past.elsewhere, now);
  const stillToSpend = fit && cycle.plan ? unseen + fit.spendBy(cycle.to) : undefined;

  const listed = past.incidents.slice(0, MAX_INCIDENTS).map((each) => incidentReport(each, setting));
  const calls = account.keys.flatMap(({ id }) => recent.calls.get(id) ?? []);
  const isNeighbour = (other: Account) => other !== account && other.provider === provider.id;
  const othersDays = () => recentDaysOf(recent, recent.accounts.filter(isNeighbour));
  const use = { provider, days: seen.days, latestCalls: calls, othersDays, unpricedCredits: past.unpricedToday };
  const figures: AccountFigures = {
    ...details,
    period: periodOf(provider),
    periodStart: toIso(periodStart(provider, now)),
    ...spend,
    ...stopOf(context, { ...details, spentToday: spend.spentToday }, use),
    blockedBy: null,
    mayShareWith: [],
    relayCaps: successor ? [] : relayCapsOf(context, account, seen.days),
    remaining,
    unknownSpend,
    unpricedCredits: past.unpricedCredits,
    allowance: scaleOf(balance, past.cheapestCall),
    allowanceIsPlan: left !== undefined && cycle.size !== undefined,
    resetsAt: isoOrNull(cycle.to),
    resetsToday: cycle.isRenewalDay,
    ...(refusal ? NO_OUTLOOK : outlookOf(balance, { fit, unseen, usualCost, uncounted, unknownSpend }, now)),
    ...overageOf(provider, balance, { ...spend, paidYearly: details.paidYearly, unknownSpend, stillToSpend }),
    runs: runsOf(seen),
    pressure: pressureOf(seen, calls),
    headerLimits: headerLimitsOf(seen),
    runaway: runawayPace(past.watched, now),
    incidents: listed.map((each) =>
      wasTooDear && each.id === worst.id ? { ...each, title: TOO_DEAR, headline: TOO_DEAR } : each,
    ),
  };

  // Scripts that were spending when the balance was last seen are taken to go on, for as long as that is remembered.
  const mayStillBeUsed = past.elsewhere.isHabit && unseen > 0 && now - (left?.seenAt ?? 0) > DAY_MS;
  const idleAfterMs = mayStillBeUsed && left ? RECENT_DAYS * DAY_MS : IDLE_AFTER_MS;
  const state: Omit<Standing, "ownWarnings"> = {
    incident: worst && incidentReport(worst, setting),
    isTooDear: wasTooDear,
    isIdle: successor !== undefined || now - lastSignOfUse(context, seen) > idleAfterMs,
    successorLabel: successor && accountLabel(successor),
    balanceWarnings: balanceWarnings(figures, provider, cycle, now),
  };
  const shown = shownBy(context, account, balance.cycles, seen.days);
  return {
    ...seen,
    ...state,
    figures,
    shown,
    setting,
    incidents: newest,
    isSpentUnseen: past.elsewhere.creditsPerMs > 0,
  };
}

type Measured = ReturnType<typeof measure>;

/** Adds what depends on the provider's other accounts. The status comes last, since it can depend on another's stop. */
function reportOn(context: Context, measured: Measured, ofProvider: readonly Measured[]): Reported {
  const { figures: own, shown, ...rest } = measured;
  const isInUse = !rest.isIdle && own.kind !== "rejected";
  const all = ofProvider.map((each) => each.figures);
  const figures = {
    ...own,
    blockedBy: isInUse ? blockedByOf(context, own, rest.days, all) : null,
    mayShareWith: ofProvider.filter((other) => mayShare(shown, other.shown)).map(({ account }) => account.id),
  };
  const standing = { ...rest, ownWarnings: ownWarnings(figures, context.now) };
  return { ...standing, report: { ...figures, status: statusOf(figures, standing) } };
}

/** When nothing was watching: the host was not running, or was paused. */
export const gapsOf = ({ store: { profile } }: Context): Span[] => [...profile.gaps, ...pausesOf(profile)];

/** The caches must be up to date. */
export function reportOnAccounts(context: Context): Reported[] {
  const { store } = context;
  const byKey = <Row extends { keyId: string }>(rows: Row[]) => groupBy(rows, ({ keyId }) => keyId);
  const accounts = accountsOf(context);
  const recent = {
    accounts,
    days: byKey(store.inMemory("days").sort(byId)),
    calls: byKey(store.inMemory("calls")),
    gaps: gapsOf(context),
  };
  const measured = accounts.map((account) => measure(context, recent, account));
  const byProvider = groupBy(measured, ({ provider }) => provider);
  return measured
    .map((each) => reportOn(context, each, byProvider.get(each.provider) ?? []))
    .sort((a, b) => severityOf(b.report) - severityOf(a.report));
}
