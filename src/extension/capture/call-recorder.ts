import type { WebRequest } from "webextension-polyfill";
import type { Event } from "../../core/engine/changes/events";
import type { Engine } from "../../core/engine/engine";
import { LOCAL_FILE } from "../../core/engine/report/sites";
import { isGuardsWord, REFUSED_HEADER } from "../../core/formats/relay";
import { withBody, withHead } from "../../core/metering/finish-call";
import { readOptions, startCall } from "../../core/metering/start-call";
import type { Provider } from "../../core/providers/provider";
import { credentialOf, type HeaderList, headerValue, providerForUrl } from "../../core/providers/requests";
import type { Call } from "../../core/records/call";
import { isInFlight, isSuccess, withNoReply } from "../../core/records/outcome";
import { isWatched } from "../../core/records/settings";
import { BodyMatcher, type Sender, withoutFragment } from "./body-matcher";
import { BoundedMap } from "./bounded-map";
import type { Host, Spending } from "./host";
import type { TappedBody } from "./page/protocol";
import { type BrowserKind, type Caller, type HeadersEvent, headerListOf, type RequestEvent } from "./request-events";
import { RequestSteps, type Step } from "./request-steps";

/** While storage refuses writes, calls wait in memory, up to this many. */
const MAX_UNWRITTEN_CALLS = 50_000;
const MAX_OPEN_REQUESTS = 10_000;
const NOT_MODIFIED = 304;

/** Takes the whole key, for an account that was asked to keep its next one. */
export type KeyKeeper = (engine: Engine, provider: Provider, key: string) => Promise<unknown>;

const isKnown = (call: Call | undefined) => call !== undefined;
const isAnswered = (call: Call | undefined) => call?.status !== undefined;
const timeOf = ({ timeStamp }: RequestEvent) => Math.floor(timeStamp);

/** Turns the events of a request into one call. */
export class CallRecorder {
  readonly #steps: RequestSteps;
  readonly #matcher = new BodyMatcher();
  readonly #unsentBodies = new BoundedMap<string, Uint8Array | undefined>(MAX_OPEN_REQUESTS);
  readonly #skipped = new BoundedMap<string, true>(MAX_OPEN_REQUESTS);

  constructor(
    private readonly host: Host,
    private readonly kind: BrowserKind,
    private readonly keepKey: KeyKeeper,
    private readonly spending: Spending,
  ) {
    this.#steps = new RequestSteps(host);
  }

  begun({ requestId }: RequestEvent, body: Uint8Array | undefined): void {
    this.#unsentBodies.set(requestId, body);
    this.#steps.retry(requestId);
  }

