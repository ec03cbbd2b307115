import { join } from "node:path";

function placesOf(version: number) {
  const folder = join(import.meta.dirname, `../out/node-${version}`);
  const ofNpm = `node_modules/node-${process.platform}-${process.arch}`;
  return { version, folder, paths: [join(folder, "bin/node"), join(folder, ofNpm, "bin/node")] };
}

// These are installed for the tests of `run` alone.

/** The long-term releases after the oldest that is supported. */
export const LATER_NODES = [22, 24, 26].map(placesOf);
/** A job may start these, though the command itself cannot run on them. The glue works from the second on. */
export const OLD_NODES = [10, 12].map(placesOf);
