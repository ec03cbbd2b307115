import type { Books } from "../background/books";
import { withBody, withHead, withNoReply } from "../core/call/finish-call";
import { credentialOf, type HeaderList } from "../core/call/headers";
import { startCall } from "../core/call/start-call";
import type { Ledger } from "../core/ledger/ledger";
import type { Call } from "../core/records/call";
import { isWatched } from "../core/settings";
import type { Fields } from "../providers/provider";
import { providerById, providerForUrl } from "../providers/registry";
import { BoundedMap } from "./bounded-map";
import { type Caller, type HeadersEvent, headerListOf, type RequestEvent } from "./browser-capture";

/** While storage refuses writes, calls wait in memory, up to this many. */
const MAX_UNWRITTEN_CALLS = 50_000;
const MAX_SKIPPED = 2_000;
const NOT_MODIFIED = 304;

export interface SentRequest {
  headers: HeaderList;
  body?: Uint8Array;
}

/** Books each step of a request. The steps run in the order of their events, and a call's id ties them together. */
export class CallRecorder {
  /** Called with the whole key, for an account that was asked to keep its next one. */
  onKeyWanted = (_ledger: Ledger, _call: Call, _key: string) => {};
  readonly #skipped = new BoundedMap<string, true>(MAX_SKIPPED);

  constructor(private readonly books: Books) {}

  sent(event: RequestEvent, caller: Caller | Promise<Caller>, request: SentRequest): void {
    this.#step(event, async (ledger, known) => {
      // After a redirect the same request is sent again.
      if (known) return;
      const call = this.#start(ledger, event, await caller, request);
      if (!call) return;
      const booked = await ledger.record(call);
      const key = credentialOf(providerById(call.provider), request.headers);
      const isWanted = booked.keyId === call.keyId && ledger.accounts.ofKey(call.keyId)?.keepNextKey;
      if (key && isWanted) this.onKeyWanted(ledger, booked, key);
    });
  }

  answered(
    event: HeadersEvent,
    callerOf: () => Caller | Promise<Caller>,
    prepare?: (ledger: Ledger, call: Call) => Call,
  ) {
    this.#step(event, async (ledger, known) => {
      const before = known ?? this.#leftByLastRun(ledger, event);
      // The browser can lose a request's first events as it suspends the background. The call still counts.
      const call = before ?? this.#start(ledger, event, await callerOf(), { headers: [] });
      if (!call || call.status === NOT_MODIFIED) return;
      const head = { status: event.statusCode, headers: headerListOf(event.responseHeaders), at: timeOf(event) };
      const answered = withHead(call, head);
      await ledger.record(prepare?.(ledger, answered) ?? answered, before);
    });
  }

  read(event: RequestEvent, fields: Fields): void {
    this.#step(event, (ledger, call) => call && ledger.record(withBody(call, fields), call));
  }

  abandoned(event: RequestEvent): void {
    this.#step(event, (ledger, call) => {
      if (call && call.endedAt === undefined) return ledger.record(withNoReply(call, timeOf(event)), call);
    });
  }

  neverSent(event: RequestEvent): void {
    this.#step(event, (ledger, call) => call && call.status === undefined && ledger.retract(call));
  }

  /** A copy that the provider was asked about, and confirmed, is still a call. */
  servedFromCache(event: RequestEvent): void {
    this.#step(event, (ledger, call) => call && call.status !== NOT_MODIFIED && ledger.retract(call));
  }

  #step({ requestId }: RequestEvent, task: (ledger: Ledger, call: Call | undefined) => unknown): void {
    this.books.changeLater(async (ledger) => {
      if (!this.#skipped.has(requestId)) await task(ledger, await ledger.calls.get(this.#idOf(requestId)));
    });
  }

  #idOf = (requestId: string) => `${this.books.runId}:${requestId}`;

  /** A request can outlast an update of the extension. */
  #leftByLastRun(ledger: Ledger, { requestId }: RequestEvent): Call | undefined {
    return [...ledger.calls.values()].find(({ id, status }) => status === undefined && id.endsWith(`:${requestId}`));
  }

  #start(ledger: Ledger, event: RequestEvent, caller: Caller, request: SentRequest): Call | undefined {
    const { settings, salt } = ledger.profile;
    const { host, hostname } = caller.url ?? new URL(event.url);
    if (!isWatched(settings, host) || ledger.store.unwrittenCount("calls") > MAX_UNWRITTEN_CALLS) {
      this.#skipped.set(event.requestId, true);
      return undefined;
    }
    return startCall(
      {
        ...request,
        id: this.#idOf(event.requestId),
        method: event.method,
        url: withoutFragment(event.url),
        at: timeOf(event),
        site: caller.isPrivate ? null : host,
        ownSiteStore: providerForUrl(event.url)?.ownHosts.includes(hostname) ? caller.cookieStore : undefined,
      },
      salt,
    );
  }
}

const timeOf = ({ timeStamp }: RequestEvent) => Math.floor(timeStamp);

export const withoutFragment = (url: string) => url.replace(/#.*/s, "");
