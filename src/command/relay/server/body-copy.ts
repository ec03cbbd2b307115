import type { IncomingMessage } from "node:http";
import { Duplex, PassThrough, pipeline, Writable } from "node:stream";
import zlib from "node:zlib";
import { MAX_BODY_BYTES } from "../../../core/providers/fields";
import { type BodySink, hasBody } from "../network/forward";

/** Some servers leave out the zlib wrapper, whose first byte always ends in 8. */
const inflate = () =>
  Duplex.from(async function* (source: AsyncIterable<Buffer>) {
    const chunks = source[Symbol.asyncIterator]();
    const { value: first } = await chunks.next();
    const decoder = first?.[0] % 16 === 8 ? zlib.createInflate() : zlib.createInflateRaw();
    decoder.write(first ?? "");
    yield* pipeline({ [Symbol.asyncIterator]: () => chunks }, decoder, () => {});
  });

const DECODERS = new Map<string, (() => Duplex) | undefined>([
  ["identity", () => new PassThrough()],
  ["gzip", zlib.createUnzip],
  ["x-gzip", zlib.createUnzip],
  ["deflate", inflate],
  ["br", zlib.createBrotliDecompress],
  // From Node 22.15.
  ["zstd", Reflect.get(zlib, "createZstdDecompress")],
]);

type Take = (chunk: Buffer) => unknown;

/** Most bodies are not encoded, and need no streams set up for them. */
function plainCopy(take: Take, maxBytes: number) {
  let bytes = 0;
  let settle = (_isWhole: boolean) => {};
  const isWhole = new Promise<boolean>((resolve) => {
    settle = resolve;
  });
  function finish(hasAll: boolean): void {
    input.writable = false;
    settle(hasAll);
  }
  const input = {
    writable: true,
    write(chunk: Buffer) {
      bytes += chunk.length;
      if (bytes > maxBytes || take(chunk) === false) finish(false);
    },
    end: () => finish(true),
  };
  return { input: input as BodySink, isWhole };
}

/**
 * Takes a copy of a body, and hands it on decoded, chunk by chunk. `isWhole` is false for one that is too large or
 * damaged, or of which `take` refused a chunk, and there is no copy of one in an unknown encoding.
 */
export function copyBody(contentEncoding: string | undefined, take: Take, maxBytes = MAX_BODY_BYTES) {
  if (!contentEncoding) return plainCopy(take, maxBytes);
  const makers = (contentEncoding.toLowerCase().match(/[\w-]+/g) ?? []).reverse().map((name) => DECODERS.get(name));
  if (!makers.every((make) => make !== undefined)) return undefined;
  let bytes = 0;
  const sink = new Writable({
    write(chunk: Buffer, _encoding, done) {
      bytes += chunk.length;
      done(bytes > maxBytes || take(chunk) === false ? new Error("Too large") : undefined);
    },
  });
  const isWhole = new Promise<boolean>((resolve) =>
    sink.on("error", () => {}).on("close", () => resolve(sink.writableFinished)),
  );
  const decoders = makers.map((make) => make());
  if (decoders.length > 0) pipeline([...decoders, sink], () => {});
  const input: BodySink = decoders[0] ?? sink;
  return { input, isWhole };
}

/** For all requests together. Past it, only small ones are copied. */
const MAX_COPIED_BYTES = 3 * MAX_BODY_BYTES;
const SMALL_BYTES = 64 * 1024;
let copiedBytes = 0;

/** Gives a function that ends the copy, and gives the body if all of it had come and was kept. It must be called once. */
export function copyRequest(request: IncomingMessage): () => Promise<Uint8Array | undefined> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  const copy = copyBody(request.headers["content-encoding"], (chunk) => {
    if (copiedBytes + chunk.length > MAX_COPIED_BYTES && bytes + chunk.length > SMALL_BYTES) return false;
    bytes += chunk.length;
    copiedBytes += chunk.length;
    chunks.push(chunk);
    return true;
  });
  const letGo = () => {
    copiedBytes -= bytes;
    bytes = 0;
    return chunks.splice(0);
  };
  void copy?.isWhole.then((isWhole) => {
    if (!isWhole) letGo();
  });
  request.on("data", (chunk) => copy?.input.writable && copy.input.write(chunk));
  return async () => {
    const hasEnded = request.readableEnded || !hasBody(request);
    copy?.input.end();
    const isWhole = await copy?.isWhole;
    const kept = letGo();
    return isWhole && hasEnded ? Buffer.concat(kept) : undefined;
  };
}