  sent(event: RequestEvent, requestHeaders: WebRequest.HttpHeaders | undefined): void {
    const caller = this.kind.callerOf(event);
    const headers = headerListOf(requestHeaders);
    this.spending.seen(event.requestId, (providers) => this.#preview(providers, event, headers));
    const hasBegun = (call: Call | undefined) => isKnown(call) || this.#unsentBodies.has(event.requestId);
    this.#step(event, "sent", hasBegun, async (engine, known, provider) => {
      const watching = await engine.watching();
      // After a redirect the same request is sent again.
      const call = known ? undefined : this.#start(watching, event, await caller, headers, provider);
      const body = this.#unsentBodies.get(event.requestId);
      this.#unsentBodies.delete(event.requestId);
      if (!call) return this.spending.forget(event.requestId);
      await this.#record(engine, call, event.requestId);
      if (!watching.wantsKey(call.keyId)) return;
      const options = readOptions(new URL(event.url).searchParams, body && new TextDecoder().decode(body));
      const key = credentialOf(provider.keyPlaces, headers, options);
      if (key) await this.keepKey(engine, provider, key);
    });
  }

  answered(event: HeadersEvent): void {
    this.#step(event, "answered", isKnown, async (engine, known, provider) => {
      const watching = await engine.watching();
      const call =
        known ??
        // A request can outlast an update of the extension.
        watching.recentCalls().find(({ id, status }) => status === undefined && id.endsWith(`:${event.requestId}`)) ??
        // Its first events can be lost as the background is stopped. The call still counts.
        this.#start(watching, event, await this.kind.callerOf(event), [], provider);
      if (!call || call.status === NOT_MODIFIED) return;
      const { method, url, statusCode: status } = event;
      const head = { method, url, status, headers: headerListOf(event.responseHeaders), at: timeOf(event) };
      if (call.address && headerValue(head.headers, REFUSED_HEADER)) return this.#drop(engine, call);
      const answered = withHead(provider, call, head);
      await this.#record(engine, this.#matcher.expectBody(watching.salt, answered, event, this.kind.originOf(event)));
    });
  }

  read(bodies: readonly TappedBody[], sender: Sender): void {
    this.host.changeLater(async (engine) => {
      const { salt, providers, recentCalls } = await engine.watching();
      for (const { id, provider, fields } of this.#matcher.match(salt, providers, recentCalls(), bodies, sender)) {
        // Recording one body can change another call, such as the start of its job.
        const call = await engine.call(id);
        const isRelays = call?.address && !isSuccess(call.status) && Object.values(fields).some(isGuardsWord);
        if (call) await (isRelays ? this.#drop(engine, call) : this.#record(engine, withBody(provider, call, fields)));
      }
    });
  }

  /** A copy that the provider was asked about, and confirmed, is still a call. */
  servedFromCache(event: RequestEvent): void {
    this.#step(event, "ended", isAnswered, async (engine, call) => {
      if (call && call.status !== NOT_MODIFIED) await this.#drop(engine, call);
    });
  }

  failed(event: RequestEvent, ending: "never-sent" | "cancelled" | "lost"): void {
    this.#step(event, "ended", isKnown, async (engine, call) => {
      this.#unsentBodies.delete(event.requestId);
      if (!call || !isInFlight(call)) return;
      if (ending === "never-sent") await this.#drop(engine, call);
      else await this.#record(engine, withNoReply(call, timeOf(event), ending));
    });
  }

  /** It never reached the provider. That is so too where the relay's guard, behind the user's own server, refused it. */
  #drop = (engine: Engine, { id }: Call) => this.#change(engine, id, { type: "never-sent", callId: id });

  async #record(engine: Engine, call: Call, requestId?: string): Promise<void> {
    await this.#change(engine, call.id, { type: "call", call }, requestId);
    if (call.refusal) this.host.hurry(call.body !== undefined);
  }

  async #change(engine: Engine, callId: string, event: Event, requestId?: string): Promise<void> {
    if (!(await engine.watching()).hasStops()) return engine.apply(event);
    const before = await engine.call(callId);
    await engine.apply(event);
    const after = await engine.call(callId);
    // In one step, so that it is never counted twice, nor left out.
    if (requestId) this.spending.forget(requestId);
    this.spending.recorded(before, after);
  }

  /** Enough of a call to know its key and price, without waiting for the engine. It is never stored. */
  #preview(providers: readonly Provider[], event: RequestEvent, headers: HeaderList): Call | undefined {
    const provider = providerForUrl(providers, event.url);
    const site = URL.parse(this.kind.originOf(event) ?? "")?.host ?? null;
    return provider && startCall(provider, { ...this.#requestOf(event, headers), site }, "");
  }

  #requestOf = (event: RequestEvent, headers: HeaderList) => ({
    id: this.#steps.callIdOf(event.requestId),
    headers,
    body: this.#unsentBodies.get(event.requestId),
    method: event.method,
    url: withoutFragment(event.url),
    at: timeOf(event),
  });

  #step(
    { requestId, url }: RequestEvent,
    stage: Step["stage"],
    isReady: Step["isReady"],
    record: (engine: Engine, call: Call | undefined, provider: Provider) => unknown,
  ): void {
    const isSkipped = () => this.#skipped.has(requestId);
    this.#steps.add(requestId, {
      stage,
      isReady: (call) => isSkipped() || isReady(call),
      async record(engine, call) {
        const provider = !isSkipped() && providerForUrl((await engine.watching()).providers, url);
        if (provider) await record(engine, call, provider);
      },
    });
  }

  #start(
    { settings, salt, unwrittenCalls }: Awaited<ReturnType<Engine["watching"]>>,
    event: RequestEvent,
    caller: Caller,
    headers: HeaderList,
    provider: Provider,
  ): Call | undefined {
    const { host, hostname } = caller.url ?? new URL(event.url);
    const site = caller.isLocalFile ? LOCAL_FILE : host;
    if (!isWatched(settings, site) || unwrittenCalls > MAX_UNWRITTEN_CALLS) {
      this.#skipped.set(event.requestId, true);
      return undefined;
    }
    const request = {
      ...this.#requestOf(event, headers),
      site: caller.isPrivate ? null : site,
      hasNoOrigin: !URL.parse(this.kind.originOf(event) ?? "")?.host,
      ownSiteStore: provider.ownHosts.includes(hostname) ? caller.cookieStore : undefined,
    };
    return startCall(provider, request, salt);
  }
}
