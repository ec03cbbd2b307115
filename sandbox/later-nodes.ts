import { join } from "node:path";

/** The long-term releases after the oldest that is supported. They are installed for the tests of `run` alone. */
export const LATER_NODES = [22, 24, 26].map((version) => {
  const folder = join(import.meta.dirname, `../out/node-${version}`);
  const ofNpm = `node_modules/node-${process.platform}-${process.arch}`;
  return { version, folder, paths: [join(folder, "bin/node"), join(folder, ofNpm, "bin/node")] };
});
