import type { Shipped } from "../providers/added";
import { NO_CHANGES, type RelayReport } from "../relay/control/control";
import { usingFolder } from "../relay/data-folder/data-folder";
import { secretsIn } from "../relay/data-folder/saved-settings";
import { reportLeftIn } from "../relay/figures/last-report";
import type { RelayFigures } from "../relay/figures/relay-figures";
import { reach } from "../relay/finding/reach";
import type { RunningRelay } from "../relay/finding/running-relay";
import { type Given, readDataFolder, readSecrets } from "./arguments/options";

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

export const readReport = (given: Given): Promise<RelayReport> =>
  readFigures(
    given,
    (relay) => relay.ask("report", null),
    async (figures) => (await figures.report()).report,
    reportLeftIn,
  );
