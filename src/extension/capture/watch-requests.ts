import { concatBytes } from "@noble/hashes/utils.js";
import browser, { type Runtime, type WebRequest } from "webextension-polyfill";
import type { Provider } from "../../core/providers/provider";
import { addedWatchesOf, watchesOf } from "../../core/providers/watches";
import { CallRecorder, type KeyKeeper } from "./call-recorder";
import type { Host, Spending } from "./host";
import { readPageMessage } from "./read-page-message";
import type { BrowserKind, RequestEvent } from "./request-events";
import { type Attach, RequestFilter } from "./request-filter";
import { TapScripts } from "./tap-scripts";

/** Errors, in either browser's words, that come before the provider could have had the request. */
const NEVER_SENT = new RegExp(
  [
    "NAME_NOT_RESOLVED|NAME_RESOLUTION|UNKNOWN_HOST|INTERNET_DISCONNECTED|OFFLINE|ADDRESS_UNREACHABLE",
    "CONNECTION_REFUSED|CONNECTION_TIMED_OUT|PROXY|TUNNEL|CERT|certificate|SSL_PROTOCOL|INSUFFICIENT_RESOURCES",
    "BLOCKED|DOM_BAD_URI|NS_ERROR_ABORT|NET_ON_RESOLV|NET_ON_CONNECTING|NET_ON_TLS",
  ].join("|"),
);

/** The page gave up, or went away. */
const CANCELLED = /ERR_ABORTED|BINDING_ABORTED|BINDING_CANCELLED/;

function endingOf(error: string) {
  if (NEVER_SENT.test(error)) return "never-sent";
  return CANCELLED.test(error) ? "cancelled" : "lost";
}

function bodyOf({ requestBody }: WebRequest.OnBeforeRequestDetailsType): Uint8Array | undefined {
  const parts = requestBody?.raw;
  if (!parts?.every(({ bytes }) => bytes)) return undefined;
  return concatBytes(...parts.map(({ bytes }) => new Uint8Array(bytes as ArrayBuffer)));
}

interface Events {
  onBeforeRequest: WebRequest.OnBeforeRequestDetailsType;
  onSendHeaders: WebRequest.OnSendHeadersDetailsType;
  onHeadersReceived: WebRequest.OnHeadersReceivedDetailsType;
  onResponseStarted: WebRequest.OnResponseStartedDetailsType;
  onErrorOccurred: WebRequest.OnErrorOccurredDetailsType;
}

export type Capture = ReturnType<typeof watchRequests>;

/**
 * `webRequest` alone says that a call happened, and its filter keeps the background asleep for every other request.
 * It shows no body, so a script in the calling page reads that.
 */
export function watchRequests(
  host: Host,
  builtIn: readonly Provider[],
  kind: BrowserKind,
  keepKey: KeyKeeper,
  spending: Spending,
) {
  const { webRequest, runtime } = browser;
  const recorder = new CallRecorder(host, kind, keepKey, spending);
  const scripts = new TapScripts(host, kind);
  const ownOrigin = runtime.getURL("").slice(0, -1);

  /** Preflights and our own readings are no calls. Only Firefox says `incognito`, and its store forbids keeping those. */
  const isCall = ({ method, incognito, initiator, originUrl }: RequestEvent) =>
    method !== "OPTIONS" && !incognito && !(initiator ?? originUrl)?.startsWith(ownOrigin);

  const on =
    <Name extends keyof Events>(
      name: Name,
      options: string[] | undefined,
      take: (event: Events[Name]) => unknown,
    ): Attach =>
    (filter, pass) => {
      const source = webRequest[name] as { addListener(...args: unknown[]): void; removeListener(each: unknown): void };
      const listener = (event: Events[Name]) => void (isCall(event) && pass(name, event, () => take(event)));
      source.addListener(listener, filter, ...(options ? [options] : []));
      return () => source.removeListener(listener);
    };

  const filter = new RequestFilter(builtIn.flatMap(watchesOf), kind, [
    on("onBeforeRequest", ["requestBody"], (event) => {
      void scripts.onRequest(event);
      recorder.begun(event, bodyOf(event));
    }),
    on("onSendHeaders", ["requestHeaders"], (event) => recorder.sent(event, event.requestHeaders)),
    on("onHeadersReceived", kind.headerOptions, (event) => recorder.answered(event)),
    on("onResponseStarted", undefined, (event) => event.fromCache && recorder.servedFromCache(event)),
    on("onErrorOccurred", undefined, (event) => recorder.failed(event, endingOf(event.error))),
  ]);

  return {
    /** After the browser or the extension has started, and after a change of settings or providers. */
    async applySettings(): Promise<void> {
      const { providers } = await host.read((engine) => engine.watching());
      const hasChanged = await filter.set(addedWatchesOf(providers));
      await scripts.register();
      if (hasChanged) await scripts.tellOpenPages();
    },
    /** Gives false for a message that no page may send. */
    takePageMessage(message: unknown, { origin, tab }: Runtime.MessageSender & { origin?: string }): boolean {
      const bodies = readPageMessage(message);
      if (!bodies || tab?.id === undefined) return false;
      recorder.read(bodies, { origin, tabId: tab.id });
      return true;
    },
  };
}
