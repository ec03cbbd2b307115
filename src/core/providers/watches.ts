import type { Endpoint, Provider } from "./provider";
import { apiBase, basesOf } from "./requests";

/** All that a browser needs to notice the calls under one URL, and to read their replies. It is plain data. */
export interface Watch extends Pick<Provider, "fields" | "paidFields" | "keyPlaces"> {
  base: string;
  /** Under these are the free calls, such as a job's polls, whose replies may need every field. */
  freeBases: string[];
}

/** A route's path up to its first placeholder. */
const startOf = ({ route }: Endpoint) => route.replace(/^\S+ |\/([{*].*)?$/g, "");

/** Where only the listed endpoints are the API, each is watched apart. */
export function watchesOf(provider: Provider): Watch[] {
  const { fields, paidFields, keyPlaces, onlyEndpoints, endpoints, isOff } = provider;
  const starts = (some: readonly Endpoint[]) => [...new Set(some.map(startOf))];
  // A free route that is all wildcard has no figures of its own.
  const free = starts(endpoints.filter(({ price, job }) => price === "free" || job?.role === "follow")).filter(Boolean);
  return (isOff ? [] : basesOf(provider)).flatMap((root) =>
    (onlyEndpoints ? starts(endpoints) : [""]).map((path) => ({
      base: root + path,
      fields,
      paidFields,
      keyPlaces,
      freeBases: free.filter((start) => start.startsWith(path)).map((start) => root + start),
    })),
  );
}

/** Those besides the built-in providers' own bases, which need no storing. */
export const addedWatchesOf = (providers: readonly Provider[]) =>
  providers.flatMap((provider) =>
    watchesOf(provider).filter(({ base }) => provider.kind || base !== apiBase(provider)),
  );
