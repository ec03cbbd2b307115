import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo, Server, Socket } from "node:net";
import { answer } from "./answer";
import type { Responder } from "./exchange";

export interface Listening {
  port: number;
  origin: string;
  close(): Promise<void>;
}

/** Listens on a free loopback port. Closing also ends open connections, since some replies hang on purpose. */
export async function listen(server: Server): Promise<Listening> {
  const sockets = new Set<Socket>();
  server.on("connection", (socket) => {
    sockets.add(socket);
    socket.once("close", () => sockets.delete(socket));
  });
  await once(server.listen({ host: "127.0.0.1", port: 0, backlog: 4096 }), "listening");
  const { port } = server.address() as AddressInfo;
  return {
    port,
    origin: `http://127.0.0.1:${port}`,
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      for (const socket of sockets) socket.destroy();
      await closed;
    },
  };
}

/** Plain HTTP on loopback, answering as `origin` would. */
export const listenAs = (origin: string, respond: Responder) =>
  listen(createServer((incoming, outgoing) => answer(origin, respond, incoming, outgoing)));
