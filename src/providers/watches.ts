import type { Provider } from "./provider";
import { apiBase, basesOf } from "./requests";

/** All that a browser needs to notice the calls under one URL, and to read their replies. It is plain data. */
export interface Watch extends Pick<Provider, "fields" | "keyPlaces"> {
  base: string;
}

/** Where only the listed endpoints are the API, each is watched apart, up to its first placeholder. */
export function watchesOf(provider: Provider): Watch[] {
  const { fields, keyPlaces, onlyEndpoints, endpoints, isOff } = provider;
  const paths = onlyEndpoints ? endpoints.map(({ route }) => route.replace(/^\S+ |\/([{*].*)?$/g, "")) : [""];
  const bases = isOff ? [] : basesOf(provider).flatMap((base) => paths.map((path) => base + path));
  return [...new Set(bases)].map((base) => ({ base, fields, keyPlaces }));
}

/** Those besides the built-in providers' own bases, which need no storing. */
export const addedWatchesOf = (providers: readonly Provider[]) =>
  providers.flatMap((provider) =>
    watchesOf(provider).filter(({ base }) => provider.kind || base !== apiBase(provider)),
  );
