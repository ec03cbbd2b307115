import { once } from "node:events";
import { createServer, IncomingMessage, type RequestListener, type Server, ServerResponse } from "node:http";
import type { AddressInfo, Server as NetServer, Socket } from "node:net";
import type { Duplex } from "node:stream";

export const LOOPBACK = "127.0.0.1";

export const isWebSocket = ({ headers }: IncomingMessage) => headers.upgrade?.toLowerCase() === "websocket";

/** Node would take any `Upgrade` for one, and leave the body unread of a client that merely offers HTTP/2. */
class Request extends IncomingMessage {
  declare asksForUpgrade: boolean;

  get upgrade(): boolean {
    return this.asksForUpgrade && (this.method === "CONNECT" || isWebSocket(this));
  }

  set upgrade(asks: boolean) {
    this.asksForUpgrade = asks;
  }
}

/** A server that leaves all waiting to its clients, and hands `serve` a WebSocket's handshake like any other request. */
export function httpServer(serve: RequestListener): Server {
  // Closing an idle connection can race with a client's next request.
  const server = createServer({ requestTimeout: 0, keepAliveTimeout: 0, IncomingMessage: Request }, serve);
  return server.on("upgrade", (request, socket: Socket, head) => {
    socket.on("error", () => socket.destroy()).unshift(head);
    const response = new ServerResponse(request).on("finish", () => socket.destroySoon());
    response.shouldKeepAlive = false;
    response.assignSocket(socket);
    serve(request, response);
  });
}

/** Each side's end or failure is the other's too. */
export function joinSockets(client: Duplex, server: Duplex): void {
  for (const [from, to] of [
    [client, server],
    [server, client],
  ] as const) {
    from
      .on("error", () => to.destroy())
      .on("close", () => to.end())
      .pipe(to);
  }
}

/** Gives the port. */
export async function listen(server: NetServer, port = 0): Promise<number> {
  await once(server.listen(port, LOOPBACK), "listening");
  return (server.address() as AddressInfo).port;
}

export function sendJson(response: ServerResponse, status: number, body: unknown): void {
  response.writeHead(status, {
    "content-type": "application/json",
    "cache-control": "no-store",
    "x-content-type-options": "nosniff",
  });
  response.end(JSON.stringify(body));
}

/** Names the relay, so that nobody takes it for the provider's word. */
const errorBody = (problem: string) => ({ error: `Quota Watch relay: ${problem}` });

export const errorJson = (problem: string) => JSON.stringify(errorBody(problem));

export const sendError = (response: ServerResponse, status: number, problem: string) =>
  sendJson(response, status, errorBody(problem));
