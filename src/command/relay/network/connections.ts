import { Agent, buildConnector, type Dispatcher } from "undici";
import { connectTo } from "./tunnel";

/** Shorter than any server's own patience, whatever it promises, since a call on a dropped connection is not retried. */
const IDLE_MS = 3_000;

/** How long a call may take is for the client to say. HTTP/1.1 keeps the headers as the provider wrote them. */
const OPTIONS = {
  headersTimeout: 0,
  bodyTimeout: 0,
  allowH2: false,
  keepAliveTimeout: IDLE_MS,
  keepAliveMaxTimeout: IDLE_MS,
};

function connectorThrough(proxy: string): buildConnector.connector {
  const secure = buildConnector({});
  return (options, done) => {
    connectTo(new URL(`${options.protocol}//${options.host}`), proxy).then(
      (socket) =>
        options.protocol === "https:" ? secure({ ...options, httpSocket: socket }, done) : done(null, socket),
      (error) => done(error, null),
    );
  };
}

const pools = new Map<string | undefined, { dispatcher: Dispatcher; usedAt: number }>();

/** The connections by way of a proxy, or the direct ones. Timers stand still while a computer sleeps, so the wall clock is asked too. */
export function dispatcherFor(proxy: string | undefined): Dispatcher {
  const known = pools.get(proxy);
  const now = Date.now();
  const isFresh = known && Math.abs(now - known.usedAt) < IDLE_MS;
  // Calls under way still finish.
  if (!isFresh) known?.dispatcher.close().catch(() => {});
  const dispatcher = isFresh
    ? known.dispatcher
    : new Agent({ ...OPTIONS, connect: proxy ? connectorThrough(proxy) : {} });
  pools.set(proxy, { dispatcher, usedAt: now });
  return dispatcher;
}
