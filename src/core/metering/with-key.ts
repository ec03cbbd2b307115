import type { Provider } from "../providers/provider";

/** The URL and the headers of a request that bears a key where its provider first looks for one. */
export function withKey({ keyPlaces }: Provider, address: string, key: string) {
  const { header, query } = keyPlaces[0] ?? {};
  const url = new URL(address);
  if (query) url.searchParams.set(query, key);
  const headers: Record<string, string> = header
    ? { [header]: header === "authorization" ? `Bearer ${key}` : key }
    : {};
  return { url: url.href, headers };
}
