import type { IncomingMessage } from "node:http";

const START_BYTES = 1024 * 1024;

function addToLength({ headers, rawHeaders }: IncomingMessage, bytes: number): void {
  const index = rawHeaders.findIndex((name, at) => at % 2 === 0 && name.toLowerCase() === "content-length");
  if (index < 0) return;
  headers["content-length"] = String(Number(headers["content-length"]) + bytes);
  rawHeaders[index + 1] = headers["content-length"];
}

/**
 * Gives the first megabyte of a request's body, as Latin-1, and puts it back as `change` leaves it. Whoever reads the
 * request next finds it whole.
 */
export function peekAtBody(request: IncomingMessage, change = (start: string) => start): Promise<string> {
  let start = "";
  return new Promise((resolve) => {
    function putBack(): void {
      request.off("readable", take).off("close", putBack);
      const changed = change(start);
      addToLength(request, changed.length - start.length);
      // In the same step as the last read, or the stream would end.
      if (changed) request.unshift(Buffer.from(changed, "latin1"));
      resolve(start);
    }
    function take(): void {
      while (request.readableLength > 0) start += request.read().toString("latin1");
      if (request.complete || start.length >= START_BYTES) putBack();
    }
    if (request.readableEnded) resolve(start);
    else request.on("readable", take).on("close", putBack);
  });
}
