import { syncBuiltinESMExports } from "node:module";
import net from "node:net";
import tls, { type ConnectionOptions } from "node:tls";

// Loaded into each Node process of a run, since Node's own clients ignore the proxy variables. It sends their connections
// to the watched origins to the run's ports on loopback, where a certificate is checked as usual.

const ports: Record<string, number | undefined> = JSON.parse(process.env.QUOTA_WATCH_INTERCEPT ?? "{}");

/** One that is tunnelled already needs no help. One with certificates of its own, or that speaks only HTTP/2, would fail. */
function canRedirect({ socket, path, ca, secureContext, ALPNProtocols }: ConnectionOptions): boolean {
  const speaksHttp1 = !Array.isArray(ALPNProtocols) || ALPNProtocols.map(String).includes("http/1.1");
  return !socket && !path && !ca && !secureContext && speaksHttp1;
}

const redirecting = <Connect extends (...args: never[]) => unknown>(protocol: string, connect: Connect) =>
  new Proxy(connect, {
    apply(_, self, args: unknown[]) {
      const options: ConnectionOptions = Object(args[0]);
      const { host = "localhost", servername, checkServerIdentity = tls.checkServerIdentity } = options;
      const port = ports[`${protocol} ${host} ${options.port}`.toLowerCase()];
      if (!port || !canRedirect(options)) return Reflect.apply(connect, self, args);
      const local = { host: "127.0.0.1", port, family: 4, localAddress: undefined };
      const isAsked: typeof checkServerIdentity = (_, certificate) =>
        checkServerIdentity(servername || host, certificate);
      return Reflect.apply(connect, self, [{ ...options, ...local, checkServerIdentity: isAsked }, ...args.slice(1)]);
    },
  });

tls.connect = redirecting("https:", tls.connect);
net.connect = redirecting("http:", net.connect);
net.createConnection = net.connect;
syncBuiltinESMExports();
