import { join } from "node:path";
import { fetching, useCommand } from "./made-up-hosts";
import { runCommand, startRelay, temporaryFolder } from "./relay-process";

export const newFolder = () => join(temporaryFolder(), "data");
export const calls = (account, count) => fetching(...Array.from({ length: count }, () => account.request()));

export function useTeam() {
  const world = useCommand();

  /** A relay with a folder and a host name of its own, and a clock that may be wrong. */
  async function machine(
    url,
    { name = "machine", aheadMs = 0, args = [], data = newFolder(), command = world.command } = {},
  ) {
    const changes = `const os = require("os"), { now } = Date; os.hostname = () => "${name}"; Date.now = () => now() + ${aheadMs};
      require("module").syncBuiltinESMExports();`;
    const env = { NODE_OPTIONS: `--require ${world.file("machine.cjs", changes)}` };
    const relay = await startRelay(world.sandbox.origins, { data, env, command, args: ["--team", url, ...args] });
    const ask = (name, ...rest) => runCommand([name, "--data", data, ...rest], env, command).ended;
    return { ...relay, ask, status: async () => JSON.parse((await ask("status", "--json")).stdout) };
  }

  async function machines(url, count, options?) {
    const all = [];
    while (all.length < count) all.push(await machine(url, { name: `machine-${all.length}`, ...options }));
    return all;
  }

  /** As in CI: a new folder, one job, and then nothing. */
  async function oneJob(url, command, options = []) {
    world.data = newFolder();
    const ended = await world.run(command, { options, env: { QUOTA_WATCH_TEAM: url } });
    if (ended.status === 0) process.kill(world.relayPid(), "SIGKILL");
    return ended;
  }

  /** By a machine that is then gone. */
  async function setForTeam(url, ...settings) {
    world.data = newFolder();
    await world.ask("set", "--team", url, ...settings);
    await world.ask("stop");
    world.data = newFolder();
  }

  return { world, machine, machines, oneJob, setForTeam };
}
