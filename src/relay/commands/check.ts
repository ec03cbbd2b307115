import { keyHintOf } from "../../providers/requests";
import { check as answer } from "../status";
import { readReport } from "./figures";
import { type Given, readCredits, readDataFolder, readProvider, savedProviders } from "./options";

export async function check(given: Given): Promise<void> {
  const { shipped, values, words } = given;
  const need = values.need === undefined ? undefined : readCredits(values.need, "--need 500");
  const report = await readReport(given);
  const provider = readProvider(
    shipped,
    savedProviders(shipped, readDataFolder(values)),
    words.join(" "),
    "check takes",
  );
  const { status, words: reason } = answer(report, { provider, need, keyEnding: values.key && keyHintOf(values.key) });
  process.exitCode = status;
  console.log(reason);
}
