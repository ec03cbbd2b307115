import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { builtPath } from "../browser/manifest";
import { waitFor } from "../browser/wait-for";
import type { Sandbox } from "../sandbox";
import { type Section, type Stage, tally } from "./stage";

const SCRIPT_CALLS = 15;

/** Runs the built command against the sandbox, with a throw-away data folder. */
export async function startRelay(
  sandbox: Sandbox,
  options: string[] = [],
): Promise<{ link: string; stop(): Promise<void> }> {
  const dataDir = await mkdtemp(join(tmpdir(), "quota-watch-relay-"));
  const upstreams = Object.entries(sandbox.origins).flatMap(([provider, origin]) => [
    "--upstream",
    `${provider}=${origin}`,
  ]);
  const command = [
    builtPath("cli", "quota-watch.js"),
    "relay",
    "--port",
    "0",
    "--data",
    dataDir,
    ...upstreams,
    ...options,
  ];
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

async function searchAtOnce({ accounts }: Stage, relayOrigin: string): Promise<string> {
  const baseUrl = `${relayOrigin}/serpex`;
  const replies = await Promise.all(
    Array.from({ length: SCRIPT_CALLS }, async () => {
      const request = accounts.serpex.request();
      const reply = await fetch(baseUrl + new URL(request.url).pathname, request);
      await reply.text();
      return reply;
    }),
  );
  return `A script sent ${SCRIPT_CALLS} searches at once to ${baseUrl}: ${tally(replies)}.`;
}

async function runThrottledScript(stage: Stage): Promise<string> {
  const outcome = await searchAtOnce(stage, await stage.relayOrigin());
  await stage.extension.send({ type: "refresh" });
  return outcome;
}

/** On a relay of its own, since pacing is for all of a relay's scripts. */
async function runPacedScript(stage: Stage): Promise<string> {
  const relay = await startRelay(stage.sandbox, ["--pace"]);
  // The provider's window may still hold the throttled script's calls.
  await sleep(1_000);
  return searchAtOnce(stage, new URL(relay.link).origin).finally(relay.stop);
}

export const relaySection: Section = {
  title: "Scripts",
  hint: "Starts the relay, pairs it, and calls Serpex through it from Node.",
  actions: [
    { label: "Run a throttled script", run: runThrottledScript },
    { label: "Run it with --pace", run: runPacedScript },
  ],
};
