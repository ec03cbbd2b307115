import { MAX_BODY_BYTES, pickFields, readFields } from "../../providers/fields";
import type { Fields } from "../../providers/provider";
import { credentialOf, type HeaderList, isEventStream, keyHintOf } from "../../providers/requests";
import type { Watch } from "../../providers/watches";
import { findWatch } from "./find-watch";
import { BODY_EVENT, type RequestClues, type TappedBody } from "./protocol";

const SHORT_BODY_BYTES = 256 * 1024;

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

/** One reply from an API. However many ways it is read, it is passed on once. */
export class TappedReply {
  clues: RequestClues = { after: installedAt };
  /** The page is reading it, or has. */
  isTaken = false;
  isPassedOn = false;
  /** Ends our own reading of a reply that the page had left unread. */
  stopCopy: (() => void) | undefined;

  private constructor(
    private readonly watch: Watch,
    private readonly head: Pick<TappedBody, "url" | "status" | "length">,
  ) {}

  /** Undefined unless it is an API's reply with a body worth reading. Only headers that CORS always shows are asked for. */
  static from(url: string, status: number, header: (name: string) => string | null): TappedReply | undefined {
    const watch = findWatch(url);
    if (!watch || isEventStream(header("content-type"))) return undefined;
    return new TappedReply(watch, { url, status, length: header("content-length") ?? undefined });
  }

  get isShort(): boolean {
    return Number(this.head.length) <= SHORT_BODY_BYTES;
  }

  /** From here on the page's own reading serves us, and only its choices keep the connection open. */
  take(): void {
    this.isTaken = true;
    this.stopCopy?.();
  }

  json = (value: unknown) => this.#passOn(() => pickFields(value, this.watch.fields));

  text = (text: string) => {
    if (text.length <= MAX_BODY_BYTES) this.#passOn(() => readFields(text, this.watch.fields));
  };

  bytes = (bytes: BufferSource) => {
    if (bytes.byteLength <= MAX_BODY_BYTES) this.text(new TextDecoder().decode(bytes));
  };

  blob = (blob: Blob) => {
    if (blob.size > MAX_BODY_BYTES) return;
    blob
      .text()
      .then(this.text)
      .catch(() => {});
  };

  /** Takes a body in pieces, each before the page can reuse its buffer. Gives false once it is too large. */
  collector(): (step: { done?: boolean; value?: BufferSource }) => boolean {
    const decoder = new TextDecoder();
    let text = "";
    let size = 0;
    return ({ done, value }) => {
      size += value?.byteLength ?? 0;
      const fits = size <= MAX_BODY_BYTES;
      text = fits ? text + decoder.decode(value, { stream: !done }) : "";
      if (done && fits) this.text(text);
      if (done) text = "";
      return fits;
    };
  }

  #passOn(read: () => Fields): void {
    if (this.isPassedOn) return;
    this.isPassedOn = true;
    const body: TappedBody = { ...this.head, ...this.clues, before: now(), fields: read() };
    dispatchEvent(new CustomEvent(BODY_EVENT, { detail: JSON.stringify(body) }));
  }
}
