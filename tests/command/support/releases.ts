import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { version } from "../../../package.json";
import { withMadeUpHosts } from "./made-up-hosts";
import { COMMAND } from "./relay-process";

export const RELEASE_02_FOLDER = resolve("out/release-0.2");

/** A release's command, built from its own commit. `lastFile` is what the last of its Vite configurations writes. */
function built(commit, folder, configNames, lastFile) {
  if (!existsSync(join(folder, "dist/cli", lastFile))) {
    mkdirSync(folder, { recursive: true });
    execFileSync("tar", ["-x", "-C", folder], { input: execFileSync("git", ["archive", commit], { maxBuffer: 1e9 }) });
    if (!existsSync(join(folder, "node_modules"))) symlinkSync(resolve("node_modules"), join(folder, "node_modules"));
    const script = `import { build } from "vite"; import * as configs from "./vite.cli.config";
      (async () => { for (const name of ${JSON.stringify(configNames)}) await build({ ...configs[name], configFile: false }); })()`;
    execFileSync("npx", ["tsx", "--eval", script], { cwd: folder, env: { ...process.env, QUOTA_WATCH_DIST: "dist" } });
  }
  return withMadeUpHosts(join(folder, "dist/cli/quota-watch.js"));
}

export const release02 = () => built("b163e83", RELEASE_02_FOLDER, ["commandConfig", "preloadConfig"], "preload.cjs");

export const release03 = () =>
  built("d58fb4a", resolve("out/release-0.3"), ["commandConfig", "nodeGlueConfig"], "glue/node.cjs");

/** Today's command, as if it were a later release. */
export const asRelease = (later) => withMadeUpHosts(COMMAND, (text) => text.replaceAll(`"${version}"`, `"${later}"`));
