import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { builtPath } from "../browser/manifest";
import { waitFor } from "../browser/wait-for";
import type { Sandbox } from "../sandbox";
import { type Section, type Stage, tally } from "./stage";

const SCRIPT_CALLS = 15;

/** Runs the built command against the sandbox, with a throw-away data folder. */
export async function startRelay(sandbox: Sandbox): Promise<{ link: string; stop(): Promise<void> }> {
  const dataDir = await mkdtemp(join(tmpdir(), "quota-watch-relay-"));
  const upstreams = Object.entries(sandbox.origins).flatMap(([provider, origin]) => [
    "--upstream",
    `${provider}=${origin}`,
  ]);
  const command = [builtPath("cli", "quota-watch.js"), "relay", "--port", "0", "--data", dataDir, ...upstreams];
  const child = spawn(process.execPath, command, { stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(child, "exit");
  let output = "";
  child.stdout.on("data", (chunk) => {
    output += chunk;
  });

  async function stop() {
    child.kill();
    await exited;
    await rm(dataDir, { recursive: true, force: true });
  }

  try {
    const link = await waitFor("the relay's pairing link", () => {
      if (child.exitCode !== null) throw new Error("The relay did not start.");
      return output.match(/^(http:\/\/127\.0\.0\.1:\d+\/#[\w-]+)\r?\n/m)?.[1];
    });
    return { link, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

export async function runThrottledScript({ accounts, extension, relayOrigin }: Stage): Promise<string> {
  const baseUrl = `${await relayOrigin()}/serpex`;
  const replies = await Promise.all(
    Array.from({ length: SCRIPT_CALLS }, async () => {
      const request = accounts.serpex.request();
      const reply = await fetch(baseUrl + new URL(request.url).pathname, request);
      await reply.text();
      return reply;
    }),
  );
  await extension.send({ type: "refresh" });
  return `A script sent ${SCRIPT_CALLS} searches at once to ${baseUrl}: ${tally(replies)}.`;
}

export const relaySection: Section = {
  title: "Scripts",
  hint: "Starts the relay, pairs it, and calls Serpex through it from Node.",
  actions: [{ label: "Run a throttled script", run: runThrottledScript }],
};
