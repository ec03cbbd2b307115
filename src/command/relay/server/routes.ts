import type { Provider } from "../../../core/providers/provider";
import { apiBase, pathBelowBase } from "../../../core/providers/requests";

export interface Route {
  provider: Provider;
  /** With its query, as the client wrote it. */
  path: string;
}

/** Finds a request's provider. A path is never resolved as a URL, so nothing in it can name another host. */
export class Router {
  constructor(private readonly providers: () => readonly Provider[]) {}

  /** For `/PROVIDER/…`, from a client that was given the relay as its base URL. */
  byPrefix(url: string): Route | undefined {
    const [, id, rest = ""] = /^\/([^/?]+)\/*(.*)$/.exec(url) ?? [];
    const provider = this.providers().find((each) => each.id === id);
    if (!provider) return undefined;
    // Some clients keep their base URL's trailing slash, and that URL may end with the API's base path.
    const path = `/${rest}`;
    const base = `${provider.basePath}/`;
    return { provider, path: path.startsWith(`${base}/`) ? base + path.slice(base.length + 1) : path };
  }

  /** For a run's call. Two APIs can share an origin, and a path that is neither's still goes to that origin's upstream. */
  providerAt(origin: string, path: string): Provider | undefined {
    const there = this.providers().filter((provider) => provider.origin === origin);
    if (there.length < 2) return there[0];
    const url = new URL(origin + path);
    return there.find((provider) => !provider.isOff && pathBelowBase(apiBase(provider), url) !== undefined) ?? there[0];
  }
}
