import { spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, afterEach, beforeAll, beforeEach } from "vitest";
import { LATER_NODES } from "../../sandbox/later-nodes";
import { serveOwnNetwork } from "../../sandbox/own-network";
import { startSandbox } from "../../sandbox/sandbox";
import { COMMAND, cleanUp, cleanUps, temporaryFolder } from "../relay/relay-process";

export const SCOUT_SEARCH = "https://core.usescout.sh/v1/search";
export const PYTHON = "/usr/bin/python3";
export const program = (name) => join(import.meta.dirname, "programs", name);

export const NODES = [
  { version: Number.parseInt(process.versions.node, 10), node: process.execPath },
  ...LATER_NODES.map(({ version, paths }) => ({ version, node: paths.find(existsSync) })),
];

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
