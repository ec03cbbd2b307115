import type { Cause, Plan, ProviderInfo } from "../providers/provider";
import type { RunQuota } from "../records/call";
import type { Sender } from "../records/day";
import type { KeyKind } from "../records/key-kinds";
import type { GuardState } from "../records/relay-guard";
import type { Settings } from "../records/settings";
import type { Span } from "../utilities/time";

/** All that a host shows or says. Times are ISO 8601, but for those in `history`. */
export interface Figures {
  /** The account in most trouble comes first. Hidden ones are here too. */
  accounts: AccountReport[];
  providers: ProviderInfo[];
  presets: { id: string; name: string }[];
  settings: Settings;
  /** Where replies have lately differed from what is known of their provider, newest first. */
  changes: ProviderChange[];
  /** Records that could not be read, and how many of them the user has not been shown. */
  setAside: { count: number; unseen: number };
  /** For views that read the stored history. */
  history: {
    /** Another one is another profile, as after erasing. */
    source: string;
    revision: number;
    callChanges: { revision: number; from: number }[];
    /** When nothing was watching. One that goes on has no end. */
    gaps: Span[];
    /** The latest of those that the user asked for. */
    lastPause: Span | null;
  };
}

/** An endpoint whose replies name another price than the list's, have stopped naming one, or that is not in the list at all. */
export type ProviderChange = { provider: string; providerName: string; endpoint: string; lastAt: string } & (
  | { kind: "price"; listed: number; reported: number }
  | { kind: "no-cost" | "unlisted" }
);

export interface AccountReport {
  id: string;
  provider: string;
  providerName: string;
  kind: KeyKind;
  /** The user's name for it. */
  name: string | null;
  /** Its name, or else `…a1b2`, an own address, "Signed in", "Rejected keys" or "Other keys". Shown beside the provider's name. */
  label: string;
  keyHints: string[];
  keys: KeyReport[];
  firstSeenAt: string;
  lastCallAt: string | null;
  /** Its key was refused, and this account's has since come into use. */
  replacedBy: string | null;
  status: Status;

  /** `calls`, `unpricedCalls` and `spent` cover the time from here on. */
  periodStart: string;
  period: "month" | "30d";
  /** Nothing is known of the time before this, which may be after `periodStart`. */
  countedSince: string;
  calls: number;
  unpricedCalls: number;
  spent: { reported: number; estimated: number; elsewhere: number };
  /** Some calls here had no exact cost, or a fall began before the period, so `spent.elsewhere` is only about right. */
  elsewhereInexact: boolean;
  spentToday: number;
  /** Credits on each of the last 14 local days, today last. Null where nothing is known. */
  dailySpend: (number | null)[];

  remaining: Remaining | null;
  /** What may have lowered that balance since it was seen, by an unknown amount: a job, or calls that were not priced or counted. */
  unknownSpend: "job" | "unpriced" | "pause" | "ignored" | "missing" | null;
  /** What the unpriced calls since that balance may cost. It is not taken off the balance. */
  unpricedCredits: number;
  /** What a full gauge is: the plan's credits, or else the balance after the last recharge. */
  allowance: number | null;
  allowanceIsPlan: boolean;
  resetsAt: string | null;
  /** The credits renew at some hour of this day, and `resetsAt` is its end. */
  resetsToday: boolean;
  runsOutAt: string | null;
  /** Null on too little data, and when out of credits. */
  forecast: ForecastReport | null;
  plan: string | null;
  /** The latest choice of a plan. With `corrected`, the one before it was a slip. */
  planChoice: { at: string; corrected: boolean } | null;
  /** What each choice of a plan has meant for its cost, oldest first. */
  planTerms: { at: string; terms: PlanTerms | null }[];
  paidYearly: boolean;
  /** Newest first. */
  typedBalances: { id: string; at: string; credits: number }[];
  /** Calls go on past the plan's credits, at a charge. */
  hasOverage: boolean;
  overageCredits: number;
  /** 0 where no price is known. */
  overageUsd: number;
  /** Spend that was not seen may have added to the overage and the bill. */
  overageAtLeast: boolean;
  bill: Bill | null;
  runs: (RunQuota & { left: number; asOf: string }) | null;
  pressure: Pressure;
  headerLimits: HeaderLimitReport[];
  runaway: { lastHourCredits: number; usualHourCredits: number | null } | null;
  /** The newest 20 of the last 35 days, newest first. */
  incidents: IncidentReport[];

  /** The accounts that may draw on the same balance, until the user has said. Each one's spend elsewhere may be the others' spend. */
  mayShareWith: string[];
  hidden: boolean;
  muted: boolean;
  snoozedUntil: string | null;
  keepNextKey: boolean;
  /** The price that the user has given, here or else to a paired relay. */
  usdPer1000: number | null;
  dailyBudget: number | null;
  stopAtBudget: boolean;
  /** The user has lifted the stop until then. */
  resumedUntil: string | null;
  /** While calls are to stop at the budget, reached or not. */
  stop: StopReport | null;
  /** Its budget has no room, and Quota Watch stops its sites' or its scripts' calls until then. */
  stoppedUntil: string | null;
  /** The sites to be blocked, which begins as soon as the calls in flight would reach the budget. */
  stoppedSites: string[];
  /** Another account whose stop also blocks these sites of this one's. */
  blockedBy: { account: string; label: string; sites: string[] } | null;
  /** A paired relay's caps on its provider, if scripts use it. */
  relayCaps: RelayCap[];
  lowBalanceCredits: number | null;
}

