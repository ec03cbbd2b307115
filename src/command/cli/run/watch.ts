import { realpathSync } from "node:fs";
import type { Shipped } from "../../../core/providers/added";
import type { Provider } from "../../../core/providers/provider";
import type { Environment } from "../../glue/variables";
import type { Asked, RunEnd, RunTag } from "../../relay/control/control";
import { newSecret } from "../../relay/control/secrets";
import { readFile, usingFolder } from "../../relay/data-folder/data-folder";
import { leaveProxyUrl, makeRunFolder } from "../../relay/data-folder/run-folders";
import { cappedProvidersOf, settingsIn } from "../../relay/data-folder/saved-settings";
import { reach } from "../../relay/finding/reach";
import type { RunningRelay } from "../../relay/finding/running-relay";
import { RunsPlace } from "../../relay/finding/runs-place";
import { capsOfRun } from "../../relay/guard/cap";
import { LOOPBACK } from "../../relay/network/http-server";
import { hostOf, proxySettingsOf } from "../../relay/network/proxies";
import { savedProviders } from "../arguments/options";
import { type Nesting, outerStandIns } from "../common/nesting";
import { commandEnvironment, loaders } from "./environment";
import { type JobKeys, standInsFor, withKeysFrom } from "./keys";
import { type Launchers, writeLaunchers } from "./launchers";
import { keepPort } from "./port-keeper";
import { phpSetting, writeTrust } from "./trust";

/** A run that its relay is ready for. */
export interface Watch {
  env: Environment;
  launchers: Launchers | undefined;
  providers: readonly Provider[];
  /** The variables in which the job has stand-ins. */
  standInVariables: JobKeys["variables"];
  relayOrigin: string;
  warnings: string[];
  wasFolderDeleted(): boolean;
  /** Undefined if no relay is left to ask. The relay keeps the run's port, for processes that outlive the command. */
  end(): Promise<RunEnd | undefined>;
}

/** What `--keys-from` has read, and whether `--real-keys` was given. */
export interface KeyOptions {
  dotenv?: Environment;
  hasRealKeys: boolean;
}

const secureHostsOf = (origins: string[]) => [
  ...new Set(origins.filter((origin) => origin.startsWith("https:")).map((origin) => hostOf(new URL(origin)))),
];

/** Joins the folder's relay, or starts it, and prepares all that leads a command's calls there. */
export async function startWatch(
  shipped: Shipped,
  asked: Asked,
  run: RunTag,
  { tags, wayOn }: Nesting,
  own: Environment,
  { dotenv = {}, hasRealKeys }: KeyOptions,
): Promise<Watch> {
  const { dataFolder } = asked.options;
  async function join(relay: RunningRelay) {
    const joined = await relay.ask("join", asked);
    // Only now, since a team may have brought providers and caps of its own.
    const providers = savedProviders(shipped, dataFolder).filter(({ isOff }) => !isOff);
    const origins = [...new Set([...providers.map(({ origin }) => origin), ...(wayOn?.origins ?? [])])];
    return { ...joined, providers, origins, authority: await relay.ask("authority", secureHostsOf(origins)) };
  }
  const [{ options, warnings, providers, origins, authority }, php, ofOuterRuns] = await Promise.all([
    reach(dataFolder, own, { startWith: asked.options, withRelay: join }),
    phpSetting(own),
    outerStandIns(process.env),
  ]);
  const underOwnCap = providers.flatMap(({ id }) => (capsOfRun(run, id).length > 0 ? id : []));
  const cappedIds = [...new Set([...cappedProvidersOf(settingsIn(dataFolder)), ...underOwnCap])];
  const currentJournalId = () => readFile(dataFolder, "relay.json")?.journalId ?? "";
  const tag = { ...run, capped: { journalId: currentJournalId(), providers: cappedIds } };
  const withKeys = withKeysFrom(dotenv, own, providers);
  const keys = standInsFor(withKeys, providers, hasRealKeys ? [] : cappedIds, tag.id, ofOuterRuns);
  const standIns = [...ofOuterRuns, ...keys.standIns];
  const hasStandIns = standIns.length > 0;

  const { certificate, server: credentials } = authority;
  const runFolder = await usingFolder(dataFolder, () => makeRunFolder(dataFolder, tag.id));
  const trust = await usingFolder(dataFolder, () => writeTrust(own, php, certificate, runFolder));

  const launchers = await usingFolder(dataFolder, () => writeLaunchers(dataFolder, own.PATH, loaders()));

  const password = newSecret();
  const { upstreams } = options;
  const setup = {
    tag,
    pid: process.pid,
    origins,
    upstreams,
    credentials,
    password,
    proxySettings: proxySettingsOf(own),
    team: options.team ?? undefined,
    wayOn,
    standIns: hasStandIns ? standIns : undefined,
  };
  const place = new RunsPlace(setup, options, own);
  const { relay, port } = await place.get();
  const stopKeepingPort = keepPort(port, place, new Promise((resolve) => relay.onEnd(resolve)));
  const proxyUrl = `http://run:${password}@${LOOPBACK}:${port}`;
  if (hasStandIns) await usingFolder(dataFolder, () => leaveProxyUrl(runFolder, proxyUrl));
  const folder = realpathSync.native(dataFolder);
  const forInnerRuns = { dataFolder: folder, tags: { ...tags, [folder]: tag }, proxyUrl, origins, wayOn, hasStandIns };

  function end(): Promise<RunEnd | undefined> {
    const alsoPort = stopKeepingPort() ? port : undefined;
    return reach<RunEnd | undefined>(dataFolder, own, {
      takesAnyRelease: true,
      alone: async () => undefined,
      async withRelay(last) {
        if (!last.isSameAs(relay)) await last.ask("start-run", setup);
        return last.ask("end-run", { id: tag.id, alsoPort });
      },
    });
  }
  const jobs = { ...withKeys, ...Object.fromEntries(keys.variables.map(({ name, value }) => [name, value])) };
  return {
    env: commandEnvironment(jobs, forInnerRuns, certificate, trust, launchers?.folder),
    launchers,
    providers,
    standInVariables: keys.variables,
    relayOrigin: relay.origin,
    warnings,
    wasFolderDeleted: () => currentJournalId() !== tag.capped.journalId,
    end,
  };
}
