import type { Figures, RelayCap } from "../figures/figures";
import type { OwnRefusals } from "../records/relay-guard";

/**
 * Where the background leaves the latest report in `storage.local`, so that the popup need not wait for it to wake.
 * Give it a new number when the report changes shape, so that no page draws one that an older release left.
 */
export const SAVED_REPORT_KEY = "report-7";

/** Saved with each report: the `DailyTotals` of the dashboard's usual period, so that its first view need not wait for the database. */
export const SAVED_TOTALS_KEY = "report-totals-1";

export interface Problem {
  /** A `bug` is a fault in Quota Watch's own code. */
  kind: "storage" | "newer-format" | "set-aside" | "bug";
  message: string;
}

export interface KeyOwner {
  id: string;
  name: string;
  /** Empty if its keys have none. */
  keyPrefix: string;
  /** Whether its API gives the balance. If not, a key is never sent to it. */
  givesBalance: boolean;
}

/** The one source of the popup, the dashboard and the badge: the engine's figures, and how the extension is doing. */
export interface Report extends Figures {
  generatedAt: string;
  problems: Problem[];
  /** Without access to all sites, the browser hides their calls. */
  siteAccess: boolean;
  notificationsBlocked: boolean;
  relay: { origin: string; connected: boolean; error: string | null } | null;
  /** The paired relay's caps, and the calls that it has refused since it started, newest first. */
  relayGuard: { caps: RelayCap[]; refusals: OwnRefusals[] };
  /** The providers that ship, watched or not, to one of which a pasted key may belong. */
  keyOwners: KeyOwner[];
  /** The origins where replies are read in the page, besides localhost and the providers' sites. */
  tappedOrigins: string[];
}

export type View = "overview" | "throttles" | "calls" | "accounts" | "settings" | "status" | "welcome";
export type Query = Record<string, string | undefined>;

/** A place in the dashboard. Users bookmark these, and notifications lead to them. */
export function routeHash(view: View, query: Query = {}): string {
  const search = new URLSearchParams(Object.entries(query).filter((entry): entry is [string, string] => !!entry[1]));
  return `#/${view}${search.size > 0 ? `?${search}` : ""}`;
}
