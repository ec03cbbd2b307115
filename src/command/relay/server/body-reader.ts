import { EventEmitter, once } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import { MAX_BODY_BYTES } from "../../../core/providers/fields";
import { LONGEST_PACE_WAIT_MS, MAX_WAITING } from "../guard/guard";
import { hasBody } from "../network/forward";
import { errorJson } from "../network/http-server";

/** Past this much in memory, large bodies wait in their connections. */
const MAX_READ_BYTES = 64 * 1024 * 1024;
const SMALL_BYTES = 16 * 1024;
const STOPPED_SENDING_MS = 2_000;

const declaredBytesOf = ({ headers }: IncomingMessage) => Number(headers["content-length"] ?? 0);
const isLarge = (request: IncomingMessage) =>
  declaredBytesOf(request) > SMALL_BYTES || "transfer-encoding" in request.headers;

/** Many clients read no reply until they have sent all, and would see only a broken connection if it were closed before. */
function refuseAsTooLarge(request: IncomingMessage, response: ServerResponse): void {
  const body = errorJson("under a cap or pacing, a request can have at most 32 MB.");
  response
    .writeHead(413, {
      "content-type": "application/json",
      "content-length": Buffer.byteLength(body),
      connection: "close",
    })
    .write(body);
  request.resume().once("end", () => response.end());
  response.setTimeout(STOPPED_SENDING_MS, () => response.end());
}

/** A price can lie anywhere in a request's body, so under the guard that is read first, within a bound on all of them. */
export class BodyReader {
  readonly #room = new EventEmitter().setMaxListeners(0);
  #readBytes = 0;

  /** False if the request has been refused as too large, has waited too long, or has gone. Else `read` must follow. */
  async roomFor(request: IncomingMessage, response: ServerResponse): Promise<boolean> {
    if (!isLarge(request)) return true;
    const declared = declaredBytesOf(request);
    if (declared > MAX_BODY_BYTES) {
      refuseAsTooLarge(request, response);
      return false;
    }
    const signal = AbortSignal.timeout(LONGEST_PACE_WAIT_MS);
    while (this.#readBytes + declared > MAX_READ_BYTES) {
      if (signal.aborted || this.#room.listenerCount("freed") >= MAX_WAITING) return false;
      await once(this.#room, "freed", { signal }).catch(() => {});
    }
    if (response.destroyed) return false;
    this.#countUntilAnswered(request, response);
    return true;
  }

  /** Undefined if it was too large after all, or was cut off. */
  async read(request: IncomingMessage, response: ServerResponse): Promise<Buffer[] | undefined> {
    if (!hasBody(request) || request.readableEnded) return [];
    const chunks: Buffer[] = [];
    let bytes = 0;
    return new Promise((resolve) => {
      function take(chunk: Buffer): void {
        bytes += chunk.length;
        if (bytes <= MAX_BODY_BYTES) return void chunks.push(chunk);
        refuseAsTooLarge(request.off("data", take), response);
        resolve(undefined);
      }
      request
        .on("data", take)
        .on("end", () => resolve(chunks))
        .on("close", () => resolve(undefined));
      request.resume();
    });
  }

  #countUntilAnswered(request: IncomingMessage, response: ServerResponse): void {
    let counted = 0;
    let bytes = 0;
    const countUpTo = (total: number) => {
      this.#readBytes += total - counted;
      counted = total;
    };
    countUpTo(declaredBytesOf(request) || SMALL_BYTES);
    // Paused, so that no data passes before `read` listens.
    request.pause().on("data", (chunk) => {
      bytes += chunk.length;
      if (!response.destroyed) countUpTo(Math.max(counted, Math.min(bytes, MAX_BODY_BYTES)));
    });
    response.on("close", () => {
      countUpTo(0);
      this.#room.emit("freed");
    });
  }
}
