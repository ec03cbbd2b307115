import { byId, creditsOf, groupBy, highest, lowest, reused } from "../../basics/lists";
import { DAY_MS, isoOrNull, quarterOf, type Span, toIso, utcOffsetMs } from "../../basics/time";
import type { Provider } from "../../providers/provider";
import { type Account, accountsOf, keysOf, type Pool, poolsOf } from "../derive/accounts";
import { wholeAllowance } from "../derive/allowance";
import { type Incident, incidentsOf } from "../derive/incidents";
import { mayHaveHardCap, nextReset, overageUsdOf, periodStart, planById, projectBill } from "../derive/plans";
import { isDisproved } from "../derive/prepaid";
import { fallsOf } from "../derive/totals";
import { type Forecast, forecastAt } from "../forecast/forecast";
import { runawayPace } from "../forecast/runaway";
import type { Left } from "../records/balance";
import type { Call } from "../records/call";
import type { Context } from "../records/context";
import type { Day } from "../records/day";
import { planChoicesOf } from "../records/key";
import { detailsOf } from "./details";
import { incidentReport } from "./incident-words";
import { headerLimitsOf, newestByCause, pressureOf, renewalOf, runsOf, type Seen } from "./limits";
import type { AccountReport, Remaining } from "./report";
import { type Spending, spendOf } from "./spend";
import { type Standing, severityOf, statusOf } from "./status";
import { stopOf } from "./stop";
import { type AccountFigures, balanceWarnings, ownWarnings } from "./warnings";

const MAX_INCIDENTS = 20;
const IDLE_AFTER_MS = 7 * DAY_MS;
/** A balance that never held this many calls gives a gauge no scale. */
const FEWEST_CALLS_IN_GAUGE = 10;

/** An account's report, with what the alerts need besides. */
export interface Reported extends Seen, Standing {
  report: AccountReport;
  pool: Pool;
  incidents: ReturnType<typeof newestByCause>;
}

interface Recent {
  days: Map<string, Day[]>;
  calls: Map<string, Call[]>;
  gaps: Span[];
}

const recentDaysOf = ({ days }: Recent, accounts: Account[]) =>
  keysOf(accounts).flatMap(({ id }) => days.get(id) ?? []);

/** Where credits renew, nothing of an earlier month says what is left. */
function leftOf({ store }: Context, seen: Seen, [holder]: Pool, planId: string | null): Left | undefined {
  const { provider, now } = seen;
  const left = store.peek("pools", holder.id)?.left;
  const renewsAt = renewalOf(seen) ?? Number.POSITIVE_INFINITY;
  const hasLapsed = renewsAt <= now && (left?.seenAt ?? 0) < renewsAt;
  if (!provider.plans) return left && !isDisproved(left) && !hasLapsed ? left : undefined;
  const [from, credits] = [periodStart(provider, now), planById(provider, planId)?.credits];
  if (left && periodStart(provider, left.movedAt) === from) return left;
  return credits === undefined ? undefined : wholeAllowance(credits, from);
}

function remainingOf({ credits, basis, seenAt, isUpperBound }: Left, now: number): Remaining {
  const atMost = isUpperBound && (credits > 0 || seenAt === undefined);
  const asOf = toIso(Math.min(seenAt ?? now, now));
  return { credits: Math.max(0, credits), source: basis, asOf, ...(atMost && { atMost }) };
}

function outlookOf(
  fit: Forecast | null,
  left: number,
  resetsAt: number | undefined,
  usualCost: number | undefined,
  now: number,
) {
  if (!fit || left <= 0) return { runsOutAt: null, forecast: null };
  const { at, earliestAt, latestAt, fastest, slowest } = fit.runsOut(left);
  const beforeReset = (instant: number | null) =>
    instant !== null && instant < (resetsAt ?? Number.POSITIVE_INFINITY) ? toIso(Math.max(instant, now)) : null;
  const forecast = {
    creditsPerDay: fit.creditsPerDay,
    earliestAt: beforeReset(earliestAt),
    latestAt: beforeReset(latestAt),
    lastsUntilReset: resetsAt !== undefined && beforeReset(at) === null,
    callsLeft: usualCost ? Math.floor(left / usualCost) : null,
    ...{ curve: fit.curve, fastest, slowest },
  };
  return { runsOutAt: beforeReset(at), forecast };
}

const isTooDear = ({ balance, listPrice = 0 }: Incident, left: Left | undefined) =>
  left !== undefined && left.credits > 0 && (!!balance || listPrice > left.credits);

/** What the recent days say. It is most of a report's work, so it stands until a row or the quarter hour changes. */
function pastOf(context: Context, recent: Recent, { account, provider, now }: Seen, pool: Pool, left?: Left) {
  const { store } = context;
  const [holder] = pool;
  const spendingOf = (accounts: Account[]): Spending => ({
    days: recentDaysOf(recent, accounts),
    falls: accounts.includes(holder) ? fallsOf(store.inMemory("balances"), holder.id) : [],
    firstSeenAt: lowest(accounts, ({ firstSeenAt }) => firstSeenAt),
  });
  const rows = [
    provider,
    store.peek("pools", holder.id),
    ...account.keys,
    ...keysOf(pool),
    ...recentDaysOf(recent, pool),
  ];
  const times = [quarterOf(now), utcOffsetMs(now), store.profile.gaps, store.profile.unwatched, left?.seenAt];
  return reused(account.keys[0], [...rows, ...times], () => {
    const own = spendingOf([account]);
    const when = { from: periodStart(provider, now), seenAt: left?.seenAt, gaps: recent.gaps, now };
    const [incidents, planId] = [incidentsOf(own.days), planChoicesOf(account.keys).at(-1)?.plan];
    const listed = incidents.slice(0, MAX_INCIDENTS).map((incident) => incidentReport(incident, provider, planId));
    return { ...spendOf(own, pool.length > 1 ? spendingOf(pool) : own, when), incidents, listed };
  });
}