export interface StopReport {
  /** The budget, less what is spent, and what unpriced calls and those under way may cost. */
  room: number;
  /** What today's unpriced calls from pages may cost, where no later balance has shown that. */
  unpricedCredits: number;
  /** Those that are blocked when there is no room. */
  sites: string[];
  /** Those that are to go on, where a rule can tell them apart: other accounts' sites, and ignored ones. */
  otherSites: string[];
  /** A paired relay refuses its calls now. */
  stopsScripts: boolean;
  /** Where calls came from today that nothing can stop. */
  outOfReach: ("own-site" | "no-site" | "no-origin" | "no-relay" | "around-relay")[];
}

interface KeyReport {
  id: string;
  hint: string;
  tracked: boolean;
  trackingError: string | null;
  /** The key that the user merged it with. That is in another account if the provider has since named two organizations. */
  mergedInto: string | null;
}

export interface Remaining {
  credits: number;
  source: "reported" | "estimated" | "typed";
  asOf: string;
  atMost?: true;
}

interface ForecastReport {
  creditsPerDay: number;
  /** What is left, less what has likely been spent elsewhere since that balance. The forecast starts from this. */
  likelyLeft: number;
  /** The range around `runsOutAt`. Null is "later than can be told". */
  earliestAt: string | null;
  latestAt: string | null;
  /** The credits can be said to last until then. Null is until the reset, or for over 400 days. */
  sureUntil: string | null;
  lastsUntilReset: boolean;
  /** The balance is only an upper bound, is old, or has `unknownSpend`, so nothing can be said to last. */
  assumesAllSeen: boolean;
  /** At the usual cost of a paid call. */
  callsLeft: number | null;
  curve: SpendCurve;
  /** The factors on that spend which give the two ends of the range. */
  fastest: number;
  slowest: number;
}

/** What is asked of the provider right now, in rate slots, against the caps that its replies have named. */
export interface Pressure {
  inFlight: { used: number; cap: number | null };
  minute: { used: number; cap: number | null };
  second: { used: number; cap: number | null };
}

/** A limit on calls, not on credits. A `quota` is one for a day or more. */
export interface HeaderLimitReport {
  kind: "rate" | "quota";
  limit: number;
  windowMs: number | null;
  left: number | null;
  resetsAt: string | null;
  asOf: string;
}

/** The account's one line: the worst thing that is true of it now. */
export interface Status {
  level: "ok" | "warning" | "throttled" | "blocked";
  kind:
    | "ok"
    | "idle"
    | "stopped"
    | "incident"
    | "tracking-stopped"
    | "empty"
    | "overage"
    | "low"
    | "running-out"
    | "budget"
    | "runaway"
    | "near-cap";
  /** Plain words, such as "Low on credits: 120 left". Empty when all is well. */
  headline: string;
  advice: string | null;
  /** For `kind: "incident"`: which one. Its `retryAt` or `clearsBy` drives the countdown. */
  incidentId: string | null;
}

export interface IncidentReport {
  id: string;
  cause: Cause;
  count: number;
  firstAt: string;
  lastAt: string;
  retryAt: string | null;
  /** For a rate with no `retryAt`: one window after the last refusal. */
  clearsBy: string | null;
  limit: number | null;
  /** The most seen in the limit's own unit, refused calls included: slots in a window, or calls in flight. */
  peak: number | null;
  /** The calls seen would have fitted the limit, so other programs are using it too. */
  isShared: boolean;
  /** Calls like these are not refused when they are this far apart, or when this many go at once. */
  fitsEveryMs: number | null;
  fitsAtOnce: number | null;
  /** Such as "Too fast". */
  title: string;
  /** Such as "You sent 83 calls in a minute. Your plan allows 60". */
  headline: string;
  advice: string;
  /** These two are the last refusal's. */
  status: number;
  endpoint: string;
  /** Of the refused calls, the most refused first. */
  endpoints: string[];
  /** Each endpoint and caller with its refusals, the most first. Refusals that a release up to 0.3 has summed up have none. */
  senders: Sender[];
  /** The provider's own words, masked. Outside text. */
  message: string | null;
  requestIds: string[];
}

export type PlanTerms = Pick<Plan, "monthlyUsd" | "credits" | "overageUsdPer1000">;

/** For the whole month, on a plan with overage. */
export interface Bill {
  usd: number;
  credits: number;
  /** False while there is no forecast to add. */
  projected: boolean;
  cheaper: { plan: string; usd: number } | null;
}

/** A forecast's expected spend as plain data, so that a chart draws the very one that the card speaks of. */
export interface SpendCurve {
  /** Local days since 1970. */
  today: number;
  rate: number;
  growthPerDay: number;
  /** From Sunday. */
  weekdayFactors: number[];
  restOfToday: number;
}

export type RelayCap = GuardState["caps"][number];

/** An account before its status, which follows from the rest. */
export type AccountFigures = Omit<AccountReport, "status">;
