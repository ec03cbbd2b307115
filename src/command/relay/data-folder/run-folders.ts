import { mkdirSync, writeFileSync } from "node:fs";
import { readdir, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { OWNER_ONLY_FILE, OWNER_ONLY_FOLDER } from "./data-folder";

// A run's folder has the certificates that its programs are told to trust. It outlives the run, as those programs may.

const runsIn = (dataFolder: string) => join(dataFolder, "runs");
const PROXY_FILE = "proxy-url";

export function makeRunFolder(dataFolder: string, id: string): string {
  const folder = join(runsIn(dataFolder), `${process.pid}_${id}`);
  mkdirSync(folder, { recursive: true, mode: OWNER_ONLY_FOLDER });
  return folder;
}

/** A run with stand-ins leaves this, so that a later relay which is sent one can pass that call on to the run. */
export const leaveProxyUrl = (runFolder: string, proxyUrl: string) =>
  writeFileSync(join(runFolder, PROXY_FILE), proxyUrl, { mode: OWNER_ONLY_FILE });

export async function runFolders(dataFolder: string) {
  const names = await readdir(runsIn(dataFolder)).catch(() => []);
  return names.map((name) => {
    const [pid, id = ""] = name.split("_");
    const folder = join(runsIn(dataFolder), name);
    return { id, pid: Number(pid), folder, remove: () => rm(folder, { recursive: true, force: true }) };
  });
}

/** By the run's id. */
export async function proxyUrlsIn(dataFolder: string): Promise<Map<string, string>> {
  const urls = new Map<string, string>();
  for (const { id, folder } of await runFolders(dataFolder)) {
    const url = await readFile(join(folder, PROXY_FILE), "utf8").catch(() => "");
    if (url) urls.set(id, url);
  }
  return urls;
}
