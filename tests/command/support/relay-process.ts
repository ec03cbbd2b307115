import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { PROVIDERS, type ProviderId } from "../../../sandbox/simulators/apis";
import type { JournalPage } from "../../../src/core/formats/relay";
import type { Call } from "../../../src/core/records/call";

export const COMMAND = resolve(process.env.QUOTA_WATCH_DIST ?? "dist", "cli/quota-watch.js");

export const cleanUps: (() => unknown)[] = [];

/** Stops and removes all that this file's functions have started. */
export async function cleanUp() {
  for (const step of cleanUps.splice(0).reverse()) await step();
}

export function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), "quota-watch-relay-"));
  cleanUps.push(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export async function startServer(listener?: RequestListener) {
  const server = createServer(listener);
  await once(server.listen(0, "127.0.0.1"), "listening");
  cleanUps.push(() => server.close().closeAllConnections());
  const { port } = server.address() as AddressInfo;
  return { server, port, origin: `http://127.0.0.1:${port}` };
}

export function runCommand(args: string[], env: NodeJS.ProcessEnv = {}, command = COMMAND) {
  const inherited = Object.entries(process.env).filter(([name]) => !/_proxy$/i.test(name));
  const child = spawn(process.execPath, [command, ...args], { env: { ...Object.fromEntries(inherited), ...env } });
  const output = { stdout: "", stderr: "" };
  child.stdout.setEncoding("utf8").on("data", (text) => (output.stdout += text));
  child.stderr.setEncoding("utf8").on("data", (text) => (output.stderr += text));
  const ended = once(child, "close").then(([status]) => ({ status, ...output }));
  const stop = (signal: NodeJS.Signals = "SIGKILL") => {
    child.kill(signal);
    return ended;
  };
  cleanUps.push(stop);
  return { child, output, ended, stop };
}

/** Every provider is sent to `upstream`, so that nothing can reach a real one. */
export async function startRelay(
  upstream: string | Record<ProviderId, string>,
  { data = join(temporaryFolder(), "data"), env = {}, port = "0", command = COMMAND, args = [] } = {},
) {
  const upstreams = PROVIDERS.flatMap((id) => [
    "--upstream",
    `${id}=${typeof upstream === "string" ? upstream : upstream[id]}`,
  ]);
  const running = runCommand(["relay", "--port", port, "--data", data, ...upstreams, ...args], env, command);
  const [link = "", origin = "", code = ""] = await new Promise<RegExpExecArray>((resolve, reject) => {
    running.child.stdout.on("data", () => {
      const match = /^(http:\/\/127\.0\.0\.1:\d+)\/#([\w-]+)$/m.exec(running.output.stdout);
      if (match) resolve(match);
    });
    running.ended.then(({ stderr }) => reject(new Error(stderr)));
  });

  async function page(query = {}): Promise<JournalPage> {
    const headers = { authorization: `Bearer ${code}` };
    return (await fetch(`${origin}/journal?${new URLSearchParams(query)}`, { headers })).json();
  }
  async function calls(after = 0) {
    const all: unknown[] = [];
    const { journal } = await page();
    for (let cursor = after, more = true; more; ) {
      const next = await page({ journal, after: cursor });
      all.push(...next.calls);
      ({ cursor, more } = next);
    }
    return all as Call[];
  }
  return { ...running, link, origin, code, data, page, calls };
}
