import type { Endpoint, Options, Provider } from "../../providers/provider";

interface Route {
  endpoint: Endpoint;
  pathPattern: string;
  matcher: RegExp;
}

const compiled = new WeakMap<Provider, Route[]>();

function compile(endpoint: Endpoint): Route {
  const [methods, pathPattern = ""] = endpoint.route.split(" ");
  const path = pathPattern.replaceAll("*", ".*").replaceAll("{id}", "([^/]+)");
  return { endpoint, pathPattern, matcher: new RegExp(`^(?:${methods}) ${path}/?$`) };
}

/** `name` is safe to keep: it holds the route's pattern, never the path itself. */
export function matchEndpoint(provider: Provider, method: string, path: string, options: Options) {
  const routes = compiled.get(provider) ?? provider.endpoints.map(compile);
  compiled.set(provider, routes);
  for (const { endpoint, pathPattern, matcher } of routes) {
    const match = matcher.exec(`${method} ${path}`);
    if (match && (endpoint.when?.(options) ?? true)) {
      return { endpoint, name: `${method} ${pathPattern}`, pathId: match[1] };
    }
  }
  return undefined;
}
