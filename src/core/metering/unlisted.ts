import type { Provider } from "../providers/provider";
import { apiBase, pathBelowBase } from "../providers/requests";
import type { Call } from "../records/call";
import { isSuccess } from "../records/outcome";

/** A path can hold what was asked, so only its version and its first word are kept. */
function outlineOf(path: string): string {
  const [start = ""] = /^(\/v\d{1,2}(?=\/))?(\/[a-z_-]{1,24}(\.[a-z]{2,4})?(?=\/|$))?/.exec(path) ?? [];
  return path.length > start.length + 1 ? `${start}/…` : start || "/";
}

/**
 * The name of an endpoint that the provider's description lacks. Only a success shows that the path names an endpoint.
 * Any other path may be a query in the wrong place, so no call holds a word of it before then.
 */
export function unlistedEndpointOf(
  provider: Provider,
  call: Call,
  { status, method, url }: { status: number; method: string; url: string },
): string | undefined {
  // A user's definition need list no endpoints, and a user's server can have paths of its own.
  if (call.endpoint !== "other" || call.address || provider.kind === "defined" || !isSuccess(status)) return undefined;
  const path = pathBelowBase(apiBase(provider), new URL(url));
  return path === undefined ? undefined : `${method} ${outlineOf(path)}`;
}
