import { hasKeyEnding, providerNameIn } from "../formats/account-words";
import type { Shipped } from "../providers/added";
import { NO_CHANGES, type RelayReport, type Settings } from "../relay/control/control";
import { usingFolder } from "../relay/data-folder/data-folder";
import { secretsIn } from "../relay/data-folder/saved-settings";
import { reportLeftIn } from "../relay/figures/last-report";
import type { RelayFigures } from "../relay/figures/relay-figures";
import { reach } from "../relay/finding/reach";
import type { RunningRelay } from "../relay/finding/running-relay";
import { type Given, readDataFolder, readSecrets } from "./arguments/options";
import { nestingOf, outerRunOf } from "./run/nesting";

async function fromFolder<Result>(folder: string, shipped: Shipped, read: (figures: RelayFigures) => Promise<Result>) {
  const { RelayFigures } = await import("../relay/figures/relay-figures");
  return usingFolder(folder, async () => {
    const figures = await RelayFigures.open(folder, shipped);
    return read(figures).finally(() => figures.close());
  });
}

/** From the running relay, or else from its folder. A team's figures need a relay, so for those one is started. */
export function readFigures<Result>(
  { shipped, values }: Given,
  askRelay: (relay: RunningRelay) => Promise<Result>,
  read: (figures: RelayFigures) => Promise<Result>,
  leftIn?: (folder: string) => Result | undefined,
): Promise<Result> {
  const dataFolder = readDataFolder(values);
  const options = { dataFolder, upstreams: {}, team: readSecrets(values).team };
  const isInTeam = Boolean(options.team === undefined ? secretsIn(dataFolder).team : options.team);
  return reach(dataFolder, process.env, {
    startWith: options,
    alone: isInTeam ? undefined : async () => leftIn?.(dataFolder) ?? fromFolder(dataFolder, shipped, read),
    async withRelay(relay) {
      if (options.team) await relay.ask("join", { options, changes: NO_CHANGES });
      return askRelay(relay);
    },
  });
}

/** Within a run it has that run's caps too. */
export function readReport(given: Given): Promise<RelayReport> {
  const { within } = nestingOf(process.env, readDataFolder(given.values));
  return readFigures(
    given,
    (relay) => relay.ask("report", within ?? null),
    async (figures) => (await figures.report(within)).report,
    within ? undefined : reportLeftIn,
  );
}

/** Within a run, a question is about that run's data folder, unless it names another. */
export const inFolderOfRun = (given: Given): Given => ({
  ...given,
  values: { ...given.values, data: given.values.data ?? outerRunOf(process.env)?.dataFolder },
});

/** A key that is new has made no call yet, so such a cap stands. But the ending may be a slip. */
export async function unknownEndingLines(given: Given, caps: Settings["caps"]): Promise<string[]> {
  const ofKeys = caps.filter(({ keyEnding }) => keyEnding !== undefined);
  if (ofKeys.length === 0) return [];
  const report = await readReport(given);
  const lines = ofKeys.flatMap(({ provider, keyEnding }) => {
    const own = report.accounts.filter((account) => account.provider === provider);
    if (own.some((account) => hasKeyEnding(account, keyEnding))) return [];
    const endings = own.flatMap(({ keyHints }) => keyHints);
    const known = endings.length > 0 ? ` The known keys end in: ${endings.join(", ")}.` : "";
    return `No known ${providerNameIn(report, provider)} key ends in ${keyEnding}. The cap holds once one does.${known}`;
  });
  return [...new Set(lines)];
}
