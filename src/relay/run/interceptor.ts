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
import { basicAuthorization, portOf, proxyFor } from "../base/proxies";
import { isSecret, newSecret } from "../base/secrets";
import { createAuthority } from "./authority";

/** The variables that curl and Python would have gone by, had the run not replaced the first. */
export const ownProxyFor = (url: URL) =>
  proxyFor(url, process.env, [url.protocol === "https:" ? "HTTPS_PROXY" : "HTTP_PROXY", "ALL_PROXY"]);

/** As a socket takes it. */
const hostOf = ({ hostname }: URL) => hostname.replace(/^\[|\]$/g, "");

/** A connection to another host, by way of the user's own proxy if there is one. */
async function connectTo(url: URL): Promise<Socket> {
  const [port, proxy] = [portOf(url), URL.parse(ownProxyFor(url) ?? "")];
  if (!proxy) {
    const socket = connect({ host: hostOf(url), port, allowHalfOpen: true, noDelay: true });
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

export type Interceptor = Awaited<ReturnType<typeof intercept>>;

/**
 * A run's ports on loopback: a proxy, and for each protocol one for the watched origins alone. Requests to those go where
 * `targetFor` says. Connections to any other are passed on unread.
 */
export async function intercept(
  providers: readonly Provider[],
  targetFor: (provider: Provider, path: string) => Promise<Target>,
) {
  const origins = providers.map(({ origin }) => new URL(origin));
  /** Two APIs can share an origin. A path that is neither's still goes to that origin, uncounted. */
  const providerAt = (url: URL | null, path = "/") =>
    providers.find((provider) => url && pathBelowBase(apiBase(provider), new URL(url.origin + path)) !== undefined) ??
    providers.find(({ origin }) => origin === url?.origin);
  const secure = origins.filter(({ protocol }) => protocol === "https:");
  const { certificate, server: credentials } = await createAuthority([...new Set(secure.map(hostOf))]);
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

  const serverFor = (protocol: string) =>
    httpServer((request, response) => {
      const url = URL.parse(`${protocol}//${request.headers.host}`);
      if (url && providerAt(url) && request.url?.startsWith("/")) void pass(request, response, url, request.url);
      else sendError(response, 421, "this connection is for the watched hosts alone.");
    });
  const [plain, decrypted] = [serverFor("http:"), serverFor("https:")];
  const tls = createTlsServer({ ...credentials, ALPNProtocols: ["http/1.1"], noDelay: true }, (socket) =>
    decrypted.emit("connection", socket),
  );

  const proxyUrl = new URL(`http://run:${newSecret()}@${LOOPBACK}`);
  const { wanted = "" } = basicAuthorization(proxyUrl, "wanted");
  const hasSecret = ({ headers }: IncomingMessage) => isSecret(headers["proxy-authorization"], wanted);

  // A request by plain HTTP opens no tunnel, and sends the whole address instead. So do all of older releases of axios.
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
    const own = providerAt(url) ? tls : providerAt(URL.parse(`http://${request.url}`)) && plain;
    const onward = own ? undefined : await connectTo(url).catch(() => null);
    if (onward === null) return refuse("502 Bad Gateway");
    socket.write("HTTP/1.1 200 Connection Established\r\n\r\n");
    if (onward) joinSockets(socket, onward);
    else own?.emit("connection", socket);
  });

  proxyUrl.port = String(await listen(proxy));
  const [tlsPort, plainPort] = await Promise.all([listen(tls), secure.length < origins.length && listen(plain)]);
  /** By protocol, host and port. */
  const ports = Object.fromEntries(
    origins.map((url) => [`${url.protocol} ${hostOf(url)} ${portOf(url)}`, secure.includes(url) ? tlsPort : plainPort]),
  );
  return { origins, certificate, proxyUrl: proxyUrl.href.replace(/\/$/, ""), ports };
}
