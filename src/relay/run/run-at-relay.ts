import { connect, createServer, type Server, type Socket } from "node:net";
import type { RunSetup, RunSummary } from "../base/control";
import { joinSockets, LOOPBACK, listen } from "../base/http-server";
import type { RunningRelay } from "../folder/running-relay";
import type { SharedRelay } from "./shared-relay";

/**
 * A run's place at its relay. The relay listens on the run's port, so that a call takes one hop. If that relay ends
 * first, this process listens there instead, and passes each connection on to the next relay, which it starts.
 */
export class RunAtRelay {
  #port = 0;
  #standIn: Server | undefined;
  readonly #ports = new WeakMap<RunningRelay, Promise<number>>();

  constructor(
    private readonly shared: SharedRelay,
    private readonly setup: RunSetup,
  ) {}

  /** Gives the port that the command's calls are to go to. */
  async start(): Promise<number> {
    const relay = await this.shared.get();
    this.#port = await this.#portAt(relay);
    relay.onEnd(() => this.#listenInstead());
    return this.#port;
  }

  /** Undefined if no relay is left to ask. The relay keeps the port, for processes that outlive the command. */
  async end(): Promise<RunSummary | undefined> {
    const relay = await this.shared.current();
    if (!relay) return undefined;
    await this.#portAt(relay);
    const alsoPort = this.#standIn?.close() ? this.#port : undefined;
    return relay.ask("end-run", { id: this.setup.tag.id, alsoPort });
  }

  #portAt(relay: RunningRelay): Promise<number> {
    const port = this.#ports.get(relay) ?? relay.ask("start-run", this.setup);
    this.#ports.set(relay, port);
    return port;
  }

  #listenInstead(): void {
    this.#standIn = createServer({ allowHalfOpen: true, noDelay: true }, (socket) => void this.#passOn(socket));
    listenSoon(this.#standIn, this.#port);
  }

  async #passOn(socket: Socket): Promise<void> {
    socket.on("error", () => socket.destroy());
    try {
      const port = await this.#portAt(await this.shared.get());
      joinSockets(socket, connect({ host: LOOPBACK, port, allowHalfOpen: true, noDelay: true }));
    } catch {
      socket.destroy();
    }
  }
}

const MAX_TRIES = 200;

/** A process that is killed lets go of its lock and its ports one after another. */
function listenSoon(server: Server, port: number, triesLeft = MAX_TRIES): void {
  listen(server, port).catch(() => triesLeft > 0 && setTimeout(() => listenSoon(server, port, triesLeft - 1), 1));
}
