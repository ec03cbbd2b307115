import type { IncomingMessage } from "node:http";
import { SCRIPT_NAME_HEADER } from "../../../core/formats/relay";
import type { StandIn } from "../control/stand-ins";
import { peekAtBody } from "../network/body-start";
import { hasBody } from "../network/forward";
import { loginIn } from "../network/header-lines";
import type { Route } from "./routes";

// A stand-in is swapped only where it is a whole value. Within a prompt or a target's URL, the key would reach a stranger.

function inValues(text: string, { standIn, key }: StandIn): string {
  if (!text.includes(standIn)) return text;
  const ofForm = new RegExp(`(?<=(?:^|&)[^=&"]+=)${standIn}(?=&|$)`, "g");
  const ofJsonOrPart = new RegExp(`(?<=:\\s*")${standIn}(?=")|(?<=\\r\\n\\r\\n)${standIn}(?=\\r\\n--)`, "g");
  return text.replace(ofForm, encodeURIComponent(key)).replace(ofJsonOrPart, key);
}

function inHeader(value: string, { standIn, key }: StandIn): string {
  const login = loginIn(value);
  return login.includes(standIn) ? `Basic ${btoa(login.replaceAll(standIn, key))}` : value.replaceAll(standIn, key);
}

/** Puts the real keys into the request itself, so that all that follows sees only those. Gives its path. */
export async function swapKeys(request: IncomingMessage, { provider, path }: Route, all: readonly StandIn[]) {
  const standIns = all.filter((each) => each.provider === provider.id);
  const swappedPath = path.replace(/(?<=\?).*/, (query) => standIns.reduce(inValues, query));
  let isFound = swappedPath !== path;
  const { rawHeaders } = request;
  for (let index = 1; index < rawHeaders.length; index += 2) {
    const value = rawHeaders[index] ?? "";
    const swapped = standIns.reduce(inHeader, value);
    // A script's name is written to disk.
    if (swapped === value || rawHeaders[index - 1]?.toLowerCase() === SCRIPT_NAME_HEADER) continue;
    rawHeaders[index] = swapped;
    isFound = true;
  }
  const mayBeInBody = !isFound || provider.keyPlaces.some(({ body }) => body);
  if (standIns.length > 0 && mayBeInBody && hasBody(request)) {
    await peekAtBody(request, (start) => standIns.reduce(inValues, start));
  }
  return swappedPath;
}
