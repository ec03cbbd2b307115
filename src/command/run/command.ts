import { type Given, Misuse, readAsked, readCredits, readPath } from "../arguments/options";
import { readDotenv } from "./keys";
import { runJob } from "./run";

export function run({ shipped, values, words: command }: Given): Promise<never> {
  const asked = readAsked(values, shipped);
  if (!command[0]) throw new Misuse("run takes a command, as in: quota-watch run -- python job.py");
  // Its value may be a key, and a command's first word is printed and kept as the run's name.
  const variable = /^[a-z_]\w*=/i.exec(command[0]);
  if (variable)
    throw new Misuse(`Put ${variable[0]}… in front of quota-watch, since only a shell takes it for a variable.`);
  if (values.summary === "") throw new Misuse("--summary takes a file.");
  const keysFrom = values["keys-from"];
  if (keysFrom === "") throw new Misuse("--keys-from takes a dotenv file.");
  const maxCredits = values["max-credits"];
  return runJob(shipped, asked, {
    command,
    name: values.name,
    maxCredits: maxCredits === undefined ? undefined : readCredits(maxCredits, "--max-credits 500"),
    isQuiet: values.quiet === true,
    summaryFile: values.summary && readPath(values.summary),
    dotenv: keysFrom === undefined ? undefined : readDotenv(readPath(keysFrom)),
    hasRealKeys: values["real-keys"] === true,
    failsOnCap: values["fail-on-cap"] === true,
  });
}
