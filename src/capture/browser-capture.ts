import type { Runtime, WebRequest } from "webextension-polyfill";
import type { Ledger } from "../core/ledger/ledger";
import type { Call } from "../core/records/call";

/** What every `webRequest` event says of its request. */
export type RequestEvent = Pick<
  WebRequest.OnSendHeadersDetailsType,
  "requestId" | "url" | "method" | "tabId" | "timeStamp" | "originUrl" | "incognito" | "cookieStoreId"
> & { initiator?: string; documentId?: string };

export type HeadersEvent = RequestEvent &
  Pick<WebRequest.OnHeadersReceivedDetailsType, "statusCode" | "responseHeaders">;

export interface Caller {
  /** The page or worker that made the request. Undefined for an address typed by hand. */
  url: URL | undefined;
  /** In a private window, or possibly so. */
  isPrivate: boolean;
  cookieStore: string;
}

/** What differs between the browsers: who made a request, and how its body is read. */
export interface BrowserCapture {
  headersOption: "extraHeaders" | "blocking";
  callerOf(event: RequestEvent): Caller | Promise<Caller>;
  /** As a request begins, before anything is known of it. */
  onRequest?(event: RequestEvent): void;
  /** While the browser holds the reply back. */
  onHeaders?(event: HeadersEvent): void;
  /** Before a call is booked with its headers, and may give it a body that came first. */
  expectBody?(ledger: Ledger, call: Call, event: HeadersEvent): Call;
  /** Gives false for a message that no page may send. */
  takePageMessage?(message: unknown, sender: Runtime.MessageSender & { origin?: string }): boolean;
  /** After the browser or the extension has started, and after a change of settings. */
  applySettings?(): Promise<void>;
}

export const headerListOf = (headers: WebRequest.HttpHeaders = []) =>
  headers.map(({ name, value }) => [name, value ?? ""] as const);
