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

/** An entry without a port covers the host on every port. */
export const isIgnored = ({ ignoredSites }: Settings, site: string) =>
  ignoredSites.includes(site) || ignoredSites.includes(site.replace(/:\d+$/, ""));

export const isWatched = (settings: Settings, site: string) => !settings.paused && !isIgnored(settings, site);
