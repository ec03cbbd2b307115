import { createHash } from "node:crypto";
import { once } from "node:events";
import { realpathSync, rmSync } from "node:fs";
import { connect, createServer, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf, UserError } from "../../basics/errors";

/**
 * A folder has one user at a time: a relay, or for a moment a command that reads it. The lock is a socket named after the
 * folder, which unlike a process id in a file cannot outlive its owner. Whoever connects to it hears a byte once a relay is
 * serving, and its closing when the folder is free.
 */

/** Names that vanish with their process. Elsewhere a socket is a file, which a kill leaves behind. */
const SOCKET_NAMESPACES: Partial<Record<NodeJS.Platform, string>> = { linux: "\0", win32: "\\\\.\\pipe\\" };
const MAX_TRIES = 300;
const RETRY_MS = 10;

export interface Lock {
  announceRelay(): void;
  release(): void;
}

export const busyFolder = (folder: string) =>
  new UserError(`Another relay is using ${folder}. Stop it, or give this one its own --data folder.`);

async function take(address: string): Promise<Lock | undefined> {
  const waiting = new Set<Socket>();
  let isRelay = false;
  const server = createServer((socket) => {
    waiting.add(socket.unref());
    socket.on("error", () => {}).on("close", () => waiting.delete(socket));
    if (isRelay) socket.write("1");
  }).unref();
  try {
    await once(server.listen(address), "listening");
  } catch (error) {
    if (codeOf(error) === "EADDRINUSE") return undefined;
    throw error;
  }
  return {
    announceRelay() {
      isRelay = true;
      for (const socket of waiting) socket.write("1");
    },
    release() {
      server.close();
      for (const socket of waiting) socket.destroy();
    },
  };
}

/** Gives the lock; or, if a relay holds it, a socket that closes when that relay ends. */
export async function lockFolder(folder: string): Promise<{ lock: Lock } | { holder: Socket }> {
  const name = `quota-watch-${createHash("sha256").update(realpathSync(folder)).digest("hex").slice(0, 24)}`;
  const namespace = SOCKET_NAMESPACES[process.platform];
  // Node 20 fills a name up to its greatest length, and later releases do not.
  const filled = process.platform === "linux" ? name.padEnd(107, "\0") : name;
  const address = namespace ? namespace + filled : join(tmpdir(), name);
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const lock = await take(address);
    if (lock) return { lock };
    const holder = connect(address).on("error", (error) => {
      if (!namespace && codeOf(error) === "ECONNREFUSED") rmSync(address, { force: true });
    });
    const isRelay = await new Promise((resolve) => holder.on("data", resolve).on("close", () => resolve(false)));
    if (isRelay) return { holder: holder.unref() };
    await sleep(RETRY_MS);
  }
  throw busyFolder(folder);
}
