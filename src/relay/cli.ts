import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { version } from "../../package.json";
import { UserError } from "../basics/errors";
import { DEFAULT_RELAY_PORT } from "../protocol/relay";
import { SHIPPED } from "../providers/shipped";
import type { RelayOptions, RelayReport } from "./base/control";
import { LOOPBACK } from "./base/http-server";
import { type Command, helpFor, parseCommand } from "./command-line";
import { claimFolder, identityOf, readFile, usingFolder } from "./folder/data-folder";
import { busyFolder, type Lock } from "./folder/folder-lock";
import { RunningRelay } from "./folder/running-relay";
import { BACKGROUND_RELAY } from "./run/shared-relay";
import { check, statusTable } from "./status";

// Each command loads only what it needs, which is most of its time.

function extensionFolder(browser: string): string {
  const folder = fileURLToPath(new URL(`../${browser}`, import.meta.url));
  if (!existsSync(join(folder, "manifest.json")))
    throw new UserError(`${folder} holds no extension. Run npm run build.`);
  return folder;
}

async function serve(options: RelayOptions, lock: Lock): Promise<void> {
  // A closed pipe, as after `| head`, must not take the scripts' calls down with it.
  for (const output of [process.stdout, process.stderr]) output.on("error", () => {});
  await (await import("./server/start-relay")).startRelay(SHIPPED, options, lock);
}

/** For a run, which is told why it failed, or else nothing. Another run's relay may have come first. */
async function serveInBackground(): Promise<void> {
  const [options] = await once(process, "message");
  const answer = (failure: string) => new Promise((resolve) => process.send?.(failure, resolve));
  try {
    const claim = await claimFolder(options.dataFolder);
    if ("lock" in claim) return await serve(options, claim.lock).then(() => void answer(""));
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    await answer(error.message);
  }
  process.exit();
}

/** The running relay's, or else one made from its folder. */
async function reportOf(folder: string): Promise<RelayReport> {
  const claim = await claimFolder(folder);
  if ("holder" in claim) return new RunningRelay(folder, claim.holder).ask("report", null);
  const { RelayFigures } = await import("./figures/relay-figures");
  return usingFolder(folder, async () => {
    const figures = new RelayFigures(folder, SHIPPED);
    const { report } = await figures
      .seedCaps()
      .then(() => figures.report())
      .finally(() => figures.close());
    claim.lock.release();
    return report;
  });
}

async function perform(command: Command): Promise<unknown> {
  switch (command.type) {
    case "help":
      return console.log(helpFor(SHIPPED));
    case "version":
      return console.log(version);
    case "path":
      return console.log(extensionFolder(command.browser));
    case "run":
      return (await import("./run/run")).run(command.providers, command.options);
    case "relay": {
      const claim = await claimFolder(command.options.dataFolder);
      if ("holder" in claim) throw busyFolder(command.options.dataFolder);
      return serve(command.options, claim.lock);
    }
    case "status": {
      const report = await reportOf(command.dataFolder);
      return console.log(command.asJson ? JSON.stringify(report, null, 2) : statusTable(report));
    }
    case "check": {
      const { status, words } = check(await reportOf(command.dataFolder), command.question);
      process.exitCode = status;
      return console.log(words);
    }
    case "link": {
      const folder = command.dataFolder;
      if ("lock" in (await claimFolder(folder)))
        console.error("The relay is not running. Start it, or a run, before you pair.");
      const { code } = await usingFolder(folder, () => identityOf(folder));
      return console.log(`http://${LOOPBACK}:${readFile(folder, "running.json")?.port ?? DEFAULT_RELAY_PORT}/#${code}`);
    }
    case "stop": {
      const claim = existsSync(command.dataFolder) && (await claimFolder(command.dataFolder));
      if (!claim || "lock" in claim) return console.error("No relay is running.");
      const relay = new RunningRelay(command.dataFolder, claim.holder);
      await relay.ask("stop", null);
      return relay.ended();
    }
  }
}

const args = process.argv.slice(2);
const main = async () =>
  args[0] === BACKGROUND_RELAY && process.send ? serveInBackground() : perform(parseCommand(args, SHIPPED));

main().catch((error) => {
  console.error(error instanceof UserError ? `quota-watch: ${error.message}` : error);
  // From `check`, 1 would mean that the provider is refusing.
  process.exit(args[0] === "check" ? 2 : 1);
});
