import { MAX_BODY_BYTES, pickFields } from "../../../core/providers/fields";
import type { Fields } from "../../../core/providers/provider";
import { credentialOf, type HeaderList, isEventStream, isUnder, keyHintOf } from "../../../core/providers/requests";
import type { Watch } from "../../../core/providers/watches";
import { afterLookup, findWatch, isLookupPending } from "./find-watch";
import { send } from "./outbox";
import type { RequestClues } from "./protocol";
import { readBlob, readBytes, readText, SHORT_LENGTH, type Wanted } from "./read-body";

const { now } = Date;
const installedAt = now();

export function cluesOf({ keyPlaces }: Watch, headers: HeaderList, body: unknown): RequestClues {
  const key = credentialOf(keyPlaces, headers);
  return {
    after: now(),
    keyHint: key && keyHintOf(key),
    sentLength: typeof body === "string" ? body.length : undefined,
  };
}

const bytesOf = (source: BufferSource) =>
  ArrayBuffer.isView(source)
    ? new Uint8Array(source.buffer, source.byteOffset, source.byteLength)
    : new Uint8Array(source);

/**
 * One reply from an API. However many ways it is read, it is passed on once.
 *
 * In a page's first moments it may not be known yet whether its URL is watched. What the page has read is then only held.
 */
export class TappedReply {
  clues: RequestClues = { after: installedAt };
  /** The page is reading it, or has. */
  isTaken = false;
  isPassedOn = false;
  /** Ends our own reading of a reply that the page had left unread. */
  stopCopy: (() => void) | undefined;

  private constructor(
    public watch: Watch | undefined,
    private readonly url: string,
    private readonly status: number,
    private readonly header: (name: string) => string | null,
  ) {}

  /** Undefined unless it may be an API's reply. Only headers that CORS always shows are asked for. */
  static from(url: string, status: number, header: (name: string) => string | null): TappedReply | undefined {
    const watch = findWatch(url);
    return watch || isLookupPending() ? new TappedReply(watch, url, status, header) : undefined;
  }

  get isEventStream(): boolean {
    return isEventStream(this.header("content-type"));
  }

  get length(): string | undefined {
    return this.header("content-length") ?? undefined;
  }

  ifWatched(action: (watch: Watch) => unknown): void {
    this.watch ??= findWatch(this.url);
    if (this.watch) action(this.watch);
    else afterLookup(() => this.ifWatched(action));
  }

  /** From here on the page's own reading serves us, and only its choices keep the connection open. */
  take(): void {
    this.isTaken = true;
    this.stopCopy?.();
  }

  json = (value: unknown) => this.#passOn(0, ({ fields }) => pickFields(value, fields));

  text = (text: string) => this.#passOn(text.length, (wanted) => readText(text, wanted));

  bytes = (bytes: BufferSource) =>
    this.#passOn(bytes.byteLength, (wanted) => readBytes([bytesOf(bytes)], bytes.byteLength, wanted));

  blob = (blob: Blob) => this.#passOn(blob.size, (wanted) => readBlob(blob, wanted));

  /** Takes a body in chunks. The page's own are copied, before it can reuse their buffers. Gives false once it is too large. */
  collector(whose: "ours" | "the page's"): (step: { done?: boolean; value?: BufferSource }) => boolean {
    let chunks: Uint8Array[] = [];
    let size = 0;
    return ({ done, value }) => {
      size += value?.byteLength ?? 0;
      if (size > MAX_BODY_BYTES) chunks = [];
      else if (value) chunks.push(whose === "ours" ? bytesOf(value) : bytesOf(value).slice());
      if (done) {
        const whole = chunks;
        chunks = [];
        this.#passOn(size, (wanted) => readBytes(whole, size, wanted));
      }
      return size <= MAX_BODY_BYTES;
    };
  }

  #passOn(size: number, read: (wanted: Wanted) => Fields | Promise<Fields>): void {
    if (this.isPassedOn || size > MAX_BODY_BYTES) return;
    this.isPassedOn = true;
    const { url, status, length, clues } = this;
    const before = now();
    const sendWith = (fields: Fields) => send({ url, status, length, before, fields, ...clues });
    this.ifWatched(({ fields, paidFields, freeBases }) => {
      const isPlain = size > SHORT_LENGTH && status < 300 && !freeBases.some((base) => isUnder(base, url));
      const found = read({ fields, needed: isPlain ? paidFields : fields });
      if (found instanceof Promise) found.then(sendWith, () => {});
      else sendWith(found);
    });
  }
}
