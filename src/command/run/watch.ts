import { realpathSync } from "node:fs";
import type { Environment } from "../../glue/variables";
import { NOTHING_ADDED, providersOf, type Shipped } from "../../providers/added";
import type { Provider } from "../../providers/provider";
import type { Asked, RunEnd, RunTag } from "../../relay/control/control";
import { newSecret } from "../../relay/control/secrets";
import { usingFolder } from "../../relay/data-folder/data-folder";
import { makeRunFolder } from "../../relay/data-folder/run-folders";
import { settingsIn } from "../../relay/data-folder/saved-settings";
import { reach } from "../../relay/finding/reach";
import { RunsPlace } from "../../relay/finding/runs-place";
import { LOOPBACK } from "../../relay/network/http-server";
import { hostOf, proxySettingsOf } from "../../relay/network/proxies";
import { commandEnvironment } from "./environment";
import type { Nesting } from "./nesting";
import { standInAt } from "./stand-in";
import { phpSetting, writeTrust } from "./trust";

/** A run that its relay is ready for. */
export interface Watch {
  env: Environment;
  providers: readonly Provider[];
  relayOrigin: string;
  warnings: string[];
  /** Undefined if no relay is left to ask. The relay keeps the run's port, for processes that outlive the command. */
  end(): Promise<RunEnd | undefined>;
}

const secureHostsOf = (origins: string[]) => [
  ...new Set(origins.filter((origin) => origin.startsWith("https:")).map((origin) => hostOf(new URL(origin)))),
];

/** Joins the folder's relay, or starts it, and prepares all that leads a command's calls there. */
export async function startWatch(
  shipped: Shipped,
  asked: Asked,
  tag: RunTag,
  { tags, wayOn }: Nesting,
  own: Environment,
): Promise<Watch> {
  const { dataFolder } = asked.options;
  const [{ options, warnings }, { createAuthority }, php] = await Promise.all([
    reach(dataFolder, own, { startWith: asked.options, withRelay: (relay) => relay.ask("join", asked) }),
    import("./authority"),
    phpSetting(own),
  ]);
  // Only now, since a team may have brought providers of its own.
  const providers = providersOf(shipped, settingsIn(dataFolder).added ?? NOTHING_ADDED).filter(({ isOff }) => !isOff);
  const origins = [...new Set([...providers.map(({ origin }) => origin), ...(wayOn?.origins ?? [])])];
  const { certificate, server: credentials } = await createAuthority(secureHostsOf(origins));
  const trust = await usingFolder(dataFolder, () =>
    writeTrust(own, php, certificate, makeRunFolder(dataFolder, tag.id)),
  );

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
  };
  const place = new RunsPlace(setup, options, own);
  const { relay, port } = await place.get();
  const endStandIn = standInAt(port, place, new Promise((resolve) => relay.onEnd(resolve)));
  const proxyUrl = `http://run:${password}@${LOOPBACK}:${port}`;
  const folder = realpathSync(dataFolder);
  const forInnerRuns = { dataFolder: folder, tags: { ...tags, [folder]: tag }, proxyUrl, origins, wayOn };

  function end(): Promise<RunEnd | undefined> {
    const alsoPort = endStandIn() ? port : undefined;
    return reach<RunEnd | undefined>(dataFolder, own, {
      takesAnyRelease: true,
      alone: async () => undefined,
      async withRelay(last) {
        if (!last.isSameAs(relay)) await last.ask("start-run", setup);
        return last.ask("end-run", { id: tag.id, alsoPort });
      },
    });
  }
  const env = commandEnvironment(own, forInnerRuns, certificate, trust);
  return { env, providers, relayOrigin: relay.origin, warnings, end };
}
