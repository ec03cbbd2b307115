import type { Origin } from "../../../../core/engine/derive/totals";
import type { Query } from "../../../../core/formats/report";

// The filters that a row of the Overview sets. The call log takes the same ones.

export const CALLER_FILTERS = { site: undefined, noSite: undefined, key: undefined };
export const NO_NARROWING = { ...CALLER_FILTERS, endpoint: undefined };

export const narrowingOf = ({ site, noSite, key, endpoint }: Query) => ({ site, noSite, key, endpoint });

export const isNarrowed = (query: Query) => Object.values(narrowingOf(query)).some(Boolean);

/** Spend elsewhere has no origin, so any of these filters leaves it out. */
export const isAmong = (origin: Origin | undefined, { site, noSite, key, endpoint }: Query) =>
  (!site || origin?.site === site) &&
  (!noSite || origin?.site === null) &&
  (!key || origin?.keyId === key) &&
  (!endpoint || origin?.endpoint === endpoint);
