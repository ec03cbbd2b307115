import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { request } from "node:http";
import { connect } from "node:net";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { afterEach, expect, test } from "vitest";
import { proxyFor } from "../../src/command/relay/network/proxies";
import { rawRequest } from "./support/raw-request";
import { cleanUp, startRelay, startServer } from "./support/relay-process";

afterEach(cleanUp);
const SLOW = { timeout: 20_000 };

test("a request and its reply pass byte for byte", async () => {
  const [sent, answer] = [randomBytes(3_000_000), randomBytes(5_000_000)];
  const replyHeaders = ["Set-Cookie", "a=1", "X-Odd", "café", "Set-Cookie", "b=2", "Content-Encoding", "gzip"];
  let seen = {};
  const upstream = await startServer(async (incoming, response) => {
    seen = { url: incoming.url, method: incoming.method, headers: incoming.headers, body: await buffer(incoming) };
    response.sendDate = false;
    response.writeHead(418, "Short And Stout", [...replyHeaders, "Content-Length", answer.length]).end(answer);
  });
  const relay = await startRelay(upstream.origin);
  const headers = { "X-Own": "1", "X-Quota-Watch-Name": "nightly", "X-Hop": "1", Connection: "keep-alive, X-Hop" };
  const reply = await rawRequest(relay.origin, "/scout/v1/a%2Fb?q=%20+//x", { method: "PUT", headers, body: sent });

  expect(seen).toMatchObject({ url: "/v1/a%2Fb?q=%20+//x", method: "PUT" });
  expect(seen.headers).toEqual({
    host: `127.0.0.1:${upstream.port}`,
    connection: "keep-alive",
    "content-length": "3000000",
    "x-own": "1",
  });
  expect(reply).toMatchObject({ status: 418, statusMessage: "Short And Stout" });
  expect(reply.rawHeaders).toEqual([...replyHeaders, "Content-Length", "5000000", "Connection", "keep-alive"]);
  expect([seen.body.equals(sent), reply.body.equals(answer)]).toEqual([true, true]);
});

test("a stream arrives piece by piece, and leaving it closes the provider's connection", async () => {
  const upstream = await startServer();
  const relay = await startRelay(upstream.origin);
  const replying = fetch(`${relay.origin}/scout/v1/chat/completions`, { method: "POST", body: '{"stream":true}' });
  const [, response] = await once(upstream.server, "request");
  response.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders();
  const reader = (await replying).body.pipeThrough(new TextDecoderStream()).getReader();
  for (const event of ["data: 1\n\n", "data: 2\n\n"]) {
    response.write(event);
    expect((await reader.read()).value).toBe(event);
  }
  await Promise.all([once(response, "close"), reader.cancel()]);
  await expect.poll(relay.calls, SLOW).toMatchObject([{ status: 200, costBasis: "price-list" }]);
});

test.each(["its client leaves", "SIGTERM", "SIGHUP", "SIGKILL"])(
  "a call is unpriced, once, after %s before its reply",
  async (event) => {
    const upstream = await startServer();
    let relay = await startRelay(upstream.origin);
    const outgoing = request(`${relay.origin}/serpex/api/search?q=x`).on("error", () => {});
    outgoing.end();
    const [, response] = await once(upstream.server, "request");
    await Promise.all([once(response, "close"), event.startsWith("SIG") ? relay.stop(event) : outgoing.destroy()]);
    if (event.startsWith("SIG")) relay = await startRelay(upstream.origin, { data: relay.data });
    await expect.poll(relay.calls, SLOW).toMatchObject([{ costBasis: "unpriced", endedAt: expect.any(Number) }]);
  },
);

test("a reply that is cut off stays cut off, and is estimated", async () => {
  const upstream = await startServer((_, response) => response.write('{"metadata":', () => response.destroy()));
  const relay = await startRelay(upstream.origin);
  const reply = await fetch(`${relay.origin}/serpex/api/search?q=x`);
  await expect(reply.text()).rejects.toThrow();
  expect(await relay.calls()).toMatchObject([{ credits: 1, costBasis: "price-list" }]);
});

test.each([204, 302, 304, 429, 503])("a %d is passed on, and neither followed, retried nor cached", async (status) => {
  let count = 0;
  const upstream = await startServer((_, response) => {
    count++;
    response.writeHead(status, { location: "/next", "retry-after": "0", "cache-control": "max-age=60" }).end();
  });
  const relay = await startRelay(upstream.origin);
  for (const method of ["GET", "GET", "HEAD"]) {
    const reply = await rawRequest(relay.origin, "/serpex/api/search", { method });
    expect(reply).toMatchObject({ status, headers: { location: "/next" } });
  }
  expect(count).toBe(3);
});

test.each(["Превышен лимит", "a\u0001b"])("the status text %j does no harm", async (text) => {
  const upstream = await startServer(({ socket }) =>
    socket.end(`HTTP/1.1 429 ${text}\r\nconnection: close\r\n\r\nbody`),
  );
  const relay = await startRelay(upstream.origin);
  const reply = await rawRequest(relay.origin, "/serpex/api/search");
  expect([reply.status, String(reply.body)]).toEqual([429, "body"]);
});

test("a refusal that comes before the upload has ended reaches the client", async () => {
  const upstream = await startServer((_, response) => response.writeHead(401).end("no"));
  const relay = await startRelay(upstream.origin);
  const outgoing = request(`${relay.origin}/scout/v1/search`, { method: "POST" });
  outgoing.write("{");
  const [response] = await once(outgoing, "response");
  outgoing.end("}");
  expect([response.statusCode, String(await buffer(response))]).toEqual([401, "no"]);
  expect(await relay.calls()).toMatchObject([{ status: 401 }]);
});

