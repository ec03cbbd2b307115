import type { IncomingMessage, ServerResponse } from "node:http";
import { PassThrough, type Readable, type Writable } from "node:stream";
import type { Dispatcher } from "undici";
import type { HeaderList } from "../../../core/providers/requests";
import { codeOf } from "../../../core/utilities/errors";
import { dispatcherFor } from "./connections";
import { endToEnd, toPairs } from "./header-lines";
import { isWebSocket, joinSockets, sendError } from "./http-server";

export interface Target {
  /** For an error's words. */
  name: string;
  origin: string;
  /** With its query, as the client wrote it. */
  path: string;
  proxy?: string;
  /** Request headers to leave out, in lower case; and to add, as names and values in turn. */
  dropped?: readonly string[];
  added?: readonly string[];
  /** The request's body, if that has been read already. */
  body?: Buffer | Readable;
  /** For a request that could not be sent, with the code of the error. */
  onUnreached?(code: string): void;
}

/** A stream, or something simpler that never has to be waited for. */
export interface BodySink extends Partial<Pick<Writable, "on" | "writableNeedDrain">> {
  readonly writable: boolean;
  write(chunk: Buffer): unknown;
  end(): unknown;
}

export interface Observer {
  /** Just before the first byte goes out. */
  onSend(): void;
  /** May give a stream that is to get a copy of the body. */
  onHead(status: number, headers: HeaderList): BodySink | undefined;
  /** One of these two is called, once. */
  onEnd(hasClientLeft: boolean): void;
  onNeverSent(): void;
}

/** undici reads the status text as UTF-8; Node writes it as Latin-1, and throws on control characters. */
const asStatusBytes = (text: string) => Buffer.from(text.replace(/\p{Cc}/gu, " ")).toString("latin1");

const headersOf = ({ rawHeaders }: Dispatcher.DispatchController) =>
  toPairs(Array.isArray(rawHeaders) ? rawHeaders : []);

export const hasBody = ({ headers }: IncomingMessage) => "content-length" in headers || "transfer-encoding" in headers;

/** Streams one request to its target and the reply back, at the pace of the slowest reader. */
export function forward(request: IncomingMessage, response: ServerResponse, target: Target, observer?: Observer): void {
  const { name, origin, path, proxy, dropped = [], added = [] } = target;
  // undici destroys a body that it cannot send, and the client's connection must live to carry the 502.
  const body = hasBody(request) ? (target.body ?? request.pipe(new PassThrough())) : null;

  let sent: Dispatcher.DispatchController | undefined;
  let copy: BodySink | undefined;
  let hasReplyData = false;
  let hasClientLeft = false;
  const isBackedUp = () => response.writableNeedDrain || copy?.writableNeedDrain;
  const resume = () => isBackedUp() || sent?.resume();
  const end = () => {
    // A provider may answer before it has read the whole request.
    request.unpipe().resume();
    copy?.end();
    if (sent) observer?.onEnd(hasClientLeft);
    else observer?.onNeverSent();
    sent = undefined;
  };
  response.on("drain", resume).on("close", () => {
    hasClientLeft = !response.writableEnded;
    if (hasClientLeft) sent?.abort(new Error("The client went away"));
  });

  // Node has already answered `Expect`.
  const headers = [...endToEnd(toPairs(request.rawHeaders), ["host", "expect", ...dropped]), ...added];
  const upgrade = isWebSocket(request) ? request.headers.upgrade : undefined;
  dispatcherFor(proxy).dispatch(
    { origin, path, method: request.method ?? "GET", headers, body, upgrade },
    {
      onRequestStart(controller) {
        if (response.destroyed) return controller.abort(new Error("The client left before the request was sent"));
        sent = controller;
        observer?.onSend();
      },
      onRequestUpgrade(controller, status, _parsed, socket) {
        const replyHeaders = headersOf(controller);
        observer?.onHead(status, replyHeaders)?.end();
        response.sendDate = false;
        response.writeHead(status, replyHeaders.flat()).flushHeaders();
        joinSockets(request.socket, socket);
        end();
      },
      onResponseStart(controller, status, _parsed, statusText = "") {
        if (status < 200) return;
        const replyHeaders = headersOf(controller);
        copy = observer?.onHead(status, replyHeaders);
        copy?.on?.("drain", resume).on("close", resume);
        response.sendDate = false;
        response.writeHead(status, asStatusBytes(statusText), endToEnd(replyHeaders));
        // Headers that came alone go on alone; otherwise they share a packet with the body.
        process.nextTick(() => hasReplyData || response.writableEnded || response.flushHeaders());
      },
      onResponseData(controller, chunk) {
        hasReplyData = true;
        response.write(chunk);
        if (copy?.writable) copy.write(chunk);
        if (isBackedUp()) controller.pause();
      },
      onResponseEnd() {
        response.end();
        end();
      },
      onResponseError(_controller, error) {
        if (!sent && !response.destroyed) target.onUnreached?.(codeOf(error));
        // A reply that was cut off must look cut off, after the part that did come.
        if (response.headersSent) response.socket ? response.socket.destroySoon() : response.destroy();
        else sendError(response, 502, `no reply from ${name} at ${origin} (${codeOf(error)}).`);
        end();
      },
    },
  );
}
