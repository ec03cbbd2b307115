import { once } from "node:events";
import { existsSync } from "node:fs";
import { basename } from "node:path";
import { isatty } from "node:tty";
import spawn from "cross-spawn";
import { codeOf } from "../../basics/errors";

const PASSED_ON: NodeJS.Signals[] = ["SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2"];
/** A terminal sends these to the command itself as well, which must not get them twice. */
const FROM_KEYBOARD: NodeJS.Signals[] = ["SIGINT", "SIGQUIT"];

const INTERPRETER = /^(node|tsx|ts-node|bun|deno|npx|python[\d.]*|py|uv|poetry|ruby|php|perl|(ba|z)?sh)(\.exe)?$/i;
const SCRIPT = /\.([cm]?[jt]s|py|rb|php|pl|sh)$/i;

/** The script's or the program's file name. No other argument is ever used, since it may hold a key or a query. */
export function nameOf([program = "", ...args]: readonly string[]): string {
  const script = args.find((word) => word !== "run" && !INTERPRETER.test(word) && !word.startsWith("-")) ?? "";
  const isScript = INTERPRETER.test(basename(program)) && SCRIPT.test(script) && existsSync(script);
  return basename(isScript ? script : program);
}

export interface Ending {
  status: number;
  signal?: NodeJS.Signals;
  /** Why it could not be started. */
  failure?: string;
}

/** Runs a command on this process's own streams, and passes signals on to it. The statuses of a failure are a shell's. */
export async function runChild([program = "", ...args]: readonly string[], env: NodeJS.ProcessEnv): Promise<Ending> {
  const hasTerminal = [0, 1, 2].some(isatty);
  const passOn = (signal: NodeJS.Signals) => (hasTerminal && FROM_KEYBOARD.includes(signal)) || child.kill(signal);
  for (const signal of PASSED_ON) process.on(signal, passOn);
  const child = spawn(program, args, { env, stdio: "inherit" });
  try {
    const [status, signal] = await once(child, "exit");
    return { status: status ?? 1, signal: signal ?? undefined };
  } catch (error) {
    if (codeOf(error) === "ENOENT") return { status: 127, failure: `There is no command "${program}".` };
    return { status: 126, failure: `"${program}" cannot be run (${codeOf(error)}).` };
  } finally {
    for (const signal of PASSED_ON) process.off(signal, passOn);
  }
}
