import { promisify } from "node:util";
import zlib from "node:zlib";
import { MAX_BODY_BYTES } from "../providers/fields";

type Decode = (bytes: Buffer, options: { maxOutputLength: number }) => Promise<Buffer>;

const unzip = promisify(zlib.unzip);
const inflateRaw = promisify(zlib.inflateRaw);
/** From Node 22.15. */
const zstd = Reflect.get(zlib, "zstdDecompress");

const DECODERS = new Map<string, Decode | undefined>([
  ["gzip", unzip],
  ["x-gzip", unzip],
  // Some servers leave out the zlib wrapper.
  ["deflate", (bytes, options) => unzip(bytes, options).catch(() => inflateRaw(bytes, options))],
  ["br", promisify(zlib.brotliDecompress)],
  ["zstd", zstd && promisify(zstd)],
]);

/** What passed by of a body. One that grows past the limit is let go of. */
export class BodyCopy {
  #chunks: Buffer[] | undefined = [];
  #bytes = 0;

  add(chunk: Buffer): void {
    this.#bytes += chunk.length;
    if (this.#bytes > MAX_BODY_BYTES) this.discard();
    this.#chunks?.push(chunk);
  }

  discard(): void {
    this.#chunks = undefined;
  }

  /** Undefined when it is too large, damaged, or in an unknown encoding. */
  async decode(contentEncoding = ""): Promise<Buffer | undefined> {
    let bytes: Buffer | undefined = this.#chunks && Buffer.concat(this.#chunks);
    this.discard();
    for (const name of contentEncoding
      .toLowerCase()
      .match(/[\w-]+/g)
      ?.reverse() ?? []) {
      if (!bytes || name === "identity") continue;
      bytes = await DECODERS.get(name)?.(bytes, { maxOutputLength: MAX_BODY_BYTES }).catch(() => undefined);
    }
    return bytes;
  }
}
