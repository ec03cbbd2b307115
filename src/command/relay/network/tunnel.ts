import { once } from "node:events";
import { request as httpRequest } from "node:http";
import { request as httpsRequest } from "node:https";
import { connect, type Socket } from "node:net";
import { unescape as unescapeUrl } from "node:querystring";
import { basicAuthorization, hostOf, isSocks, portOf } from "./proxies";

const SOCKS_PORT = 1080;

async function directly(url: URL): Promise<Socket> {
  const socket = connect({ host: hostOf(url), port: portOf(url), allowHalfOpen: true, noDelay: true });
  await once(socket, "connect");
  return socket;
}

async function throughSocks(url: URL, proxy: URL): Promise<Socket> {
  const { SocksClient } = await import("socks");
  const { socket } = await SocksClient.createConnection({
    command: "connect",
    destination: { host: hostOf(url), port: portOf(url) },
    proxy: {
      type: proxy.protocol.startsWith("socks4") ? 4 : 5,
      host: hostOf(proxy),
      port: Number(proxy.port) || SOCKS_PORT,
      userId: unescapeUrl(proxy.username),
      password: unescapeUrl(proxy.password),
    },
  });
  return socket;
}

async function throughHttp(url: URL, proxy: URL): Promise<Socket> {
  const path = `${url.hostname}:${portOf(url)}`;
  const headers = { host: path, ...basicAuthorization(proxy, "proxy-authorization") };
  const send = proxy.protocol === "https:" ? httpsRequest : httpRequest;
  const asking = send(proxy.origin, { method: "CONNECT", path, headers, agent: false }).end();
  const [{ statusCode }, socket, head] = await once(asking, "connect");
  socket.unshift(head);
  if (statusCode === 200) return socket;
  socket.destroy();
  throw Object.assign(new Error(`The proxy answered ${statusCode}`), { code: `the proxy answered ${statusCode}` });
}

/** A connection to a URL's host and port, by way of a proxy if one is given. */
export async function connectTo(url: URL, proxy: string | undefined): Promise<Socket> {
  if (!proxy) return directly(url);
  const proxyUrl = new URL(proxy);
  const socket = await (isSocks(proxyUrl) ? throughSocks(url, proxyUrl) : throughHttp(url, proxyUrl));
  return socket.setNoDelay();
}
