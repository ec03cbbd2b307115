import { concatBytes } from "@noble/hashes/utils.js";
import browser, { type WebRequest } from "webextension-polyfill";
import { apiBase, PROVIDERS } from "../providers/registry";
import { type BrowserCapture, headerListOf, type RequestEvent } from "./browser-capture";
import type { CallRecorder } from "./call-recorder";

/** Errors, in either browser's words, that come before the provider could have had the request. */
const NEVER_SENT = new RegExp(
  [
    "NAME_NOT_RESOLVED|NAME_RESOLUTION|UNKNOWN_HOST|INTERNET_DISCONNECTED|OFFLINE|ADDRESS_UNREACHABLE",
    "CONNECTION_REFUSED|CONNECTION_TIMED_OUT|PROXY|TUNNEL|CERT|certificate|SSL_PROTOCOL|INSUFFICIENT_RESOURCES",
    "BLOCKED|DOM_BAD_URI|NS_ERROR_ABORT|NET_ON_RESOLV|NET_ON_CONNECTING|NET_ON_TLS",
  ].join("|"),
);

function bodyOf({ requestBody }: WebRequest.OnBeforeRequestDetailsType): Uint8Array | undefined {
  const parts = requestBody?.raw;
  if (!parts?.every(({ bytes }) => bytes)) return undefined;
  return concatBytes(...parts.map(({ bytes }) => new Uint8Array(bytes as ArrayBuffer)));
}

/** `webRequest` alone says that a call happened. The filter keeps the background asleep for every other request. */
export function watchRequests(recorder: CallRecorder, capture: BrowserCapture): void {
  const { webRequest, runtime } = browser;
  const filter = { urls: PROVIDERS.map((provider) => `${apiBase(provider)}/*`) };
  const ownOrigin = runtime.getURL("").slice(0, -1);

  /** Preflights and our own balance readings are no calls. */
  const forCalls =
    <Event extends RequestEvent>(listener: (event: Event) => void) =>
    (event: Event): undefined => {
      if (event.method !== "OPTIONS" && !(event.initiator ?? event.originUrl)?.startsWith(ownOrigin)) listener(event);
    };

  webRequest.onBeforeRequest.addListener(
    forCalls((event) => {
      capture.onRequest?.(event);
      recorder.begun(event, bodyOf(event));
    }),
    filter,
    ["requestBody"],
  );

  webRequest.onSendHeaders.addListener(
    forCalls((event) => recorder.sent(event, capture.callerOf(event), headerListOf(event.requestHeaders))),
    filter,
    ["requestHeaders"],
  );

  webRequest.onHeadersReceived.addListener(
    forCalls((event) => {
      capture.onHeaders?.(event);
      recorder.answered(
        event,
        () => capture.callerOf(event),
        (ledger, call) => capture.expectBody?.(ledger, call, event) ?? call,
      );
    }),
    filter,
    ["responseHeaders", capture.headersOption],
  );

  webRequest.onResponseStarted.addListener(
    forCalls((event) => {
      if (event.fromCache) recorder.servedFromCache(event);
    }),
    filter,
  );

  webRequest.onErrorOccurred.addListener(
    forCalls((event) => recorder.failed(event, !NEVER_SENT.test(event.error))),
    filter,
  );
}
