import { execFile } from "node:child_process";
import { readdir, readFile } from "node:fs/promises";
import { promisify } from "node:util";
import { SYSTEM } from "../system";

/** Whether this user has a process with that id. */
export function isOwnProcess(pid: number): boolean {
  try {
    return pid > 0 && process.kill(pid, 0);
  } catch {
    return false;
  }
}

async function* environments(): AsyncGenerator<string> {
  if (SYSTEM.environmentsIn === "ps") {
    const listing = promisify(execFile)("/bin/ps", ["-xEww", "-o", "command="], { maxBuffer: Number.MAX_SAFE_INTEGER });
    yield (await listing.catch(() => ({ stdout: "" }))).stdout;
  } else if (SYSTEM.environmentsIn === "/proc") {
    const pids = (await readdir("/proc").catch(() => [])).filter((name) => /^\d+$/.test(name));
    for (const pid of pids) yield await readFile(`/proc/${pid}/environ`, "latin1").catch(() => "");
  }
}

/** Those of the texts that some process had in its environment when it started. None where the system cannot tell. */
export async function foundInEnvironments(texts: readonly string[]): Promise<Set<string>> {
  const found = new Set<string>();
  if (texts.length === 0) return found;
  for await (const environment of environments()) {
    for (const text of texts) if (environment.includes(text)) found.add(text);
  }
  return found;
}
