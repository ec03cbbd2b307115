import { type ChildProcess, spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { RUN } from "../../glue/variables";
import { SYSTEM } from "../../relay/system";

const PASSED_ON: NodeJS.Signals[] = ["SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2", "SIGALRM"];
/** A service manager signals a job's processes one after another. */
const SPREAD_MS = 25;

/**
 * Prints the name of each signal that it gets, and an empty line for each empty line that it reads. A signal ends a `read`.
 * Any other line is the job's process id, or `over`. If its input ends before the job is over, the run was killed.
 */
const WITNESS = `for name; do trap "echo $name; signalled=yes" \${name#SIG}; done
  job=over
  while signalled=; do
    if read -r line; then if [ -z "$line" ]; then echo; else job=$line; fi
    elif [ -z "$signalled" ]; then [ "$job" = over ] || kill -KILL "$job"; exit
    fi
  done`;

interface Witness {
  wasForGroup(signal: NodeJS.Signals): Promise<boolean>;
  /** No process can pass on the signal that kills it, so the witness then kills the job. */
  follow(job: number | "over"): void;
}

const OF_CONSOLE: Witness = { wasForGroup: async () => true, follow() {} };

/**
 * A signal may be sent to this process alone, or to its whole group, as Ctrl+C is. Node does not say which, so a small
 * process in the same group is asked whether it got the signal too.
 */
function startWitness(): Witness {
  const witness = spawn("/bin/sh", ["-c", WITNESS, "quota-watch-signals", ...PASSED_ON], {
    stdio: ["pipe", "pipe", "ignore"],
    env: { [RUN]: "" },
  });
  const seen = new Set<string>();
  const askers: (() => void)[] = [];
  let hasEnded = false;
  witness.stdin.on("error", () => {});
  createInterface(witness.stdout).on("line", (line) => (line ? seen.add(line) : askers.shift()?.()));
  witness
    .on("error", () => {})
    .on("close", (_, signal) => {
      hasEnded = true;
      if (signal) seen.add(signal);
      for (const answer of askers.splice(0)) answer();
    });
  async function wasForGroup(signal: NodeJS.Signals): Promise<boolean> {
    await sleep(SPREAD_MS);
    if (!hasEnded) {
      witness.stdin.write("\n");
      await new Promise<void>((answer) => askers.push(answer));
    }
    return seen.delete(signal);
  }
  return { wasForGroup, follow: (job) => void witness.stdin.write(`${job}\n`) };
}

/** As `timeout` does, which takes its group out of a terminal's reach. Otherwise there is no such group. */
function signalOwnGroup({ pid }: ChildProcess, signal: NodeJS.Signals): void {
  try {
    if (pid) process.kill(-pid, signal);
  } catch {}
}

/** Starts a child, and has each signal for this process reach it once. */
export function withSignalsPassedOn(start: () => ChildProcess): ChildProcess {
  const witness = SYSTEM.hasSignals ? startWitness() : OF_CONSOLE;
  async function passOn(signal: NodeJS.Signals): Promise<void> {
    if (await witness.wasForGroup(signal)) signalOwnGroup(child, signal);
    else child.kill(signal);
  }
  for (const signal of PASSED_ON) process.on(signal, passOn);
  const child = start();
  witness.follow(child.pid ?? "over");
  function stopPassingOn(): void {
    witness.follow("over");
    for (const signal of PASSED_ON) process.off(signal, passOn);
  }
  return child.once("exit", stopPassingOn).once("error", stopPassingOn);
}
