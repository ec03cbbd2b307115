import type { IncomingMessage, ServerResponse } from "node:http";
import type { Http2ServerRequest, Http2ServerResponse } from "node:http2";
import type { Writable } from "node:stream";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { brotliCompressSync, gzipSync } from "node:zlib";
import type { Received, Reply, Responder } from "./exchange";

type Incoming = IncomingMessage | Http2ServerRequest;
type Outgoing = ServerResponse | Http2ServerResponse;

const COMPRESSORS = { gzip: gzipSync, br: brotliCompressSync };

async function send(reply: Reply, received: Received, outgoing: Outgoing): Promise<void> {
  if (reply.hang) return;
  await reply.hold;
  if (reply.delayMs) await sleep(reply.delayMs);
  if (received.state === "closed") return;

  const stream: Writable = outgoing;
  const isJson = reply.json !== undefined;
  outgoing.statusCode = reply.status ?? 200;
  if (isJson) outgoing.setHeader("content-type", "application/json");
  if (reply.encoding) outgoing.setHeader("content-encoding", reply.encoding);
  for (const [name, value] of Object.entries(reply.headers ?? {})) outgoing.setHeader(name, value);

  if (!reply.chunks) {
    const plain = isJson ? JSON.stringify(reply.json) : (reply.body ?? "");
    const body = reply.encoding ? COMPRESSORS[reply.encoding](plain) : plain;
    if (body.length > 0) outgoing.setHeader("content-length", Buffer.byteLength(body));
    received.state = "answered";
    stream.end(body);
    return;
  }
  for (const chunk of reply.chunks) {
    if (chunk instanceof Promise) await chunk;
    else await new Promise((written) => stream.write(chunk, written));
    if (received.state !== "open") return;
  }
  if (reply.cutOff) {
    stream.destroy(new Error("Cut off as scripted"));
    return;
  }
  received.state = "answered";
  stream.end();
}

/** Answers one HTTP/1 or HTTP/2 request to `origin` with what `respond` makes of it. */
export async function answer(origin: string, respond: Responder, incoming: Incoming, outgoing: Outgoing) {
  const stream: Writable = outgoing;
  try {
    const received: Received = {
      method: incoming.method ?? "GET",
      url: new URL(origin + incoming.url),
      headers: incoming.headers,
      body: "",
      at: Date.now(),
      state: "open",
    };
    stream.once("close", () => {
      if (received.state === "open") received.state = "closed";
    });
    // A request that is dropped halfway has nobody to answer.
    const body = await text(incoming).catch(() => undefined);
    if (body === undefined) return;
    received.body = body;
    await send(await respond(received), received, outgoing);
  } catch (error) {
    console.error("The sandbox could not answer:", error);
    stream.destroy();
  }
}