test("an unreachable provider gives a 502 that names the relay, and no call", async () => {
  const upstream = await startServer();
  const relay = await startRelay(upstream.origin);
  await once(upstream.server.close(), "close");
  const reply = await fetch(`${relay.origin}/scout/v1/search`, { method: "POST", body: "x".repeat(500_000) });
  expect(reply.status).toBe(502);
  expect((await reply.json()).error).toMatch(/^Quota Watch relay: no reply from Scout .*ECONNREFUSED/);
  expect(await relay.calls()).toEqual([]);
});

test("a provider that hangs up gives a 502 and an unpriced call, with no retry or refusal", async () => {
  let count = 0;
  const upstream = await startServer((incoming) => ++count && incoming.socket.destroy());
  const relay = await startRelay(upstream.origin);
  expect((await fetch(`${relay.origin}/serpex/api/search`)).status).toBe(502);
  expect((await relay.calls()).map((call) => [call.costBasis, call.refusal])).toEqual([["unpriced", undefined]]);
  expect(count).toBe(1);
});

test("the environment's proxy is used, except for loopback", async () => {
  const upstream = await startServer((_, response) => response.end("hello"));
  const proxy = await startServer();
  const tunnels = [];
  proxy.server.on("connect", ({ url }, socket) => {
    tunnels.push(url);
    if (url.endsWith(":443")) return socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    const onward = connect(upstream.port, "127.0.0.1");
    for (const side of [socket, onward]) side.on("error", () => {});
    socket.pipe(onward).pipe(socket);
  });
  const ask = async (origin, variable) => {
    const relay = await startRelay(origin, { env: { [variable]: proxy.origin } });
    return (await fetch(`${relay.origin}/serpex/api/usage`)).text();
  };
  expect(await ask(upstream.origin, "HTTP_PROXY")).toBe("hello");
  expect(await ask("http://provider.test:81", "HTTP_PROXY")).toBe("hello");
  expect(await ask("https://provider.test", "HTTPS_PROXY")).toContain("Quota Watch relay");
  expect(tunnels).toEqual(["provider.test:81", "provider.test:443"]);

  const relay = await startRelay("https://provider.test", { env: { https_proxy: `127.0.0.1:${proxy.port}` } });
  await fetch(`${relay.origin}/serpex/api/usage`);
  expect(tunnels).toHaveLength(3);
});

test.each([
  [{ HTTPS_PROXY: "proxy.test" }, "http://proxy.test:1080/"],
  [{ HTTPS_PROXY: "me:pw@proxy.test:80" }, "http://me:pw@proxy.test/"],
  [{ HTTPS_PROXY: "http://upper.test", https_proxy: "http://lower.test" }, "http://lower.test/"],
  ...["*", "api.provider.test", "a.test, .provider.test", "*.provider.test", "PROVIDER.test:443"].map((NO_PROXY) => [
    { HTTPS_PROXY: "http://proxy.test", NO_PROXY },
    undefined,
  ]),
  ...["vider.test", "provider.test:80"].map((no_proxy) => [
    { HTTPS_PROXY: "http://proxy.test", no_proxy },
    "http://proxy.test/",
  ]),
])("with %j the proxy is %s", (env, proxy) => expect(proxyFor(new URL("https://api.provider.test"), env)).toBe(proxy));

test("a WebSocket passes through, and so does a refusal of one", async () => {
  const upstream = await startServer();
  upstream.server.on("upgrade", ({ url }, socket) => {
    if (url.includes("gone")) return socket.end("HTTP/1.1 404 Not Found\r\nContent-Length: 2\r\n\r\nno");
    socket.write(
      "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: a\r\n\r\n",
    );
    socket.pipe(socket);
  });
  const relay = await startRelay(upstream.origin);
  const headers = { connection: "Upgrade", upgrade: "websocket" };
  const [reply, socket] = await once(request(`${relay.origin}/scout/v1/searches/7/ws`, { headers }).end(), "upgrade");
  expect(reply.headers["sec-websocket-accept"]).toBe("a");
  expect(String(await buffer(socket.end("echo")))).toBe("echo");
  const refused = await rawRequest(relay.origin, "/scout/v1/searches/gone/ws", { headers });
  expect([refused.status, String(refused.body)]).toEqual([404, "no"]);
  expect(await relay.calls()).toMatchObject([{ status: 101, costBasis: "free" }, { status: 404 }]);
});

test("a client that only offers HTTP/2 gets its body through", async () => {
  const relay = await startRelay((await startServer((incoming, response) => incoming.pipe(response))).origin);
  const headers = { connection: "Upgrade, HTTP2-Settings", upgrade: "h2c", "http2-settings": "AAMAAABk" };
  expect(
    String((await rawRequest(relay.origin, "/scout/v1/search", { method: "POST", headers, body: "{}" })).body),
  ).toBe("{}");
});

test("a connection that was idle while the relay stood still is not used again, whatever the provider promised", async () => {
  const sockets = new Set();
  const upstream = await startServer(({ socket }, response) => {
    // As after a sleep, the old connection is dead and says nothing.
    if (!sockets.has(socket)) response.end("fresh");
    sockets.add(socket);
  });
  upstream.server.keepAliveTimeout = 600_000;
  const relay = await startRelay(upstream.origin);
  const ask = () => fetch(`${relay.origin}/serpex/api/usage`).then((reply) => reply.text());
  await ask();
  relay.child.kill("SIGSTOP");
  await sleep(3_100);
  const asking = ask();
  await sleep(100);
  relay.child.kill("SIGCONT");
  expect(await asking).toBe("fresh");
});
