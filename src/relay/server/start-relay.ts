import { once } from "node:events";
import type { IncomingMessage, Server, ServerResponse } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf, messageOf, UserError } from "../../basics/errors";
import { canHaveBalance } from "../../engine/records/key-kinds";
import { isThrottle } from "../../engine/records/outcome";
import { DEFAULT_RELAY_PORT, SCRIPT_NAME_HEADER } from "../../protocol/relay";
import type { Shipped } from "../../providers/added";
import { type Control, type Guarded, type RelayOptions, type RelayReport, withOuterRuns } from "../base/control";
import { httpServer, LOOPBACK, listen, sendError } from "../base/http-server";
import { newSecret } from "../base/secrets";
import { RelayFigures } from "../figures/relay-figures";
import { usingFolder, writeFile } from "../folder/data-folder";
import type { Lock } from "../folder/folder-lock";
import { Guard } from "../guard/guard";
import { describeRefusal, noteAnswer } from "../guard/words";
import { Alerter } from "./alerter";
import { throttleLine, welcome } from "./console-lines";
import { refuseOtherOptions } from "./control-endpoint";
import { Gate } from "./gate";
import { journalEndpoint } from "./journal-endpoint";
import { createMetrics } from "./metrics";
import { type OwnRoutes, serveOwn } from "./own-routes";
import { createRecorder } from "./recorder";
import { type Route, Router, relaysProxyFor } from "./routes";
import { serveRun } from "./run-calls";
import { RunSpends } from "./run-spends";
import { Runs } from "./runs";
import { hasForeignHost, isFromBrowser, isFromDevProxy, NO_PAGES } from "./strangers";

const listenOn = (server: Server, port: number) =>
  listen(server, port).catch((error) => {
    const problem = codeOf(error) === "EADDRINUSE" ? "is already in use" : `cannot be used (${codeOf(error)})`;
    throw new UserError(`Port ${port} ${problem}. Choose another with --port.`);
  });

