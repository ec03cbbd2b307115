import { once } from "node:events";
import { existsSync } from "node:fs";
import { isatty } from "node:tty";
import spawn from "cross-spawn";
import which from "which";
import type { Environment } from "../../glue/variables";
import { withInherited } from "../../relay/finding/inherited-descriptors";
import { codeOf } from "../../utilities/errors";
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
function hangUpShield(): string[] {
  if (process.platform === "win32" || [0, 1, 2].some(isatty)) return [];
  // macOS's nohup fails outside a login session, and Debian's shell drops variables with unusual names.
  if (process.platform === "darwin") return ["/bin/sh", "-c", 'trap "" HUP; exec "$@"', "sh"];
  return existsSync(NOHUP) ? [NOHUP] : [];
}

/** Runs a command on this process's own streams. The statuses of a failure are a shell's. */
export async function runChild(command: readonly string[], env: Environment): Promise<Ending> {
  const [program = ""] = command;
  const canRun = which.sync(program, { path: env.PATH, nothrow: true }) !== null;
  const [file = "", ...args] = canRun ? [...hangUpShield(), ...command] : command;
  const stdio = withInherited(["inherit", "inherit", "inherit"], (descriptor) => descriptor);
  try {
    const [status, signal] = await once(
      withSignalsPassedOn(() => spawn(file, args, { env, stdio })),
      "exit",
    );
    return { status: status ?? 1, signal: signal ?? undefined };
  } catch (error) {
    if (codeOf(error) === "ENOENT") return { status: 127, failure: `There is no command "${program}".` };
    return { status: 126, failure: `"${program}" cannot be run (${codeOf(error)}).` };
  }
}
