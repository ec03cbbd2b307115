import { withBody } from "../../core/metering/finish-call";
import { saltedHash } from "../../core/metering/key-id";
import type { Provider } from "../../core/providers/provider";
import { headerValue, providerForUrl } from "../../core/providers/requests";
import type { Call } from "../../core/records/call";
import type { TappedBody } from "./page/protocol";
import { type HeadersEvent, headerListOf } from "./request-events";

/** The page and the browser read the clock in different processes. */
const CLOCK_SLACK_MS = 50;
const EARLY_BODY_KEPT_MS = 30_000;
const MAX_EARLY_BODIES = 5_000;

/** The browser's word on where a message came from, which a page cannot forge. */
export interface Sender {
  origin: string | undefined;
  tabId: number;
}

interface Candidate extends Omit<TappedBody, "url"> {
  provider: Provider;
  address: string;
  tabId: number;
  requestId: string | undefined;
  receivedAt: number;
}

export const withoutFragment = (url: string) => url.replace(/#.*/s, "");

const addressOf = (salt: string, origin: string | undefined, url: string, status: number) =>
  saltedHash(salt, `${origin} ${status} ${withoutFragment(url)}`);

const agree = (ours: unknown, theirs: unknown) => ours === undefined || theirs === undefined || ours === theirs;

function belongTogether(call: Call, body: Candidate): boolean {
  const { awaiting, requestId, keyHint, sentLength, endedAt = 0 } = call;
  if (awaiting?.address !== body.address || !agree(awaiting.tabId, body.tabId)) return false;
  if (requestId && body.requestId) return requestId === body.requestId;
  return (
    agree(keyHint || undefined, body.keyHint) &&
    agree(sentLength, body.sentLength) &&
    agree(awaiting.length, body.length) &&
    endedAt >= body.after - CLOCK_SLACK_MS &&
    endedAt <= body.before + CLOCK_SLACK_MS
  );
}

/**
 * Joins bodies from the page tap to their calls, whichever comes first. A body counts only for a call that `webRequest`
 * saw the same origin and tab make, so a page can misreport its own calls and nothing else. Among equals, the oldest wins.
 */
export class BodyMatcher {
  #early: Candidate[] = [];

  /** Gives the call with its body if that came first, and otherwise with what its body must match. */
  expectBody(salt: string, call: Call, event: HeadersEvent, origin: string | undefined): Call {
    const awaiting = {
      address: addressOf(salt, origin, event.url, event.statusCode),
      // Not the frame: a blank frame's requests go out under its parent's id. A service worker's have no tab.
      tabId: event.tabId < 0 ? undefined : event.tabId,
      length: headerValue(headerListOf(event.responseHeaders), "content-length")?.slice(0, 20),
    };
    const waiting = { ...call, awaiting };
    const index = this.#early.findIndex((body) => belongTogether(waiting, body));
    const [body] = index < 0 ? [] : this.#early.splice(index, 1);
    return body ? withBody(body.provider, call, body.fields) : waiting;
  }

  /** Gives each body whose call is among these. The others wait a while for theirs. */
  match(
    salt: string,
    providers: readonly Provider[],
    calls: readonly Call[],
    bodies: readonly TappedBody[],
    sender: Sender,
  ) {
    const receivedAt = Date.now();
    const waiting = calls.filter(({ awaiting }) => awaiting);
    const matches: { id: string; provider: Provider; fields: TappedBody["fields"] }[] = [];
    for (const { url, ...tapped } of bodies) {
      const provider = providerForUrl(providers, url);
      if (!provider) continue;
      const body: Candidate = {
        ...tapped,
        provider,
        address: addressOf(salt, sender.origin, url, tapped.status),
        tabId: sender.tabId,
        requestId: provider.readBody(tapped.fields).requestId,
        receivedAt,
      };
      const index = waiting.findIndex((call) => belongTogether(call, body));
      const [call] = index < 0 ? [] : waiting.splice(index, 1);
      if (call) matches.push({ id: call.id, provider, fields: body.fields });
      else this.#early.push(body);
    }
    this.#early = this.#early
      .filter((body) => receivedAt - body.receivedAt < EARLY_BODY_KEPT_MS)
      .slice(-MAX_EARLY_BODIES);
    return matches;
  }
}
