import type { IncomingMessage, RequestListener, Server, ServerResponse } from "node:http";
import { DEFAULT_RELAY_PORT, SCRIPT_NAME_HEADER } from "../../../core/formats/relay";
import { codeOf, messageOf } from "../../../core/utilities/errors";
import type { RelayOptions } from "../control/control";
import { OptionError } from "../control/option-error";
import { readFile } from "../data-folder/data-folder";
import { forward, type Target } from "../network/forward";
import { LOOPBACK, listen, sendError } from "../network/http-server";
import { proxyFor, throughPort } from "../network/proxies";
import { type OwnRoutes, serveOwn } from "./own-routes";
import type { Relay } from "./relay";
import type { Route } from "./routes";
import { hasForeignHost, isFromBrowser, isFromDevProxy, NO_PAGES } from "./strangers";

/** Without `--port`, a port that is taken is no reason to fail. The last one is tried too, since a pairing names it. */
export async function listenOnMainPort(server: Server, { port, lastPort, dataFolder }: RelayOptions): Promise<number> {
  if (port !== undefined) {
    return listen(server, port).catch((error) => {
      const problem = codeOf(error) === "EADDRINUSE" ? "is already in use" : `cannot be used (${codeOf(error)})`;
      throw new OptionError(`Port ${port} ${problem}. Choose another with --port.`);
    });
  }
  for (const each of [lastPort, DEFAULT_RELAY_PORT, readFile(dataFolder, "running.json")?.port]) {
    const taken = each && (await listen(server, each).catch(() => undefined));
    if (taken) return taken;
  }
  return listen(server);
}

/** Answers on the relay's own port: calls by `/PROVIDER/…`, the extension, Prometheus and the other commands. */
export function serveMainPort(relay: Relay, ownRoutes: OwnRoutes, hasLeft: () => boolean): RequestListener {
  function moveOn(request: IncomingMessage, response: ServerResponse, body?: Target["body"]): void {
    // The client's next connection goes to that relay itself.
    response.shouldKeepAlive = false;
    relay.next.forward(
      request,
      response,
      async () => ({ origin: await relay.next.origin(), path: request.url ?? "" }),
      body,
    );
  }

  async function pass(request: IncomingMessage, response: ServerResponse, route: Route): Promise<void> {
    const { provider, path } = route;
    if (isFromBrowser(request) && !isFromDevProxy(request)) return void sendError(response, 403, NO_PAGES);
    const named = await relay.runs.namedBy(request, route);
    if (response.destroyed) return;
    if (typeof named === "object") return relay.runs.serve(named, request, response, provider.origin, path);
    // Only the run still has its keys. Whatever holds its port tells this relay of it, and passes the call back.
    if (named) return forward(request, response, { ...throughPort(named, provider.origin + path), name: "its run" });
    const origin = relay.options.upstreams[provider.id] ?? provider.origin;
    const proxy = proxyFor(new URL(origin), process.env);
    const target = { name: provider.name, origin, path, proxy, dropped: [SCRIPT_NAME_HEADER] };
    if (provider.isOff) forward(request, response, target);
    else relay.gate.pass({ request, response, route, target, moveOn: (body) => moveOn(request, response, body) });
  }

  return async (request, response) => {
    if (hasForeignHost(request)) return sendError(response, 403, `the Host must be ${LOOPBACK} or localhost.`);
    const route = relay.router.byPrefix(request.url ?? "");
    try {
      if (route) await pass(request, response, route);
      else if (hasLeft()) sendError(response.setHeader("connection", "close"), 503, "it has ended.");
      else await serveOwn(request, response, ownRoutes);
    } catch (error) {
      if (route) sendError(response, 502, messageOf(error));
      else sendError(response, 500, `its records cannot be used (${codeOf(error)}).`);
    }
  };
}
