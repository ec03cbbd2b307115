import { covers } from "./callers";

export const ALERT_KINDS = [
  "throttle",
  "error",
  "retry",
  "low-balance",
  "running-out",
  "overage",
  "budget",
  "runaway",
] as const;
export type AlertKind = (typeof ALERT_KINDS)[number];

export interface Settings {
  paused: boolean;
  ignoredSites: string[];
  readEveryMinutes: number;
  alertsOff: AlertKind[];
}

export const defaultSettings = (): Settings => ({
  paused: false,
  ignoredSites: [],
  readEveryMinutes: 5,
  alertsOff: [],
});

export const isIgnored = ({ ignoredSites }: Settings, site: string) =>
  ignoredSites.some((entry) => covers(entry, site));

export const isWatched = (settings: Settings, site: string) => !settings.paused && !isIgnored(settings, site);
