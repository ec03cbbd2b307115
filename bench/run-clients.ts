import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { cleanUps } from "../tests/command/support/relay-process";
import type { Row } from "./rows";

/** For a program that answers each line, of a task and a count, with a figure. */
export function startClient([file = "", ...args]: string[], env: NodeJS.ProcessEnv) {
  const child = spawn(file, args, { env, stdio: ["pipe", "pipe", "inherit"] });
  cleanUps.push(() => child.stdin.end() && once(child, "exit"));
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  return async (task: string, count: number) => {
    child.stdin.write(`${task} ${count}\n`);
    return Number((await lines.next()).value);
  };
}

/** Runs a benchmark's file, which prints its rows, in a network of its own. */
export function inOwnNetwork(file: string): Row[] {
  const ownNetwork = join(import.meta.dirname, "../sandbox/own-network.sh");
  const command = [process.execPath, ...process.execArgv, file];
  return JSON.parse(execFileSync(ownNetwork, command, { encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] }));
}
