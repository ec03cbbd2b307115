import { memoized } from "../utilities/lists";
import type { Endpoint, KeyPlace, Options, Provider } from "./provider";

export type HeaderList = ReadonlyArray<readonly [name: string, value: string]>;

export const apiBase = ({ origin, basePath }: Pick<Provider, "origin" | "basePath">) => origin + basePath;

type Based = Pick<Provider, "origin" | "basePath" | "addresses">;

export const basesOf = (provider: Based) => [apiBase(provider), ...(provider.addresses ?? [])];

/** By whole path segments. */
export const isUnder = (base: string, url: string) => url.startsWith(base) && "/?#".includes(url.charAt(base.length));

/** The watched provider whose API base, or one of whose own addresses, holds this URL. */
export const providerForUrl = (providers: readonly Provider[], url: string) =>
  providers.find((provider) => !provider.isOff && basesOf(provider).some((base) => isUnder(base, url)));

export const headerValue = (headers: HeaderList, lowerCaseName: string) =>
  headers.find(([name]) => name.toLowerCase() === lowerCaseName)?.[1].trim();

/** The key or sign-in token that a request carries. */
export function credentialOf(places: readonly KeyPlace[], headers: HeaderList, options: Options = {}) {
  const credentials = places.map(({ header, query, body }) => {
    const given = header ? headerValue(headers, header) : [options[query ?? body ?? ""]].flat().at(-1);
    return typeof given === "string" ? given.trim().replace(/^bearer(\s+|$)/i, "") : undefined;
  });
  return credentials.find(Boolean);
}

export const keyHintOf = (key: string) => key.slice(-4);

export const variablePrefixOf = ({ id }: Pick<Provider, "id">) => id.toUpperCase().replaceAll("-", "_");

/** The variable that the provider's own SDKs take a key from. */
export const keyVariableOf = (provider: Pick<Provider, "id">) => `${variablePrefixOf(provider)}_API_KEY`;

/** An event stream must never be held open or buffered. */
export const isEventStream = (contentType: string | null | undefined) => /event-stream/i.test(contentType ?? "");

function compile(endpoint: Endpoint) {
  const [methods = "", pathPattern = ""] = endpoint.route.split(" ");
  const path = pathPattern
    .replace(/\/$/, "")
    .replaceAll(".", "\\.")
    .replaceAll("*", ".*")
    .replace(/\{\w+\}/g, "([^/?]+)");
  return { endpoint, pathPattern, matcher: new RegExp(`^(?:${methods}) ${path}/?$`, "i") };
}

const routesOf = /* @__PURE__ */ memoized(({ endpoints }: Provider) => endpoints.map(compile));

/** The path below an API's base, however it was spelt, so that no spelling that a server takes can escape its price. */
export function pathBelowBase(base: string, url: URL): string | undefined {
  const unescaped = url.pathname.replace(/%(2[d-f]|3\d|[46][1-9a-f]|[57][\da]|5f)/gi, (code) =>
    decodeURIComponent(code),
  );
  const { origin, pathname } =
    unescaped === url.pathname && !unescaped.includes("//")
      ? url
      : new URL(url.origin + unescaped.replace(/\/+/g, "/"));
  const spelt = origin + pathname;
  return isUnder(base.toLowerCase(), spelt.toLowerCase()) ? spelt.slice(base.length) : undefined;
}

/** `name` is safe to keep: it holds the route's pattern, never the path itself. */
export function matchEndpoint(provider: Provider, method: string, path: string, options: Options) {
  for (const { endpoint, pathPattern, matcher } of routesOf(provider)) {
    const match = matcher.exec(`${method} ${path}`);
    if (match && (endpoint.when?.(options) ?? true)) {
      return { endpoint, name: `${method} ${pathPattern}`, pathId: match[1] };
    }
  }
  return undefined;
}
