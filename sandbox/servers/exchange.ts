import type { IncomingHttpHeaders } from "node:http";

/** A request as one of the sandbox's servers received it. */
export interface Received {
  method: string;
  /** Under the real host name, whichever way it came. */
  url: URL;
  headers: IncomingHttpHeaders;
  body: string;
  at: number;
  /** `closed` means that the connection went before the reply had ended. */
  state: "open" | "answered" | "closed";
}

type Chunk = string | Uint8Array;

export interface Reply {
  status?: number;
  headers?: Record<string, string | string[]>;
  json?: unknown;
  body?: Chunk;
  /** Sent one by one. A promise among them holds back the rest until it resolves. */
  chunks?: (Chunk | Promise<unknown>)[];
  /** Compresses `json` or `body`. */
  encoding?: "gzip" | "br";
  delayMs?: number;
  /** Nothing is sent, not even the status, until this resolves. */
  hold?: Promise<unknown>;
  /** Never answers. */
  hang?: boolean;
  /** Breaks the connection after the last chunk, instead of ending the reply. */
  cutOff?: boolean;
  /** False leaves out the CORS headers. */
  cors?: boolean;
}

export type Responder = (request: Received) => Reply | Promise<Reply>;

/** For `hold` and `chunks`: `opened` resolves once `open` is called. */
export function gate(): { opened: Promise<void>; open: () => void } {
  let open = () => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { opened, open };
}
