import type { Responder } from "./servers/exchange";
import { type Listening, listenAs } from "./servers/listen";
import { type SandboxProxy, startProxy } from "./servers/proxy";
import { type Routes, serveSite } from "./servers/site";
import { API_IDS, APIS, type ApiId, type ApiRequest, OWN_SITES, PROVIDERS, type ProviderId } from "./simulators/apis";
import { SimulatedApi } from "./simulators/simulated-api";

export interface Sandbox extends Record<ApiId, SimulatedApi> {
  /** For browsers. It serves the APIs, the providers' own sites and any host under `.test`. */
  proxy: SandboxProxy;
  /** Each API as plain HTTP on loopback, for scripts and the relay's `--upstream`. */
  originOf(api: ApiId): string;
  /** Those of the built-in providers. */
  origins: Record<ProviderId, string>;
  /** Sends a request from Node, where no browser sees it. */
  fetch(request: ApiRequest): Promise<Response>;
  /** Serves these pages at `https://host`, and gives that origin. Without them a site has one empty page. */
  site(host: string, routes?: Routes | Responder): string;
  /** The same at `http://127.0.0.1:PORT`. */
  localSite(routes?: Routes | Responder): Promise<string>;
  /** Forgets accounts, requests, scripted replies and pages. */
  reset(): void;
  close(): Promise<void>;
}

const byId = <Id extends ApiId, Value>(ids: readonly Id[], make: (id: Id) => Value) =>
  Object.fromEntries(ids.map((id) => [id, make(id)])) as Record<Id, Value>;

/** `now` is the clock of the simulators' rate windows, free repeats and lag. */
export async function startSandbox({ now = Date.now } = {}): Promise<Sandbox> {
  const apis = byId(API_IDS, (provider) => new SimulatedApi(provider, now));
  const sites = new Map<string, Responder>();
  const providerAt = (origin: string) => API_IDS.find((provider) => APIS[provider].origin === origin);

  const proxy = await startProxy((host) => {
    const provider = providerAt(`https://${host}`);
    if (provider) return apis[provider].respond;
    return sites.get(host) ?? (host.endsWith(".test") || OWN_SITES.includes(host) ? serveSite() : undefined);
  });

  const servers: Listening[] = [proxy];
  async function serveLocally(origin: string, respond: Responder): Promise<string> {
    const server = await listenAs(origin, respond);
    servers.push(server);
    return server.origin;
  }
  const origins = byId(API_IDS, () => "");
  for (const provider of API_IDS) origins[provider] = await serveLocally(APIS[provider].origin, apis[provider].respond);

  return {
    ...apis,
    proxy,
    originOf: (api) => origins[api],
    origins: byId(PROVIDERS, (provider) => origins[provider]),
    async fetch(request) {
      const { origin, pathname, search } = new URL(request.url);
      const provider = providerAt(origin);
      if (!provider) throw new Error(`The sandbox simulates no API at ${origin}.`);
      return fetch(origins[provider] + pathname + search, request);
    },
    site(host, routes) {
      sites.set(host, serveSite(routes));
      return `https://${host}`;
    },
    localSite: (routes) => serveLocally("http://127.0.0.1", serveSite(routes)),
    reset() {
      for (const api of Object.values(apis)) api.reset();
      sites.clear();
    },
    async close() {
      await Promise.all(servers.map((server) => server.close()));
    },
  };
}
