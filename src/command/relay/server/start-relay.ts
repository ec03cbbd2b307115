import type { RequestListener } from "node:http";
import type { AddressInfo, Server as NetServer } from "node:net";
import { version } from "../../../../package.json";
import type { Shipped } from "../../../core/providers/added";
import type { Asked } from "../control/control";
import { newSecret } from "../control/secrets";
import { usingFolder, writeFile } from "../data-folder/data-folder";
import type { Lock } from "../data-folder/folder-lock";
import { RelayFigures } from "../figures/relay-figures";
import { compileEarly } from "../figures/v8-settings";
import { httpServer, LOOPBACK } from "../network/http-server";
import { welcome } from "./console-lines";
import { applyAsked, controlOf } from "./control";
import { journalEndpoint } from "./journal-endpoint";
import { Leaving } from "./leaving";
import { listenOnMainPort, serveMainPort } from "./main-port";
import { createMetrics } from "./metrics";
import type { OwnRoutes } from "./own-routes";
import { Relay } from "./relay";

/** The relay's own server. It may listen before there is a relay, and its requests then wait. */
export function mainServer(listener?: NetServer) {
  let serve: RequestListener | undefined;
  const early: Parameters<RequestListener>[] = [];
  const server = httpServer((...exchange) => (serve ? serve(...exchange) : early.push(exchange)));
  if (listener) server.listen(listener);
  function serveWith(listener: RequestListener): void {
    serve = listener;
    for (const exchange of early.splice(0)) listener(...exchange);
  }
  return { server, serveWith };
}

export interface Start extends Asked {
  shipped: Shipped;
  lock: Lock;
  main?: ReturnType<typeof mainServer>;
}

/** Builds the relay's parts, and serves until a signal or another command ends it. */
export async function startRelay({ shipped, lock, main = mainServer(), ...asked }: Start): Promise<void> {
  const { dataFolder } = asked.options;
  const { server } = main;
  const figures = await usingFolder(dataFolder, () => RelayFigures.open(dataFolder, shipped));
  const { identity, settings } = figures;
  if (!server.listening) await listenOnMainPort(server, asked.options);
  const { port } = server.address() as AddressInfo;
  const relay = new Relay(figures, { ...asked.options, port });
  const leaving = new Leaving(relay, server, lock);
  const metrics = await createMetrics(figures, relay.refusals.guarded);
  const watched = () => settings.providers.filter(({ isOff }) => !isOff);

  const ownRoutes: OwnRoutes = {
    code: identity.code,
    token: newSecret(),
    control: controlOf(relay, leaving.retire),
    providerIds: () => watched().map(({ id }) => id),
    serveJournal: journalEndpoint(relay),
    async metrics() {
      await Promise.all([relay.recorder.settled(), relay.secrets.team?.refreshCounts()]);
      return { text: await metrics.scrape(), contentType: metrics.contentType };
    },
    async setBudgets(budgets) {
      settings.takeFromBrowser(budgets);
      await figures.seedCaps();
    },
  };
  for (const warning of await applyAsked(relay, { ...asked, options: relay.options })) console.error(warning);
  await usingFolder(dataFolder, () => {
    figures.journal.prune();
    writeFile(dataFolder, "running.json", { port, pid: process.pid, token: ownRoutes.token, version });
  });
  compileEarly();
  main.serveWith(serveMainPort(relay, ownRoutes, () => leaving.hasBegun));
  leaving.watch();
  console.log(welcome(watched(), `http://${LOOPBACK}:${port}`, identity.code, dataFolder, settings.current));
}
