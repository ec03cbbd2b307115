import { providerById } from "../../providers/registry";
import { isInFlight } from "../call/outcome";
import { runawayPace } from "../forecast/runaway";
import type { Ledger } from "../ledger/ledger";
import { RECENT_MS } from "../ledger/recent-calls";
import type { Account } from "../records/account";
import { MINUTE_MS, SECOND_MS, toIso } from "../time";
import { creditsOf } from "../totals/sum-totals";
import { accountLabel, keyHintsOf } from "./account-identity";
import { dailySpend, periodSpend, spendHistory, tallySpend } from "./account-spend";
import { overageUsdOf, projectBill } from "./bill";
import { standingIncidents } from "./blocking";
import { incidentReport } from "./incident-report";
import { outlook, recentFit } from "./outlook";
import { mayHaveHardCap, nextReset, periodStart, planById } from "./period";
import { creditsLeft, remainingOf } from "./remaining";
import type { AccountReport, Pressure } from "./report";
import { type Figures, LEVELS, statusOf } from "./status";

const isoOrNull = (at: number | null | undefined) => (typeof at === "number" ? toIso(at) : null);

function pressureOf(ledger: Ledger, account: Account, inFlight: number, now: number): Pressure {
  const { rateCap, concurrencyCap } = account;
  const within = (windowMs: number) => ({
    used: ledger.pace.used(account, now, windowMs),
    cap: rateCap?.windowMs === windowMs ? rateCap.limit : null,
  });
  return {
    inFlight: { used: inFlight, cap: concurrencyCap?.limit ?? null },
    minute: within(MINUTE_MS),
    second: within(SECOND_MS),
  };
}

function detailsOf(account: Account, now: number) {
  const { id, provider, kind, runs, snoozedUntil = 0 } = account;
  const { at: runsAt = 0, ...quota } = runs ?? { used: 0, limit: 0 };
  return {
    id,
    provider,
    kind,
    name: account.name ?? null,
    label: accountLabel(account),
    keyHints: keyHintsOf(account),
    keys: account.keys.map(({ id, hint, tracking }) => ({
      id,
      hint,
      tracked: tracking?.active ?? false,
      trackingError: tracking?.error ?? null,
    })),
    firstSeenAt: toIso(account.firstSeenAt),
    lastCallAt: isoOrNull(account.lastCallAt),
    plan: account.plan ?? null,
    runs: runs ? { ...quota, left: Math.max(0, runs.limit - runs.used), asOf: toIso(runsAt) } : null,
    sharesBalanceWith: account.sharesBalanceWith ?? null,
    hidden: account.hidden ?? false,
    muted: account.muted ?? false,
    snoozedUntil: snoozedUntil > now ? toIso(snoozedUntil) : null,
    keepNextKey: account.keepNextKey ?? false,
    usdPer1000: account.usdPer1000 ?? null,
    dailyBudget: account.dailyBudget ?? null,
    lowBalanceCredits: account.lowBalanceCredits ?? null,
  };
}

function accountReport(ledger: Ledger, account: Account, inFlight: number, now: number): AccountReport {
  const provider = providerById(account.provider);
  const plan = planById(provider, account.plan);
  const from = periodStart(provider, now);
  const resetsAt = nextReset(provider, now);
  const tally = tallySpend(ledger, account, from, now);
  const { usualCost, ...period } = periodSpend(tally);

  const standing = standingIncidents(ledger, account, now).map(({ incident }) => incident);
  const refusedAt = standing.find(({ cause }) => cause === "out-of-credits")?.lastAt;
  const isCapped = mayHaveHardCap(provider, account.plan) && account.kind !== "other";
  const balance = ledger.balances.latest(account, now);
  const known = { plan, balance, spent: creditsOf(period.spent), cappedAt: isCapped ? refusedAt : undefined, now };
  const remaining = remainingOf(known);
  const left = creditsLeft(known) ?? 0;

  const pool = ledger.accounts.poolOf(account);
  const tallyOf = (each: Account) => (each === account ? tally : tallySpend(ledger, each, from, now));
  const historyOf = (accounts: Account[]) =>
    spendHistory(
      ledger,
      accounts.map((each) => [each, tallyOf(each)]),
      now,
    );
  const ownHistory = historyOf([account]);
  const history = pool.length > 1 ? historyOf(pool) : ownHistory;
  const fit = remaining && recentFit(account, history, now);
  const daily = dailySpend(ledger, ownHistory, now);
  const month = { spent: known.spent, left, isWhole: !!balance, stillToSpend: resetsAt && fit?.spendBy(resetsAt) };
  const incidents = ledger.incidents.of(account).map((incident) => incidentReport(incident, provider, account.plan));

  const figures: Figures = {
    ...detailsOf(account, now),
    periodStart: toIso(from),
    ...period,
    elsewhereInexact: period.spent.elsewhere > 0 && (period.spent.estimated > 0 || period.unpricedCalls > 0),
    spentToday: daily.at(-1) ?? 0,
    dailySpend: daily,
    remaining,
    allowance: Math.max(plan?.credits ?? 0, balance?.full ?? 0) || null,
    resetsAt: isoOrNull(resetsAt),
    ...outlook(fit, { left: refusedAt === undefined ? left : 0, resetsAt, usualCost, now }),
    overageUsd: plan ? overageUsdOf(plan, -left) : 0,
    bill: plan ? projectBill(provider.plans ?? [], { plan, ...month }) : null,
    pressure: pressureOf(ledger, account, inFlight, now),
    runaway: runawayPace(history, now),
    incidents,
  };
  const worst = incidents.find(({ id }) => id === standing[0]?.id);
  return { ...figures, status: statusOf(figures, worst, now) };
}

/** Pressure comes and goes by the second, and the list must not jump with it. */
export const severityOf = ({ status }: AccountReport) =>
  status.kind === "near-cap" ? 0 : LEVELS.indexOf(status.level);

/** Settle the ledger first. */
export function accountReports(ledger: Ledger, now: number): AccountReport[] {
  const inFlight = new Map<Account | undefined, number>();
  for (const call of ledger.calls.values()) {
    if (!isInFlight(call) || call.slots === 0 || now - call.startedAt > RECENT_MS) continue;
    const account = ledger.accounts.ofKey(call.keyId);
    inFlight.set(account, (inFlight.get(account) ?? 0) + 1);
  }
  return ledger.accounts
    .all()
    .map((account) => accountReport(ledger, account, inFlight.get(account) ?? 0, now))
    .sort((a, b) => severityOf(b) - severityOf(a) || a.firstSeenAt.localeCompare(b.firstSeenAt));
}
