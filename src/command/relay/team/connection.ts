import { createHash } from "node:crypto";
import { isIP } from "node:net";
import { createClient } from "redis";
import { messageOf } from "../../../core/utilities/errors";
import { addressOf } from "./address";
import { faultOf, OLDEST_SERVER, ServerFault, TOO_OLD } from "./faults";

/** The braces keep all of a team's keys together, where a server spreads keys over several nodes. */
export const PREFIX = "{quota-watch}:";
/** All that a cap rests on is in this one hash, which has no expiry. So it is lost whole or not at all. */
export const TEAM_KEY = `${PREFIX}team`;

/** For the connection that caps use. */
export const PATIENCE_MS = 2_000;

export type Client = ReturnType<typeof newClient>;

function newClient(url: string, connectTimeout: number) {
  const { host, port, hasTls, ...login } = addressOf(url);
  // A call that waits for the server is refused soon, and the next try is the team's to make.
  const socket = { host, port, reconnectStrategy: false, connectTimeout } as const;
  return createClient({
    ...login,
    socket: hasTls ? { ...socket, tls: true, servername: isIP(host) ? undefined : host } : socket,
    // So that one connection can both listen and ask.
    RESP: 3,
    disableOfflineQueue: true,
    disableClientInfo: true,
    maintNotifications: "disabled",
  });
}

/**
 * A script that takes one JSON value, and gives one. A server that has forgotten the script is asked again, by when later
 * requests may have overtaken this one, so each try has a request of its own moment.
 */
export function scriptOf(source: string) {
  const hash = createHash("sha1").update(source).digest("hex");
  return async (client: Client, keys: string[], requestNow: () => unknown): Promise<unknown> => {
    const options = () => ({ keys, arguments: [JSON.stringify(requestNow())] });
    const reply = await client.evalSha(hash, options()).catch((error) => {
      if (!messageOf(error).startsWith("NOSCRIPT")) throw error;
      return client.eval(source, options());
    });
    return JSON.parse(String(reply));
  };
}

/** One connection, which any fault ends. */
export class Connection {
  #client: Client | undefined;

  constructor(
    private readonly url: string,
    private readonly patienceMs: number,
    private readonly onFault: (fault: ServerFault) => void = () => {},
  ) {}

  get isOpen(): boolean {
    return this.#client !== undefined;
  }

  async open(): Promise<void> {
    const client = newClient(this.url, this.patienceMs);
    this.#client = client.on("error", (error) => this.#fail(client, error));
    await this.ask(() => client.connect());
    await this.ask(async () => {
      const { version } = await client.hello(3);
      if (String(version).localeCompare(OLDEST_SERVER, "en", { numeric: true }) < 0) throw new ServerFault(TOO_OLD);
    });
  }

  /** Rejects with a `ServerFault`, and soon if the server is away. */
  async ask<Result>(question: (client: Client) => Promise<Result>): Promise<Result> {
    const client = this.#client;
    if (!client) throw new ServerFault("closed the connection", false);
    let timer: NodeJS.Timeout | undefined;
    const late = new Promise<never>((_, reject) => {
      // After any reply that came while this process itself was busy.
      timer = setTimeout(() => setImmediate(reject, new Error("timeout")), this.patienceMs);
    });
    try {
      return await Promise.race([question(client), late]);
    } catch (error) {
      this.#fail(client, error);
      throw faultOf(error);
    } finally {
      clearTimeout(timer);
    }
  }

  close(): void {
    const client = this.#client;
    this.#client = undefined;
    // Only later, so that a question which is under way fails with its own cause.
    setImmediate(() => client?.isOpen && client.destroy());
  }

  #fail(client: Client, error: unknown): void {
    if (client !== this.#client) return;
    this.close();
    this.onFault(faultOf(error));
  }
}
