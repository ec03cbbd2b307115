import type { IncomingMessage } from "node:http";
import { credentialOf } from "../../../core/providers/requests";
import { markOf } from "../control/stand-ins";
import { peekAtBody } from "../network/body-start";
import { hasBody } from "../network/forward";
import { loginIn, toPairs } from "../network/header-lines";
import type { Route } from "./routes";

/** Of these runs, by id, the one whose stand-in a request to the relay's own port carries. */
export async function runNamedBy(request: IncomingMessage, { provider, path }: Route, ids: readonly string[]) {
  if (ids.length === 0) return undefined;
  function namedIn(text: string): string | undefined {
    const lowerCase = text.toLowerCase();
    return ids.find((id) => lowerCase.includes(markOf(id)));
  }
  const inHead = namedIn([path, ...request.rawHeaders, loginIn(request.headers.authorization ?? "")].join("\n"));
  if (inHead || !hasBody(request) || credentialOf(provider.keyPlaces, toPairs(request.rawHeaders))) return inHead;
  return namedIn(await peekAtBody(request));
}
