import { spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer as createHttpServer } from "node:http";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, afterEach, beforeAll, beforeEach } from "vitest";
import { LATER_NODES } from "../../../sandbox/other-nodes";
import { OWN_ADDRESS, serveOwnNetwork } from "../../../sandbox/own-network";
import { startSandbox } from "../../../sandbox/sandbox";
import { listen } from "../../../sandbox/servers/listen";
import { COMMAND, cleanUp, cleanUps, temporaryFolder } from "../support/relay-process";

export const SCOUT_SEARCH = "https://core.usescout.sh/v1/search";
export const PYTHON = "/usr/bin/python3";
export const program = (name) => join(import.meta.dirname, "programs", name);

export const NODES = [
  { version: Number.parseInt(process.versions.node, 10), node: process.execPath },
  ...LATER_NODES.map(({ version, paths }) => ({ version, node: paths.find(existsSync) })),
];

function pipeTo(socket, port) {
  const onward = connect(port, OWN_ADDRESS);
  for (const side of [socket, onward]) side.on("error", () => {});
  socket.pipe(onward).pipe(socket);
}

/** Each notes the hosts that it is asked for, and leads them all to the own network's server. */
export async function startProxy(kind) {
  const hosts = [];
  const http = createHttpServer().on("connect", ({ url }, socket) => {
    hosts.push(url.split(":")[0]);
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    pipeTo(socket, 443);
  });
  const socks = createServer((socket) =>
    socket.once("data", () => {
      socket.write(Buffer.from([5, 0]));
      socket.once("data", (asked) => {
        hosts.push(asked.subarray(5, -2).toString());
        socket.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
        pipeTo(socket, 443);
      });
    }),
  );
  const { port, close } = await listen(kind === "http" ? http : socks);
  cleanUps.push(close);
  return { hosts, url: `${kind}://127.0.0.1:${port}` };
}

/** The built command as it is, with the simulators behind the providers' real names, and an empty home for each test. */
export function useOwnNetwork() {
  const world = {
    sandbox: undefined,
    files: undefined,
    home: "",
    /** The environment is empty but for a path, a home, and Node's trust in the simulators. */
    start([file, ...args], env = {}, options = {}) {
      const bare = { PATH: "/usr/bin:/bin", HOME: world.home, NODE_EXTRA_CA_CERTS: world.files.trusted };
      const child = spawn(file, args, { cwd: world.home, env: { ...bare, ...env }, ...options });
      const output = { stdout: "", stderr: "" };
      for (const name of ["stdout", "stderr"])
        child[name].setEncoding("utf8").on("data", (text) => (output[name] += text));
      cleanUps.push(() => child.kill("SIGKILL"));
      const ended = once(child, "close").then(([status]) => ({
        status,
        ...output,
        lines: output.stdout.trim().split("\n"),
      }));
      return { child, output, ended };
    },
    alone: (command, env?) => world.start(command, env).ended,
    wrapped: (command, options = [], node = process.execPath) => [node, COMMAND, "run", ...options, "--", ...command],
    run: (command, { options = [], env = {}, node = process.execPath } = {}) =>
      world.alone(world.wrapped(command, options, node), env),
    ask: (...args) => world.alone([process.execPath, COMMAND, ...args]),
    status: async (...args) => JSON.parse((await world.ask("status", "--json", ...args)).stdout),
    file(name, text) {
      mkdirSync(dirname(join(world.home, name)), { recursive: true });
      writeFileSync(join(world.home, name), text);
      return join(world.home, name);
    },
  };
  beforeAll(async () => {
    const folder = mkdtempSync(join(tmpdir(), "quota-watch-network-"));
    world.sandbox = await startSandbox();
    const network = await serveOwnNetwork(world.sandbox, folder);
    world.files = network.files;
    return () => {
      network.close();
      rmSync(folder, { recursive: true });
    };
  });
  beforeEach(() => {
    world.home = temporaryFolder();
    copyFileSync(world.files.private, join(world.home, "private.pem"));
    world.sandbox.reset();
    cleanUps.push(() => world.ask("stop"));
  });
  afterEach(cleanUp);
  afterAll(() => world.sandbox.close());
  return world;
}
