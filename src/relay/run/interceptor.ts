import { once } from "node:events";
import { request as httpRequest, type IncomingMessage, type ServerResponse } from "node:http";
import { request as httpsRequest } from "node:https";
import { connect, type Socket } from "node:net";
import { createServer as createTlsServer } from "node:tls";
import { messageOf } from "../../basics/errors";
import type { Provider } from "../../providers/provider";
import { apiBase, pathBelowBase } from "../../providers/requests";
import type { Target } from "../base/forward";
import { httpServer, joinSockets, LOOPBACK, listen, sendError } from "../base/http-server";
import { basicAuthorization, proxyFor } from "../base/proxies";
import { isSecret, newSecret } from "../base/secrets";
import { createAuthority } from "./authority";

/** The variables that curl and Python would have gone by, had the run not replaced the first. */
export const ownProxyFor = (url: URL) =>
  proxyFor(url, process.env, [url.protocol === "https:" ? "HTTPS_PROXY" : "HTTP_PROXY", "ALL_PROXY"]);

/** A connection to another host, by way of the user's own proxy if there is one. */
async function connectTo(url: URL): Promise<Socket> {
  const [port, proxy] = [Number(url.port || 443), URL.parse(ownProxyFor(url) ?? "")];
  if (!proxy) {
    const socket = connect({ host: url.hostname.replace(/^\[|\]$/g, ""), port, allowHalfOpen: true, noDelay: true });
    await once(socket, "connect");
    return socket;
  }
  const path = `${url.hostname}:${port}`;
  const headers = { host: path, ...basicAuthorization(proxy, "proxy-authorization") };
  const send = proxy.protocol === "https:" ? httpsRequest : httpRequest;
  const [{ statusCode }, socket, head] = await once(
    send(proxy.origin, { method: "CONNECT", path, headers, agent: false }).end(),
    "connect",
  );
  socket.unshift(head);
  if (statusCode === 200) return socket;
  socket.destroy();
  throw new Error(`The proxy answered ${statusCode}`);
}

/** A run stands in for HTTPS hosts by their names. */
export const canIntercept = ({ origin }: Provider) =>
  origin.startsWith("https:") && !/^[\d.]+$|^\[/.test(new URL(origin).hostname);

export type Interceptor = Awaited<ReturnType<typeof intercept>>;

/**
 * A run's two ports on loopback: a proxy, and a TLS port for the watched hosts alone. Requests to those hosts go where
 * `targetFor` says. Connections to any other are passed on unread.
 */
export async function intercept(
  providers: readonly Provider[],
  targetFor: (provider: Provider, path: string) => Promise<Target>,
) {
  const origins = providers.map(({ origin }) => new URL(origin));
  const hosts = origins.map(({ hostname, port }) => `${hostname}:${port || 443}`);
  /** Two APIs can share an origin. A path that is neither's still goes to that origin, uncounted. */
  const providerAt = (url: URL | null, path = "/") =>
    providers.find((provider) => url && pathBelowBase(apiBase(provider), new URL(url.origin + path)) !== undefined) ??
    providers.find(({ origin }) => origin === url?.origin);
  const { certificate, server: credentials } = await createAuthority([
    ...new Set(origins.map(({ hostname }) => hostname)),
  ]);
  // Most of a start's time would go into loading this, and some commands never need it.
  const forwarding = () => import("../base/forward");

  async function pass(request: IncomingMessage, response: ServerResponse, url: URL, path: string): Promise<void> {
    try {
      const provider = providerAt(url, path);
      const target = provider
        ? await targetFor(provider, path)
        : { name: url.host, origin: url.origin, path, proxy: ownProxyFor(url) };
      (await forwarding()).forward(request, response, target);
    } catch (error) {
      sendError(response, 502, messageOf(error));
    }
  }

  const watched = httpServer((request, response) => {
    const url = URL.parse(`https://${request.headers.host}`);
    if (url && providerAt(url) && request.url?.startsWith("/")) void pass(request, response, url, request.url);
    else sendError(response, 421, "this connection is for the watched hosts alone.");
  });
  const tls = createTlsServer({ ...credentials, ALPNProtocols: ["http/1.1"], noDelay: true }, (socket) =>
    watched.emit("connection", socket),
  );

  const proxyUrl = new URL(`http://run:${newSecret()}@${LOOPBACK}`);
  const { wanted = "" } = basicAuthorization(proxyUrl, "wanted");
  const hasSecret = ({ headers }: IncomingMessage) => isSecret(headers["proxy-authorization"], wanted);

  // Older releases of axios open no tunnel, and send the whole address instead.
  const proxy = httpServer((request, response) => {
    const [, origin = "", path] = /^(https?:\/\/[^/?]+)(.*)$/.exec(request.url ?? "") ?? [];
    const url = URL.parse(origin);
    if (!hasSecret(request))
      sendError(response.setHeader("proxy-authenticate", "Basic"), 407, "this proxy is for one run alone.");
    else if (url) void pass(request, response, url, path || "/");
    else sendError(response, 400, "a proxy needs the whole address.");
  });
  proxy.on("connect", async (request, socket: Socket, head) => {
    socket.on("error", () => socket.destroy()).unshift(head);
    const refuse = (status: string) =>
      void socket.end(`HTTP/1.1 ${status}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n`).resume();
    const url = URL.parse(`https://${request.url}`);
    if (!hasSecret(request))
      return refuse('407 Proxy Authentication Required\r\nProxy-Authenticate: Basic realm="run"');
    if (!url) return refuse("400 Bad Request");
    const onward = providerAt(url) ? undefined : await connectTo(url).catch(() => null);
    if (onward === null) return refuse("502 Bad Gateway");
    socket.write("HTTP/1.1 200 Connection Established\r\n\r\n");
    if (onward) joinSockets(socket, onward);
    else tls.emit("connection", socket);
  });

  proxyUrl.port = String(await listen(proxy));
  return { hosts, certificate, proxyUrl: proxyUrl.href.replace(/\/$/, ""), tlsPort: await listen(tls) };
}
