import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { version } from "../../package.json";
import { withMadeUpHosts } from "./made-up-hosts";
import { COMMAND } from "./relay-process";

const RELEASE_02 = "b163e83";
export const RELEASE_02_FOLDER = resolve("out/release-0.2");

/** The command of release 0.2, built from its own commit. */
export function release02() {
  const folder = RELEASE_02_FOLDER;
  const command = join(folder, "dist/cli/quota-watch.js");
  if (!existsSync(join(folder, "dist/cli/preload.cjs"))) {
    mkdirSync(folder, { recursive: true });
    execFileSync("tar", ["-x", "-C", folder], {
      input: execFileSync("git", ["archive", RELEASE_02], { maxBuffer: 1e9 }),
    });
    if (!existsSync(join(folder, "node_modules"))) symlinkSync(resolve("node_modules"), join(folder, "node_modules"));
    const script = `import { build } from "vite"; import * as configs from "./vite.cli.config";
      (async () => { for (const name of ["commandConfig", "preloadConfig"]) await build({ ...configs[name], configFile: false }); })()`;
    execFileSync("npx", ["tsx", "--eval", script], { cwd: folder, env: { ...process.env, QUOTA_WATCH_DIST: "dist" } });
  }
  return withMadeUpHosts(command);
}

/** Today's command, as if it were a later release. */
export const asRelease = (later) => withMadeUpHosts(COMMAND, (text) => text.replaceAll(`"${version}"`, `"${later}"`));
