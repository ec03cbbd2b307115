import { withBody } from "../../core/call/finish-call";
import { headerValue } from "../../core/call/headers";
import { saltedHash } from "../../core/call/key-id";
import type { Ledger } from "../../core/ledger/ledger";
import type { Call } from "../../core/records/call";
import { providerForUrl } from "../../providers/registry";
import { type HeadersEvent, headerListOf } from "../browser-capture";
import { withoutFragment } from "../call-recorder";
import type { TappedBody } from "../page/protocol";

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
  address: string;
  tabId: number;
  requestId: string | undefined;
  receivedAt: number;
}

const addressOf = ({ profile }: Ledger, origin: string | undefined, url: string, status: number) =>
  saltedHash(profile.salt, `${origin} ${status} ${withoutFragment(url)}`);

const agree = (ours: unknown, theirs: unknown) => ours === undefined || theirs === undefined || ours === theirs;

function belongTogether({ awaiting, requestId, keyHint, sentLength, endedAt = 0 }: Call, body: Candidate): boolean {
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

  expectBody(ledger: Ledger, call: Call, event: HeadersEvent): Call {
    const awaiting = {
      address: addressOf(ledger, event.initiator, event.url, event.statusCode),
      // Not the frame: a blank frame's requests go out under its parent's id. A service worker's have no tab.
      tabId: event.tabId < 0 ? undefined : event.tabId,
      length: headerValue(headerListOf(event.responseHeaders), "content-length")?.slice(0, 20),
    };
    const waiting = { ...call, awaiting };
    const index = this.#early.findIndex((body) => belongTogether(waiting, body));
    const [body] = index < 0 ? [] : this.#early.splice(index, 1);
    return body ? withBody(call, body.fields) : waiting;
  }

  async receive(ledger: Ledger, bodies: readonly TappedBody[], sender: Sender): Promise<void> {
    const receivedAt = ledger.now();
    const waiting = [...ledger.calls.values()].filter(({ awaiting }) => awaiting);
    for (const { url, ...tapped } of bodies) {
      const body: Candidate = {
        ...tapped,
        address: addressOf(ledger, sender.origin, url, tapped.status),
        tabId: sender.tabId,
        requestId: providerForUrl(url)?.readBody(tapped.fields).requestId,
        receivedAt,
      };
      const index = waiting.findIndex((call) => belongTogether(call, body));
      const [found] = index < 0 ? [] : waiting.splice(index, 1);
      // Booking one body can change another call, such as the start of its job.
      const call = found && (await ledger.calls.get(found.id));
      if (call) await ledger.record(withBody(call, body.fields), call);
      else this.#early.push(body);
    }
    this.#early = this.#early
      .filter((body) => receivedAt - body.receivedAt < EARLY_BODY_KEPT_MS)
      .slice(-MAX_EARLY_BODIES);
  }
}
