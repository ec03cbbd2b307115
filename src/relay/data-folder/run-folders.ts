import { mkdirSync } from "node:fs";
import { readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { OWNER_ONLY_FOLDER } from "./data-folder";

// A run's folder has the certificates that its programs are told to trust. It outlives the run, as those programs may.

const runsIn = (dataFolder: string) => join(dataFolder, "runs");

export function makeRunFolder(dataFolder: string, id: string): string {
  const folder = join(runsIn(dataFolder), `${process.pid}_${id}`);
  mkdirSync(folder, { recursive: true, mode: OWNER_ONLY_FOLDER });
  return folder;
}

export async function runFolders(dataFolder: string) {
  const names = await readdir(runsIn(dataFolder)).catch(() => []);
  return names.map((name) => {
    const [pid, id = ""] = name.split("_");
    return { id, pid: Number(pid), remove: () => rm(join(runsIn(dataFolder), name), { recursive: true, force: true }) };
  });
}
