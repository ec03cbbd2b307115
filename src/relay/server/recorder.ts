import { randomUUID } from "node:crypto";
import type { IncomingMessage } from "node:http";
import type { Call } from "../../engine/records/call";
import { withNoReply } from "../../engine/records/outcome";
import { withBody, withHead } from "../../protocol/http/finish-call";
import { startCall } from "../../protocol/http/start-call";
import { MAX_SCRIPT_NAME_LENGTH, REFUSED_HEADER, SCRIPT_NAME_HEADER, UNNAMED_SCRIPTS } from "../../protocol/relay";
import type { Provider } from "../../providers/provider";
import { type HeaderList, headerValue, isEventStream } from "../../providers/requests";
import type { RunTag } from "../base/control";
import type { Observer } from "../base/forward";
import { toPairs } from "../base/header-lines";
import type { Identity } from "../folder/data-folder";
import { copyBody, copyRequest } from "./body-copy";
import { FieldReader } from "./field-reader";
import type { Route } from "./routes";

/** A client that leaves after waiting this long has timed out, rather than changed its mind. */
const TIMED_OUT_MS = 5_000;

/** Node reads header bytes as Latin-1, and clients send either that or UTF-8. */
function scriptName(headers: HeaderList, run: RunTag | undefined): string {
  const latin1 = headerValue(headers, SCRIPT_NAME_HEADER) ?? "";
  const utf8 = Buffer.from(latin1, "latin1").toString();
  const name = ((utf8.includes("\ufffd") ? latin1 : utf8) || run?.name || "").replace(/\p{C}/gu, "");
  return [...name].slice(0, MAX_SCRIPT_NAME_LENGTH).join("").trim() || UNNAMED_SCRIPTS;
}

interface Sink {
  onSend(call: Call): void;
  onCall(call: Call, provider: Provider, run: RunTag | undefined): void;
  onNeverSent(callId: string): void;
  onFault(error: unknown): void;
}

export type Recorder = ReturnType<typeof createRecorder>;

/** Turns forwarded requests into calls. No fault in that reaches the request. */
export function createRecorder({ salt, journalId }: Identity, { onSend, onCall, onNeverSent, onFault }: Sink) {
  const pending = new Set<Promise<void>>();

  function observe(
    request: IncomingMessage,
    { provider, path }: Route,
    run: RunTag | undefined,
  ): Observer & { priced(): Promise<Call | undefined> } {
    const headers = toPairs(request.rawHeaders);
    const url = new URL(provider.origin + path).href;
    const sent = {
      id: randomUUID(),
      method: request.method ?? "GET",
      url,
      headers,
      at: Date.now(),
      site: scriptName(headers, run),
      isRelayed: true,
    };
    const requestBody = copyRequest(request);
    const reader = new FieldReader(provider.fields);
    let head: Parameters<typeof withHead>[2] | undefined;
    let reply: ReturnType<typeof copyBody>;

    let pricing: Promise<Call | undefined> | undefined;
    let asked: Call | undefined;
    /** The call with its listed price. Asking for it ends the copy of the request's body. */
    function priced() {
      pricing ??= requestBody().then((body) => {
        asked = startCall(provider, { ...sent, body, isBodyUnread: !body }, salt);
        return asked;
      });
      return pricing;
    }

    // As early as can be, so that a large body is not held for as long as its call takes.
    for (const event of ["end", "close"]) request.once(event, () => priced().catch(() => {}));

    async function record(endedAt: number, hasClientLeft: boolean) {
      await priced();
      if (!asked) return;
      // The guard of an outer run has refused it, so the provider never had it.
      if (head && headerValue(head.headers, REFUSED_HEADER)) return onNeverSent(sent.id);
      const started = { ...asked, startedAt: sent.at };
      const ending = hasClientLeft && endedAt - sent.at < TIMED_OUT_MS ? "cancelled" : "lost";
      let call = head ? withHead(provider, started, head) : withNoReply(started, endedAt, ending);
      if (await reply?.isWhole) call = withBody(provider, call, reader.fields());
      onCall({ ...call, journal: journalId }, provider, run);
    }

    return {
      priced,
      onNeverSent: () => onNeverSent(sent.id),
      onSend() {
        // Time spent waiting for the guard is not the provider's.
        sent.at = Date.now();
        try {
          const call = asked ?? startCall(provider, sent, salt);
          if (call) onSend({ ...call, startedAt: sent.at, journal: journalId });
        } catch (error) {
          onFault(error);
        }
      },
      onHead(status, headers) {
        head = { status, headers, at: Date.now() };
        if (isEventStream(headerValue(headers, "content-type"))) return undefined;
        reply = copyBody(headerValue(headers, "content-encoding"), (chunk) => reader.write(chunk));
        return reply?.input;
      },
      onEnd(hasClientLeft) {
        const work = record(Date.now(), hasClientLeft)
          .catch(onFault)
          .finally(() => pending.delete(work));
        pending.add(work);
      },
    };
  }

  /** `settled` resolves once every call that has ended so far is written. */
  return { observe, settled: () => Promise.all(pending) };
}
