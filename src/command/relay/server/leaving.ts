import { once } from "node:events";
import type { Server } from "node:http";
import { Server as NetServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import type { Control } from "../control/control";
import type { Lock } from "../data-folder/folder-lock";
import { startInBackground } from "../finding/background";
import type { Relay } from "./relay";

const FOLDER_CHECK_MS = 1_000;
const LINGER_CHECK_MS = 250;

/** The ways in which a relay ends. Only a signal cuts a call off. */
export class Leaving {
  hasBegun = false;

  constructor(
    private readonly relay: Relay,
    private readonly server: Server,
    private readonly lock: Lock,
  ) {}

  watch(): void {
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, () => this.#atOnce());
    const onLost = () => this.#leave(() => this.relay.abandon());
    this.lock.announceRelay(onLost);
    setInterval(() => this.lock.isHeld() || onLost(), FOLDER_CHECK_MS);
  }

  /** A successor is given the listening socket itself, so that no connection is refused in between. */
  retire: Control["retire"] = async (successor) => {
    if (successor && !this.hasBegun) {
      const options = this.relay.optionsForNext();
      await startInBackground({ options }, process.env, successor, this.server).hasOrder;
    }
    this.#leave(async () => {
      await this.relay.drain();
      await this.relay.close();
    });
    return null;
  };

  #leave(finish: () => Promise<void>): void {
    if (this.hasBegun) return;
    this.hasBegun = true;
    this.lock.announceLeaving();
    // As a plain server, since an HTTP server would also close the idle connections, on which a call may be setting out.
    NetServer.prototype.close.call(this.server);
    void finish().finally(() => this.#linger());
  }

  async #linger(): Promise<void> {
    const { gate, next, runs, recorder } = this.relay;
    this.lock.release();
    next.begin();
    async function isNeeded(): Promise<boolean> {
      const hasRuns = await runs.areInUse();
      await recorder.settled();
      return hasRuns || gate.inFlight + next.underWay > 0;
    }
    do await sleep(LINGER_CHECK_MS);
    while (await isNeeded());
    process.exit();
  }

  async #atOnce(): Promise<void> {
    if (this.hasBegun) process.exit();
    this.hasBegun = true;
    this.lock.announceLeaving();
    this.server.close().closeAllConnections();
    this.relay.runs.close();
    // Each closed connection has yet to abort its call, which is then recorded. An open WebSocket is not waited for.
    await Promise.race([once(this.server, "close"), sleep(100)]);
    await this.relay.close();
    this.lock.release();
    process.exit();
  }
}
