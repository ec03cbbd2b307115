import { SHIPPED } from "../../core/providers/shipped";
import { UserError } from "../../core/utilities/errors";
import { BACKGROUND_RELAY } from "../relay/finding/background";
import { performCommandLine } from "./command-line";

const args = process.argv.slice(2);

async function main(): Promise<unknown> {
  // A run holds no figures, and is spared the loading.
  if (args[0] !== "run") (await import("../relay/figures/v8-settings")).spareMemory();
  if (args[0] !== BACKGROUND_RELAY || !process.send) return performCommandLine(args, SHIPPED);
  return (await import("../relay/server/in-background")).serveInBackground(SHIPPED);
}

// A closed pipe, as after `| head`, must not take a relay's calls down with it. A run leaves its command's streams alone.
if (args[0] !== "run") for (const output of [process.stdout, process.stderr]) output.on("error", () => {});

main().catch((error) => {
  console.error(error instanceof UserError ? `quota-watch: ${error.message}` : error);
  // From `check`, 1 would mean that the provider is refusing.
  process.exit(args[0] === "check" ? 2 : 1);
});
