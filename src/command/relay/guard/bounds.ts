import type { FittingLimit } from "../../../core/figures/caps";
import { readOptions } from "../../../core/metering/start-call";
import type { Provider } from "../../../core/providers/provider";
import { apiBase, matchEndpoint, pathBelowBase } from "../../../core/providers/requests";

/** The request is read only when this is asked, since only a refusal needs it. */
export function fittingLimitOf(provider: Provider, method: string, address: string, body: Uint8Array): FittingLimit {
  return (room) => {
    const url = new URL(address);
    const path = pathBelowBase(apiBase(provider), url);
    const options = readOptions(url.searchParams, new TextDecoder().decode(body));
    if (path === undefined || !options) return undefined;
    const bound = matchEndpoint(provider, method, path, options)?.endpoint.bound;
    if (!bound?.option) return undefined;

    const { option } = bound;
    let fits = 0;
    let tooMuch = 2 ** 30;
    while (tooMuch - fits > 1) {
      const value = Math.floor((fits + tooMuch) / 2);
      if (bound.creditsFor({ ...options, [option]: value }) <= room) fits = value;
      else tooMuch = value;
    }
    return fits > 0 ? { option, value: fits } : undefined;
  };
}
