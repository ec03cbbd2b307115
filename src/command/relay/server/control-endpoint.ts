import type { IncomingMessage, ServerResponse } from "node:http";
import { json } from "node:stream/consumers";
import { version } from "../../../../package.json";
import { CONTROL_PATH, type Control, VERSION_HEADER } from "../control/control";
import { failureOf } from "../control/option-error";
import { sendJson } from "../network/http-server";

export type Actions = Record<string, (argument: never) => Promise<unknown>>;

/** Only this user's own commands have the token that leads here, so what they send is taken as it is. */
export async function serveControl(
  request: IncomingMessage,
  response: ServerResponse,
  control: Control,
  forRelease02: Actions,
): Promise<void> {
  const name = request.url?.slice(CONTROL_PATH.length) ?? "";
  const actions = (request.headers[VERSION_HEADER] ? control : forRelease02) as Actions;
  try {
    const action = Object.hasOwn(actions, name) ? actions[name] : undefined;
    if (!action) throw olderCommand();
    sendJson(response, 200, { result: await action((await json(request)) as never) });
  } catch (error) {
    sendJson(response, 409, failureOf(error as Error));
  }
}

export const olderCommand = () => new Error(`The relay is of release ${version}, which is newer. Update this command.`);
