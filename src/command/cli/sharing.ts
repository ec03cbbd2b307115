import { reach } from "../relay/finding/reach";
import { readAsked } from "./arguments/asked";
import { type Given, Misuse, readEnding, readProvider, savedProviders } from "./arguments/options";

/** `merge` and `keep-apart`. */
export async function sharing({ shipped, values, words }: Given, { isShared }: { isShared: boolean }): Promise<void> {
  const [name = "", first = "", second = "", ...more] = words;
  const { options } = readAsked(values, shipped);
  const provider = readProvider(savedProviders(shipped, options.dataFolder), name, "It takes");
  const endings: [string, string] = [readEnding(first), readEnding(second)];
  if (endings.includes("") || more.length > 0) {
    throw new Misuse("Give the provider, and then the last four characters of each of the two keys.");
  }
  const answer = await reach(options.dataFolder, process.env, {
    startWith: options,
    withRelay: (relay) => relay.ask("sharing", { provider: provider.id, endings, isShared }),
  });
  console.log(answer);
}
