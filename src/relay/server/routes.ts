import type { Provider } from "../../providers/provider";
import { proxyFor } from "../base/proxies";

export interface Route {
  provider: Provider;
  origin: string;
  proxy: string | undefined;
  /** With its query, as the client wrote it. */
  path: string;
}

/** The path only picks a provider. It is never resolved as a URL, so nothing in it can name another host. */
export function createRouter(providers: readonly Provider[], upstreams: Record<string, string>) {
  const targets = providers
    .filter(({ isOff }) => !isOff)
    .map((provider) => {
      const origin = upstreams[provider.id] ?? provider.origin;
      return { provider, origin, proxy: proxyFor(new URL(origin), process.env) };
    });
  return (url: string): Route | undefined => {
    const [, id, rest = ""] = /^\/([^/?]+)\/*(.*)$/.exec(url) ?? [];
    const target = targets.find(({ provider }) => provider.id === id);
    if (!target) return undefined;
    // Some clients keep their base URL's trailing slash, and that URL may end with the API's base path.
    const path = `/${rest}`;
    const base = `${target.provider.basePath}/`;
    return { ...target, path: path.startsWith(`${base}/`) ? base + path.slice(base.length + 1) : path };
  };
}
