import { randomUUID } from "node:crypto";
import type { IncomingMessage } from "node:http";
import type { FittingLimit } from "../../../core/figures/caps";
import { REFUSED_HEADER, SCRIPT_NAME_HEADER, scriptNameOf } from "../../../core/formats/relay";
import { type Head, withHead } from "../../../core/metering/finish-call";
import { startCall } from "../../../core/metering/start-call";
import type { Provider } from "../../../core/providers/provider";
import { type HeaderList, headerValue } from "../../../core/providers/requests";
import type { Call } from "../../../core/records/call";
import { withNoReply } from "../../../core/records/outcome";
import { type JournalCall, type RunTag, withOuterRuns } from "../control/control";
import type { Identity } from "../data-folder/data-folder";
import { fittingLimitOf } from "../guard/bounds";
import type { Observer } from "../network/forward";
import { toPairs } from "../network/header-lines";
import { copyRequest } from "./body-copy";
import { readReply } from "./reply-reader";
import type { Route } from "./routes";

/** A client that leaves after waiting this long has timed out, rather than changed its mind. */
const TIMED_OUT_MS = 5_000;

/** Node reads header bytes as Latin-1, and clients send either that or UTF-8. */
function scriptName(headers: HeaderList, run: RunTag | undefined): string {
  const latin1 = headerValue(headers, SCRIPT_NAME_HEADER) ?? "";
  const utf8 = Buffer.from(latin1, "latin1").toString();
  const ownName = utf8.includes("\ufffd") ? latin1 : utf8;
  return scriptNameOf(ownName || run?.name || "");
}

export interface Ended {
  call: JournalCall;
  provider: Provider;
  run: RunTag | undefined;
}

export interface Recording extends Observer {
  /** The call with its listed price, or else with any limit that its request sets. Undefined for what is no call. */
  priced(): Promise<{ call: Call; limit?: FittingLimit } | undefined>;
}

interface Sink {
  onSend(call: JournalCall): void;
  onEnd(ended: Ended): void;
  onNeverSent(callId: string): void;
  onFault(error: unknown): void;
}

export type Recorder = ReturnType<typeof createRecorder>;

/** Turns forwarded requests into calls. No fault in that reaches the request. */
export function createRecorder({ salt, journalId }: Identity, { onSend, onEnd, onNeverSent, onFault }: Sink) {
  const pending = new Set<Promise<void>>();

  function observe(request: IncomingMessage, { provider, path }: Route, run: RunTag | undefined): Recording {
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
    const runIds = run && withOuterRuns(run).map(({ id }) => id);
    const requestBody = copyRequest(request);
    let head: Head | undefined;
    let reply: ReturnType<typeof readReply> | undefined;

    let pricing: ReturnType<Recording["priced"]> | undefined;
    let asked: Call | undefined;
    /** The call with its listed price. Asking for it ends the copy of the request's body. */
    function priced() {
      pricing ??= requestBody().then((body) => {
        asked = startCall(provider, { ...sent, body, isBodyUnread: !body }, salt);
        if (!asked) return undefined;
        if (asked.limitedTo === undefined || !body) return { call: asked };
        return { call: asked, limit: fittingLimitOf(provider, sent.method, url, body) };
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
      if (reply) call = await reply.addTo(call);
      onEnd({ call: { ...call, journal: journalId, runIds }, provider, run });
    }

    return {
      priced,
      onNeverSent: () => onNeverSent(sent.id),
      onSend() {
        // Time spent waiting for the guard is not the provider's.
        sent.at = Date.now();
        try {
          const call = asked ?? startCall(provider, sent, salt);
          if (call) onSend({ ...call, startedAt: sent.at, journal: journalId, runIds });
        } catch (error) {
          onFault(error);
        }
      },
      onHead(status, headers) {
        head = { method: sent.method, url, status, headers, at: Date.now() };
        reply = readReply(provider, headers);
        return reply.input;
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
