import { version } from "../../../../package.json";
import { UserError } from "../../../core/utilities/errors";
import type { Environment } from "../../glue/variables";
import type { RelayOptions } from "../control/control";
import { claimFolder, type Lock } from "../data-folder/folder-lock";
import { startInBackground, thisCommand } from "./background";
import { RunningRelay, Unreachable } from "./running-relay";

const MAX_TRIES = 20;

/** The first comparison by locale takes 7 ms, and nearly always they are the same. */
const compareVersions = (a: string, b: string) => (a === b ? 0 : a.localeCompare(b, "en", { numeric: true }));

export interface Task<Result> {
  withRelay(relay: RunningRelay): Promise<Result>;
  /** For when no relay runs. The folder is locked meanwhile. */
  alone?(lock: Lock): Promise<Result>;
  /** What to start one with, if there is nothing to be done `alone`. */
  startWith?: RelayOptions;
  /** For a job that is under way already, and for `stop`. */
  takesAnyRelease?: boolean;
}

/** Does a task with a folder's relay, through whatever hand-overs come between. */
export async function reach<Result>(dataFolder: string, own: Environment, task: Task<Result>): Promise<Result> {
  let unreachable: RunningRelay | undefined;
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const claim = await claimFolder(dataFolder);
    if ("lock" in claim) {
      if (task.alone) return task.alone(claim.lock).finally(claim.lock.release);
      claim.lock.release();
      await startInBackground({ options: task.startWith ?? { dataFolder, upstreams: {} } }, own).isServing;
      continue;
    }
    const relay = new RunningRelay(dataFolder, claim.holder);
    const age = task.takesAnyRelease ? 0 : compareVersions(relay.version, version);
    if (age > 0) {
      throw new UserError(
        `The relay of ${dataFolder} is of release ${relay.version}, and this command of ${version}. Update this command.`,
      );
    }
    try {
      if (age === 0) return await task.withRelay(relay);
      // An older relay gives way to one of this release, with the options that it had.
      await relay.ask("retire", thisCommand());
      await relay.ended();
    } catch (error) {
      // One that has just left is not found a second time.
      if (!(error instanceof Unreachable) || unreachable?.isSameAs(relay)) throw error;
      unreachable = relay;
    }
  }
  throw new UserError("The relay keeps ending as soon as it has started. Try quota-watch relay, to see why.");
}
