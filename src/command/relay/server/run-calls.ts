import { SCRIPT_NAME_HEADER } from "../../../core/formats/relay";
import { withOuterRuns } from "../control/control";
import { forward, type Target } from "../network/forward";
import { throughPort } from "../network/proxies";
import type { Gate } from "./gate";
import type { NextRelay } from "./next-relay";
import type { Router } from "./routes";
import type { RunPort, Serve } from "./run-port";
import { swapKeys } from "./swap-keys";

/** From the relay of a run within this one, which was given an `--upstream` of its own. */
const UPSTREAM_HEADER = "x-quota-watch-upstream";
/** From the same: the ids of the runs for which the call has been counted on its way here. */
const COUNTED_HEADER = "x-quota-watch-counted";
const OWN_HEADERS = [SCRIPT_NAME_HEADER, UPSTREAM_HEADER, COUNTED_HEADER];

const asHeaderBytes = (text: string) => Buffer.from(text.replace(/\p{C}/gu, "")).toString("latin1");

/** Sends the requests that come to a run's port on their way: a provider's through the gate, and any other uncounted. */
export function serveRun(router: Router, gate: Gate, next: NextRelay): Serve {
  return async (port: RunPort, request, response, origin, givenPath) => {
    const { tag, wayOn, upstreams, standIns } = port.setup;
    const provider = router.providerAt(origin, givenPath);
    const path = provider && standIns ? await swapKeys(request, { provider, path: givenPath }, standIns) : givenPath;
    if (response.destroyed) return;
    function fromInnerRelay(header: string): string | undefined {
      const value = request.headers[header];
      return typeof value === "string" && port.hasPassword(request) ? value : undefined;
    }
    const upstream = fromInnerRelay(UPSTREAM_HEADER) ?? upstreams[provider?.id ?? ""] ?? origin;
    const countedFor = fromInnerRelay(COUNTED_HEADER)?.split(" ") ?? [];

    function way(): Pick<Target, "origin" | "path" | "proxy" | "added"> {
      if (!wayOn?.origins.includes(origin)) return { origin: upstream, path, proxy: port.proxyFor(upstream) };
      const name = String(request.headers[SCRIPT_NAME_HEADER] ?? asHeaderBytes(tag.name));
      const runIds = [...countedFor, ...withOuterRuns(tag).map(({ id }) => id)];
      const headers: Record<string, string> = { [SCRIPT_NAME_HEADER]: name, [COUNTED_HEADER]: runIds.join(" ") };
      if (upstream !== origin) headers[UPSTREAM_HEADER] = upstream;
      return throughPort(wayOn.proxyUrl, origin + path, headers);
    }
    const target: Target = { ...way(), name: provider?.name ?? new URL(origin).host, dropped: OWN_HEADERS };
    if (!provider || provider.isOff || countedFor.includes(tag.id)) return forward(request, response, target);

    target.onUnreached = (code) => port.unreached.add(`${target.name} could not be reached (${code})`);
    function moveOn(body: Target["body"]): void {
      const findTarget = async () => throughPort(await next.proxyUrlFor(port.setup), origin + path);
      next.forward(request, response, findTarget, body);
    }
    gate.pass({ request, response, route: { provider, path }, target, run: tag, moveOn });
  };
}
