import { existsSync } from "node:fs";
import { DEFAULT_RELAY_PORT } from "../../core/formats/relay";
import { hasChanges } from "../relay/control/control";
import { identityOf, readFile, usingFolder } from "../relay/data-folder/data-folder";
import { busyFolder, claimFolder } from "../relay/data-folder/folder-lock";
import { reach } from "../relay/finding/reach";
import { LOOPBACK } from "../relay/network/http-server";
import { readAsked } from "./arguments/asked";
import { type Given, readDataFolder } from "./arguments/options";
import { unknownEndingLines } from "./common/figures";

export async function relay(given: Given): Promise<void> {
  const { shipped, values } = given;
  const asked = readAsked(values, shipped);
  const claim = await claimFolder(asked.options.dataFolder);
  if ("holder" in claim) throw busyFolder(asked.options.dataFolder);
  const options = { ...asked.options, foundsTeam: hasChanges(asked.changes), isStartedByHand: true };
  await (await import("../relay/server/start-relay")).startRelay({ ...asked, options, shipped, lock: claim.lock });
  for (const line of await unknownEndingLines(given, asked.changes.caps)) console.error(line);
}

export async function link({ values }: Given): Promise<void> {
  const folder = readDataFolder(values);
  const print = async (port: number) => {
    const { code } = await usingFolder(folder, () => identityOf(folder));
    console.log(`http://${LOOPBACK}:${port}/#${code}`);
  };
  await reach(folder, process.env, {
    takesAnyRelease: true,
    withRelay: ({ port }) => print(port),
    alone() {
      console.error("The relay is not running. Start it, or a run, before you connect.");
      return print(readFile(folder, "running.json")?.port ?? DEFAULT_RELAY_PORT);
    },
  });
}

export async function stop({ values }: Given): Promise<void> {
  const folder = readDataFolder(values);
  const alone = async () => console.error("No relay is running.");
  if (!existsSync(folder)) return alone();
  await reach(folder, process.env, {
    takesAnyRelease: true,
    alone,
    async withRelay(running) {
      await running.ask("retire", null);
      await running.ended();
    },
  });
}
