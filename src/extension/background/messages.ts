import * as v from "valibot";
import browser, { type Runtime } from "webextension-polyfill";
import {
  type Failure,
  type Message,
  type MessageOf,
  MessageSchema,
  type MessageType,
  type ReplyTo,
} from "../../core/formats/messages";
import { UserError } from "../../core/utilities/errors";
import type { Capture } from "../capture/watch-requests";
import { problemOf } from "./problems";
import { keepingAwake } from "./wakeup";

/** A message whose reply is only `{ ok: true }` gives nothing, and the router answers for it. */
type Handler<Type extends MessageType> = (
  message: MessageOf<Type>,
) => Promise<ReplyTo<Type> extends { ok: true } ? void : ReplyTo<Type>>;

export type Handlers = { [Type in MessageType]: Handler<Type> };

const CHANGE_NOTHING: MessageType[] = ["report", "definition", "export", "export-file"];

function readMessage(message: unknown): Message {
  const { success, output, issues } = v.safeParse(MessageSchema, message, { abortEarly: true });
  if (success) return output;
  const field = v.getDotPath(issues[0]) ?? "type";
  throw new UserError(`That message is not one that Quota Watch knows: "${field}" is missing or wrong.`);
}

/** `settle` runs after each change, so that a reply comes only once its effect is stored and in the report. */
export function listenForMessages(handlers: Handlers, capture: Capture, settle: () => Promise<void>): void {
  async function answer(given: unknown): Promise<object> {
    const message = readMessage(given);
    const handle = handlers[message.type] as (message: Message) => Promise<object | undefined>;
    const reply = await handle(message);
    if (!CHANGE_NOTHING.includes(message.type)) await settle();
    return reply ?? { ok: true };
  }

  browser.runtime.onMessage.addListener(async (message: unknown, sender: Runtime.MessageSender) => {
    if (!sender.url?.startsWith(browser.runtime.getURL(""))) {
      return capture.takePageMessage(message, sender) || { error: "Only Quota Watch's own pages may ask that." };
    }
    return keepingAwake(answer(message)).catch(
      (error: unknown): Failure => ({ error: error instanceof UserError ? error.message : problemOf(error).message }),
    );
  });
}
