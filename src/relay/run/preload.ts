import { syncBuiltinESMExports } from "node:module";
import tls, { type ConnectionOptions } from "node:tls";

// Loaded into each Node process of a run, since Node's own clients ignore `HTTPS_PROXY`. It sends their connections to the
// watched hosts to the run's port on loopback, where the certificate is checked as usual.

const [port, ...hosts] = process.env.QUOTA_WATCH_INTERCEPT?.split(" ") ?? [];

/** One that is tunnelled already needs no help. One with certificates of its own, or that speaks only HTTP/2, would fail. */
function isWatched({ host = "", port: asked, socket, ca, secureContext, ALPNProtocols }: ConnectionOptions): boolean {
  const speaksHttp1 = !Array.isArray(ALPNProtocols) || ALPNProtocols.map(String).includes("http/1.1");
  return hosts.includes(`${host}:${asked}`.toLowerCase()) && !socket && !ca && !secureContext && speaksHttp1;
}

tls.connect = new Proxy(tls.connect, {
  apply(connect, self, args: unknown[]) {
    const [options, ...rest] = args as [ConnectionOptions, ...unknown[]];
    if (typeof options !== "object" || !options || !isWatched(options)) return Reflect.apply(connect, self, args);
    const local = { host: "127.0.0.1", port: Number(port), family: 4, localAddress: undefined };
    return Reflect.apply(connect, self, [
      { ...options, ...local, servername: options.servername || options.host },
      ...rest,
    ]);
  },
});
syncBuiltinESMExports();
