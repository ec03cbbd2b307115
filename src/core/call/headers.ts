import type { Provider } from "../../providers/provider";

export type HeaderList = ReadonlyArray<readonly [name: string, value: string]>;

export const headerValue = (headers: HeaderList, lowerCaseName: string) =>
  headers.find(([name]) => name.toLowerCase() === lowerCaseName)?.[1].trim();

/** The key or sign-in token that a request carries. */
export function credentialOf(provider: Provider, headers: HeaderList): string | undefined {
  return provider.keyHeaders.map((name) => headerValue(headers, name)?.replace(/^bearer(\s+|$)/i, "")).find(Boolean);
}

/** An event stream holds no cost that can be read, and must never be held open or buffered. */
export const isEventStream = (contentType: string | null | undefined) => /event-stream/i.test(contentType ?? "");
