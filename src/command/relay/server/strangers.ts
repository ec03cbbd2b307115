import type { IncomingMessage } from "node:http";

export const NO_PAGES = "web pages may not use the relay.";

const OWN_HOST = /^(?:127\.0\.0\.1|localhost)(?::(\d+))?$/i;
const EXTENSION_ORIGIN = /^(chrome|moz)-extension:\/\/[\w-]+$/;

/** A page whose domain was pointed at 127.0.0.1 still sends that domain as `Host`. */
export function hasForeignHost({ headers, socket }: IncomingMessage): boolean {
  const match = OWN_HOST.exec(headers.host ?? "");
  return !match || Number(match[1] ?? 80) !== socket.localPort;
}

export const hasPageOrigin = ({ headers: { origin } }: IncomingMessage) =>
  origin !== undefined && !EXTENSION_ORIGIN.test(origin);

/** A page's images, frames and links carry no `Origin`, but the browser marks them. */
export const isFromBrowser = ({ headers }: IncomingMessage) => "origin" in headers || "sec-fetch-site" in headers;

/** A page's call that its own dev server passes on. A page that calls the relay itself is never of the same origin. */
export const isFromDevProxy = ({ headers }: IncomingMessage) => headers["sec-fetch-site"] === "same-origin";
