import type { WebRequest } from "webextension-polyfill";

/** What every `webRequest` event says of its request. */
export type RequestEvent = Pick<
  WebRequest.OnSendHeadersDetailsType,
  "requestId" | "url" | "method" | "tabId" | "frameId" | "timeStamp" | "originUrl" | "incognito" | "cookieStoreId"
> & { initiator?: string; documentId?: string };

export type HeadersEvent = RequestEvent &
  Pick<WebRequest.OnHeadersReceivedDetailsType, "statusCode" | "responseHeaders">;

export const headerListOf = (headers: WebRequest.HttpHeaders = []) =>
  headers.map(({ name, value }) => [name, value ?? ""] as const);

export interface Caller {
  /** The page or worker that made the request. Undefined for an address typed by hand. */
  url: URL | undefined;
  /** A page that was opened from a file, which has no such address. */
  isLocalFile?: boolean;
  /** In a private window, or possibly so. */
  isPrivate: boolean;
  cookieStore: string;
}

/** All that differs between the browsers. */
export interface BrowserKind {
  headerOptions: WebRequest.OnHeadersReceivedOptions[];
  /** Where the added bases can be read at once, as the background starts. */
  basesAtStart?: { read(): string[]; write(bases: string[]): void };
  /** As a message from the same frame would name it. */
  originOf(event: RequestEvent): string | undefined;
  callerOf(event: RequestEvent): Caller | Promise<Caller>;
  /** Names the calling document, within its tab, to `scripting`. */
  frameOf(event: RequestEvent): { documentIds: string[] } | { frameIds: number[] } | undefined;
}
