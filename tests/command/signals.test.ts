import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { useCommand } from "./support/made-up-hosts";
import { cleanUps } from "./support/relay-process";

const world = useCommand();
const NODE = process.execPath;
const PATIENT = { timeout: 20_000 };
/** Far longer than a run takes to pass a signal on. */
const QUIET_MS = 300;

const TELLS_SIGNALS = `for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(name, () => console.log(name));
  process.on("SIGUSR2", () => process.exit(5));
  console.log("up " + process.ppid); setTimeout(() => {}, 30_000)`;

const wrapped = (...command) => [NODE, world.command, "run", "--data", world.data, "--port", "0", "--", ...command];
const quoted = (command) => command.map((word) => `'${word}'`).join(" ");

/** In a process group of its own, as a shell starts a job. */
async function startJob([file, ...args]) {
  const child = spawn(file, args, { detached: true, env: { ...process.env, SHELL: "/bin/sh" } });
  let output = "";
  child.stdout.on("data", (text) => (output += text));
  cleanUps.push(() => child.exitCode === null && child.signalCode === null && process.kill(-child.pid, "SIGKILL"));
  await expect.poll(() => output, PATIENT).toMatch(/up \d+/);
  async function expectSignals(...names) {
    await expect.poll(() => output.match(/SIG\w+/g), PATIENT).toEqual(names);
    await sleep(QUIET_MS);
    expect(output.match(/SIG\w+/g)).toEqual(names);
  }
  return { child, expectSignals, parentPid: Number(/up (\d+)/.exec(output)[1]) };
}

describe.skipIf(process.platform === "win32")("signals", () => {
  test("each reaches the command once, sent to the run or to its group, and the run ends as the command does", async () => {
    const { child, expectSignals } = await startJob(wrapped(NODE, "-e", TELLS_SIGNALS));
    process.kill(-child.pid, "SIGTERM");
    await expectSignals("SIGTERM");
    child.kill("SIGTERM");
    await expectSignals("SIGTERM", "SIGTERM");
    child.kill("SIGHUP");
    await expectSignals("SIGTERM", "SIGTERM", "SIGHUP");
    child.kill("SIGUSR2");
    expect(await once(child, "exit")).toEqual([5, null]);
  });

  test("killing the run kills the command", async () => {
    const { child } = await startJob(wrapped("sh", "-c", "echo up 1; exec sleep 300"));
    child.kill("SIGKILL");
    // The command has the same output, which closes only once both have ended.
    expect(await once(child, "close")).toEqual([null, "SIGKILL"]);
  });

  test("one that ends the command ends the run too", async () => {
    const { child } = await startJob(wrapped("sh", "-c", "echo up 1; exec sleep 30"));
    child.kill("SIGTERM");
    expect(await once(child, "exit")).toEqual([null, "SIGTERM"]);
  });
});

describe.runIf(process.platform === "linux")("in a terminal", () => {
  const inTerminal = (script) => ["script", "--quiet", "--command", script, "/dev/null"];

  test("Ctrl+C and kill -INT each reach the command once", async () => {
    const { child, expectSignals, parentPid } = await startJob(
      inTerminal(`exec ${quoted(wrapped(NODE, "-e", TELLS_SIGNALS))}`),
    );
    child.stdin.write("\x03");
    await expectSignals("SIGINT");
    process.kill(parentPid, "SIGINT");
    await expectSignals("SIGINT", "SIGINT");
    process.kill(parentPid, "SIGUSR2");
    await once(child, "exit");
  });

  test("the terminal keeps the modes that the job gave it", async () => {
    const [file, ...args] = inTerminal(`${quoted(wrapped("stty", "-echo"))}; stty -a`);
    const { stdout } = await promisify(execFile)(file, args, { env: { ...process.env, SHELL: "/bin/sh" } });
    expect(stdout).toMatch(/ -echo /);
  });

  test("a job under nohup outlives the terminal", async () => {
    const log = world.file("log", "");
    const job = `echo started; for i in $(seq 200); do [ -e ${log}.go ] || sleep 0.1; done; echo finished`;
    const { child } = await startJob(
      inTerminal(`nohup ${quoted(wrapped("sh", "-c", job))} >${log} 2>&1 & echo up $$; sleep 30`),
    );
    await expect.poll(() => readFileSync(log, "utf8"), PATIENT).toContain("started");
    child.kill("SIGKILL");
    await sleep(QUIET_MS);
    writeFileSync(`${log}.go`, "");
    await expect.poll(() => readFileSync(log, "utf8"), PATIENT).toMatch(/finished.*No call/s);
  });
});
