import { randomUUID } from "node:crypto";
import { writeSync } from "node:fs";
import { constants } from "node:os";
import { messageOf } from "../../basics/errors";
import type { Provider } from "../../providers/provider";
import { type RelayOptions, RUN_HEADER, type RunTag } from "../base/control";
import { type Ending, nameOf, runChild } from "./child";
import { withEnvironment } from "./environment";
import { intercept, ownProxyFor } from "./interceptor";
import { SharedRelay } from "./shared-relay";
import { summaryLines } from "./summary";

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

/** Runs a command with its calls going through the folder's relay, and ends the process as the command ended. */
export async function run(
  providers: readonly Provider[],
  { command, name, maxCredits, ...options }: RunOptions,
): Promise<never> {
  const tag = { id: randomUUID(), name: name ?? nameOf(command), maxCredits };
  const shared = new SharedRelay(options);
  // A proxy that cannot be used is an error now, and not at the first call.
  ownProxyFor(new URL("https://any.invalid"));
  const [interceptor] = await Promise.all([
    intercept(providers, async (provider, path) => {
      const { origin, token } = await shared.get();
      const proxy = ownProxyFor(new URL(shared.upstreamOf(provider)));
      const header = Buffer.from(JSON.stringify({ ...tag, token, proxy } satisfies RunTag)).toString("base64url");
      return {
        name: "the relay",
        origin,
        path: `/${provider.id}${path}`,
        dropped: [RUN_HEADER],
        added: [RUN_HEADER, header],
      };
    }),
    shared.get(),
  ]);

  const ending = await withEnvironment(interceptor, (env) => runChild(command, env));

  async function summary(): Promise<string[]> {
    const current = await shared.current();
    if (!current) return ["The relay has ended, so there is no summary. See quota-watch status."];
    return summaryLines(await current.ask("end-run", tag.id), shared.count === 1);
  }
  say(ending.failure ? [ending.failure] : await summary().catch((error) => [messageOf(error)]));
  endAs(ending);
}
