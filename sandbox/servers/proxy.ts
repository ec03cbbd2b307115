import { createHash, X509Certificate } from "node:crypto";
import { createServer } from "node:http";
import { createSecureServer } from "node:http2";
import { generate } from "selfsigned";
import { answer } from "./answer";
import type { Responder } from "./exchange";
import { type Listening, listen } from "./listen";

export interface SandboxProxy extends Listening {
  /** The SHA-256 of the certificate's public key, by which Chrome is told to trust it. */
  publicKeyHash: string;
}

/**
 * A CONNECT proxy that opens no connection of its own: a known host goes to a TLS server in this process,
 * and any other is refused. So the extension runs against the real host names, and nothing leaves the machine.
 */
export async function startProxy(responderFor: (host: string) => Responder | undefined): Promise<SandboxProxy> {
  const { private: key, cert } = await generate([{ name: "commonName", value: "Quota Watch sandbox" }], {
    keyType: "ec",
    algorithm: "sha256",
  });
  // HTTP/2, because over HTTP/1 a browser would keep a burst to six calls at a time.
  const tls = createSecureServer({ key, cert, allowHTTP1: true, maxSessionMemory: 1024 }, (incoming, outgoing) => {
    const host = incoming.headers[":authority"] ?? incoming.headers.host ?? "";
    answer(`https://${host}`, responderFor(host) ?? (() => ({ status: 421 })), incoming, outgoing);
  });

  const proxy = createServer((_, outgoing) => outgoing.writeHead(403).end("The sandbox serves only its own hosts."));
  proxy.on("connect", (request, socket) => {
    socket.on("error", () => socket.destroy());
    const host = request.url?.match(/^(.+):443$/)?.[1];
    if (!host || !responderFor(host)) return void socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
    socket.write("HTTP/1.1 200 Connection Established\r\n\r\n");
    tls.emit("connection", socket);
  });

  const publicKey = new X509Certificate(cert).publicKey.export({ type: "spki", format: "der" });
  return { ...(await listen(proxy)), publicKeyHash: createHash("sha256").update(publicKey).digest("base64") };
}
