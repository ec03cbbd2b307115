import { join } from "node:path";
import { hasKeyEnding } from "../../../core/figures/accounts";
import type { Shipped } from "../../../core/providers/added";
import { providerNameIn } from "../../../core/words/account";
import { NO_CHANGES, type RelayReport, type Secrets, type Settings } from "../../relay/control/control";
import { usingFolder } from "../../relay/data-folder/data-folder";
import { busyFolder } from "../../relay/data-folder/folder-lock";
import { isInTeam, secretsIn } from "../../relay/data-folder/saved-settings";
import type { RelayFigures } from "../../relay/figures/relay-figures";
import { reach } from "../../relay/finding/reach";
import type { RunningRelay } from "../../relay/finding/running-relay";
import { serverIdOf } from "../../relay/team/address";
import { type Given, readDataFolder, readSecrets } from "../arguments/options";
import { nestingOf, outerRunOf } from "./nesting";
import { showingProgress } from "./progress";

type Read<Result> = (figures: RelayFigures) => Promise<Result>;

async function fromFolder<Result>(folder: string, shipped: Shipped, read: Read<Result>) {
  const { RelayFigures } = await import("../../relay/figures/relay-figures");
  return usingFolder(folder, async () => {
    const figures = await RelayFigures.open(folder, shipped);
    return read(figures).finally(() => figures.close());
  });
}

/** For a team that the folder is not in. What is fetched is kept in a folder of its own, so that the next look is quick. */
function lookAtTeam<Result>(url: string, dataFolder: string, shipped: Shipped, read: Read<Result>): Promise<Result> {
  const folder = join(dataFolder, "seen-teams", serverIdOf(url).slice(0, 12));
  async function look(figures: RelayFigures): Promise<Result> {
    const { Team } = await import("../../relay/team/team");
    const team = await Team.join(url, figures, {
      role: "looks",
      mustAnswer: true,
      wantsCalls: () => false,
      onCalls() {},
    });
    const reading = team.catchUp().then(() => read(figures));
    return showingProgress(reading, async () => team.history.calls.fetched).finally(() => team.leave());
  }
  return reach(folder, process.env, {
    alone: () => fromFolder(folder, shipped, look),
    withRelay: () => Promise.reject(busyFolder(folder)),
  });
}

/** From the running relay, or else from its folder. The figures of the folder's team need a relay, so for those one is started. */
export async function readFigures<Result>(
  { shipped, values }: Given,
  askRelay: (relay: RunningRelay) => Promise<Result>,
  read: Read<Result>,
): Promise<Result> {
  const dataFolder = readDataFolder(values);
  const options = { dataFolder, upstreams: {} };
  const { team } = readSecrets(values);
  const savedTeam = secretsIn(dataFolder).team;
  async function isInTeamGiven(): Promise<boolean> {
    const withRelay = async (relay: RunningRelay) =>
      (await relay.ask("join", { options, changes: NO_CHANGES })).options;
    const unsaved = await reach<Secrets>(dataFolder, process.env, { alone: async () => ({}), withRelay });
    return team === (unsaved.team ?? savedTeam);
  }
  if (team && !(await isInTeamGiven())) return lookAtTeam(team, dataFolder, shipped, read);
  return reach(dataFolder, process.env, {
    startWith: options,
    alone: isInTeam({ ...options, team }) ? undefined : () => fromFolder(dataFolder, shipped, read),
    withRelay: (relay) => showingProgress(askRelay(relay), () => relay.ask("calls-fetched", null)),
  });
}

/** Within a run it has that run's caps too. */
export function readReport(given: Given): Promise<RelayReport> {
  const { within } = nestingOf(process.env, readDataFolder(given.values));
  return readFigures(
    given,
    (relay) => relay.ask("report", within ?? null),
    async (figures) => (await figures.report(within)).report,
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
