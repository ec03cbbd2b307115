import type { Server as HttpServer, IncomingMessage, ServerResponse } from "node:http";
import { createServer, type Server, type Socket } from "node:net";
import { createServer as createTlsServer, type TLSSocket, type Server as TlsServer } from "node:tls";
import { codeOf, messageOf } from "../../../core/utilities/errors";
import type { RunSetup } from "../control/control";
import { isSecret } from "../control/secrets";
import { STAND_INS_URL } from "../control/stand-ins";
import { httpServer, joinSockets, listen, sendError, sendJson } from "../network/http-server";
import { portOf, proxyFor, spellingsOf } from "../network/proxies";
import { connectTo } from "../network/tunnel";

const TLS_HANDSHAKE_BYTE = 0x16;
/** What a client answers to a certificate that it does not trust. Some send that before they have the keys for it. */
const REFUSAL = /UNKNOWN_CA|CERTIFICATE|BAD_RECORD_MAC/;

/** `origin` is that of the request's real host, and `path` has its query. */
export type Serve = (
  port: RunPort,
  request: IncomingMessage,
  response: ServerResponse,
  origin: string,
  path: string,
) => Promise<void>;

/**
 * One run's port on loopback, which tells the relay whose call it is. Glue connects to it as if it were a watched host.
 * Other programs use it as their proxy, with the run's password, and their connections to other hosts pass unread.
 */
export class RunPort {
  /** The hosts for which a client refused the run's certificate. */
  readonly refusedFor = new Set<string>();
  /** Why its calls to providers could not be sent on. */
  readonly unreached = new Set<string>();
  usedAt = performance.now();
  /** By each way to write one. */
  readonly #origins: Map<string, string>;
  readonly #listeners: Server[] = [];
  readonly #sockets = new Set<Socket>();
  readonly #http: HttpServer;
  readonly #tls: TlsServer;

  constructor(
    readonly setup: RunSetup,
    private readonly serve: Serve,
  ) {
    this.#origins = new Map(
      setup.origins.flatMap((origin) => spellingsOf(new URL(origin)).map((url) => [url.origin, origin])),
    );
    this.#http = httpServer((request, response) => this.#onRequest(request, response));
    this.#http.on("connect", (request, socket: Socket, head) => this.#onConnect(request, socket, head));
    this.#tls = createTlsServer({ ...setup.credentials, ALPNProtocols: ["http/1.1"] }, (socket) =>
      this.#http.emit("connection", socket),
    );
    this.#tls.on("tlsClientError", (error, socket: TLSSocket) => {
      if (REFUSAL.test(codeOf(error))) this.refusedFor.add(this.#watchedHost(socket.servername));
      socket.destroy();
    });
  }

  /** Gives the port. */
  listen(port = 0): Promise<number> {
    const listener = createServer({ allowHalfOpen: true, noDelay: true }, (socket) => {
      this.#sockets.add(socket);
      socket.on("error", () => socket.destroy()).on("close", () => this.#sockets.delete(socket));
      this.#accept(socket);
    });
    this.#listeners.push(listener);
    return listen(listener, port);
  }

  get hasConnections(): boolean {
    return this.#sockets.size > 0;
  }

  close(): void {
    for (const listener of this.#listeners) listener.close();
    for (const socket of this.#sockets) socket.destroy();
  }

  /** The one that the run's own environment names. It throws if that cannot be used. */
  proxyFor(origin: string): string | undefined {
    const { proxySettings } = this.setup;
    if (Object.keys(proxySettings).length === 0) return undefined;
    // As curl and Python would have chosen, had the run not replaced the first.
    const names = [origin.startsWith("https:") ? "HTTPS_PROXY" : "HTTP_PROXY", "ALL_PROXY"];
    return proxyFor(new URL(origin), proxySettings, names);
  }

  hasPassword({ headers }: IncomingMessage): boolean {
    return isSecret(headers["proxy-authorization"], `Basic ${btoa(`run:${this.setup.password}`)}`);
  }

  /** A client chooses the name that it sends, so only a watched one is repeated. */
  #watchedHost(servername: unknown): string {
    const hosts = this.setup.origins.map((origin) => new URL(origin).hostname);
    return hosts.find((host) => host === servername) ?? "a watched host";
  }

  #accept(socket: Socket): void {
    this.usedAt = performance.now();
    socket.once("readable", () => {
      const first: Buffer | null = socket.read();
      if (!first) return void socket.destroy();
      socket.unshift(first);
      const isTls = first[0] === TLS_HANDSHAKE_BYTE;
      // So that a client which has closed its side is not waited for.
      socket.allowHalfOpen = !isTls;
      (isTls ? this.#tls : this.#http).emit("connection", socket);
    });
  }

  #onRequest(request: IncomingMessage, response: ServerResponse): unknown {
    const { url = "", headers, socket } = request;
    this.usedAt = performance.now();
    if (url.startsWith("/")) {
      const given = `${"encrypted" in socket ? "https" : "http"}://${headers.host}`;
      const origin = this.#origins.get(given) ?? this.#origins.get(URL.parse(given)?.origin ?? "");
      if (!origin) return sendError(response, 421, "this connection is for the watched hosts alone.");
      return this.#serve(request, response, origin, url);
    }
    // A request by plain HTTP opens no tunnel, and sends the whole address instead.
    if (!this.hasPassword(request)) {
      return sendError(response.setHeader("proxy-authenticate", "Basic"), 407, "this proxy is for one run alone.");
    }
    if (url === STAND_INS_URL) return sendJson(response, 200, this.setup.standIns ?? []);
    const [, given = "", path] = /^(https?:\/\/[^/?]+)(.*)$/.exec(url) ?? [];
    const origin = URL.parse(given)?.origin;
    if (!origin) return sendError(response, 400, "a proxy needs the whole address.");
    return this.#serve(request, response, this.#origins.get(origin) ?? origin, path || "/");
  }

  #serve(request: IncomingMessage, response: ServerResponse, origin: string, path: string): void {
    this.serve(this, request, response, origin, path).catch((error) => sendError(response, 502, messageOf(error)));
  }

  async #onConnect(request: IncomingMessage, socket: Socket, head: Buffer): Promise<void> {
    socket.unshift(head);
    const accept = () => socket.write("HTTP/1.1 200 Connection Established\r\n\r\n");
    const refuse = (status: string) =>
      void socket.end(`HTTP/1.1 ${status}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n`).resume();
    if (!this.hasPassword(request)) {
      return refuse('407 Proxy Authentication Required\r\nProxy-Authenticate: Basic realm="run"');
    }
    const url = URL.parse(`https://${request.url}`);
    if (!url) return refuse("400 Bad Request");
    const asPlain = new URL(`http://${url.hostname}:${portOf(url)}`);
    if (this.#origins.has(url.origin) || this.#origins.has(asPlain.origin)) {
      accept();
      return this.#accept(socket);
    }
    try {
      const onward = await connectTo(url, this.proxyFor(url.origin));
      if (socket.destroyed) return void onward.destroy();
      accept();
      joinSockets(socket, onward);
    } catch {
      refuse("502 Bad Gateway");
    }
  }
}
