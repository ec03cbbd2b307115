import { readdir, readFile } from "node:fs/promises";

/** Whether this user has a process with that id. */
export function isOwnProcess(pid: number): boolean {
  try {
    return pid > 0 && process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** Those of the texts that some process had in its environment when it started. Only Linux can tell, so elsewhere none. */
export async function foundInEnvironments(texts: readonly string[]): Promise<Set<string>> {
  const found = new Set<string>();
  if (texts.length === 0) return found;
  const pids = (await readdir("/proc").catch(() => [])).filter((name) => /^\d+$/.test(name));
  for (const pid of pids) {
    const environment = await readFile(`/proc/${pid}/environ`, "latin1").catch(() => "");
    for (const text of texts) if (environment.includes(text)) found.add(text);
  }
  return found;
}
