import { once } from "node:events";
import { connect, createServer, type Socket } from "node:net";
import { codeOf } from "../../../core/utilities/errors";

/**
 * A lock is a listening socket, which unlike a process id in a file cannot outlive its owner. Whoever connects to it hears
 * a dot each second while its owner is busy, a 1 once that is a relay which serves, and its closing when it is free.
 */
const BUSY = ".";
const SERVING = "1";
const HEARTBEAT_MS = 1_000;
/** A holder that says nothing for this long is suspended. */
export const PATIENCE_MS = 4_000;

export interface LockSocket {
  /** `isServing` is asked as each caller connects. Without it, callers are kept waiting. */
  announce(isServing?: () => boolean): void;
  release(): void;
}

/** Undefined if the address is taken. */
export async function listenAsLock(address: string): Promise<LockSocket | undefined> {
  const callers = new Set<Socket>();
  const waiting = new Set<Socket>();
  let isServing: (() => boolean) | undefined;
  function greet(socket: Socket): void {
    if (isServing?.()) {
      waiting.delete(socket);
      socket.write(SERVING);
    } else {
      socket.write(BUSY);
    }
  }
  const server = createServer((socket) => {
    callers.add(socket);
    waiting.add(socket);
    socket
      .unref()
      .resume()
      .on("error", () => {});
    socket.on("close", () => {
      callers.delete(socket);
      waiting.delete(socket);
    });
    greet(socket);
  }).unref();
  try {
    await once(server.listen(address), "listening");
  } catch (error) {
    if (codeOf(error) === "EADDRINUSE") return undefined;
    throw error;
  }
  const heartbeat = setInterval(() => waiting.forEach(greet), HEARTBEAT_MS).unref();
  return {
    announce(check) {
      isServing = check;
      waiting.forEach(greet);
    },
    release() {
      clearInterval(heartbeat);
      server.close();
      for (const socket of callers) socket.destroy();
    },
  };
}

/** `unowned` if nothing listens there, and `released` once a holder that was no relay has let go. */
export type Holder = { relay: Socket } | "unowned" | "released" | "silent";

const NOBODY_LISTENS = ["ECONNREFUSED", "ENOTSOCK"];
const NOT_ALLOWED = ["EACCES", "EPERM", "EROFS"];

export function askHolder(address: string, patienceMs = PATIENCE_MS): Promise<Holder> {
  return new Promise((resolve, reject) => {
    const socket = connect(address).setTimeout(patienceMs);
    socket.on("error", (error) => {
      const code = codeOf(error);
      // Node's own words would speak of a connection.
      if (NOT_ALLOWED.includes(code)) reject(Object.assign(error, { message: `${code}: it may not be written to` }));
      else resolve(NOBODY_LISTENS.includes(code) ? "unowned" : "released");
    });
    socket.on("close", () => resolve("released"));
    socket.on("timeout", () => {
      resolve("silent");
      socket.destroy();
    });
    socket.on("data", (bytes) => bytes.includes(SERVING) && resolve({ relay: socket.setTimeout(0).unref() }));
  });
}
