import childProcess from "node:child_process";
import { syncBuiltinESMExports } from "node:module";
import net from "node:net";
import tls, { type ConnectionOptions, type SecureContext } from "node:tls";
import workerThreads, { type WorkerOptions } from "node:worker_threads";
import { AUTHORITY, type Environment, forChild, HOSTS, hideSwaps, PORT, RUN, rowsOf } from "./variables";

// Loaded into each Node process of a run. It leads connections to the watched hosts to the run's port, below every HTTP
// library, and keeps the process's children watched.

const carried = Object.fromEntries(Object.entries(process.env).filter(([name]) => name.startsWith(RUN)));
const watched = new Set(rowsOf(carried[HOSTS]).map(([host, port]) => `${host} ${port}`));

/** Has a function called with other arguments, and leaves all else about it as it was. */
function changeArguments(owner: object, name: string, change: (args: unknown[]) => unknown[]): void {
  const apply = (original: () => unknown, self: unknown, args: unknown[]) =>
    Reflect.apply(original, self, change(args));
  Reflect.set(owner, name, new Proxy(Reflect.get(owner, name), { apply }));
}

const isOptions = (value: unknown): value is object =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** `connect` takes options, or a port and a host before them. `net.connect` hands both on within one list. */
function readConnect(given: unknown[]): { options: ConnectionOptions; listeners: unknown[] } {
  const args = given.flat();
  const [port, host] = args;
  const place = isOptions(port) ? {} : { port, host: typeof host === "string" ? host : undefined };
  return {
    options: Object.assign(place, ...args.filter(isOptions)),
    listeners: args.filter((arg) => typeof arg === "function"),
  };
}

/** The run's port speaks no HTTP/2, so a client that speaks nothing else is better left uncounted than broken. */
function isWatched({ host, port, path, socket, ALPNProtocols }: ConnectionOptions): boolean {
  const speaksHttp1 = !Array.isArray(ALPNProtocols) || ALPNProtocols.map(String).includes("http/1.1");
  return speaksHttp1 && !path && !socket && watched.has(`${host || "localhost"} ${port}`.toLowerCase());
}

function redirectConnections(): void {
  const runPort = { host: "127.0.0.1", port: Number(carried[PORT]), family: 4, localAddress: undefined };
  changeArguments(net.Socket.prototype, "connect", (args) => {
    const { options, listeners } = readConnect(args);
    return isWatched(options) ? [{ ...options, ...runPort }, ...listeners] : args;
  });
  let secureContext: SecureContext | undefined;
  changeArguments(tls, "connect", (args) => {
    const { options, listeners } = readConnect(args);
    if (!isWatched(options)) return args;
    secureContext ??= tls.createSecureContext({ ca: carried[AUTHORITY] });
    return [{ ...options, secureContext }, ...listeners];
  });
}

function watchChildren(): void {
  // Every child that is not waited for is started here, with its environment as a list.
  changeArguments(childProcess.ChildProcess.prototype, "spawn", ([options]) => {
    const { envPairs = [] } = options as { envPairs?: string[] };
    const given = Object.fromEntries(envPairs.map((pair) => pair.split(/(?<!^)=(.*)/s)));
    const pairs = Object.entries(forChild(given, carried)).map((pair) => pair.join("="));
    return [Object.assign(options as object, { envPairs: pairs })];
  });
  // A worker that is given an environment loads only what that names.
  const construct = (
    Worker: typeof workerThreads.Worker,
    [file, options]: [string, WorkerOptions?],
    made: () => unknown,
  ) => {
    const { env } = options ?? {};
    const changed = isOptions(env) ? { ...options, env: forChild(env as Environment, carried) } : options;
    return Reflect.construct(Worker, [file, changed], made);
  };
  workerThreads.Worker = new Proxy(workerThreads.Worker, { construct });
  workerThreads.Worker.prototype.constructor = workerThreads.Worker;
  for (const name of ["spawnSync", "execSync", "execFileSync"]) {
    changeArguments(childProcess, name, ([command, ...rest]) => {
      const options: { env?: Environment } = rest.find(isOptions) ?? {};
      const given: Environment = {};
      // Node passes inherited members on too.
      for (const key in options.env ?? process.env) given[key] = (options.env ?? process.env)[key];
      return [command, ...rest.filter(Array.isArray), { ...options, env: forChild(given, carried) }];
    });
  }
}

// Deno and Bun may load this too, but their own `fetch` lies below it and needs the proxy.
if (carried[PORT] && !("deno" in process.versions) && !("bun" in process.versions)) {
  redirectConnections();
  watchChildren();
  syncBuiltinESMExports();
  hideSwaps(process.env);
}