/** Builds the relay's parts, and serves until a signal or `quota-watch stop` ends the process. */
export async function startRelay(shipped: Shipped, options: RelayOptions, lock: Lock): Promise<void> {
  const { dataFolder } = options;
  const figures = await usingFolder(dataFolder, () => new RelayFigures(dataFolder, shipped));
  const { identity, journal, underWay, problems, settings } = figures;
  const router = new Router(
    () => settings.providers,
    () => options.upstreams,
  );
  const watched = () => settings.providers.filter(({ isOff }) => !isOff);
  const token = newSecret();
  const spends = new RunSpends();

  /** Said once on standard error, and in each report until it is over. */
  function noteProblem(about: string, message?: string): void {
    if (message && message !== problems.get(about)) console.error(message);
    if (message) problems.set(about, message);
    else problems.delete(about);
  }

  let turn: NodeJS.Timeout | undefined;
  const guard = new Guard(
    figures.caps,
    figures.tally,
    { now: Date.now, steadyNow: () => performance.now() },
    (waitMs) => {
      clearTimeout(turn);
      turn = setTimeout(() => guard.advance(), Math.ceil(waitMs));
    },
  );
  guard.isPacing = options.pace;
  const guarded: Guarded[] = [];
  const alerter = new Alerter(figures, options.webhook, noteProblem, (accounts) => {
    const sharers = accounts.filter(canHaveBalance);
    guard.accountOf = new Map(
      sharers.flatMap(({ id, keys, sharesBalanceWith }) => keys.map((key) => [key.id, sharesBalanceWith ?? id])),
    );
  });
  const metrics = await createMetrics(figures, guarded);
  await figures.seedCaps();
  const recorder = createRecorder(identity, {
    onSend(call) {
      guard.sent(call.id);
      underWay.add(call);
    },
    onNeverSent(callId) {
      guard.release(callId);
      underWay.remove(callId);
    },
    onCall(call, provider, run) {
      if (call.refusal && isThrottle(call.refusal.cause)) console.log(throttleLine(provider, call, call.refusal));
      for (const { id } of withOuterRuns(run)) spends.add(id, call);
      guard.settle(call, run);
      alerter.soon();
      try {
        journal.append(call);
      } finally {
        underWay.remove(call.id);
      }
      if (problems.delete("journal")) console.error("Calls are being recorded again.");
    },
    onFault: (error) =>
      noteProblem("journal", `Calls still pass, but cannot be recorded in ${dataFolder} (${codeOf(error)}).`),
  });
  const gate = new Gate(guard, recorder, (provider, run, refusal, waitedMs) => {
    const ofRuns = withOuterRuns(run).map(({ id }) => spends.of(id).guarded);
    for (const all of [guarded, ...ofRuns]) noteAnswer(all, provider.id, refusal, waitedMs);
    if (refusal?.reason === "cap") alerter.tellOfCap(provider, refusal.cap, describeRefusal(refusal));
  });
  const runs = new Runs(dataFolder, (port) => serveRun(port, router, gate));
  async function report(): Promise<RelayReport> {
    await recorder.settled();
    return { ...(await figures.report()).report, running: true, pacing: guard.isPacing, guarded };
  }

  const control: Control = {
    report,
    async join(asked) {
      // A provider that the relay did not have yet may bring its upstream.
      const isNew = ([id]: [string, string]) => !watched().some((provider) => provider.id === id);
      const upstreams = { ...Object.fromEntries(Object.entries(asked.upstreams).filter(isNew)), ...options.upstreams };
      refuseOtherOptions({ ...options, port, upstreams }, asked);
      options.upstreams = upstreams;
      await usingFolder(dataFolder, () => settings.apply(asked));
      guard.isPacing ||= asked.pace;
      guard.advance();
      return { ...options, port, pace: guard.isPacing, plans: {}, caps: [], uncapped: [], additions: [], removals: [] };
    },
    "start-run"(setup) {
      spends.of(setup.tag.id).before = figures.report().then(
        ({ report }) => report.accounts,
        () => undefined,
      );
      return runs.open(setup);
    },
    async "end-run"({ id, alsoPort }) {
      const port = runs.portOf(id);
      if (alsoPort) await port?.listen(alsoPort).catch(() => {});
      const latest = await report();
      const spend = await figures.use((engine) => spends.end(id, engine, latest.accounts));
      return { ...spend, refusedFor: [...(port?.refusedFor ?? [])], report: latest };
    },
    async stop() {
      setImmediate(stop);
      return null;
    },
  };

  const ownRoutes: OwnRoutes = {
    ...{ code: identity.code, token, control },
    providerIds: () => watched().map(({ id }) => id),
    serveJournal: journalEndpoint(figures, recorder),
    metrics: async () => ({ text: await recorder.settled().then(metrics.scrape), contentType: metrics.contentType }),
    setBudgets(budgets) {
      settings.setBudgets(budgets);
      guard.advance();
    },
  };

  const server = httpServer((request, response) => {
    if (hasForeignHost(request)) return sendError(response, 403, `the Host must be ${LOOPBACK} or localhost.`);
    const route = router.byPrefix(request.url ?? "");
    if (!route) {
      return serveOwn(request, response, ownRoutes).catch((error) =>
        sendError(response, 500, `its records cannot be used (${codeOf(error)}).`),
      );
    }
    if (isFromBrowser(request) && !isFromDevProxy(request)) return sendError(response, 403, NO_PAGES);
    return passByPrefix(request, response, route).catch((error) =>
      response.headersSent ? response.destroy(error) : sendError(response, 502, messageOf(error)),
    );
  });
  async function passByPrefix(request: IncomingMessage, response: ServerResponse, route: Route): Promise<void> {
    const { provider, origin, path } = route;
    const target = { name: provider.name, origin, path, proxy: relaysProxyFor(origin), dropped: [SCRIPT_NAME_HEADER] };
    await gate.pass(request, response, route, target, undefined);
  }
  const port = await listenOn(server, options.port ?? DEFAULT_RELAY_PORT);
  await usingFolder(dataFolder, () => {
    settings.apply(options);
    journal.prune();
    writeFile(dataFolder, "running.json", { port, pid: process.pid, token });
  });

  async function stop(): Promise<void> {
    if (!server.listening) return;
    server.close().closeAllConnections();
    runs.close();
    // Each closed connection has yet to abort its call, which is then recorded. An open WebSocket is not waited for.
    await Promise.race([once(server, "close"), sleep(100)]);
    await sleep();
    await recorder.settled();
    await alerter.finish();
    await figures.close();
    process.exit();
  }
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, stop);
  lock.announceRelay();
  alerter.soon();
  console.log(welcome(watched(), `http://${LOOPBACK}:${port}`, identity.code, dataFolder, settings.current));
}
