import { once } from "node:events";
import type { Server } from "node:net";
import { version } from "../../../../package.json";
import type { Shipped } from "../../../core/providers/added";
import { NO_CHANGES } from "../control/control";
import { failureOf } from "../control/option-error";
import { claimFolder } from "../data-folder/folder-lock";
import type { BackgroundOrder } from "../finding/background";
import { RunningRelay } from "../finding/running-relay";
import { mainServer, startRelay } from "./start-relay";

const tell = (message: string | object) => new Promise((resolve) => process.send?.(message, resolve));

/** False if another relay came first. */
async function serve(shipped: Shipped, { options }: BackgroundOrder, listener?: Server): Promise<boolean> {
  const { dataFolder } = options;
  const main = mainServer(listener);
  await tell("has order");
  let claim = await claimFolder(dataFolder);
  while (listener && "holder" in claim) {
    // The relay that handed its port on has yet to let go of the folder.
    const holder = new RunningRelay(dataFolder, claim.holder);
    if (holder.version === version) break;
    await holder.ended();
    claim = await claimFolder(dataFolder);
  }
  if ("holder" in claim) return false;
  await startRelay({ shipped, lock: claim.lock, main, options, changes: NO_CHANGES });
  return true;
}

/** For the command that started this process, which is told when the folder is served, or why it is not. */
export async function serveInBackground(shipped: Shipped): Promise<void> {
  void tell("is ready");
  const [order, listener] = await once(process, "message");
  try {
    const cameFirst = await serve(shipped, order, listener);
    await tell("is serving");
    if (cameFirst) return;
  } catch (error) {
    await tell(failureOf(error as Error));
  }
  process.exit();
}
