import { SCRIPT_NAME_HEADER } from "../../formats/relay";
import { forward, type Target } from "../network/forward";
import { basicAuthorization } from "../network/proxies";
import type { Gate } from "./gate";
import type { NextRelay } from "./next-relay";
import type { Router } from "./routes";
import type { RunPort, Serve } from "./run-port";

/** From the relay of a run within this one, which was given an `--upstream` of its own. */
const UPSTREAM_HEADER = "x-quota-watch-upstream";
const OWN_HEADERS = [SCRIPT_NAME_HEADER, UPSTREAM_HEADER];

/** A request for a run's port, as any program would make it of a proxy. */
function throughPort(proxyUrl: string, url: string, headers: Record<string, string> = {}) {
  const proxy = new URL(proxyUrl);
  const added = Object.entries({ ...basicAuthorization(proxy, "proxy-authorization"), ...headers }).flat();
  return { origin: proxy.origin, path: url, added };
}

const asHeaderBytes = (text: string) => Buffer.from(text.replace(/\p{C}/gu, "")).toString("latin1");

/** Sends the requests that come to a run's port on their way: a provider's through the gate, and any other uncounted. */
export function serveRun(router: Router, gate: Gate, next: NextRelay): Serve {
  return (port: RunPort, request, response, origin, path) => {
    const { tag, wayOn, upstreams } = port.setup;
    const provider = router.providerAt(origin, path);
    const asked = request.headers[UPSTREAM_HEADER];
    const isAsked = typeof asked === "string" && port.hasPassword(request);
    const upstream = isAsked ? asked : (upstreams[provider?.id ?? ""] ?? origin);

    function way(): Pick<Target, "origin" | "path" | "proxy" | "added"> {
      if (!wayOn?.origins.includes(origin)) return { origin: upstream, path, proxy: port.proxyFor(upstream) };
      const name = String(request.headers[SCRIPT_NAME_HEADER] ?? asHeaderBytes(tag.name));
      const headers = { [SCRIPT_NAME_HEADER]: name, ...(upstream !== origin && { [UPSTREAM_HEADER]: upstream }) };
      return throughPort(wayOn.proxyUrl, origin + path, headers);
    }
    const target = { ...way(), name: provider?.name ?? new URL(origin).host, dropped: OWN_HEADERS };
    if (!provider || provider.isOff) return forward(request, response, target);

    function moveOn(body: Target["body"]): void {
      const findTarget = async () => throughPort(await next.proxyUrlFor(port.setup), origin + path);
      next.forward(request, response, findTarget, body);
    }
    gate.pass({ request, response, route: { provider, path }, target, run: tag, moveOn });
  };
}