function reportOn(context: Context, recent: Recent, account: Account, pool: Pool): Reported {
  const { now } = context;
  const provider = context.providers.get(account.provider) as Provider;
  const details = detailsOf(context, account, provider, pool);
  const plan = planById(provider, details.plan);
  const seen: Seen = { account, provider, days: recentDaysOf(recent, [account]), now };
  const left = leftOf(context, seen, pool, details.plan);
  const { figures: spend, usualCost, habits, watched, incidents, listed } = pastOf(context, recent, seen, pool, left);
  const resetsAt = [nextReset(provider, now), renewalOf(seen)].find((at = 0) => at > now);
  const newest = newestByCause(seen, incidents, left);
  const standing = newest.filter(({ until }) => until > now).map(({ incident }) => incident);
  const refusal = standing.find((incident) => incident.cause === "out-of-credits" && !isTooDear(incident, left));
  // Where the API gives no balance, such a refusal is its one word on it.
  const isCapped = refusal && mayHaveHardCap(provider, details.plan) && account.kind !== "other";
  const remaining: Remaining | null = isCapped
    ? { credits: 0, source: "reported", asOf: toIso(Math.min(refusal.lastAt, now)) }
    : ((left && remainingOf(left, now)) ?? null);

  const fit = left ? forecastAt(habits, now) : null;
  const { credits = 0, full = 0, isUpperBound = false } = left ?? {};
  const stillToSpend = resetsAt && fit?.spendBy(resetsAt);
  const month = { spent: creditsOf(spend.spent), left: credits, isWhole: !isUpperBound, stillToSpend };

  const calls = account.keys.flatMap(({ id }) => recent.calls.get(id) ?? []);
  const figures: AccountFigures = {
    ...details,
    period: provider.plans ? "month" : "30d",
    periodStart: toIso(periodStart(provider, now)),
    ...spend,
    ...stopOf(context, details, spend.spentToday, seen.days, calls),
    remaining,
    allowance: plan || full >= FEWEST_CALLS_IN_GAUGE * (usualCost ?? 1) ? full : null,
    resetsAt: isoOrNull(resetsAt),
    ...outlookOf(fit, refusal ? 0 : credits, resetsAt, usualCost, now),
    overageUsd: plan ? overageUsdOf(plan, -credits) : 0,
    overageAtLeast: isUpperBound || spend.unpricedCalls > 0,
    bill: plan ? projectBill(provider.plans ?? [], { plan, paidYearly: details.paidYearly, ...month }) : null,
    runs: runsOf(seen),
    pressure: pressureOf(seen, calls),
    headerLimits: headerLimitsOf(seen),
    runaway: runawayPace(watched, now),
    incidents: listed,
  };
  const [worst] = standing;
  const wordAt = highest(account.keys, ({ id, firstSeenAt, lastCallAt = 0, plans }) =>
    Math.max(firstSeenAt, lastCallAt, plans.at(-1)?.at ?? 0, stoppedAt(context, id)),
  );
  const state: Standing = {
    incident: worst && incidentReport(worst, provider, details.plan),
    isTooDear: worst?.cause === "out-of-credits" && worst !== refusal,
    isIdle: now - Math.max(wordAt, left?.seenAt === undefined ? 0 : left.movedAt) > IDLE_AFTER_MS,
    balanceWarnings: balanceWarnings(figures, provider, now),
    ownWarnings: ownWarnings(figures, now),
  };
  return { ...seen, ...state, report: { ...figures, status: statusOf(figures, state) }, pool, incidents: newest };
}

function stoppedAt({ store }: Context, keyId: string): number {
  const tracking = store.peek("tracking", keyId);
  return tracking && tracking.secret === undefined ? tracking.triedAt : 0;
}

/** When nothing was watching: the host was not running, or was paused. */
export const gapsOf = ({ store: { profile } }: Context): Span[] => [
  ...profile.gaps,
  ...profile.unwatched.flatMap(({ site, from, to = Number.MAX_SAFE_INTEGER }) =>
    site === undefined ? { from, to } : [],
  ),
];

/** The caches must be up to date. */
export function reportOnAccounts(context: Context): Reported[] {
  const { store } = context;
  const byKey = <Row extends { keyId: string }>(rows: Row[]) => groupBy(rows, ({ keyId }) => keyId);
  const recent = {
    days: byKey(store.inMemory("days").sort(byId)),
    calls: byKey(store.inMemory("calls")),
    gaps: gapsOf(context),
  };
  const accounts = accountsOf(context);
  const poolOf = new Map(poolsOf(accounts).flatMap((pool) => pool.map((account) => [account, pool])));
  return accounts
    .map((account) => reportOn(context, recent, account, poolOf.get(account) ?? [account]))
    .sort((a, b) => severityOf(b.report) - severityOf(a.report));
}
