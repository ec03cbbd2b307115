import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { LATER_NODES, OLD_NODES } from "../sandbox/other-nodes";

const succeeds = (program: string, ...args: string[]) => spawnSync(program, args, { stdio: "ignore" }).status === 0;

for (const { version, folder, paths } of [...OLD_NODES, ...LATER_NODES]) {
  if (paths.some(existsSync)) continue;
  // npm's `node` package only installs the one for this machine, from a script.
  const fromNpm = `node-${process.platform}-${process.arch}@${version}`;
  const isInstalled =
    succeeds("micromamba", "create", "--yes", "--prefix", folder, "--channel", "conda-forge", `nodejs=${version}`) ||
    succeeds("npm", "install", "--no-save", "--ignore-scripts", "--prefix", folder, fromNpm);
  if (!isInstalled) throw new Error(`Node ${version} could be had from neither conda-forge nor npm.`);
}
