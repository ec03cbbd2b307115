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

/** A host covers its subdomains, and every port unless it names one. A script's name is matched in any case. */
export function covers(entry: string, site: string): boolean {
  const name = site.toLowerCase().replace(/\s+/g, " ");
  return [name, name.replace(/:\d+$/, "")].some(
    (each) => each === entry || (entry.includes(".") && each.endsWith(`.${entry}`)),
  );
}

export const isIgnored = ({ ignoredSites }: Settings, site: string) =>
  ignoredSites.some((entry) => covers(entry, site));

export const isWatched = (settings: Settings, site: string) => !settings.paused && !isIgnored(settings, site);
