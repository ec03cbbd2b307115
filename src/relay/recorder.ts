import { randomUUID } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { withBody, withHead, withNoReply } from "../core/call/finish-call";
import { type HeaderList, headerValue, isEventStream } from "../core/call/headers";
import { startCall } from "../core/call/start-call";
import type { Call } from "../core/records/call";
import { SCRIPT_NAME_HEADER, UNNAMED_SCRIPTS } from "../core/relay-protocol";
import { readFields } from "../providers/fields";
import { BodyCopy } from "./body-copy";
import type { Identity } from "./data-folder";
import type { Observer } from "./forward";
import { toPairs } from "./header-lines";
import type { Route } from "./routes";

const MAX_NAME_LENGTH = 60;

/** Node reads header bytes as Latin-1, and clients send either that or UTF-8. */
function scriptName(headers: HeaderList): string {
  const latin1 = headerValue(headers, SCRIPT_NAME_HEADER) ?? "";
  const utf8 = Buffer.from(latin1, "latin1").toString();
  const name = (utf8.includes("\ufffd") ? latin1 : utf8).replace(/\p{C}/gu, "");
  return [...name].slice(0, MAX_NAME_LENGTH).join("").trim() || UNNAMED_SCRIPTS;
}

interface Sink {
  onCall(call: Call): void;
  onFault(error: unknown): void;
}

export type Recorder = ReturnType<typeof createRecorder>;

/** Turns forwarded requests into calls. Bytes are only set aside as they pass; all that can fail runs afterwards. */
export function createRecorder({ salt, journalId }: Identity, { onCall, onFault }: Sink) {
  const pending = new Set<Promise<void>>();

  function observe(request: IncomingMessage, { provider, path }: Route): Observer {
    const startedAt = Date.now();
    const requestBody = new BodyCopy();
    const replyBody = new BodyCopy();
    let head: Parameters<typeof withHead>[1] | undefined;

    async function record(endedAt: number) {
      const headers = toPairs(request.rawHeaders);
      const body = request.readableEnded ? await requestBody.decode(request.headers["content-encoding"]) : undefined;
      const { method = "GET" } = request;
      const url = new URL(provider.origin + path).href;
      const site = scriptName(headers);
      const started = startCall({ id: randomUUID(), method, url, headers, body, at: startedAt, site }, salt);
      if (!started) return;
      let call = head ? withHead(started, head) : withNoReply(started, endedAt);
      const reply = head && (await replyBody.decode(headerValue(head.headers, "content-encoding")));
      if (reply) call = withBody(call, readFields(new TextDecoder().decode(reply), provider.fields));
      onCall({ ...call, journal: journalId });
    }

    return {
      onRequestData: (chunk) => requestBody.add(chunk),
      onHead(status, headers) {
        head = { status, headers, at: Date.now() };
        if (isEventStream(headerValue(headers, "content-type"))) replyBody.discard();
      },
      onReplyData: (chunk) => replyBody.add(chunk),
      onEnd() {
        const work = record(Date.now())
          .catch(onFault)
          .finally(() => pending.delete(work));
        pending.add(work);
      },
    };
  }

  /** `settled` resolves once every call that has ended so far is written. */
  return { observe, settled: () => Promise.all(pending) };
}
