import type { IncomingMessage, ServerResponse } from "node:http";
import { json } from "node:stream/consumers";
import { messageOf, UserError } from "../../basics/errors";
import { CONTROL_PATH, type Control, type RelayOptions } from "../base/control";
import { sendError, sendJson } from "../base/http-server";

export async function serveControl(
  request: IncomingMessage,
  response: ServerResponse,
  control: Control,
): Promise<void> {
  const action = request.url?.slice(CONTROL_PATH.length) ?? "";
  if (!Object.hasOwn(control, action))
    return sendError(response, 404, "it is of another version. Stop it, and try again.");
  try {
    // Only this user's own commands have the token.
    sendJson(response, 200, { result: await control[action as keyof Control]((await json(request)) as never) });
  } catch (error) {
    sendJson(response, 409, { error: messageOf(error) });
  }
}

/** A run may leave an option out, but not ask for another value than the relay has. */
export function refuseOtherOptions(ours: RelayOptions, asked: RelayOptions): void {
  const otherUpstream = Object.keys(asked.upstreams).find((id) => asked.upstreams[id] !== ours.upstreams[id]);
  const differing =
    (asked.port && asked.port !== ours.port && `--port (${ours.port})`) ||
    (asked.webhook && asked.webhook !== ours.webhook && "--webhook") ||
    (otherUpstream && `--upstream for ${otherUpstream}`);
  if (!differing) return;
  throw new UserError(
    `The relay of ${ours.dataFolder} is running with another ${differing}. Leave that option out, or end the relay with quota-watch stop.`,
  );
}
