import type { Day } from "../../records/day";
import { CELLS } from "../../records/packed";
import { quarterOf } from "../../utilities/time";

/** A browser's blocking rule names a host. It covers every port and subdomain, but for the subdomains that it spares. */
export interface Block {
  host: string;
  spared: string[];
}

/** The caller's name for a page that was opened from a file. No rule can name it. */
export const LOCAL_FILE = "Local file";

export const hostOf = (site: string) => site.replace(/:\d+$/, "");

const isBelow = (host: string, parent: string) => host.endsWith(`.${parent}`);
const isWithin = (host: string, parent: string) => host === parent || isBelow(host, parent);

/** Blocks these sites, and spares those of the other sites that a rule can tell from them. */
export function blocksOf(sites: readonly string[], otherSites: readonly string[]): Block[] {
  const hosts = [...new Set(sites.map(hostOf))].sort();
  const otherHosts = [...new Set(otherSites.map(hostOf))].filter((host) => !hosts.includes(host)).sort();
  return hosts.map((host) => ({ host, spared: otherHosts.filter((other) => isBelow(other, host)) }));
}

export function isBlocked(blocks: readonly Block[], site: string): boolean {
  const host = hostOf(site);
  return blocks.some((block) => isWithin(host, block.host) && !block.spared.some((each) => isWithin(host, each)));
}

/** The sites whose calls this source has recorded since then. Null stands for those that have no name. */
export function sitesSince(days: readonly Day[], source: string, since: number): (string | null)[] {
  const isRecent = (quarter: number) => quarter >= quarterOf(since);
  const lines = days.flatMap((day) => (day.source === source ? day.lines : []));
  return [...new Set(lines.filter(({ cells }) => CELLS.keep(cells, isRecent).length > 0).map(({ site }) => site))];
}
