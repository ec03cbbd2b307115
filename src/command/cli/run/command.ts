import { capTarget } from "../../../core/words/caps";
import { hasChanges } from "../../relay/control/control";
import { isInTeam } from "../../relay/data-folder/saved-settings";
import { readAsked } from "../arguments/asked";
import { type Given, Misuse, readAllowance, readPath } from "../arguments/options";
import { unknownEndingLines } from "../common/figures";
import { readDotenv } from "./keys";
import { runJob } from "./run";

export function run(given: Given): Promise<never> {
  const { shipped, values, words: command } = given;
  const { options, changes } = readAsked(values, shipped);
  const caps = changes.caps.map(({ zone: _, ...cap }) => cap);
  // Only `set`, `relay` and the browser change a lasting cap.
  const lasting = { ...changes, caps: [], uncapped: [] };
  const asked = { options: { ...options, foundsTeam: hasChanges(lasting) }, changes: lasting };
  if (!command[0]) throw new Misuse("run takes a command, as in: quota-watch run -- python job.py");
  // Its value may be a key, and a command's first word is printed and kept as the run's name.
  const variable = /^[a-z_]\w*=/i.exec(command[0]);
  if (variable)
    throw new Misuse(`Put ${variable[0]}… in front of quota-watch, since only a shell takes it for a variable.`);
  if (values.summary === "") throw new Misuse("--summary takes a file.");
  const keysFrom = values["keys-from"];
  if (keysFrom === "") throw new Misuse("--keys-from takes a dotenv file.");
  const maxCredits = values["max-credits"];
  const allowance = maxCredits === undefined ? undefined : readAllowance(maxCredits, "--max-credits 500, or 500/day");
  const notLifted = changes.uncapped.map(
    (target) => `A run lifts no saved cap. For that, use quota-watch set --cap ${capTarget(target)}=none.`,
  );
  return runJob(shipped, asked, {
    command,
    name: values.name,
    ownCaps: { maxCredits: allowance?.credits, maxPer: allowance?.per, caps: caps.length > 0 ? caps : undefined },
    // Only a team's history knows its keys, and a run fetches none.
    capWarnings: async () => [...notLifted, ...(isInTeam(options) ? [] : await unknownEndingLines(given, caps))],
    isQuiet: values.quiet === true,
    summaryFile: values.summary && readPath(values.summary),
    dotenv: keysFrom === undefined ? undefined : readDotenv(readPath(keysFrom)),
    hasRealKeys: values["real-keys"] === true,
    failsOnCap: values["fail-on-cap"] === true,
  });
}
