import { readOptions } from "../../metering/start-call";
import type { Provider } from "../../providers/provider";
import { apiBase, matchEndpoint, pathBelowBase } from "../../providers/requests";

/** How a request limits its own cost. */
export interface Limit {
  /** The option that sets it, with the greatest value whose bound fits in that room. Undefined if none does. */
  fitting(room: number): { option: string; value: number } | undefined;
}

/** Undefined for a request whose cost has no limit that is known. */
export function limitOf(provider: Provider, method: string, url: URL, body: Uint8Array): Limit | undefined {
  const path = pathBelowBase(apiBase(provider), url);
  const options = readOptions(url.searchParams, new TextDecoder().decode(body));
  const bound = path !== undefined && options && matchEndpoint(provider, method, path, options)?.endpoint.bound;
  if (!bound) return undefined;
  const { option } = bound;

  function fitting(room: number) {
    if (!bound || !option) return undefined;
    let fits = 0;
    let tooMuch = 2 ** 30;
    while (tooMuch - fits > 1) {
      const value = Math.floor((fits + tooMuch) / 2);
      if (bound.creditsFor({ ...options, [option]: value }) <= room) fits = value;
      else tooMuch = value;
    }
    return fits > 0 ? { option, value: fits } : undefined;
  }
  return { fitting };
}
