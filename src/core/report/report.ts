import type { Cause } from "../../providers/provider";
import type { ProviderId } from "../../providers/registry";
import type { Account } from "../records/account";
import type { RunQuota } from "../records/call";
import type { Settings } from "../settings";

/** Where the background leaves the latest report in `storage.local`, so that the popup need not wait for it to wake. */
export const SAVED_REPORT_KEY = "report";

/** The one source of the popup, the badge and the alerts. Times are ISO 8601. */
export interface Report {
  /** The account in most trouble comes first. Hidden ones are here too. */
  accounts: AccountReport[];
  generatedAt: string;
  settings: Settings;
  /** Faults of Quota Watch's own, in words for the user. */
  problems: { kind: "storage" | "damaged" | "newer-format"; message: string }[];
  /** Without access to all sites, the browser hides their calls. */
  siteAccess: boolean;
  notificationsBlocked: boolean;
  relay: { origin: string; connected: boolean; error: string | null } | null;
  /** Chrome only: the origins where replies are read in the page, besides localhost and the providers' sites. */
  tappedOrigins: string[];
}

export interface AccountReport {
  id: string;
  provider: ProviderId;
  kind: Account["kind"];
  /** The user's name for it. */
  name: string | null;
  /** Its name, or else `…a1b2`, "Signed in", "Rejected keys" or "Other keys". Shown beside the provider's name. */
  label: string;
  keyHints: string[];
  keys: { id: string; hint: string; tracked: boolean; trackingError: string | null }[];
  firstSeenAt: string;
  lastCallAt: string | null;
  status: Status;

  /** `calls`, `unpricedCalls` and `spent` cover the time from here on. */
  periodStart: string;
  calls: number;
  unpricedCalls: number;
  spent: { reported: number; estimated: number; elsewhere: number };
  /** Some calls here had no exact cost, so `spent.elsewhere` is only about right. */
  elsewhereInexact: boolean;
  spentToday: number;
  /** Credits on each of the last 14 local days, today last. Null where nothing is known. */
  dailySpend: (number | null)[];

  remaining: Remaining | null;
  /** What a full gauge is: the plan's credits, or else the balance after the last top-up. */
  allowance: number | null;
  resetsAt: string | null;
  runsOutAt: string | null;
  /** Null on too little data, and when out of credits. */
  forecast: ForecastReport | null;
  plan: string | null;
  overageUsd: number;
  /** For the whole month, on a plan with overage. `projected` is false while there is no forecast to add. */
  bill: { usd: number; credits: number; projected: boolean; cheaper: { plan: string; usd: number } | null } | null;
  runs: (RunQuota & { left: number; asOf: string }) | null;
  pressure: Pressure;
  runaway: { lastHourCredits: number; usualHourCredits: number } | null;
  /** The newest 20, newest first. */
  incidents: IncidentReport[];

  /** Another account that seems to draw on the same balance: offer to merge the two. */
  sharesBalanceWith: string | null;
  hidden: boolean;
  muted: boolean;
  snoozedUntil: string | null;
  keepNextKey: boolean;
  usdPer1000: number | null;
  dailyBudget: number | null;
  lowBalanceCredits: number | null;
}

export interface Remaining {
  credits: number;
  source: "reported" | "estimated" | "typed";
  asOf: string;
  atMost?: true;
}

export interface ForecastReport {
  creditsPerDay: number;
  /** The range around `runsOutAt`. Null is "later than can be told". */
  earliestAt: string | null;
  latestAt: string | null;
  lastsUntilReset: boolean;
  /** At the usual cost of a paid call. */
  callsLeft: number | null;
}

/** What is asked of the provider right now, in rate slots, against the caps that its replies have named. */
export interface Pressure {
  inFlight: { used: number; cap: number | null };
  minute: { used: number; cap: number | null };
  second: { used: number; cap: number | null };
}

/** The account's one line: the worst thing that is true of it now. */
export interface Status {
  level: "ok" | "warning" | "throttled" | "blocked";
  kind: "ok" | "incident" | "empty" | "overage" | "low" | "running-out" | "budget" | "runaway" | "near-cap";
  /** Plain words, such as "Too many at once: your plan allows 5". Empty when all is well. */
  headline: string;
  advice: string | null;
  /** For `kind: "incident"`: which one. Its `retryAt` drives the countdown. */
  incidentId: string | null;
}

export interface IncidentReport {
  id: string;
  cause: Cause;
  count: number;
  firstAt: string;
  lastAt: string;
  retryAt: string | null;
  limit: number | null;
  headline: string;
  advice: string;
  /** The pace that would have fitted, such as "One call every 200 ms would have fitted." */
  pace: string | null;
  status: number;
  endpoint: string;
  /** The provider's own words, masked. Outside text. */
  message: string | null;
  requestIds: string[];
}
