import { SCRIPT_NAME_HEADER } from "../../protocol/relay";
import { forward, type Target } from "../base/forward";
import { basicAuthorization } from "../base/proxies";
import type { Gate } from "./gate";
import type { Router } from "./routes";
import type { RunPort, Serve } from "./run-port";

/** From the relay of a run within this one, which was given an `--upstream` of its own. */
const UPSTREAM_HEADER = "x-quota-watch-upstream";
const OWN_HEADERS = [SCRIPT_NAME_HEADER, UPSTREAM_HEADER];

/** A request for the port of the run that this one is within, as any program would make it of a proxy. */
function throughOuterRun(proxyUrl: string, origin: string, path: string, upstream: string, name: string) {
  const proxy = new URL(proxyUrl);
  const headers = {
    ...basicAuthorization(proxy, "proxy-authorization"),
    [SCRIPT_NAME_HEADER]: name,
    ...(upstream !== origin && { [UPSTREAM_HEADER]: upstream }),
  };
  return { origin: proxy.origin, path: origin + path, added: Object.entries(headers).flat() };
}

/** Sends the requests that come to a run's port on their way: a provider's through the gate, and any other uncounted. */
export function serveRun(port: () => RunPort, router: Router, gate: Gate): Serve {
  return (request, response, origin, path) => {
    const { tag, wayOn } = port().setup;
    const route = router.byOrigin(origin, path);
    const asked = request.headers[UPSTREAM_HEADER];
    const upstream = typeof asked === "string" && port().hasPassword(request) ? asked : (route?.origin ?? origin);

    function way(): Pick<Target, "origin" | "path" | "proxy" | "added"> {
      if (!wayOn?.origins.includes(origin))
        return { origin: upstream, path, proxy: port().proxyFor(new URL(upstream)) };
      const name =
        request.headers[SCRIPT_NAME_HEADER] ?? Buffer.from(tag.name.replace(/\p{C}/gu, "")).toString("latin1");
      return throughOuterRun(wayOn.proxyUrl, origin, path, upstream, String(name));
    }
    const target = { ...way(), name: route?.provider.name ?? new URL(origin).host, dropped: OWN_HEADERS };
    if (!route || route.provider.isOff) return forward(request, response, target);
    gate.pass(request, response, route, target, tag).catch((error) => response.destroy(error));
  };
}
