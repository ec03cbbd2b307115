import { connect, createServer, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import type { RunsPlace } from "../../relay/finding/runs-place";
import { joinSockets, LOOPBACK, listen } from "../../relay/network/http-server";

/** A process that is killed lets go of its lock and its ports one after another. One that has retired keeps its ports. */
const QUICK_TRIES = 200;
const QUICK_RETRY_MS = 1;
const SLOW_RETRY_MS = 100;

/**
 * The relay listens on a run's port, so that a call takes one hop. If that relay is gone, the run listens there instead, and
 * passes each connection on to the next relay, which it starts. Gives the function that ends this, and says if it had begun.
 */
export function keepPort(port: number, place: RunsPlace, relayEnded: Promise<void>): () => boolean {
  async function passOn(socket: Socket): Promise<void> {
    socket.on("error", () => socket.destroy());
    const next = await place.get().catch(() => undefined);
    if (next) joinSockets(socket, connect({ host: LOOPBACK, port: next.port, allowHalfOpen: true, noDelay: true }));
    else socket.destroy();
  }
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (socket) => void passOn(socket));
  let hasEnded = false;
  void relayEnded.then(async () => {
    for (let tries = 0; !hasEnded; tries++) {
      await listen(server, port).catch(() => {});
      if (server.listening) return;
      await sleep(tries < QUICK_TRIES ? QUICK_RETRY_MS : SLOW_RETRY_MS);
    }
  });
  return () => {
    hasEnded = true;
    const hadBegun = server.listening;
    if (hadBegun) server.close();
    return hadBegun;
  };
}
