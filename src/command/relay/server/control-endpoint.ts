import type { IncomingMessage, ServerResponse } from "node:http";
import { json } from "node:stream/consumers";
import { version } from "../../../../package.json";
import { CONTROL_PATH, type Control } from "../control/control";
import { failureOf } from "../control/option-error";
import { sendJson } from "../network/http-server";

/** Only this user's own commands have the token that leads here, so what they send is taken as it is. */
export async function serveControl(
  request: IncomingMessage,
  response: ServerResponse,
  control: Control,
): Promise<void> {
  const name = request.url?.slice(CONTROL_PATH.length) ?? "";
  try {
    const action = Object.hasOwn(control, name) && control[name as keyof Control];
    if (!action) throw new Error(`The relay is of release ${version}, which is newer. Update this command.`);
    sendJson(response, 200, { result: await action((await json(request)) as never) });
  } catch (error) {
    sendJson(response, 409, failureOf(error as Error));
  }
}
