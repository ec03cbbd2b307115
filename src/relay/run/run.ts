import { randomUUID } from "node:crypto";
import { realpathSync, writeSync } from "node:fs";
import { constants } from "node:os";
import { messageOf } from "../../basics/errors";
import type { Provider } from "../../providers/provider";
import type { RelayOptions, RunSetup } from "../base/control";
import { LOOPBACK } from "../base/http-server";
import { hostOf, proxySettingsOf } from "../base/proxies";
import { newSecret } from "../base/secrets";
import { usingFolder } from "../folder/data-folder";
import { makeRunFolder } from "../folder/run-folders";
import { createAuthority } from "./authority";
import { type Ending, runChild } from "./child";
import { commandEnvironment, usersOwn } from "./environment";
import { nameOf } from "./job-name";
import { nesting } from "./nesting";
import { RunAtRelay } from "./run-at-relay";
import { SharedRelay } from "./shared-relay";
import { summaryLines } from "./summary";
import { writeTrust } from "./trust";
import { warningsFor } from "./uncatchable";

export interface RunOptions extends RelayOptions {
  command: string[];
  name: string | undefined;
  maxCredits: number | undefined;
}

/** Straight to the descriptor, since opening `process.stderr` would change the mode of a pipe that the command shares. */
function say(lines: string[]): void {
  try {
    if (lines.length > 0) writeSync(2, lines.map((line) => `quota-watch: ${line}\n`).join(""));
  } catch {
    // Nobody is reading, and the command's status must still be passed on.
  }
}

function endAs({ status, signal }: Ending): never {
  // Node ignores some signals, for which a shell's status is the nearest thing.
  if (signal) process.kill(process.pid, signal);
  process.exit(signal ? 128 + constants.signals[signal] : status);
}

const secureHostsOf = (origins: string[]) => [
  ...new Set(origins.filter((origin) => origin.startsWith("https:")).map((origin) => hostOf(new URL(origin)))),
];

/** Runs a command with its calls going through the folder's relay, and ends the process as the command ended. */
export async function run(
  providers: readonly Provider[],
  { command, name, maxCredits, ...options }: RunOptions,
): Promise<never> {
  const { dataFolder } = options;
  const id = randomUUID();
  const own = usersOwn(process.env);
  const folder = await usingFolder(dataFolder, () => makeRunFolder(dataFolder, id));
  const { within, wayOn } = nesting(process.env, dataFolder);
  const tag = { id, name: name ?? nameOf(command), maxCredits, within };
  const origins = [...new Set([...providers.map(({ origin }) => origin), ...(wayOn?.origins ?? [])])];

  const shared = new SharedRelay(options, own);
  const making = createAuthority(secureHostsOf(origins));
  const certificate = making.then((authority) => authority.certificate);
  const [relay, authority, trust] = await Promise.all([
    shared.get(),
    making,
    usingFolder(dataFolder, () => writeTrust(own, certificate, folder)),
  ]);
  const setup: RunSetup = {
    tag,
    pid: process.pid,
    origins,
    credentials: authority.server,
    password: newSecret(),
    proxySettings: proxySettingsOf(own),
    wayOn,
  };
  const atRelay = new RunAtRelay(shared, setup);
  const proxyUrl = `http://run:${setup.password}@${LOOPBACK}:${await atRelay.start()}`;
  const forInnerRuns = { dataFolder: realpathSync(dataFolder), tag, proxyUrl, origins, wayOn };

  say(warningsFor(command, providers, relay.origin));
  const ending = await runChild(command, commandEnvironment(own, forInnerRuns, authority.certificate, trust));

  async function summary(): Promise<string[]> {
    const seen = await atRelay.end();
    return seen
      ? summaryLines(seen, shared.count === 1)
      : ["The relay has ended, so there is no summary. See quota-watch status."];
  }
  say(ending.failure ? [ending.failure] : await summary().catch((error) => [messageOf(error)]));
  endAs(ending);
}
