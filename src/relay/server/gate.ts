import { EventEmitter, once } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import { Readable } from "node:stream";
import { finished } from "node:stream/promises";
import { REFUSED_HEADER } from "../../protocol/relay";
import { MAX_BODY_BYTES } from "../../providers/fields";
import type { Provider } from "../../providers/provider";
import type { RunTag } from "../base/control";
import { forward, hasBody, type Target } from "../base/forward";
import { sendError, sendJson } from "../base/http-server";
import { type Guard, LONGEST_WAIT_MS, MAX_WAITING, type Refusal } from "../guard/guard";
import { describeRefusal } from "../guard/words";
import type { Recorder } from "./recorder";
import type { Route } from "./routes";

/** A price can lie anywhere in a body, so that is read first. Past this much in memory, large ones wait in their connections. */
const MAX_READ_BYTES = 64 * 1024 * 1024;
const SMALL_BYTES = 16 * 1024;

/** With no refusal, the call went. */
type Listener = (provider: Provider, run: RunTag | undefined, refusal: Refusal | undefined, waitedMs: number) => void;

function refuse(response: ServerResponse, provider: Provider, refusal: Refusal): void {
  const isPace = refusal.reason === "pace";
  response.setHeader(REFUSED_HEADER, isPace ? "pace" : "cap");
  if (isPace) response.setHeader("retry-after", Math.ceil(refusal.retryInMs / 1_000));
  // SDKs retry a 429, and stop at a 402.
  sendJson(response, isPace ? 429 : 402, provider.errorBody(describeRefusal(refusal), isPace));
}

/** Where requests meet the guard: each is priced, waits its turn, and is then forwarded or refused. */
export class Gate {
  readonly #room = new EventEmitter().setMaxListeners(0);
  #readBytes = 0;

  constructor(
    private readonly guard: Guard,
    private readonly recorder: Recorder,
    private readonly onAnswer: Listener,
  ) {}

  async pass(
    request: IncomingMessage,
    response: ServerResponse,
    route: Route,
    target: Target,
    run: RunTag | undefined,
  ) {
    const { provider } = route;
    if (!this.guard.isOnFor(provider, run))
      return forward(request, response, target, this.recorder.observe(request, route, run));

    const tooLarge = () =>
      sendError(
        response.setHeader("connection", "close"),
        413,
        "under a cap or pacing, a request can have at most 32 MB.",
      );
    const declared = Number(request.headers["content-length"] ?? 0);
    if (declared > MAX_BODY_BYTES) return tooLarge();
    const answer = (refusal: Refusal | undefined, waitedMs: number) => {
      this.onAnswer(provider, run, refusal, waitedMs);
      if (refusal) refuse(response, provider, refusal);
    };
    const isLarge = declared > SMALL_BYTES || "transfer-encoding" in request.headers;
    const signal = isLarge ? AbortSignal.timeout(LONGEST_WAIT_MS) : undefined;
    while (signal && this.#readBytes + declared > MAX_READ_BYTES) {
      const isTooLong = signal.aborted || this.#room.listenerCount("freed") >= MAX_WAITING;
      if (isTooLong) return answer({ reason: "pace", retryInMs: LONGEST_WAIT_MS }, 0);
      await once(this.#room, "freed", { signal }).catch(() => {});
    }
    if (response.destroyed) return;

    let [bytes, counted] = [0, 0];
    const countUpTo = (total: number) => {
      this.#readBytes += total - counted;
      counted = total;
    };
    if (isLarge) countUpTo(declared || SMALL_BYTES);
    response.on("close", () => {
      countUpTo(0);
      if (isLarge) this.#room.emit("freed");
    });
    const observer = this.recorder.observe(request, route, run);
    const chunks: Buffer[] = [];
    request.on("data", (chunk) => {
      bytes += chunk.length;
      if (bytes <= MAX_BODY_BYTES) chunks.push(chunk);
      if (isLarge && !response.destroyed) countUpTo(Math.max(counted, Math.min(bytes, MAX_BODY_BYTES)));
    });
    if (hasBody(request)) await finished(request).catch(() => {});
    if (bytes > MAX_BODY_BYTES) return tooLarge();

    const send = () =>
      forward(
        request,
        response,
        { ...target, body: chunks.length > 1 ? Readable.from(chunks.splice(0)) : (chunks.pop() ?? Buffer.alloc(0)) },
        observer,
      );
    const call = await observer.priced();
    if (response.destroyed) return;
    if (!call) return send();
    const takeBack = this.guard.ask({
      ...{ call, provider, run },
      answer(refusal, waitedMs) {
        answer(refusal, waitedMs);
        if (!refusal) send();
      },
    });
    response.on("close", takeBack);
  }
}
