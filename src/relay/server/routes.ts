import type { Provider } from "../../providers/provider";
import { apiBase, pathBelowBase } from "../../providers/requests";
import { proxyFor } from "../base/proxies";

export interface Route {
  provider: Provider;
  origin: string;
  /** With its query, as the client wrote it. */
  path: string;
}

/** Finds a request's provider and upstream. A path is never resolved as a URL, so nothing in it can name another host. */
export class Router {
  constructor(
    private readonly providers: () => readonly Provider[],
    private readonly upstreams: () => Record<string, string>,
  ) {}

  /** For `/PROVIDER/…`, from a client that was given the relay as its base URL. */
  byPrefix(url: string): Route | undefined {
    const [, id, rest = ""] = /^\/([^/?]+)\/*(.*)$/.exec(url) ?? [];
    const provider = this.providers().find((each) => each.id === id && !each.isOff);
    if (!provider) return undefined;
    // Some clients keep their base URL's trailing slash, and that URL may end with the API's base path.
    const path = `/${rest}`;
    const base = `${provider.basePath}/`;
    return this.#routeTo(provider, path.startsWith(`${base}/`) ? base + path.slice(base.length + 1) : path);
  }

  /** For a run's call. Two APIs can share an origin, and a path that is neither's still goes to that origin's upstream. */
  byOrigin(origin: string, path: string): Route | undefined {
    const there = this.providers().filter((provider) => provider.origin === origin);
    const hasPath = (provider: Provider) => pathBelowBase(apiBase(provider), new URL(origin + path)) !== undefined;
    const provider = (there.length > 1 && there.find((each) => !each.isOff && hasPath(each))) || there[0];
    return provider && this.#routeTo(provider, path);
  }

  #routeTo(provider: Provider, path: string): Route {
    return { provider, origin: this.upstreams()[provider.id] ?? provider.origin, path };
  }
}

/** The one that the relay's own environment names. It throws if that cannot be used. */
export const relaysProxyFor = (origin: string) => proxyFor(new URL(origin), process.env);
