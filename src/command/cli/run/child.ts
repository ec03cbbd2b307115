import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { isatty } from "node:tty";
import crossSpawn from "cross-spawn";
import which from "which";
import { codeOf } from "../../../core/utilities/errors";
import type { Environment } from "../../glue/variables";
import { withInherited } from "../../relay/finding/inherited-descriptors";
import { SYSTEM } from "../../relay/system";
import { quoted } from "./shell-words";
import { withSignalsPassedOn } from "./signals";

const NOHUP = "/usr/bin/nohup";

export interface Ending {
  status: number;
  signal?: NodeJS.Signals;
  /** Why it could not be started. */
  failure?: string;
}

/**
 * What goes in front of a command so that it outlives its terminal. Node forgets that `nohup` had it ignore a hang-up,
 * and so would its child. What `nohup` leaves to be seen is that none of the streams is a terminal.
 */
function hangUpShield(env: Environment): string[] {
  if (!SYSTEM.hangUpShield || [0, 1, 2].some(isatty)) return [];
  if (SYSTEM.hangUpShield === "nohup") return existsSync(NOHUP) ? [NOHUP] : [];
  const dropped = Object.entries(env).filter(([name]) => SYSTEM.droppedByShell?.test(name));
  const exports = dropped.map(([name, value = ""]) => `export ${name}=${quoted(value)}; `).join("");
  return ["/bin/sh", "-c", `trap "" HUP; ${exports}exec "$@"`, "sh"];
}

/** Runs a command on this process's own streams. The statuses of a failure are a shell's. */
export async function runChild(command: readonly string[], env: Environment): Promise<Ending> {
  const [program = ""] = command;
  const canRun = which.sync(program, { path: env.PATH, nothrow: true }) !== null;
  const [file = "", ...args] = canRun ? [...hangUpShield(env), ...command] : command;
  // What `which` cannot see may be an alias of the Windows Store, whose status 1 cross-spawn would take for a missing file.
  const start = canRun ? crossSpawn : spawn;
  const stdio = withInherited(["inherit", "inherit", "inherit"], (descriptor) => descriptor);
  try {
    const [status, signal] = await once(
      withSignalsPassedOn(() => start(file, args, { env, stdio })),
      "exit",
    );
    return { status: status ?? 1, signal: signal ?? undefined };
  } catch (error) {
    if (codeOf(error) === "ENOENT") return { status: 127, failure: `There is no command "${program}".` };
    return { status: 126, failure: `"${program}" cannot be run (${codeOf(error)}).` };
  }
}
