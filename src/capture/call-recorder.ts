import { withBody, withHead, withNoReply } from "../core/call/finish-call";
import { credentialOf, type HeaderList } from "../core/call/headers";
import { isInFlight } from "../core/call/outcome";
import { startCall } from "../core/call/start-call";
import type { Ledger } from "../core/ledger/ledger";
import type { Call } from "../core/records/call";
import { isWatched } from "../core/settings";
import type { Fields } from "../providers/provider";
import { providerById, providerForUrl } from "../providers/registry";
import { BoundedMap } from "./bounded-map";
import { type Caller, type HeadersEvent, headerListOf, type RequestEvent } from "./browser-capture";
import { type Desk, RequestSteps, type Step } from "./request-steps";

/** While storage refuses writes, calls wait in memory, up to this many. */
const MAX_UNWRITTEN_CALLS = 50_000;
const MAX_OPEN_REQUESTS = 10_000;
const NOT_MODIFIED = 304;

type FindCaller = () => Caller | Promise<Caller>;

const isKnown = (call: Call | undefined) => call !== undefined;
const isAnswered = (call: Call | undefined) => call?.status !== undefined;

/** Turns the events of a request into one call. */
export class CallRecorder {
  /** Called with the whole key, for an account that was asked to keep its next one. */
  onKeyWanted = (_ledger: Ledger, _call: Call, _key: string) => {};
  readonly #steps: RequestSteps;
  readonly #unsentBodies = new BoundedMap<string, Uint8Array | undefined>(MAX_OPEN_REQUESTS);
  readonly #skipped = new BoundedMap<string, true>(MAX_OPEN_REQUESTS);

  constructor(desk: Desk) {
    this.#steps = new RequestSteps(desk);
  }

  begun({ requestId }: RequestEvent, body: Uint8Array | undefined): void {
    this.#unsentBodies.set(requestId, body);
    this.#steps.retry(requestId);
  }

  sent(event: RequestEvent, caller: Caller | Promise<Caller>, headers: HeaderList): void {
    const hasBegun = (call: Call | undefined) => isKnown(call) || this.#unsentBodies.has(event.requestId);
    this.#step(event, "sent", hasBegun, async (ledger, known) => {
      // After a redirect the same request is sent again.
      const call = known ? undefined : this.#start(ledger, event, await caller, headers);
      this.#unsentBodies.delete(event.requestId);
      if (!call) return;
      const booked = await ledger.record(call);
      const key = credentialOf(providerById(call.provider), headers);
      const isWanted = booked.keyId === call.keyId && ledger.accounts.ofKey(call.keyId)?.keepNextKey;
      if (key && isWanted) this.onKeyWanted(ledger, booked, key);
    });
  }

  answered(event: HeadersEvent, findCaller: FindCaller, prepare?: (ledger: Ledger, call: Call) => Call): void {
    this.#step(event, "answered", isKnown, async (ledger, known) => {
      const before = known ?? this.#leftByLastRun(ledger, event);
      // A request's first events can be lost as the background is stopped. The call still counts.
      const call = before ?? this.#start(ledger, event, await findCaller(), []);
      if (!call || call.status === NOT_MODIFIED) return;
      const head = { status: event.statusCode, headers: headerListOf(event.responseHeaders), at: timeOf(event) };
      const answered = withHead(call, head);
      await ledger.record(prepare?.(ledger, answered) ?? answered, before);
    });
  }

  read(event: RequestEvent, fields: Fields): void {
    this.#step(event, "ended", isAnswered, (ledger, call) => call && ledger.record(withBody(call, fields), call));
  }

  /** A copy that the provider was asked about, and confirmed, is still a call. */
  servedFromCache(event: RequestEvent): void {
    this.#step(
      event,
      "ended",
      isAnswered,
      (ledger, call) => call && call.status !== NOT_MODIFIED && ledger.retract(call),
    );
  }

  failed(event: RequestEvent, wasSent: boolean): void {
    this.#step(event, "ended", isKnown, async (ledger, call) => {
      this.#unsentBodies.delete(event.requestId);
      if (!call || !isInFlight(call)) return;
      await (wasSent ? ledger.record(withNoReply(call, timeOf(event)), call) : ledger.retract(call));
    });
  }

  #step({ requestId }: RequestEvent, stage: Step["stage"], isReady: Step["isReady"], book: Step["book"]): void {
    const isSkipped = () => this.#skipped.has(requestId);
    this.#steps.add(requestId, {
      stage,
      isReady: (call) => isSkipped() || isReady(call),
      book: (ledger, call) => isSkipped() || book(ledger, call),
    });
  }

  /** A request can outlast an update of the extension. */
  #leftByLastRun(ledger: Ledger, { requestId }: RequestEvent): Call | undefined {
    return [...ledger.calls.values()].find(({ id, status }) => status === undefined && id.endsWith(`:${requestId}`));
  }

  #start(ledger: Ledger, event: RequestEvent, caller: Caller, headers: HeaderList): Call | undefined {
    const { settings, salt } = ledger.profile;
    const { host, hostname } = caller.url ?? new URL(event.url);
    if (!isWatched(settings, host) || ledger.store.unwrittenCount("calls") > MAX_UNWRITTEN_CALLS) {
      this.#skipped.set(event.requestId, true);
      return undefined;
    }
    return startCall(
      {
        id: this.#steps.callIdOf(event.requestId),
        headers,
        body: this.#unsentBodies.get(event.requestId),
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
